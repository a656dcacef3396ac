"""Training on batches that a network has to read a piece at a time."""

import math
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from wordweft.models import backend
from wordweft.models.training.loop import Batch, Loss, Trainer


class PiecewiseTrainer(Trainer):
    """A batch is a tuple of pieces, whose losses add up to its own. So do their gradients, for one step."""

    def __init__(
        self,
        network: keras.Model,
        optimizer: keras.optimizers.Optimizer,
        loss: Callable[..., Loss],
        *,
        max_gradient: float,
        calls: float = math.inf,
    ) -> None:
        super().__init__(network, optimizer, loss)
        weights = network.trainable_weights
        totals = [keras.Variable("zeros", weight.shape, weight.dtype, trainable=False) for weight in weights]

        def add(*piece: Any) -> Any:
            result, gradients = backend.gradients(lambda: loss(*piece, training=True), self._values)
            for total, gradient in zip(totals, gradients, strict=True):
                total.assign_add(gradient)
            return backend.vector(result._replace(value=result.value * result.scale, scale=0))

        def finish(results: Any) -> Any:
            self._update(backend.clip([ops.copy(total) for total in totals], max_gradient))
            for total in totals:
                total.assign(ops.zeros_like(total))
            return backend.vector(Loss(*ops.unstack(results, len(Loss._fields)))._replace(scale=1))

        compiled_add, compiled_finish = backend.compile(add, calls), backend.compile(finish, calls)

        def step(*pieces: Batch) -> Any:
            return compiled_finish(sum(compiled_add(*piece) for piece in pieces))

        self.step = step
