"""The one training loop. A model supplies a Keras network, a loss in `keras.ops`, and NumPy batches."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from operator import add
from typing import Any, NamedTuple

import keras
from keras import ops

from wordweft.models import backend
from wordweft.models.training.backup import Position, begin_training
from wordweft.models.training.callbacks import Callbacks, callback_list, reads_every_step
from wordweft.models.training.stopping import History, check_not_diverged, should_stop
from wordweft.progress import progress

Batch = tuple[Any, ...]
"""The arguments of a loss: arrays, SciPy matrices, `backend.constant`s, and lists or dicts of them."""
Logs = dict[str, float]

_BATCHES_AHEAD = 8


class Loss(NamedTuple):
    """What a model's loss function gives for one batch."""

    value: Any
    """What a step lowers."""
    scale: Any = 1
    """`value * scale` is the sum of the rows' losses."""
    weight: Any = 1
    """The sum of the rows' weights."""
    right: Any = math.nan
    """The weight of the rows that were classified rightly, if the model is a classifier."""


class Trainer:
    """A network with a step that is compiled once, for every batch and every later `fit`.

    Args:
        loss: Takes the parts of a batch and `training`.
        max_gradient: A longer gradient is scaled down to this length.
        calls: About how many steps will be run. Compiling does not repay a few.
    """

    def __init__(
        self,
        network: keras.Model,
        optimizer: keras.optimizers.Optimizer,
        loss: Callable[..., Loss],
        *,
        max_gradient: float | None = None,
        calls: float = math.inf,
    ) -> None:
        self.network, self.optimizer = network, optimizer
        weights = network.trainable_weights
        self._values = [weight.value for weight in weights]
        optimizer.build(weights)
        self._update = backend.updater(optimizer, weights)

        def step(*batch: Any) -> Any:
            result, gradients = backend.gradients(lambda: loss(*batch, training=True), self._values)
            self._update(backend.clip(gradients, max_gradient) if max_gradient else gradients)
            return backend.vector(result)

        self.step = backend.compile(step, calls)
        self.step_losses: list[float] = []
        """The mean loss of each step of the last `fit`."""
        self.kept_epoch = 0
        """The epoch whose weights the last `fit` left in the network, counted from 1."""

    def fit(
        self,
        batches: Iterable[Batch],
        steps: range,
        steps_an_epoch: int,
        *,
        validate: Callable[[], Logs] | None = None,
        patience: int | None = None,
        warm_up: int = 0,
        keep_best: bool = False,
        save: Callable[[], None] | None = None,
        save_every: int = 1,
        callbacks: Callbacks | None = None,
    ) -> History:
        """Take these steps, one on each batch. Returns the logs of each epoch, as Keras names them.

        Args:
            steps: Counted from the start of the run, so a resumed one does not begin at 0.
            validate: Gives `loss`, and perhaps `accuracy`, after each epoch.
            patience: Stop once this many epochs in a row miss the best validation loss before them.
            warm_up: The first epochs, whose validation losses `patience` ignores.
            keep_best: End with the weights of the first of the best epochs by validation accuracy.
            save: Called every `save_every` steps and at the end, unless training has diverged.
        """
        epochs = math.ceil(steps.stop / steps_an_epoch)
        calls = callback_list(callbacks, self.network, self.optimizer, epochs=epochs, steps=steps_an_epoch)
        logs_each_step = any(map(reads_every_step, calls.callbacks))
        at = Position(steps.start, steps.start // steps_an_epoch)
        begin_training(calls, self.network, at)
        history, self.step_losses = at.history, at.step_losses
        # A callback may cut an epoch short.
        at.step = max(at.step, min(at.epoch * steps_an_epoch, steps.stop))
        batches = iter(batches)
        deque(islice(batches, at.step - steps.start), 0)  # Later random draws depend on these batches'.
        # A whole graph is ready as it is, and waking a thread for it would slow a short epoch.
        ready = prefetched(batches) if steps_an_epoch > 1 else (batch for batch in batches)
        with progress("Training", max(0, steps.stop - at.step)) as advance, closing(ready):
            for epoch in range(at.epoch, epochs):
                if patience and should_stop(history.get("val_loss", [])[warm_up:], patience):
                    break
                calls.on_epoch_begin(epoch)
                totals = _Totals(at.step_losses, at.sums)
                for step in range(at.step, min((epoch + 1) * steps_an_epoch, steps.stop)):
                    calls.on_train_batch_begin(step % steps_an_epoch)
                    totals.add(self.step(*next(ready)))
                    at.step += 1
                    if logs_each_step:
                        calls.on_train_batch_end(step % steps_an_epoch, totals.logs())
                    if save and at.step % save_every == 0:
                        self._check(totals.logs())
                        save()
                    advance(1)
                    if calls.model.stop_training:
                        break

                logs = totals.logs()
                if validate:
                    calls.on_test_begin()
                    found = validate()
                    calls.on_test_end(found)
                    logs |= {f"val_{name}": value for name, value in found.items()}
                # Reading every weight is worth its time only where a callback might save them.
                self._check(logs, weights=bool(calls.callbacks))
                at.epoch, at.sums = epoch + 1, [0.0] * 3
                if not keep_best:
                    at.kept_epoch = at.epoch
                elif logs["val_accuracy"] > max(history.get("val_accuracy", [-math.inf])):
                    at.kept_epoch, at.best_weights = at.epoch, self.network.get_weights()
                for name, value in logs.items():
                    history.setdefault(name, []).append(value)
                calls.on_epoch_end(epoch, logs)
                if calls.model.stop_training:
                    break

        self._check({})
        if save:
            save()
        if at.best_weights:
            self.network.set_weights(at.best_weights)
        # The user's callbacks have the last word on the weights.
        calls.on_train_end({name: values[-1] for name, values in history.items()})
        self.kept_epoch = at.kept_epoch
        for callback in calls.callbacks:
            if isinstance(callback, keras.callbacks.EarlyStopping) and callback.best_weights is not None:
                self.kept_epoch = int(callback.best_epoch) + 1
        return history

    def _check(self, logs: Logs, weights: bool = True) -> None:
        learned = self.network.trainable_weights if weights else []
        check_not_diverged(list(logs.values()), *(weight.numpy() for weight in learned))


def evaluator(loss: Callable[..., Loss], calls: float = math.inf) -> Callable[[Iterable[Batch]], Logs]:
    """A function that gives the mean `loss` of some batches, and the `accuracy` if there is one."""
    step = backend.compile(lambda *batch: backend.vector(loss(*batch, training=False)), calls)

    def evaluate(batches: Iterable[Batch]) -> Logs:
        totals = _Totals([], [0.0] * 3)
        for batch in batches:
            totals.add(step(*batch))
        return totals.logs()

    return evaluate


def prefetched(batches: Iterable[Batch]) -> Generator[Batch, None, None]:
    """The batches, made on a thread of their own while the steps run.

    Those already asked for are made even after a stop, so that their random draws never depend on timing.
    """
    source = iter(batches)
    with ThreadPoolExecutor(1) as thread:
        ahead = deque(thread.submit(next, source, None) for _ in range(_BATCHES_AHEAD))
        while (batch := ahead.popleft().result()) is not None:
            ahead.append(thread.submit(next, source, None))
            yield batch


class _Totals:
    """The steps' results stay on the device until someone asks, so that the host never waits for a step."""

    def __init__(self, step_losses: list[float], sums: list[float]) -> None:
        self._unread: list[Any] = []
        self._sums, self._step_losses = sums, step_losses
        self.add = self._unread.append

    def logs(self) -> Logs:
        read = ops.convert_to_numpy(ops.stack(self._unread)).tolist() if self._unread else []
        self._unread.clear()
        for value, scale, weight, right in read:
            self._sums[:] = map(add, self._sums, (value * scale, weight, right))
            self._step_losses.append(value * scale / weight if weight else 0.0)
        loss, weight, right = self._sums
        return {"loss": loss / weight} | ({} if math.isnan(right) else {"accuracy": right / weight})
