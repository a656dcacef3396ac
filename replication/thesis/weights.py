"""What a results folder keeps of a trained embedder: the layers that make its vectors, as an .npz file.

The softmax is 95% of the model and no later cell reads it, so it is left out.
"""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from wordweft.models.parsing.parser import find_parser
from wordweft.models.thesis.embedder import ContextualEmbedder
from wordweft.models.thesis.reader import SentenceReader
from wordweft.models.thesis.vectors import COMMON_WORDS, SentenceVectors
from wordweft.models.vectors.store import load_vectors
from wordweft.replication.engine.cells import Cell
from wordweft.replication.pipeline import pipeline_folder


def _named_weights(model: Any) -> Iterator[tuple[str, Any]]:
    for layer in model.layers:
        if layer.name != "next_word":
            yield from ((f"{layer.name}.{index}", each) for index, each in enumerate(layer.weights))


def pack(embedder: ContextualEmbedder) -> bytes:
    words = np.array(embedder.vocabulary_)
    rare = words[load_vectors(str(embedder.vectors)).rows(embedder.vocabulary_) >= COMMON_WORDS]
    arrays = {name: weight.numpy() for name, weight in _named_weights(embedder.model_)}
    np.savez(content := io.BytesIO(), vocabulary_size=len(words), rare_words=rare, **arrays)
    return content.getvalue()


def unpack(cell: Cell) -> ContextualEmbedder:
    """The embedder that `cell` trained. It makes vectors, and cannot predict the next word."""
    from wordweft.models.thesis.embedder_model import embedding_model, next_word_model

    saved, params = np.load(io.BytesIO(cell.artifact)), cell.params
    place = pipeline_folder(params["parser"]) if "arma" in cell.model else None
    vectors = SentenceVectors.select(params["vectors"], saved["rare_words"].tolist())
    model = next_word_model(cell.model, vectors.width, int(saved["vocabulary_size"]), params["width"])
    for name, weight in _named_weights(model):
        weight.assign(saved[name])
    embedder = ContextualEmbedder(cell.model, vectors=params["vectors"], parser=place, width=params["width"])
    embedder.model_, embedder.embedding_model_ = model, embedding_model(model)
    parser = find_parser(place) if place else None
    embedder.reader_ = SentenceReader.of(vectors, "both" if parser else None, parser)
    return embedder
