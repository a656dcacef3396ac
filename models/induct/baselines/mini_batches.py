"""Training the models in `baselines` a batch of documents at a time, and scoring with them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray
from scipy import special

from wordweft.models import backend
from wordweft.models.induct.baselines.batches import Collate, Labelled, scoring_batches, training_batches
from wordweft.models.induct.settings import Run
from wordweft.models.induct.tokens import Documents
from wordweft.models.training.adam import FusedAdam
from wordweft.models.training.callbacks import Callbacks
from wordweft.models.training.loop import Batch, Logs, Loss, Trainer
from wordweft.models.training.seeding import Reseeder
from wordweft.models.training.stopping import History


class BatchTrainer:
    """A model with its steps compiled once, for batches of any shape and for every seed."""

    def __init__(self, build: Callable[[], keras.Model], collate: Collate, is_sparse: bool) -> None:
        self._device: Callable[[], Any] = backend.sparse_device if is_sparse else nullcontext
        with self._device():
            model = build()
        self.model, self._collate, self._reseeder = model, collate, Reseeder(model)
        self._forward = backend.compile(lambda *inputs: model(list(inputs)))

    def fit(
        self, training: Labelled, validation: Labelled, run: Run, batch_size: int, callbacks: Callbacks | None
    ) -> History:
        """Train from a new start."""
        settings, rng = run.settings, run.rng
        steps = -(-len(training.targets) // batch_size)
        with self._device():
            self._reseeder.restart(rng)
            self._trainer.optimizer.restart(settings.learning_rate)
            logs = self._trainer.fit(
                self._batches(training, batch_size, rng),
                range(settings.epochs * steps),
                steps,
                validate=lambda: self._validation_logs(validation),
                patience=settings.patience,
                callbacks=callbacks,
            )
        return {"loss": logs["loss"], "validation_loss": logs["val_loss"]}

    def log_probabilities(self, documents: Documents) -> NDArray[np.float64]:
        logits = np.empty((len(documents), self.model.output_shape[-1]))
        with self._device():
            for rows in scoring_batches(documents.lengths):
                logits[rows] = ops.convert_to_numpy(self._forward(*self._collate(documents.take(rows))))
        return special.log_softmax(logits, axis=1)

    @cached_property
    def _trainer(self) -> Trainer:
        return Trainer(self.model, FusedAdam(), self._loss)

    def _loss(self, inputs: Sequence[Any], targets: Any, weights: Any, training: bool) -> Loss:
        logits, rows = self.model(list(inputs), training=training), ops.cast(ops.shape(targets)[0], "float32")
        losses = ops.sparse_categorical_crossentropy(targets, logits, from_logits=True)
        right = ops.cast(ops.equal(ops.argmax(logits, axis=1), targets), "float32")
        return Loss(ops.sum(losses * weights) / rows, rows, rows, ops.sum(right * weights))

    def _validation_logs(self, rows: Labelled) -> Logs:
        """By the function that prediction uses, which spares compiling another."""
        scores = self.log_probabilities(rows.documents)
        return {
            "loss": float(-np.mean(rows.weights * scores[np.arange(len(scores)), rows.targets])),
            "accuracy": float(np.mean(rows.weights * (scores.argmax(axis=1) == rows.targets))),
        }

    def _batches(self, rows: Labelled, size: int, rng: np.random.Generator) -> Iterator[Batch]:
        targets, weights = rows.targets.astype(np.int32), rows.weights.astype(np.float32)
        while True:
            for batch in training_batches(rows.documents.lengths, size, rng):
                yield self._collate(rows.documents.take(batch)), targets[batch], weights[batch]
