"""The next-word data set (sections 3.1.2 and 3.1.3), made a shard of sentences at a time.

Only the sentences are held. Their prefixes, twenty times as many, exist one shard at a time.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordweft.models.parsing.parser import Words
from wordweft.models.thesis.batches import Rows, length_buckets

SENTENCES_A_SHARD = 2_000
PREFIXES_A_SHARD = 50_000
"""Reached only if the sentences are really documents."""
MAX_PREFIX = 64
"""A longer prefix keeps its last words. Parsing every prefix of a text would otherwise be quadratic."""


def count_vocabulary(sentences: Sequence[str], min_count: int) -> dict[str, int]:
    """The words to predict and their counts, most frequent first. The sentences are already cleaned."""
    counts = Counter(word for sentence in sentences for word in sentence.split())
    return {
        word: n for word, n in sorted(counts.items(), key=lambda item: (-item[1], item[0])) if n >= min_count
    }


def prefix(words: Words, end: int) -> Words:
    """It is a text of its own, to be parsed alone: a parse of the whole sentence leaks the future."""
    return words[max(0, end - MAX_PREFIX) : end]


@dataclass(frozen=True)
class Shard(Sequence[Words]):
    """The prefix of every word of these sentences that is in the vocabulary and is not first."""

    sentences: list[list[str]]
    places: NDArray[np.int64]
    """Each target's sentence and position."""
    targets: NDArray[np.int64]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.minimum(self.places[:, 1], MAX_PREFIX)

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, index: Any) -> Any:
        row, end = self.places[index]
        return prefix(self.sentences[row], end)

    def by_sentence(self) -> Iterator[tuple[Words, list[int]]]:
        """Each sentence that has a target, with the positions of its targets."""
        rows, ends = self.places.T.tolist()
        for first, last in pairwise([*np.flatnonzero(np.diff(rows, prepend=-1)).tolist(), len(rows)]):
            yield self.sentences[rows[first]], ends[first:last]


def shard_of(sentences: Sequence[str], index: dict[str, int]) -> Shard:
    split = [sentence.split() for sentence in sentences]
    lengths = np.fromiter(map(len, split), np.int64)
    targets = np.fromiter(map(index.get, chain.from_iterable(split), repeat(-1)), np.int64)
    rows = np.repeat(np.arange(len(split)), lengths)
    positions = np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows]
    kept = (positions > 0) & (targets >= 0)
    return Shard(split, np.stack([rows[kept], positions[kept]], axis=1), targets[kept])


def shards(sentences: Sequence[str], index: dict[str, int]) -> Iterator[Shard]:
    """One pass in order, without the shards that have no target."""
    for start in range(0, len(sentences), SENTENCES_A_SHARD):
        shard = shard_of(sentences[start : start + SENTENCES_A_SHARD], index)
        for first in range(0, len(shard.targets), PREFIXES_A_SHARD):
            part = slice(first, first + PREFIXES_A_SHARD)
            yield Shard(shard.sentences, shard.places[part], shard.targets[part])


def shards_reached(
    sentences: Sequence[str], index: dict[str, int], batch_size: int, steps: int
) -> Iterator[Shard]:
    """The shards that the first `steps` batches of `schedule` come from, once each."""
    for shard in shards(sentences, index):
        yield shard
        steps -= len(length_buckets(shard.lengths, batch_size))
        if steps <= 0:
            return


def schedule(
    sentences: Sequence[str], index: dict[str, int], batch_size: int, seed: int
) -> Iterator[tuple[Shard, Rows]]:
    """Batches without end. They depend on no model, so every structure is trained on the same ones."""
    rng = np.random.default_rng(seed)
    while True:
        for shard in shards(sentences, index):
            for rows in length_buckets(shard.lengths, batch_size, rng):
                yield shard, rows
