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
from wordweft.models.induct.settings import Prepared, Settings, TrainingLabels
from wordweft.models.induct.tokens import Documents, Vocabulary, warn_if_mostly_discarded
from wordweft.models.parameters import MAX_VOCABULARY
from wordweft.models.scores.temperature import fit_sharpness, sharpened

if TYPE_CHECKING:
    import keras

    from wordweft.models.induct.baselines.mini_batches import BatchTrainer
    from wordweft.models.training.callbacks import Callbacks


@dataclass(frozen=True)
class PreparedBatches(Prepared):
    vocabulary: Vocabulary
    documents: Documents
    trainer: "BatchTrainer"


@dataclass(eq=False, repr=False, kw_only=True)
class BatchSettings(Settings):
    vectors: str | os.PathLike[str] | None = None
    batch_size: int = 32
    min_texts: int = 2
    group_copies: bool = True


class BatchedClassifier(TextClassifier, BatchSettings):
    """A subclass supplies its parameters, `_build` and `_collator`."""

    predicts_with_keras = True
    _max_words: ClassVar[int | None] = None
    _is_sparse: ClassVar[bool] = False

    max_vocabulary = MAX_VOCABULARY
    calibrate = False
    model_: "keras.Model"
    _trainer: "BatchTrainer | None" = None

    def _build(self, words: int, table: NDArray[np.float32] | None, classes: int) -> "keras.Model":
        """`words` counts the training vocabulary. `table` has a vector for those words and for many more."""
        raise NotImplementedError

    def _vector_source(self) -> str | os.PathLike[str] | None:
        return self.vectors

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
        return self._train(self.prepare(texts, labels), sample_weight, callbacks)

    def prepare(self, texts: Texts, labels: Labels) -> PreparedBatches:
        """Encode the texts and build the training step once, for fits that differ only in their seed."""
        self._check_can_train()
        rows, classes, targets = check_training_set(texts, labels)
        groups = copy_groups(rows, self.group_copies)
        vocabulary, documents = Vocabulary.learn_and_encode(
            rows, max_size=self.max_vocabulary, min_texts=self.min_texts, groups=groups
        )
        return self._prepare_encoded(rows, TrainingLabels(classes, targets, groups), vocabulary, documents)

    def _prepare_encoded(
        self, texts: list[str], labels: TrainingLabels, vocabulary: Vocabulary, documents: Documents
    ) -> PreparedBatches:
        words, table = len(vocabulary), None
        if (source := self._vector_source()) is not None:
            from wordweft.models.induct.pretrained import widen

            vocabulary, table = widen(vocabulary, source)
            documents = vocabulary.encode(texts)
        trainer = self._trainer_for(lambda: self._build(words, table, len(labels.classes)))
        known = labels.classes, labels.targets, labels.groups
        return PreparedBatches(*known, texts, self._shaping(), vocabulary, self._cut(documents), trainer)

    def fit_prepared(
        self,
        prepared: PreparedBatches,
        sample_weight: ArrayLike | None = None,
        callbacks: "Callbacks | None" = None,
    ) -> Self:
        """The same model as `fit` gives on the texts and labels that went into `prepare`."""
        shared = self._train(self._own(prepared, self.prepare), sample_weight, callbacks).model_
        # The next fit trains the prepared network again, so this model keeps a copy.
        self._trainer = self._trainer_for(lambda: type(shared).from_config(shared.get_config()))
        self.model_ = self._trainer.model
        self.model_.set_weights(shared.get_weights())
        return self

    def _train(
        self, prepared: PreparedBatches, sample_weight: ArrayLike | None, callbacks: "Callbacks | None" = None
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
            self.sharpness_ = fit_sharpness(
                logits[real], validation.targets[real], logits, run.sample_weight[held_out]
            )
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
