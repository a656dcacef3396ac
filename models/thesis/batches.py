"""Texts as rows of a table of vectors, and batches of texts of nearly one length."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.models import backend
from wordweft.models.parsing.parser import Words
from wordweft.models.thesis.graph import filtered_batch, node_counts

Rows = NDArray[np.intp]
Vectors = NDArray[np.float32]
Lookup = Callable[[list[str]], Vectors]

MAX_WORDS = 1_000
"""The longest text that a model reads at once. A graph takes memory by the square of it."""

MAX_WORDS_A_BATCH = 32_768
"""With `MAX_WORDS`, this bounds the memory of a step."""

MAX_PAIR_FLOATS = 2**25
"""About the size of such a batch's adjacency. A layer that needs more reads the batch in pieces."""

PREDICTION_BATCH = 256

_PADDING_ALLOWED = 1.25
_PADDING_IGNORED = 1_024


@dataclass(frozen=True)
class Encoded:
    """The nodes of all the texts, end to end. A vector is stored once for each distinct word."""

    lengths: NDArray[np.int64]
    starts: NDArray[np.int64]
    word_ids: NDArray[np.int32]
    """Each node's row of `static`. Row 0 is zeros, for padding and for the node of an empty text."""
    static: Vectors
    graph: sparse.csr_array | None = None
    dynamic: Vectors | None = None
    """Each node's contextual vector, which follows its static one."""
    may_pad: bool = True
    """False for a layer that might read padding."""
    floats_a_pair: int = 1
    """How much memory the layer takes for each pair of a text's words, where the adjacency takes 1."""

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def width(self) -> int:
        return self.static.shape[1] + (0 if self.dynamic is None else self.dynamic.shape[1])

    def batch(self, rows: Rows, length: int | None = None) -> dict[str, Any]:
        """A model's inputs for these texts, padded on the right to `length` or to the longest."""
        inputs = self._with_ids(rows, length)
        parts = [table[ids] for table, ids in zip(self._tables(), inputs.pop("ids"), strict=True)]
        return inputs | {"vectors": np.concatenate(parts, axis=-1)}

    def with_tables(self, rows: Rows) -> dict[str, Any]:
        """A `batch` whose vectors are still to be looked up, in tables that go to the device only once."""
        return self._with_ids(rows) | {"tables": self._on_device}

    def _tables(self) -> list[Vectors]:
        return [self.static, *([] if self.dynamic is None else [np.pad(self.dynamic, ((1, 0), (0, 0)))])]

    def pieces(self, rows: Rows) -> list[Rows]:
        """The parts of a batch that the model may read at once."""
        lengths = self.lengths[rows]
        parts = [rows] if self.may_pad else [rows[lengths == length] for length in np.unique(lengths)]
        most = max(1, MAX_PAIR_FLOATS // (self.floats_a_pair * int(lengths.max()) ** 2))
        return [part[start : start + most] for part in parts for start in range(0, len(part), most)]

    def prediction_batches(self) -> list[Rows]:
        return [
            piece for rows in length_buckets(self.lengths, PREDICTION_BATCH) for piece in self.pieces(rows)
        ]

    @cached_property
    def _on_device(self) -> list[Any]:
        return list(map(backend.constant, self._tables()))

    def _with_ids(self, rows: Rows, length: int | None = None) -> dict[str, Any]:
        length = length or int(self.lengths[rows].max())
        mask = np.arange(length) < self.lengths[rows, None]
        text, position = np.nonzero(mask)
        starts = self.starts[rows][text]
        nodes = starts + position
        ids = np.zeros((2, *mask.shape), np.int32)
        ids[:, mask] = self.word_ids[nodes], nodes + 1
        inputs = {"ids": list(ids[: 1 if self.dynamic is None else 2]), "mask": mask}
        if self.graph is not None:
            edges = self.graph[nodes].tocoo()
            adjacency = np.zeros((len(rows), length, length), self.graph.dtype)
            adjacency[text[edges.row], position[edges.row], edges.col - starts[edges.row]] = edges.data
            inputs["adjacency"] = adjacency
        return inputs


@dataclass(frozen=True)
class Prefixes(Encoded):
    """Texts that overlap in `word_ids`. Each batch makes its own graphs, which is quicker than one matrix."""

    heads: NDArray[np.uint8] | None = None
    """If there are graphs, each node's head, end to end."""

    @cached_property
    def _head_starts(self) -> NDArray[np.int64]:
        return np.cumsum(self.lengths) - self.lengths

    def _with_ids(self, rows: Rows, length: int | None = None) -> dict[str, Any]:
        positions = np.arange(length or self.lengths[rows].max())
        mask = positions < self.lengths[rows, None]
        inputs = {
            "ids": [self.word_ids.take(self.starts[rows, None] + positions, mode="clip") * mask],
            "mask": mask,
        }
        if self.heads is None:
            return inputs
        heads = self.heads.take(self._head_starts[rows, None] + positions, mode="clip")
        return inputs | {"adjacency": filtered_batch(heads, mask)}


def encode(texts: Sequence[Words], lookup: Lookup, graph: sparse.csr_array | None = None) -> Encoded:
    rows: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
    ids = np.fromiter(map(rows.__getitem__, chain.from_iterable(words or [""] for words in texts)), np.int32)
    static = lookup(list(rows))
    static[0] = 0
    lengths = node_counts(texts)
    return Encoded(lengths, np.cumsum(lengths) - lengths, ids, static, graph)


def length_buckets(
    lengths: NDArray[np.int64], batch_size: int, rng: np.random.Generator | None = None
) -> list[Rows]:
    """Batches of texts that are neighbours in length. `rng` shuffles ties and the order of the batches."""
    order = np.arange(len(lengths)) if rng is None else rng.permutation(len(lengths))
    order = order[np.argsort(lengths[order], kind="stable")]
    batches = []
    while len(order):
        candidates = lengths[order[:batch_size]]
        padded, real = candidates * np.arange(1, len(candidates) + 1), np.cumsum(candidates)
        # A batch ends early at the text that would make it too large, or largely padding.
        fits = (padded <= MAX_WORDS_A_BATCH) & (padded <= _PADDING_ALLOWED * real + _PADDING_IGNORED)
        size = len(candidates) if fits.all() else max(1, int(fits.argmin()))
        batches.append(order[:size])
        order = order[size:]
    return batches if rng is None else [batches[index] for index in rng.permutation(len(batches))]
