"""The static word vectors of a sentence model, which its saved folder carries."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.errors import warn
from wordweft.models.parsing.parser import Words
from wordweft.models.thesis.batches import Encoded, Vectors, encode
from wordweft.models.thesis.cleaning import remove_numbers, remove_punctuation
from wordweft.models.vectors.store import WordVectors, load_vectors, unknown_vector

COMMON_WORDS = 200_000
"""A model keeps this many of a vector file's first words, and those of its own texts."""

INPUT_LENGTH = 4.0
"""A model reads vectors scaled to about this length, so that one learning rate suits every file."""

_MIN_COVERAGE = 0.5
_WORDS_FILE, _VECTORS_FILE = "words.json", "vectors.npy"


def count_words(texts: Sequence[Words], counts: Callable[[str], bool]) -> NDArray[np.int64]:
    return np.array([sum(map(counts, words)) for words in texts], np.int64)


class _Kept:
    """The part of a vector file that a model keeps. It hides the rest at once, so saving changes nothing."""

    def __init__(self, source: WordVectors, own_words: Iterable[str]) -> None:
        self._source, self.matrix = source, source.matrix
        words = sorted(set(own_words))
        self._rare = {
            word for word, row in zip(words, source.rows(words), strict=True) if row >= COMMON_WORDS
        }

    def rows(self, words: list[str]) -> NDArray[np.int64]:
        rows = self._source.rows(words)
        rows[[index for index in np.flatnonzero(rows >= COMMON_WORDS) if words[index] not in self._rare]] = -1
        return rows

    def words(self) -> list[str]:
        common = (word.lower() for word in self._source.words[:COMMON_WORDS])
        cleaned = (word for word in common if remove_punctuation(remove_numbers(word)) == word)
        words = list(dict.fromkeys([*cleaned, *sorted(self._rare)]))
        return [word for word, row in zip(words, self.rows(words), strict=True) if row >= 0]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Saved, _contents(self)  # The file and its conversion in the cache may not be there later.


class _Saved:
    def __init__(self, words: list[str], matrix: Vectors) -> None:
        self._rows, self.matrix = {word: row for row, word in enumerate(words)}, matrix

    def rows(self, words: list[str]) -> NDArray[np.int64]:
        return np.array([self._rows.get(word, -1) for word in words], np.int64)

    def words(self) -> list[str]:
        return list(self._rows)


def _contents(table: _Kept | _Saved) -> tuple[list[str], Vectors]:
    words = table.words()
    # The last row is a spare for `lookup`, which must have one to index even if no word was kept.
    return words, table.matrix[np.append(table.rows(words), 0)]


class SentenceVectors:
    def __init__(self, name: str, scale: float, table: _Kept | _Saved) -> None:
        self.name, self._scale, self._table = name, scale, table
        self.width: int = table.matrix.shape[1]

    @classmethod
    def select(cls, name_or_path: str | os.PathLike[str], own_words: Iterable[str]) -> "SentenceVectors":
        source = load_vectors(name_or_path)
        return cls(source.name, source.scale, _Kept(source, own_words))

    @classmethod
    def read(cls, folder: Path) -> "SentenceVectors":
        about = json.loads((folder / _WORDS_FILE).read_bytes())
        matrix = np.load(folder / _VECTORS_FILE, allow_pickle=False)
        return cls(about["name"], about["scale"], _Saved(about["words"], matrix))

    def write(self, folder: Path) -> None:
        words, matrix = _contents(self._table)
        np.save(folder / _VECTORS_FILE, matrix)
        about = {"name": self.name, "scale": self._scale, "words": words}
        (folder / _WORDS_FILE).write_text(json.dumps(about), "ascii")

    def lookup(self, words: list[str]) -> Vectors:
        """The words' vectors as the file has them. An unknown word gets its fixed pseudo-random one."""
        rows = self._table.rows(words)
        found = self._table.matrix[rows]
        for index in np.flatnonzero(rows < 0):
            found[index] = unknown_vector(words[index], self.width, self._scale)
        return found

    def inputs(self, words: list[str]) -> Vectors:
        """The words' vectors as a model reads them."""
        return self.lookup(words) * np.float32(INPUT_LENGTH / ((self._scale or 1.0) * self.width**0.5))

    def encode(self, texts: Sequence[Words], graph: sparse.csr_array | None) -> Encoded:
        return encode(texts, self.inputs, graph)

    def known_words(self, texts: Sequence[Words]) -> NDArray[np.int64]:
        """How many of each text's words have a vector."""
        distinct = list({word for words in texts for word in words})
        known = {word for word, row in zip(distinct, self._table.rows(distinct), strict=True) if row >= 0}
        return count_words(texts, known.__contains__)

    def coverage(self, texts: Sequence[Words]) -> float:
        """The share of the words that have a vector, with a warning if most have none."""
        total = sum(map(len, texts))
        share = float(self.known_words(texts).sum() / total) if total else 1.0
        if share < _MIN_COVERAGE:
            warn(
                f"Only {share:.0%} of the words have a vector in {self.name}; the rest get arbitrary ones. "
                "Train with vectors for the texts' language and subject."
            )
        return share
