"""A sentence classifier's loss, and its batches of texts of like length."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from wordweft.models.convolutions import OWN
from wordweft.models.thesis.batches import Encoded, Rows, length_buckets
from wordweft.models.thesis.direct import chained
from wordweft.models.thesis.inference import MAX_GRADIENT, looked_up
from wordweft.models.training.callbacks import Callbacks
from wordweft.models.training.loop import Batch, Logs, Loss, Trainer, evaluator
from wordweft.models.training.pieces import PiecewiseTrainer
from wordweft.models.training.stopping import History


class Labelled(NamedTuple):
    texts: Encoded
    targets: NDArray[np.intp]
    """Class indices. A validation label that training never saw is -1, and so always an error."""
    weights: NDArray[np.float64] | None = None

    def batch(self, rows: Rows) -> Batch:
        """The inputs, the targets, the rows' weights, and those weights where the target is a class."""
        weights = (np.ones(len(rows)) if self.weights is None else self.weights[rows]).astype(np.float32)
        targets = self.targets[rows].astype(np.int32)
        return self.texts.with_tables(rows), np.maximum(targets, 0), weights, weights * (targets >= 0)


def train_classifier(
    model: keras.Model,
    train: Labelled,
    *,
    validation: Labelled | None = None,
    epochs: int,
    batch_size: int,
    learning_rate: float,
    rng: np.random.Generator,
    callbacks: Callbacks | None = None,
) -> tuple[History, int]:
    """Leave the model at its best epoch by validation accuracy, or else at the last. Also returns which."""
    texts, own = train.texts, any(layer.name == OWN for layer in model.layers)
    forward = (
        (lambda batch, training: model(looked_up(batch), training=training)) if own else chained(model.layers)
    )

    def loss(batch: dict[str, Any], targets: Any, weights: Any, known: Any, training: bool) -> Loss:
        probabilities = forward(batch, training)
        right = ops.cast(ops.argmax(probabilities, axis=1) == targets, "float32")
        losses = ops.sparse_categorical_crossentropy(targets, probabilities)
        # A user's layer may have regularisers.
        total = ops.sum(sum(model.losses if own else [], losses) * known)
        # Not the mean: a text in a bucket that was cut short must not count for more than the others.
        return Loss(total / batch_size, batch_size, ops.sum(weights), ops.sum(right * known))

    buckets = length_buckets(texts.lengths, batch_size)
    steps, whole = len(buckets), texts.may_pad and all(len(texts.pieces(rows)) == 1 for rows in buckets)

    def batches() -> Iterator[Batch]:
        for _ in range(epochs):
            for rows in length_buckets(texts.lengths, batch_size, rng):
                yield train.batch(rows) if whole else tuple(map(train.batch, texts.pieces(rows)))

    checked = validation.texts.prediction_batches() if validation else []
    evaluate = evaluator(loss, epochs * len(checked))

    def validate() -> Logs:
        assert validation
        logs = evaluate(map(validation.batch, checked))
        # A label that is no class has no loss.
        return logs | {"loss": logs["loss"] / float(np.mean(validation.targets >= 0))}

    optimizer = keras.optimizers.Adam(learning_rate)
    # A layer that reads a batch in pieces still takes the same steps as any other, so the two compare.
    kind = Trainer if whole else PiecewiseTrainer
    trainer = kind(model, optimizer, loss, max_gradient=MAX_GRADIENT, calls=epochs * steps)
    logs = trainer.fit(
        batches(),
        range(epochs * steps),
        steps,
        validate=validate if validation else None,
        keep_best=bool(validation),
        callbacks=callbacks,
    )
    history = {"loss": logs["loss"]} | ({"validation_accuracy": logs["val_accuracy"]} if validation else {})
    return history, trainer.kept_epoch
