"""A trained weft model: what each word and each character n-gram adds to each class's score."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.errors import UserError
from wordweft.models.scores.calibration import Matrix
from wordweft.models.scores.contributions import Batch, text_scores
from wordweft.models.weft.spelling import NgramIndex
from wordweft.models.weft.svm import Floats
from wordweft.models.words import alphabetical, count_words, look_up, rows_of, split_plain_words, split_words

TABLE_VERSION = 2
"""Raised when the formula, `split_words` or `ngrams` changes, since saved tables rest on all three."""
_SPLITTERS = {1: split_plain_words, 2: split_words}


@dataclass(frozen=True)
class Weights:
    """With t = 1 + ln(count) for each word of a text, its scores are

        sum(t * word_scores) / sqrt(sum(t ** 2 * word_energy)) + bias

    A word that the table lacks takes its scores from its n-grams. Its energy is theirs plus
    `new_word_energy`, so a text of unfamiliar words gets a low confidence.
    """

    word_scores: Floats
    word_energy: Floats
    ngram_scores: Floats
    ngram_energy: Floats
    new_word_energy: Floats
    new_ngram_energy: Floats
    bias: Floats

    def scores(self, terms: sparse.csr_matrix) -> Matrix:
        """For damped counts of known words."""
        return text_scores(terms, self.word_scores, self.word_energy, self.bias)

    def of_words(self, kept: NDArray[np.bool_]) -> "Weights":
        return replace(self, word_scores=self.word_scores[kept], word_energy=self.word_energy[kept])

    def times(self, shares: Floats) -> "Weights":
        """`shares` has a factor for each class."""
        scaled = {name: shares * getattr(self, name) for name in ("word_scores", "ngram_scores", "bias")}
        return replace(self, **scaled)


@dataclass(frozen=True)
class WordTable:
    words: list[str]
    ngrams: list[str]
    weights: Weights
    version: int = TABLE_VERSION

    def alphabetical(self) -> "WordTable":
        """Training numbers words and n-grams as it meets them, and that order would spell out its texts."""
        if self.words == sorted(self.words) and self.ngrams == sorted(self.ngrams):
            return self
        orders = {"word": alphabetical(self.words), "ngram": alphabetical(self.ngrams)}
        arrays = {
            name: array[orders[kind]] if (kind := name.partition("_")[0]) in orders else array
            for name, array in vars(self.weights).items()
        }
        return WordTable(sorted(self.words), sorted(self.ngrams), Weights(**arrays), self.version)

    @cached_property
    def _word_rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def _ngram_index(self) -> NgramIndex:
        return NgramIndex(self.ngrams)

    def batch(self, texts: list[str]) -> Batch:
        words, counts = count_words(map(_SPLITTERS[self.version], texts))
        rows, weights = look_up(words, self._word_rows), self.weights
        scores, energy = rows_of(weights.word_scores, rows), rows_of(weights.word_energy, rows)
        if len(unseen := np.flatnonzero(rows < 0)):
            spelling, others = self._ngram_index.counts([words[index] for index in unseen])
            new_energy = weights.new_word_energy + weights.new_ngram_energy * others
            scores[unseen] = spelling @ weights.ngram_scores
            energy[unseen] = spelling.power(2) @ weights.ngram_energy + new_energy
        return Batch(words, counts, rows, rows >= 0, scores, energy, weights.bias)

    def write(self, folder: Path) -> None:
        names = {"version": self.version, "words": self.words, "ngrams": self.ngrams}
        (folder / "vocabulary.json").write_text(json.dumps(names, separators=(",", ":")), "utf-8")
        np.savez(folder / "weights.npz", **vars(self.weights))

    @classmethod
    def read(cls, folder: Path) -> "WordTable":
        names = json.loads((folder / "vocabulary.json").read_bytes())
        if names["version"] > TABLE_VERSION:
            raise UserError(f"{folder} holds a weft model of a later version. Upgrade wordweft.")
        with np.load(folder / "weights.npz", allow_pickle=False) as arrays:
            return cls(names["words"], names["ngrams"], Weights(**arrays), names["version"])
