"""Carry the embedders of an unfinished run to another cache: `python weights.py keep` or `restore`.

Only the layers that make embeddings are kept. A restored model's softmax is untrained, so it serves the
classifiers and the cosines but has no perplexity.
"""

import sys
from pathlib import Path

import numpy as np

from wordweft.datasets.corpora import sentences
from wordweft.models.saving import load
from wordweft.models.thesis.embedder import ContextualEmbedder
from wordweft.replication.engine.cells import Cell
from wordweft.replication.pipeline import pipeline_folder
from wordweft.replication.thesis.experiments import EMBEDDERS, embedder


def keep(cell: Cell, file: Path) -> None:
    layers = load(cell.artifact).model_.layers
    np.savez(file, *(each for layer in layers if layer.name != "next_word" for each in layer.get_weights()))


def restore(cell: Cell, file: Path) -> None:
    settings = {name: value for name, value in cell.params.items() if name != "sentences"} | {"steps": 0}
    settings["parser"] = pipeline_folder(settings["parser"]) if "arma" in cell.model else None
    model = ContextualEmbedder(cell.model, random_state=cell.seed, **settings).fit(
        list(sentences(cell.corpus))
    )
    weights = [each for layer in model.model_.layers if layer.name != "next_word" for each in layer.weights]
    with np.load(file) as saved:
        for weight, value in zip(weights, saved.values(), strict=True):
            weight.assign(value)
    model.save(cell.artifact)


for name in EMBEDDERS:
    trained = embedder(name, "cpu")
    path = Path(__file__).with_name(f"{trained.key}.npz")
    if sys.argv[1] == "keep" and trained.artifact.exists() and not path.exists():
        keep(trained, path)
    elif sys.argv[1] == "restore" and path.exists() and not trained.artifact.exists():
        restore(trained, path)
