"""Class scores to probabilities that match how often a model is right. The best class never changes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from wordweft.models.copies import Groups

Matrix = NDArray[np.float64]
Rows = NDArray[np.intp]

_FOLDS = 5
_ENOUGH_ROWS = 1000
_TAIL = 0.3


def logits(scores: Matrix, sharpness: float) -> Matrix:
    """Log-probabilities, up to a constant.

    A class's odds fall as a power of its distance behind the best. A softmax's fall exponentially, which is
    too sure of clear texts once it fits the unclear ones.
    """
    behind = scores.max(axis=1, keepdims=True) - scores
    return -np.log1p(_TAIL * sharpness * behind) / _TAIL


def probabilities(scores: Matrix, sharpness: float) -> Matrix:
    odds = np.exp(logits(scores, sharpness))
    return odds / odds.sum(axis=1, keepdims=True)


def as_rows(weights: Matrix | None, rows: int) -> Matrix:
    """Row weights of any scale, as how many rows each is worth beside a prior (Kish's effective size)."""
    if weights is None or not weights.any():
        return np.ones(rows)
    relative = np.asarray(weights, np.float64) / weights.max()
    return relative * (relative.sum() / (relative @ relative))


def fit_sharpness(scores: Matrix, targets: Rows, usual: float, weights: Matrix | None = None) -> float:
    """The sharpness whose confidences best foretell which of the held-out `scores` are right.

    A log-normal prior around `usual` keeps it finite when a few rows are all right or all wrong.
    """
    right, worth = scores.argmax(axis=1) == targets, as_rows(weights, len(targets))

    def loss(log_ratio: float) -> float:
        confidence = probabilities(scores, usual * math.exp(log_ratio)).max(axis=1)
        likelihood = np.where(right, confidence, 1 - confidence)
        return float(2 * log_ratio**2 - (worth * np.log(likelihood + 1e-12)).sum())

    return usual * math.exp(minimize_scalar(loss, bounds=(-5, 5), method="bounded").x)


def held_out_rows(targets: NDArray[Any], seed: int, weights: Matrix | None = None) -> list[Rows]:
    """The rows that each fold holds out: five folds, or as few as give enough rows.

    They are not stratified. New texts are not either, and some belong to classes that training lacks.
    """
    targets = targets if targets.ndim == 1 else np.arange(len(targets))  # With label sets, any row will do.
    shuffled = np.random.default_rng(seed).permutation(len(targets))
    needed = min(_FOLDS, math.ceil(_FOLDS * _ENOUGH_ROWS / as_rows(weights, len(targets)).sum()))
    folds = [shuffled[fold::_FOLDS] for fold in range(needed)]
    return [rows for rows in folds if len(rows) and len(np.unique(np.delete(targets, rows))) > 1]


def folds_with_copies(groups: Groups, targets: NDArray[Any], seed: int, weights: Matrix | None) -> list[Rows]:
    """`held_out_rows`, with the near-copies of a text in one fold.

    A held-out row whose copy was trained on is nearly always right, and the confidence would be set too high.
    """
    distinct, of_groups = np.unique(groups), None
    if weights is not None:
        of_groups = np.bincount(groups, weights)[distinct] / np.bincount(groups)[distinct]
    folds = [np.isin(groups, distinct[fold]) for fold in held_out_rows(targets[distinct], seed, of_groups)]
    return list(map(np.flatnonzero, folds)) or held_out_rows(targets, seed, weights)


def held_out_scores(
    score: Callable[[Rows, NDArray[Any], Rows], Matrix], targets: NDArray[Any], folds: list[Rows]
) -> Matrix:
    """The folds' scores, end to end. A class that a fold's training rows lack scores -inf in that fold.

    `score(train, train_targets, test)` trains on some rows and scores others, with a column for each class
    that `train_targets` numbers. With several labels a text, `targets` has one column a label.
    """
    scores = []
    for test in folds:
        train = np.delete(np.arange(len(targets)), test)
        if targets.ndim == 2:
            scores.append(np.where(targets[train].any(axis=0), score(train, targets[train], test), -np.inf))
        else:
            present, train_targets = np.unique(targets[train], return_inverse=True)
            scores.append(np.full((len(test), targets.max() + 1), -np.inf))
            scores[-1][:, present] = score(train, train_targets, test)
    return np.vstack(scores)


def calibration_error(confidence: Matrix, correct: NDArray[np.bool_], bins: int = 10) -> float:
    """Expected calibration error: the gap between confidence and accuracy, averaged over equal-width bins."""
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, confidence - correct)).sum() / len(confidence))
