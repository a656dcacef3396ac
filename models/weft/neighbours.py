"""The unlabelled texts' vectors in a model of saved format 2. They give those texts away."""

from dataclasses import dataclass

import numpy as np

from wordweft.models.encoder.vectors import unit
from wordweft.models.weft.svm import Floats

_TEXTS_AT_ONCE = 250


@dataclass(frozen=True)
class NeighbourGraph:
    nodes: Floats
    neighbours: int
    strength: float

    def read(self, vectors: Floats) -> Floats:
        """Mix each unit vector, in place, with the mean of its nearest `nodes`."""
        for start in range(0, len(vectors), _TEXTS_AT_ONCE):
            block = vectors[start : start + _TEXTS_AT_ONCE]
            nearest = np.argpartition(block @ self.nodes.T, -self.neighbours - 2, axis=1)
            nodes = self.nodes[np.sort(nearest[:, -self.neighbours - 2 :])]
            # Unlike a matrix product, einsum rounds a row the same way in any batch.
            likeness = np.einsum("id,ikd->ik", block, nodes)
            # An edge fades to nothing at the farthest node. A text is not its own neighbour.
            edges = (likeness - likeness.min(axis=1, keepdims=True)) * (likeness < 0.9999)
            edges /= np.maximum(edges.sum(axis=1, keepdims=True), 1e-6)
            block[:] = unit(block + self.strength * np.einsum("ik,ikd->id", edges, nodes))
        return vectors
