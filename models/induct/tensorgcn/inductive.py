"""TensorGCN for new documents, in NumPy: InducT-GCN's equations 7 to 11 in each of the three graphs.

With edges E and features X, for each graph g, where f is the leaky ReLU:

    U_g = f((E + X) W0_g + b0_g)              H_g = f(the sum of the other two U)
    V_g = f((E H_word_g + H_g) W1_g + b1_g)   Z_g = f(the sum of the other two V)

The logits are the mean of the three Z.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.models.induct.graph import identity, tf_idf
from wordweft.models.induct.inductive import FrozenWeights, Weights, leads
from wordweft.models.induct.tokens import Documents

GRAPHS = ("sequential", "syntactic", "semantic")

_LEAK = np.float32(0.2)  # Keras's `leaky_relu`.


@dataclass(frozen=True)
class TensorWeights(FrozenWeights):
    """In W0, b0, W1, b1 and H_word, the three graphs' columns lie side by side. `relu` is always true."""

    @cached_property
    def _word_logits(self) -> NDArray[np.float64]:
        return self._projected(self.word_hidden)

    def word_margins(self) -> NDArray[np.float64]:
        """The graphs mix after each layer, so this is what an edge to the word adds when it is alone."""
        edges = identity(len(self.idf))
        edges.resize((len(self.idf) + 1, len(self.idf)))
        logits = self._output(edges, self._hidden(edges, edges, True))
        return leads(logits[:-1] - logits[-1])

    def contributions(
        self, documents: Documents, relu: bool, scores: NDArray[np.float64]
    ) -> sparse.csr_array:
        """As for InducT-GCN: the margin is traced back through each step, with the slopes held fixed."""
        edges, features = tf_idf(documents, self.idf)
        u = self._within_first(edges, features)
        h = self._between(u, "hidden")
        v = self._within_second(edges, _joined(h))
        z = self._between(v, "output")
        best, second = np.eye(z.shape[-1])[np.argsort(-scores, axis=1, kind="stable")[:, :2].T]

        at_z = (best - second)[:, None] / len(GRAPHS) * _slope(z)
        at_v = self._traced_back(at_z, "output") * _slope(v)
        at_h = np.einsum("ngc,hgc->ngh", at_v, _split(self.output_kernel)) * _slope(h)
        at_u = self._traced_back(at_h, "hidden") * _slope(u)
        rows, words = np.repeat(np.arange(len(documents)), np.diff(edges.indptr)), edges.indices
        through_words = np.einsum("nc,nc->n", self._word_logits[words], _joined(at_v)[rows])
        through_self = np.einsum(
            "nh,nh->n", self.hidden_kernel[words], _joined(at_u).astype(np.float32)[rows]
        )
        shares = edges.data * through_words + (edges.data + features.data) * through_self
        return sparse.csr_array((shares, words, edges.indptr), shape=edges.shape)

    def _hidden(
        self, edges: sparse.csr_array, features: sparse.csr_array, relu: bool, vectors: Weights | None = None
    ) -> Weights:
        u = self._within_first(edges, features)
        return _joined(self._between(u, "hidden"))

    def _output(self, edges: sparse.csr_array, hidden: Weights) -> NDArray[np.float64]:
        v = self._within_second(edges, hidden)
        return self._between(v, "output").mean(axis=1)

    def _within_first(self, edges: sparse.csr_array, features: sparse.csr_array) -> NDArray[Any]:
        return _split(_leaky(super()._hidden(edges, features, relu=False)))

    def _within_second(self, edges: sparse.csr_array, hidden: Weights) -> NDArray[Any]:
        return _split(_leaky(edges @ self._word_logits + self._projected(hidden) + self.output_bias))

    def _projected(self, hidden: Weights) -> NDArray[np.float64]:
        kernels = np.ascontiguousarray(_split(self.output_kernel).transpose(1, 2, 0))
        return _joined(np.einsum("ngh,gch->ngc", _split(hidden), kernels)).astype(np.float64)

    def _between(self, copies: NDArray[Any], layer: str) -> NDArray[Any]:
        return _leaky(_others(copies))

    def _traced_back(self, slopes: NDArray[Any], layer: str) -> NDArray[Any]:
        return _others(slopes)


@dataclass(frozen=True)
class ProjectedWeights(TensorWeights):
    """A model of saved format 2. It learned a matrix between the graphs, which no other weight can absorb."""

    hidden_between_kernel: Weights
    hidden_between_bias: Weights
    output_between_kernel: Weights
    output_between_bias: Weights

    def _between(self, copies: NDArray[Any], layer: str) -> NDArray[Any]:
        kernel, bias = (getattr(self, f"{layer}_between_{part}") for part in ("kernel", "bias"))
        # Not `@`: BLAS orders its sums by the batch's shape, and a document's result must not depend on that.
        return _leaky(np.einsum("ngi,oi->ngo", _others(copies), np.ascontiguousarray(kernel.T)) + bias)

    def _traced_back(self, slopes: NDArray[Any], layer: str) -> NDArray[Any]:
        return _others(slopes @ getattr(self, f"{layer}_between_kernel").T)


def _others(copies: NDArray[Any]) -> NDArray[Any]:
    return np.roll(copies, 1, axis=1) + np.roll(copies, 2, axis=1)


def _leaky(x: NDArray[Any]) -> NDArray[Any]:
    return np.maximum(x, _LEAK * x)


def _slope(output: NDArray[Any]) -> NDArray[Any]:
    return np.where(output > 0, 1, _LEAK)


def _split(rows: NDArray[Any]) -> NDArray[Any]:
    return rows.reshape(len(rows), len(GRAPHS), rows.shape[1] // len(GRAPHS))


def _joined(copies: NDArray[Any]) -> NDArray[Any]:
    return copies.reshape(len(copies), len(GRAPHS) * copies.shape[2])
