"""Less confidence in a text that is much less familiar than the held-out training texts were."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.models.scores.calibration import Matrix, Rows, as_rows
from wordweft.models.scores.shared_words import SharedWords

_FILE = "familiarity.npz"
_IMAGINED_WORDS = 3
_LEAST_SPREAD = 0.1
_WEIGHTS = np.array([0.75, 0.25])
_SPREADS, _TRUSTS = (-3, -1), (0.001, 1)


@dataclass(frozen=True)
class Familiarity:
    """A text is measured twice: by the mean of `words` over its distinct words, and by its best score."""

    words: NDArray[np.float32]
    """`n / (n + 1)` for each kept word, which `n` training texts have."""
    usual: Matrix
    spread: Matrix

    @classmethod
    def of(
        cls, words: SharedWords, uses: NDArray[Any], folds: list[Rows], scores: Matrix, weights: Matrix | None
    ) -> "Familiarity | None":
        """`uses` counts each word's texts. `scores` and `weights` are those of the held-out rows."""
        sums, sizes = np.zeros(0), words.terms.getnnz(axis=1)[np.concatenate(folds)]
        for fold in folds:
            terms = words.terms[fold]
            others = np.maximum(uses - terms.getnnz(axis=0), 0) * words.kept(fold)
            sums = np.append(sums, terms.sign() @ (others / (others + 1)))
        read = (sizes > 0) & np.isfinite(scores).any(axis=1)
        if not sums[read].any():
            return None
        mean = partial(np.average, axis=0, weights=as_rows(weights, len(read))[read])
        usual = np.array([mean(sums[read] / sizes[read]), mean(scores[read].max(axis=1))])
        measures = _measures(sums, sizes, usual[0], scores)[read]
        spread = np.sqrt(mean((measures - mean(measures)) ** 2))
        # Texts made from a template hardly vary, and any other wording would look foreign beside them.
        spread = np.maximum(spread, [_LEAST_SPREAD * usual[0], _LEAST_SPREAD])
        return cls((uses / (uses + 1))[words.kept()].astype(np.float32), usual, spread)

    def trust(self, counts: sparse.csr_matrix, rows: Rows, scores: Matrix) -> Matrix:
        """From next to 0 up to 1 for each text. `rows` has each column's place in `words`, or else -1."""
        sums = counts.sign() @ np.where(rows >= 0, self.words[rows], 0)
        distances = (_measures(sums, counts.getnnz(axis=1), self.usual[0], scores) - self.usual) / self.spread
        return np.asarray(np.interp((distances * _WEIGHTS).sum(axis=1, keepdims=True), _SPREADS, _TRUSTS))

    def write(self, folder: Path) -> None:
        np.savez_compressed(folder / _FILE, **vars(self))

    @classmethod
    def read(cls, folder: Path) -> "Familiarity":
        with np.load(folder / _FILE, allow_pickle=False) as saved:
            return cls(**saved)


def _measures(sums: Matrix, sizes: NDArray[Any], usual: float, scores: Matrix) -> Matrix:
    """A few imagined words of the usual familiarity keep one new word from condemning a short text."""
    return np.column_stack([(sums + _IMAGINED_WORDS * usual) / (sizes + _IMAGINED_WORDS), scores.max(axis=1)])
