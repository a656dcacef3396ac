"""Showing a user's Keras callbacks what `Model.fit` would show them."""

from collections.abc import Iterable
from typing import Any

import keras
from keras import ops

from wordweft.errors import UserError

Callbacks = Iterable[keras.callbacks.Callback]

MONITORS = keras.callbacks.EarlyStopping, keras.callbacks.ModelCheckpoint, keras.callbacks.ReduceLROnPlateau


def callback_list(
    callbacks: Callbacks | None, network: keras.Model, optimizer: Any, **params: int
) -> keras.callbacks.CallbackList:
    given = list(callbacks) if isinstance(callbacks, Iterable) else [] if callbacks is None else [callbacks]
    for callback in given:
        if not isinstance(callback, keras.callbacks.Callback):
            raise UserError(
                f"callbacks holds {callback!r}. Pass a list of Keras callbacks, such as "
                "[keras.callbacks.EarlyStopping()]."
            )
    # A backup holds what the monitors have seen, so it has to come after them.
    last = max((place for place, each in enumerate(given) if isinstance(each, MONITORS)), default=0) + 1
    given[:last] = sorted(given[:last], key=lambda each: isinstance(each, keras.callbacks.BackupAndRestore))
    model = compiled_twin(network, optimizer) if given else network
    model.stop_training = False
    return keras.callbacks.CallbackList(given, model=model, verbose=0, **params)


def reads_every_step(callback: keras.callbacks.Callback) -> bool:
    """Whether it wants the running loss after each step, for which the host has to wait."""
    return any(
        getattr(getattr(callback, hook), "__func__", None) is not getattr(keras.callbacks.Callback, hook)
        for hook in ("on_batch_end", "on_train_batch_end")
    )


def compiled_twin(network: keras.Model, optimizer: Any) -> keras.Model:
    """Callbacks look in their model for the optimiser, and for which way a metric improves.

    The network itself stays uncompiled, so that it is saved without Adam, by `ModelCheckpoint` too.
    """
    twin = keras.Model(network.input, network.output, name=network.name)
    accuracy = keras.metrics.SparseCategoricalAccuracy("accuracy")
    twin.compile(optimizer, metrics=[accuracy], jit_compile=False, auto_scale_loss=False)
    twin.compute_metrics(None, ops.zeros(1), ops.zeros((1, network.output_shape[-1])))
    twin.save = network.save
    return twin
