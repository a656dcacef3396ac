"""From cleaned words to a sentence model's inputs, and the files that a saved sentence model consists of."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from wordweft.errors import UserError, warn
from wordweft.models.parsing.parser import Parser, Words, find_parser, find_trained_parser
from wordweft.models.saving.keras_files import read_network
from wordweft.models.thesis.batches import Encoded, Prefixes
from wordweft.models.thesis.cleaning import clean
from wordweft.models.thesis.encoder_vectors import EncoderVectors
from wordweft.models.thesis.graph import Preprocess, sentence_graphs
from wordweft.models.thesis.prefix_parsing import prefix_heads
from wordweft.models.thesis.prefixes import Shard
from wordweft.models.thesis.vectors import SentenceVectors

if TYPE_CHECKING:
    import keras

Place = str | os.PathLike[str]
Nodes = TypeVar("Nodes", bound=SentenceVectors | EncoderVectors)

STATE_VERSION = 1
"""Raised when the cleaning, the graph or the scale of the inputs changes, since saved models rest on them."""


def first_words(texts: list[str], most: int) -> list[list[str]]:
    """Each text's cleaned words, with a warning if any text has to be cut."""
    words = [clean(text).split() for text in texts]
    if cut := sum(len(text) > most for text in words):
        warn(
            f"{cut:,} of {len(words):,} texts have more than {most:,} words, and only their "
            f"first {most:,} are read. Split them, or use weft, which reads any length."
        )
    return [text[:most] for text in words]


@dataclass(frozen=True)
class SentenceReader(Generic[Nodes]):
    vectors: Nodes
    edges: str | None
    """None for a structure without a graph."""
    pipeline: tuple[str, str] | None
    """The spaCy pipeline's name and version, if the edges need one."""
    parser_place: Place | None
    labels: tuple[str, ...] = ()
    """The dependency labels of typed edges, in the order that numbers them."""

    @classmethod
    def of(cls, vectors: Nodes, edges: str | None, parser: Parser | None) -> Self:
        if parser is None:
            return cls(vectors, edges, None, None)
        labels = parser.labels if edges == "typed" else ()
        return cls(vectors, edges, (parser.name, parser.version), parser.folder, labels)

    def parser(self) -> Parser | None:
        return self.pipeline and find_trained_parser(self.parser_place, *self.pipeline)

    def pointed_to(self, place: Place | None) -> Self:
        """This reader, looking first in `place` if its pipeline is there."""
        with suppress(UserError):
            if place and self.pipeline and find_parser(place).name == self.pipeline[0]:
                return replace(self, parser_place=place)
        return self

    def check(self, texts: Sequence[Words]) -> float:
        """Warn of texts that the vectors or the parser do not suit. Returns the vectors' coverage."""
        if parser := self.parser():
            parser.check_language(texts)
        return self.vectors.coverage(texts)

    def encode(self, texts: Sequence[Words], preprocess: Preprocess | None = None) -> Encoded:
        """`preprocess` is a layer's, and takes the place of the GCN filter."""
        if isinstance(texts, Shard):
            return self._encode_prefixes(texts)
        graph = (
            sentence_graphs(texts, self.edges, self.parser(), self.labels, preprocess) if self.edges else None
        )
        return self.vectors.encode(texts, graph)

    def _encode_prefixes(self, shard: Shard) -> Encoded:
        """The same as for a list of the prefixes, but each word and each sentence is looked up only once."""
        whole, lengths = self.vectors.encode(shard.sentences, None), shard.lengths
        starts, parser = whole.starts[shard.places[:, 0]] + shard.places[:, 1] - lengths, self.parser()
        heads = prefix_heads(parser, shard) if parser else None
        return Prefixes(lengths, starts, whole.word_ids, whole.static, heads=heads)

    def state(self) -> dict[str, Any]:
        pipeline = self.pipeline and dict(zip(("name", "version"), self.pipeline, strict=True))
        return {
            "version": STATE_VERSION,
            "edges": self.edges,
            "spacy_pipeline": pipeline,
            "labels": self.labels,
        }

    @classmethod
    def restored(cls, state: dict[str, Any], vectors: Nodes, place: Place | None) -> Self:
        pipeline = state["spacy_pipeline"]
        pipeline = pipeline and (str(pipeline["name"]), str(pipeline["version"]))
        return cls(vectors, state["edges"], pipeline, place, tuple(state["labels"]))


def read_model(folder: Path, state: dict[str, Any]) -> "keras.Model":
    if state["version"] > STATE_VERSION:
        raise UserError(f"{folder} holds a sentence model of a later version. Upgrade wordweft.")
    return read_network(folder)
