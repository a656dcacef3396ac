"""Training the weft model's two halves, the words' and the encoder's, and weighing one against the other."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize_scalar

from wordweft.models.scores.calibration import Matrix, Rows, as_rows, held_out_scores, probabilities
from wordweft.models.scores.multilabel import Examples, LabelCalibration
from wordweft.models.weft.encoder_half import Head
from wordweft.models.weft.features import BIAS_ENERGY, Features, Recipe, Views
from wordweft.models.weft.self_training import Pool, guess_label_sets, guess_labels
from wordweft.models.weft.svm import Floats
from wordweft.models.weft.word_table import Weights

USUAL_SHARPNESS = 9.0
MIDDLE = 0.5
"""The score halfway between the machines' two goals."""

_ENCODER_PENALTY = 1.0
_SHARES = np.arange(10) / 10
_USUAL_SHARE = 0.5
# Minus the log of a prior. An encoder is likely worth about as much as the words, or else nothing.
_SHARE_COSTS = np.where(_SHARES > 0, ((_SHARES - _USUAL_SHARE) / 0.15) ** 2 / 2, 2)


@dataclass(frozen=True)
class Fitted:
    """A text's scores are the sum of these two's. Each has been scaled by its share."""

    words: Weights
    head: Head | None


@dataclass(frozen=True)
class Trainer:
    """What is the same in every fold."""

    views: Views
    pool: Pool
    recipe: Recipe
    weights: Floats
    """The labelled rows' weights, in the shape of their targets."""
    vectors: Floats | None = None
    """The encoder's, for the labelled rows and then for the pool's."""
    share: float = 0.0
    """The encoder's share of the scores."""

    def centre_of(self, vectors: Floats, targets: NDArray[Any]) -> Floats:
        """Without the texts that the head leaves out, or the others' vectors would add up to theirs."""
        features = Features(self.views, np.arange(len(targets)), targets, self.recipe)
        others = np.delete(vectors, features.lone_rows(features.members), axis=0)
        return np.asarray(others.sum(axis=0) / max(len(others), 1))

    def scores(self, fitted: Fitted, rows: Rows, vector_rows: Rows) -> Matrix:
        scores = fitted.words.scores(self.views.terms[rows])
        if fitted.head and self.vectors is not None:
            scores += fitted.head.scores(self.vectors[vector_rows])
        return scores

    def train(self, rows: Rows, targets: NDArray[Any]) -> Fitted:
        """Train on the labelled rows, then once more with the labels that this gives the unlabelled ones."""
        features, pool, own = Features(self.views, rows, targets, self.recipe), self.pool, self.weights[rows]
        first = self._solve(features, rows, rows, features.members, own)
        if not (pool.trust and self.recipe.guesses):
            return first
        pooled = len(self.weights) + np.arange(len(pool.rows))
        scores = self.scores(first, pool.rows, pooled)
        weights = pool.relevance * pool.trust * min(1, self.recipe.guesses * len(rows) / len(pool.rows))
        if features.multi_label:
            guesses = guess_label_sets(scores, features.class_shares)
            weights = np.broadcast_to(weights[:, None], guesses.shape)
        else:
            guesses = guess_labels(scores, pool.relevance, features.class_shares)
        goals = sparse.vstack([features.members, sparse.csr_matrix(guesses)], format="csr")
        return self._solve(
            features,
            np.append(rows, pool.rows),
            np.append(rows, pooled),
            goals,
            np.concatenate([own, weights]),
        )

    def _solve(
        self, features: Features, rows: Rows, vector_rows: Rows, goals: sparse.csr_matrix, weights: Floats
    ) -> Fitted:
        words = features.train(rows, goals, weights)
        if self.vectors is None:
            return Fitted(words, None)
        head = _train_head(features, self.vectors[vector_rows], goals, weights)
        shares = np.where(features.lone, 1, 1 - self.share).astype(np.float32)
        return Fitted(words.times(shares), Head(self.share * head.weights, self.share * head.bias))

    def weighed(self, examples: Examples, folds: list[Rows]) -> "Trainer":
        """With the encoder's share that cross-validation of the labelled rows alone supports."""
        if (vectors := self.vectors) is None:
            return self
        if self.recipe.encoder is not None or not folds:
            return replace(self, share=_USUAL_SHARE if self.recipe.encoder is None else self.recipe.encoder)
        by_encoder: list[Matrix] = []

        def by_words(train: Rows, train_targets: NDArray[Any], test: Rows) -> Matrix:
            features, own = Features(self.views, train, train_targets, self.recipe), self.weights[train]
            scores = features.train(train, features.members, own).scores(self.views.terms[test])
            head = _train_head(features, vectors[train], features.members, own)
            by_encoder.append(np.where(features.lone, scores, head.scores(vectors[test])))
            return scores

        targets, held = examples.targets, np.concatenate(folds)
        words = held_out_scores(by_words, targets, folds)
        encoder = held_out_scores(lambda *_: by_encoder.pop(0), targets, folds)
        return replace(
            self, share=choose_share(words, encoder, targets[held], examples.sample_weight_of(held))
        )


def _train_head(features: Features, vectors: Floats, goals: sparse.csr_matrix, weights: Floats) -> Head:
    """A lone label's weights would be its text's vector, and so it gets none.

    Its texts are left out too. As examples of no other label, they would show in the sum of those weights.
    """
    weights = weights.copy()
    weights[features.lone_rows(goals)] = 0

    def kernel(duals: Floats) -> Floats:
        return vectors @ (vectors.T @ duals) + BIAS_ENERGY * duals.sum(axis=0)

    duals = np.hstack([block for _, block in features.solve(kernel, goals, weights, _ENCODER_PENALTY)])
    duals[:, features.lone] = 0
    return Head(vectors.T @ duals, BIAS_ENERGY * duals.sum(axis=0))


def choose_share(
    words: Matrix, encoder: Matrix, targets: NDArray[Any], weights: Matrix | None = None
) -> float:
    """The encoder's share that makes the held-out labels likeliest. With few rows, a prior decides."""
    scored = np.isfinite(words)
    words, encoder = np.where(scored, words, 0), np.where(scored, encoder, 0)
    losses = [
        _log_loss(np.where(scored, (1 - share) * words + share * encoder, -np.inf), targets, weights)
        for share in _SHARES
    ]
    return float(_SHARES[np.argmin(losses + _SHARE_COSTS)])


def _log_loss(scores: Matrix, targets: NDArray[Any], weights: Matrix | None) -> float:
    """At the sharpness that suits these scores best, so that their scale does not count."""
    if targets.ndim == 2:
        return LabelCalibration.of(scores, targets, MIDDLE, USUAL_SHARPNESS, weights).log_loss
    worth = as_rows(weights, len(targets))

    def loss(log_sharpness: float) -> float:
        chances = probabilities(scores, math.exp(log_sharpness))[np.arange(len(targets)), targets]
        return float(-worth @ np.log(chances + 1e-12))

    return float(minimize_scalar(loss, bounds=(0, 6), method="bounded", options={"xatol": 0.01}).fun)
