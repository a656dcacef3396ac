"""Where a fit stands, and keeping that in the file that Keras's `BackupAndRestore` writes."""

import json
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import keras
import numpy as np

from wordweft.models import backend
from wordweft.models.backend.private_api import restored_epochs
from wordweft.models.training.callbacks import MONITORS, compiled_twin
from wordweft.models.training.seeding import dropout_streams
from wordweft.models.training.stopping import History

# Keras starts these afresh in a resumed fit.
_A_MONITORS_MEMORY = {"best", "best_epoch", "best_weights", "wait", "cooldown_counter"}


@dataclass
class Position:
    """`step` and `epoch` count those that are done."""

    step: int
    epoch: int
    history: History = field(default_factory=dict)
    step_losses: list[float] = field(default_factory=list)
    sums: list[float] = field(default_factory=lambda: [0.0] * 3)
    """The totals of the epoch that is under way."""
    kept_epoch: int = 0
    best_weights: list[Any] | None = None


def begin_training(calls: keras.callbacks.CallbackList, network: keras.Model, at: Position) -> None:
    """Call `on_train_begin`. If that restores a backup, move `at` to where the backup was made."""
    backups = [each for each in calls.callbacks if isinstance(each, keras.callbacks.BackupAndRestore)]
    if not backups:
        calls.on_train_begin()
        return
    monitors = {f"{type(m).__name__} {m.monitor}": m for m in calls.callbacks if isinstance(m, MONITORS)}
    streams, found = dropout_streams(network), dict[str, Any]()

    def save(store: Any) -> None:
        def put(array: Any) -> dict[str, str]:
            store[key := str(next(keys))] = np.asarray(array)
            return {"array": key}

        keys = count()
        memories = {name: _memory(monitor) for name, monitor in monitors.items()}
        state = {"at": vars(at), "monitors": memories, "dropout": list(map(backend.random_state, streams))}
        store["fit"] = np.frombuffer(json.dumps(state, default=put).encode(), np.uint8)

    def load(store: Any) -> None:
        def get(item: dict[str, Any]) -> Any:
            return store[item["array"]] if "array" in item else item

        found.update(json.loads(store["fit"].tobytes(), object_hook=get) if "fit" in store else {})

    # A twin of its own, since `model_` could not load a `ModelCheckpoint`'s weights with these among them.
    twin = compiled_twin(network, calls.model.optimizer)
    twin.save_own_variables, twin.load_own_variables = save, load
    for backup in backups:
        backup.set_model(twin)
    before = [(each, each.numpy()) for each in (*network.weights, *twin.optimizer.variables) if at.step]
    calls.on_train_begin()

    epoch = min(restored_epochs(twin), calls.params["epochs"] - 1)  # A backup of Keras's alone says no more.
    saved = Position(**found["at"]) if found else Position(epoch * calls.params["steps"], epoch)
    if saved.step < at.step:  # An embedder's checkpoint is further on.
        for variable, value in before:
            variable.assign(value)
        return
    saved.step_losses = saved.step_losses[max(0, len(saved.step_losses) - saved.step + at.step) :]
    vars(at).update(vars(saved))
    for name in monitors.keys() & found.get("monitors", {}).keys():
        vars(monitors[name]).update(found["monitors"][name])
    for stream, state in zip(streams, found.get("dropout", ()), strict=False):
        backend.set_random_state(stream, state)


def _memory(monitor: keras.callbacks.Callback) -> dict[str, Any]:
    return {name: value for name, value in vars(monitor).items() if name in _A_MONITORS_MEMORY}
