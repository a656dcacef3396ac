"""Word vectors from the graph of words that occur near each other in the user's own texts."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from wordweft.models.words import Sequences

WIDTH = 80
CONTEXTS = 3000
"""Edges lead only to this many of the commonest words, which bounds the graph's size."""
BLOCK = 8000
"""How many words' edges are in memory at once. The commonest block decides the axes."""
_PASSAGE = 150


def passages(texts: Sequences) -> sparse.csr_matrix:
    """Which words each passage holds. Long texts are cut, or their pairs would cost their length squared."""
    cuts = [
        np.linspace(start, end, (end - start) // _PASSAGE + 2, dtype=np.int64)
        for start, end in zip(texts.bounds, texts.bounds[1:], strict=False)
        if end - start > _PASSAGE
    ]
    return replace(texts, bounds=np.unique(np.concatenate([texts.bounds, *cuts]))).counts().sign()


def positive_pmi(pairs: sparse.csr_matrix, context_shares: NDArray[np.float32]) -> sparse.csr_matrix:
    """max(0, ln(P(context | word) / P(context))), with one row a word."""
    edges = normalize(pairs, norm="l1")
    edges.data = np.maximum(np.log(edges.data / context_shares[edges.indices]), 0)
    edges.eliminate_zeros()
    return edges


def word_vectors(texts: Sequences, kept: NDArray[np.bool_], seed: int) -> NDArray[np.float32]:
    """A unit vector for each `kept` word of two or more passages, and zeros for the rest."""
    present = passages(texts)
    frequency = present.getnnz(axis=0) * kept
    words = np.argsort(-frequency, kind="stable")[: np.count_nonzero(frequency > 1)]
    width = min(WIDTH, len(words) - 1)
    vectors = np.zeros((len(frequency), max(width, 0)), np.float32)
    if width < 1:
        return vectors

    weights = (1 + present.getnnz(axis=1)).astype(np.float32) ** -0.5
    by_word = (sparse.diags(weights) @ present).T.tocsr()[words]
    contexts = present[:, words[:CONTEXTS]]
    # The power keeps rare contexts from getting the strongest edges (Levy, Goldberg and Dagan, 2015).
    shares = (contexts.T @ (by_word.T @ np.ones(len(words), np.float32))) ** 0.75
    shares /= shares.sum()
    for start in range(0, len(words), BLOCK):
        edges = normalize(positive_pmi(by_word[start : start + BLOCK] @ contexts, shares))
        if edges.nnz > 0.06 * edges.shape[0] * edges.shape[1]:
            edges = edges.toarray()  # From about here, dense products are the faster.
        if not start:
            # The first axis only says how common a word is.
            axes = randomized_svd(edges, width + 1, n_iter=3, random_state=seed, transpose=False)[2][1:].T
        vectors[words[start : start + BLOCK]] = normalize(edges @ axes)
    return vectors
