"""The fit that the CNN, LSTM and TextING baselines share."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordweft.models.base import (
    Labels,
    Scores,
    TextClassifier,
    Texts,
    check_training_set,
)
from wordweft.models.copies import copy_groups
from wordweft.models.induct.baselines.batches import Collate, Labelled
from wordweft.models.induct.settings import Settings, TrainingLabels
from wordweft.models.induct.tokens import Documents, Vocabulary, warn_if_mostly_discarded
from wordweft.models.parameters import MAX_VOCABULARY
from wordweft.models.scores.temperature import fit_sharpness, sharpened

if TYPE_CHECKING:
    import keras

    from wordweft.models.induct.baselines.mini_batches import BatchTrainer
    from wordweft.models.training.callbacks import Callbacks


@dataclass(frozen=True)
class PreparedBatches(TrainingLabels):
    """All of a fit that does not depend on the seed."""

    vocabulary: Vocabulary
    documents: Documents
    trainer: "BatchTrainer"


class BatchedClassifier(TextClassifier, Settings):
    """A subclass supplies its parameters, `_build` and `_collator`."""

    predicts_with_keras = True
    _max_words: ClassVar[int | None] = None
    _is_sparse: ClassVar[bool] = False

    vectors: str | os.PathLike[str] | None
    batch_size: int
    max_vocabulary = MAX_VOCABULARY
    calibrate = False
    _trainer: "BatchTrainer | None" = None

    def _build(self, words: int, table: NDArray[np.float32] | None, classes: int) -> "keras.Model":
        """`words` counts the training vocabulary. `table` has a vector for those words and for many more."""
        raise NotImplementedError

    def _collator(self) -> Collate:
        raise NotImplementedError

    def fit(
        self,
        texts: Texts,
        labels: Labels,
        sample_weight: ArrayLike | None = None,
        callbacks: "Callbacks | None" = None,
    ) -> Self:
        """`sample_weight` has one number a text. `callbacks` is a list of Keras callbacks."""
        return self.fit_prepared(self.prepare(texts, labels), sample_weight, callbacks)

    def prepare(self, texts: Texts, labels: Labels) -> PreparedBatches:
        """Encode the texts and build the model once. Fits that share the result also share that one model."""
        self._check_can_train()
        rows, classes, targets = check_training_set(texts, labels)
        vocabulary, documents = Vocabulary.learn_and_encode(rows, max_size=self.max_vocabulary)
        known = TrainingLabels(classes, targets, copy_groups(rows))
        if self.vectors is None:
            return self.prepare_encoded(known, vocabulary, documents)
        from wordweft.models.induct.pretrained import widen

        wider, table = widen(vocabulary, self.vectors)
        trainer = self._trainer_for(lambda: self._build(len(vocabulary), table, len(classes)))
        return PreparedBatches(classes, targets, known.groups, wider, self._cut(wider.encode(rows)), trainer)

    def prepare_encoded(
        self, labels: TrainingLabels, vocabulary: Vocabulary, documents: Documents
    ) -> PreparedBatches:
        """`prepare` for texts that are encoded already, and without pretrained vectors."""
        trainer = self._trainer_for(lambda: self._build(len(vocabulary), None, len(labels.classes)))
        return PreparedBatches(
            labels.classes, labels.targets, labels.groups, vocabulary, self._cut(documents), trainer
        )

    def fit_prepared(
        self,
        prepared: PreparedBatches,
        sample_weight: ArrayLike | None = None,
        callbacks: "Callbacks | None" = None,
    ) -> Self:
        run = self._new_run(prepared, sample_weight)
        trainer, held_out = prepared.trainer, run.held_out
        rows = Labelled(prepared.documents, prepared.targets, run.weights)
        training = rows.take(~held_out & (rows.weights > 0))
        validation = rows.take(held_out) if held_out.any() else training
        self.history_ = trainer.fit(training, validation, run, self.batch_size, callbacks)
        self.classes_, self.vocabulary_, self.model_ = prepared.classes, prepared.vocabulary, trainer.model
        self.validation_rows_ = np.flatnonzero(held_out)
        self._trainer, self.sharpness_ = trainer, None
        if self.calibrate:
            logits = trainer.log_probabilities(validation.documents)
            real = slice(held_out.sum())  # With no row held out, these are the training rows.
            self.sharpness_ = fit_sharpness(logits[real], validation.targets[real], logits)
        return self

    def _trainer_for(self, build: "Callable[[], keras.Model]") -> "BatchTrainer":
        from wordweft.models.induct.baselines.mini_batches import BatchTrainer

        return BatchTrainer(build, self._collator(), self._is_sparse)

    def _cut(self, documents: Documents) -> Documents:
        return documents.take(np.arange(len(documents)), self._max_words)

    def _score(self, texts: list[str]) -> Scores:
        warn_if_mostly_discarded(texts)
        self._trainer = self._trainer or self._trainer_for(lambda: self.model_)
        documents = self._cut(self.vocabulary_.encode(texts))
        probabilities = sharpened(self._trainer.log_probabilities(documents), self.sharpness_)
        return Scores(probabilities, self.vocabulary_.count_words(documents))
