"""Batches of documents as model inputs: padded rows, one packed row, or one small graph a document.

In each, a word's id is its place in the vocabulary plus one, and 0 is padding.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.models.induct.tokens import Documents, ranges

Collate = Callable[[Documents], Sequence[Any]]
"""Turns a batch of documents into a model's inputs, as NumPy and SciPy arrays."""

_WORDS_IN_A_BATCH = 20_000


class Labelled(NamedTuple):
    documents: Documents
    targets: NDArray[np.intp]
    weights: NDArray[np.float64]

    def take(self, wanted: NDArray[np.bool_]) -> "Labelled":
        """These rows, with their weights scaled to a mean of one."""
        weights = self.weights[wanted]
        return Labelled(
            self.documents.take(np.flatnonzero(wanted)), self.targets[wanted], weights / weights.mean()
        )


def training_batches(
    lengths: NDArray[np.int64], size: int, rng: np.random.Generator
) -> list[NDArray[np.intp]]:
    """Rows of roughly equal length together, so that little is padding, with new company every epoch."""
    order = np.argsort((lengths + 1) * rng.uniform(0.5, 1.5, len(lengths)))
    batches = np.array_split(order, -(-len(order) // size))
    return [batches[index] for index in rng.permutation(len(batches))]


def scoring_batches(lengths: NDArray[np.int64]) -> Iterator[NDArray[np.intp]]:
    """Rows from the longest down, as many at a time as fit a fixed number of padded words."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = max(1, _WORDS_IN_A_BATCH // max(8, lengths[order[0]]))
        yield order[:size]
        order = order[size:]


def padded(documents: Documents) -> NDArray[np.int32]:
    """Right-padded word ids."""
    lengths = documents.lengths
    ids = np.zeros((len(documents), max(1, lengths.max())), np.int32)
    ids[np.arange(ids.shape[1]) < lengths[:, None]] = documents.ids + 1
    return ids


def packed(
    documents: Documents, gap: int, few_lengths: bool = False
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The word ids in one row, with `gap` paddings after each document, and each place's document.

    With `few_lengths`, more padding at the end makes the length two or three times a power of two.
    """
    sizes = documents.lengths + gap
    if few_lengths:
        sizes[-1] += -sizes.sum() % (1 << max(int(sizes.sum()).bit_length() - 2, 0))
    ids = np.zeros(sizes.sum(), np.int32)
    ids[ranges(np.cumsum(sizes) - sizes, documents.lengths)] = documents.ids + 1
    return ids, np.repeat(np.arange(len(documents), dtype=np.int32), sizes)


def word_graphs(
    documents: Documents, window_size: int
) -> tuple[NDArray[np.int32], sparse.csr_array, NDArray[np.int32]]:
    """TextING's graphs as one: each node's word, the normalised adjacency, and each node's document.

    A document has a node for each of its distinct words, joined where they share a window. An empty one has
    a single padding node. Nothing is padded to the longest document, so memory follows the text's length.
    """
    base = documents.vocabulary_size + 1
    owner = np.repeat(np.arange(len(documents)), documents.lengths)
    empty = np.flatnonzero(documents.lengths == 0)
    nodes, node_of = np.unique(
        np.concatenate([owner * base + documents.ids + 1, empty * base]), return_inverse=True
    )
    node_of = node_of[: len(owner)]

    pairs = [np.zeros((2, 0), np.intp)]
    for gap in range(1, window_size):
        joined = (owner[gap:] == owner[:-gap]) & (node_of[gap:] != node_of[:-gap])
        pairs.append(np.stack([node_of[gap:][joined], node_of[:-gap][joined]]))
    one_way = np.concatenate(pairs, axis=1)
    rows, columns = np.concatenate([one_way, one_way[::-1]], axis=1)
    adjacency = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=(len(nodes),) * 2)
    degrees = np.diff(adjacency.indptr)
    adjacency.data = (
        (np.repeat(degrees, degrees) * degrees[adjacency.indices].astype(float)) ** -0.5
    ).astype(np.float32)
    return (nodes % base).astype(np.int32), adjacency, (nodes // base).astype(np.int32)
