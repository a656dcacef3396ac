"""InducT-GCN's testing phase in NumPy: the `InductiveGCN` layer with its frozen weights folded together.

Equations 7, 8 and 10 of the paper are concatenations. They are multiplied out here, so none is ever built.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.models.induct.graph import tf_idf
from wordweft.models.induct.propagation import propagate
from wordweft.models.induct.tokens import Documents

Weights = NDArray[np.float32]


def word_messages(adjacency: sparse.csr_array, hidden: Weights, words: int, powers: Sequence[int]) -> Weights:
    """What each word hands to a new document: for two steps, the paper's stored hidden word vectors.

    With more steps a document collects, through its self-loop, the words' state at every step on the way.
    """
    collected = sum(
        (power - 1) * propagate(adjacency.__matmul__, hidden, range(power - 1)) for power in powers
    )
    return np.asarray(collected / len(powers), np.float32)[-words:]


def leads(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each logit less the highest of the others in its row."""
    second, best = np.hsplit(np.sort(logits, axis=1)[:, -2:], 2)
    return logits - np.where(logits == best, second, best)


def per_length(logits: NDArray[np.float64], edges: sparse.csr_array) -> NDArray[np.float64]:
    """The logits over one plus the length of the edges, which makes long and short texts comparable."""
    return logits / (1 + np.sqrt(edges.astype(np.float64).power(2).sum(axis=1))[:, None])


@dataclass(frozen=True)
class FrozenWeights:
    """The weights of `InductiveGCN`, in its order, and the training set's inverse document frequencies.

    With an encoder, `hidden_kernel` has a row for each of a vector's numbers, after those of the words.
    """

    hidden_kernel: Weights
    hidden_bias: Weights
    output_kernel: Weights
    output_bias: Weights
    word_hidden: Weights
    idf: Weights

    @cached_property
    def _word_logits(self) -> NDArray[np.float64]:
        return self.word_hidden.astype(np.float64) @ self.output_kernel

    def logits(self, documents: Documents, relu: bool) -> NDArray[np.float64]:
        edges, features = tf_idf(documents, self.idf)
        return self._output(edges, self._hidden(edges, features, relu, documents.vectors))

    def scores(self, documents: Documents, relu: bool) -> NDArray[np.float64]:
        edges, features = tf_idf(documents, self.idf)
        return per_length(self._output(edges, self._hidden(edges, features, relu, documents.vectors)), edges)

    def hidden(self, documents: Documents, relu: bool) -> Weights:
        return self._hidden(*tf_idf(documents, self.idf), relu, documents.vectors)

    def word_margins(self) -> NDArray[np.float64]:
        """Words by classes: how much more an edge to the word adds to the class's logit than to any other's.

        This is the words' own term of equation 11, which does not depend on the rest of a text.
        """
        return leads(self._word_logits)

    def contributions(
        self, documents: Documents, relu: bool, scores: NDArray[np.float64]
    ) -> sparse.csr_array:
        """Documents by words: each word's share of the margin between the two classes of best `scores`.

        With the ReLU's pattern held as it is, the logits are linear in the words, so the shares are exact.
        """
        edges, features = tf_idf(documents, self.idf)
        hidden = self._hidden(edges, features, relu, documents.vectors)
        best, second = np.argsort(-scores, axis=1, kind="stable")[:, :2].T
        direction = (self.output_kernel.T[best] - self.output_kernel.T[second]) * (hidden > 0 if relu else 1)
        rows, words = np.repeat(np.arange(len(documents)), np.diff(edges.indptr)), edges.indices
        through_words = self._word_logits[words, best[rows]] - self._word_logits[words, second[rows]]
        through_self = np.einsum("nh,nh->n", self.hidden_kernel[words], direction[rows])
        shares = edges.data * through_words + (edges.data + features.data) * through_self
        return sparse.csr_array((shares, words, edges.indptr), shape=edges.shape)

    def write(self, folder: Path) -> dict[str, Any]:
        np.savez(folder / "weights.npz", **{field.name: getattr(self, field.name) for field in fields(self)})
        return {}

    @classmethod
    def read(cls, folder: Path, state: dict[str, Any]) -> Self:
        with np.load(folder / "weights.npz") as arrays:
            return cls(**{field.name: arrays[field.name] for field in fields(cls)})

    def _hidden(
        self, edges: sparse.csr_array, features: sparse.csr_array, relu: bool, vectors: Weights | None = None
    ) -> Weights:
        """Equation 9, on equations 7 and 8.

        A_B = [E_B, I] (7) times the words' one-hot rows above the documents' features (8) is E_B + features.
        """
        both = sparse.csr_array((edges.data + features.data, edges.indices, edges.indptr), shape=edges.shape)
        hidden = both @ self.hidden_kernel[: len(self.idf)] + self.hidden_bias
        if vectors is not None:
            hidden += np.einsum("nd,dh->nh", vectors, self.hidden_kernel[len(self.idf) :])
        return np.maximum(hidden, 0) if relu else hidden

    def _output(self, edges: sparse.csr_array, hidden: Weights) -> NDArray[np.float64]:
        """Equation 11 before its softmax, on equations 7 and 10.

        A_B = [E_B, I] (7) times the stored H_word above the documents' `hidden` (10) is E_B H_word + hidden.
        """
        # Not `@`: BLAS orders its sums by the batch's shape, and a document's result must not depend on that.
        own = np.einsum("nh,ch->nc", hidden, np.ascontiguousarray(self.output_kernel.T))
        return edges @ self._word_logits + own + self.output_bias
