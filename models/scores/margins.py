"""What `weft` and `linear` share: from a score for each class to probabilities, labels and explanations."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from wordweft.models.base import Explanation, Labels, Scores, TextClassifier, Texts
from wordweft.models.scores.calibration import Matrix, Rows, fit_sharpness, held_out_scores, probabilities
from wordweft.models.scores.contributions import Batch, ranked_by_class, strongest_words, text_scores
from wordweft.models.scores.familiarity import Familiarity
from wordweft.models.scores.multilabel import Examples, LabelCalibration, label_sets
from wordweft.models.scores.shared_words import SharedWords
from wordweft.models.words import damped

_TEXTS_AT_ONCE, _CHARACTERS_AT_ONCE = 10_000, 2_000_000


class MarginClassifier(TextClassifier):
    """A classifier with one score a class, which learns either one label a text or several."""

    always_labelled_ = False
    """Whether every training text of a multi-label model had a label, so that having none is no answer."""
    _usual_sharpness: ClassVar[float]
    _middle: ClassVar[float]
    familiarity_: Familiarity | None = None
    sharpness_: float
    thresholds_: Matrix

    def predict(self, texts: Texts) -> Any:
        """An array with each text's class or, from a multi-label model, a sorted list for each text."""
        chances = self.predict_proba(texts)
        if not self.multi_label_:
            return self.classes_[chances.argmax(axis=1)]
        return [self.classes_[given].tolist() for given in chances >= self.thresholds_]

    def score(self, X: Texts, y: Labels, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy. With several labels a text, the share of texts whose labels are all right."""
        if not self.multi_label_:
            return float(super().score(X, y, sample_weight))
        predicted = self.predict(X)
        right = list(map(set.__eq__, map(set, predicted), label_sets(y, len(predicted))))
        return float(accuracy_score(right, [True] * len(right), sample_weight=sample_weight))

    def top_words(self, n: int = 10) -> dict[Any, list[tuple[str, float]]]:
        """Each class's `n` strongest words, with what a text of that word alone adds to the class's score."""
        check_is_fitted(self)
        return ranked_by_class(self.classes_, *self._word_weights(), n)

    def _word_weights(self) -> tuple[list[str], NDArray[np.floating[Any]]]:
        """The words, and their weights with one column a class."""
        raise NotImplementedError

    def _batch(self, texts: list[str]) -> Batch:
        raise NotImplementedError

    def _batches(self, texts: list[str]) -> Iterator[Batch]:
        """Few enough texts, and little enough text, that the memory for a batch is bounded."""
        shares = np.maximum(np.fromiter(map(len, texts), np.int64), _CHARACTERS_AT_ONCE // _TEXTS_AT_ONCE)
        cuts = np.flatnonzero(np.diff(np.cumsum(shares) // _CHARACTERS_AT_ONCE)) + 1
        return (self._batch(texts[start:end]) for start, end in pairwise([0, *cuts, len(texts)]))

    def _score(self, texts: list[str]) -> Scores:
        return Scores(*map(np.concatenate, zip(*map(self._answer, self._batches(texts)), strict=True)))

    def _answer(self, batch: Batch) -> Scores:
        scores = text_scores(damped(batch.counts), batch.scores, batch.energy, batch.bias)
        known = batch.counts.astype(np.int64) @ batch.known
        trust = self.familiarity_.trust(batch.counts, batch.rows, scores) if self.familiarity_ else 1
        if not self.multi_label_:
            return Scores(
                trust * probabilities(scores, self.sharpness_) + (1 - trust) / scores.shape[1], known
            )
        odds = self.sharpness_ * scores
        # A text with no known word gets no label, however common a label is.
        odds[known == 0] = np.minimum(odds[known == 0], logit(self.thresholds_ / 2))
        chances = expit(odds)
        return Scores(chances - (1 - trust) * np.maximum(chances - self.thresholds_, 0), known)

    def _explain(self, texts: list[str], top: int) -> list[Explanation]:
        batches = self._batches(texts)
        return [
            each
            for batch in batches
            for each in strongest_words(batch, self.sharpness_, top, self.multi_label_)
        ]

    def _calibrate(
        self,
        score: Callable[[Rows, NDArray[Any], Rows], Matrix],
        examples: Examples,
        folds: list[Rows],
        words: SharedWords,
        uses: NDArray[Any],
    ) -> Matrix:
        """Set the classes and the confidence by cross-validation. Returns what to add to the biases."""
        targets, offsets = examples.targets, np.zeros(len(examples.classes))
        sharpness, familiarity = self._usual_sharpness, None
        if folds:
            scores, held = held_out_scores(score, targets, folds), np.concatenate(folds)
            truth, weights = targets[held], examples.sample_weight_of(held)
            if examples.multi_label:
                fitted = LabelCalibration.of(scores, truth, self._middle, sharpness, weights)
                sharpness, self.thresholds_, offsets = fitted.sharpness, fitted.thresholds, fitted.offsets
            else:
                sharpness = fit_sharpness(scores, truth, sharpness, weights)
            familiarity = Familiarity.of(words, uses, folds, scores + offsets, weights)
        if not examples.multi_label:
            self.__dict__.pop("thresholds_", None)
        self.sharpness_, self.familiarity_ = sharpness, familiarity
        self.classes_, self.multi_label_ = examples.classes, examples.multi_label
        self.always_labelled_ = examples.multi_label and bool(targets.any(axis=1).all())
        return offsets

    def _export(self, folder: Path) -> dict[str, Any]:
        state: dict[str, Any] = {"sharpness": self.sharpness_, "familiarity": bool(self.familiarity_)}
        if self.familiarity_:
            self.familiarity_.write(folder)
        if self.multi_label_:
            state |= {"thresholds": self.thresholds_.tolist(), "always_labelled": self.always_labelled_}
        return state

    def _restore(self, folder: Path, state: dict[str, Any]) -> None:
        self.sharpness_, self.multi_label_ = float(state["sharpness"]), "thresholds" in state
        self.familiarity_ = Familiarity.read(folder) if state["familiarity"] else None
        if self.multi_label_:
            self.thresholds_ = np.asarray(state["thresholds"], np.float64).reshape(len(self.classes_))
            self.always_labelled_ = bool(state["always_labelled"])
