"""The encoder's half of the weft model: a linear model on its centred vectors."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wordweft.models.encoder.model import SentenceEncoder
from wordweft.models.encoder.vectors import centred
from wordweft.models.scores.calibration import Matrix
from wordweft.models.weft.neighbours import NeighbourGraph
from wordweft.models.weft.svm import Floats

_FILE = "encoder_half.npz"


@dataclass(frozen=True)
class Head:
    """Class scores from `centred` vectors."""

    weights: Floats
    bias: Floats

    def scores(self, vectors: Floats) -> Matrix:
        return (np.einsum("id,dc->ic", vectors, self.weights) + self.bias).astype(np.float64)


@dataclass(frozen=True)
class EncoderHalf:
    """All that stands between a text and the encoder's part of its scores."""

    encoder: SentenceEncoder
    centre: Floats
    head: Head
    graph: NeighbourGraph | None = None

    def scores(self, texts: list[str]) -> Matrix:
        vectors = centred(self.encoder.embed(texts), self.centre)
        return self.head.scores(self.graph.read(vectors) if self.graph else vectors)

    def write(self, folder: Path) -> None:
        self.encoder.write(folder)
        np.savez(
            folder / _FILE, centre=self.centre, **vars(self.head), **(vars(self.graph) if self.graph else {})
        )

    @classmethod
    def read(cls, folder: Path, arrays: dict[str, Any] | None) -> "EncoderHalf":
        """Given `arrays`, only the encoder comes from the folder."""
        if arrays is None:
            with np.load(folder / _FILE, allow_pickle=False) as saved:
                arrays = dict(saved)
        graph = (
            NeighbourGraph(arrays["nodes"], int(arrays["neighbours"]), float(arrays["strength"]))
            if "nodes" in arrays
            else None
        )
        return cls(
            SentenceEncoder.read(folder), arrays["centre"], Head(arrays["weights"], arrays["bias"]), graph
        )
