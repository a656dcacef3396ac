"""From a model's name and a user's settings to an estimator that is ready to work."""

import inspect
import os
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from wordweft.datasets.tables import ReadOptions
from wordweft.datasets.tables.options import Location
from wordweft.errors import UserError
from wordweft.models.backend.devices import Device, start_backend
from wordweft.models.registry import EMBEDDERS, MODELS, estimator_class, unknown_model

TRAINABLE = MODELS | EMBEDDERS
MULTI_LABEL_MODELS = ("weft", "linear")

_FLAGS = {"vectors", "encoder", "parser", "embedder", "epochs", "max_vocabulary", "max_memory_gb"}
_KINDS: dict[type, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (int, "a whole number"),
    float: (Real, "a number"),
    str: (str | os.PathLike, "a name"),
    tuple: (tuple | list, "a list such as [2,5]"),
}


def chosen_estimators(
    names: Sequence[str],
    seed: int,
    settings: Mapping[str, Any],
    reading: ReadOptions,
    unlabeled: bool,
    known: Collection[str] = MODELS,
) -> dict[str, Any]:
    """Unfitted estimators, each with the settings that it has. An option that none takes is an error."""
    from wordweft.models.base import draw_seed

    found = {}
    for name in names or [""]:
        if name not in known:
            raise unknown_model(name, known)
        if reading.multi_label and name not in MULTI_LABEL_MODELS:
            raise _not_taken([name], "--multi-label", MULTI_LABEL_MODELS)
        own = {key: value for key, value in settings.items() if key in _parameters(name)}
        for key, value in own.items():
            _check_setting(key, value, _parameters(name)[key])
        model = TRAINABLE[name]
        found[name] = estimator_class(model.estimator)(**model.params, **own, random_state=draw_seed(seed))
    valid = sorted({key for name in names for key in _parameters(name)} - {"random_state"})
    for key in (key for key in settings if key not in valid):
        if key in _FLAGS:
            raise _not_taken(names, _flag(key), [name for name in known if key in _parameters(name)])
        raise UserError(f"{_not_take(names)} the setting {key!r}. --set takes: {', '.join(valid)}.")
    if unlabeled and not any(map(takes_unlabeled, found.values())):
        raise _not_taken(names, "--unlabeled", ["weft"])
    return found


def _parameters(name: str) -> dict[str, Any]:
    """What can be set on a model, with the defaults. What its name fixes cannot."""
    signature = inspect.signature(estimator_class(TRAINABLE[name].estimator))
    return {key: p.default for key, p in signature.parameters.items() if key not in TRAINABLE[name].params}


def _flag(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def _not_take(names: Sequence[str]) -> str:
    return f"The {names[0]} model does not take" if len(names) == 1 else f"None of {', '.join(names)} takes"


def _not_taken(names: Sequence[str], flag: str, takers: Sequence[str]) -> UserError:
    return UserError(f"{_not_take(names)} {flag}. Leave it out, or choose from: {', '.join(takers)}.")


def takes_unlabeled(estimator: Any) -> bool:
    return "unlabeled" in inspect.signature(estimator.fit).parameters


def start_device(device: Device | None, needs_keras: bool) -> None:
    """With None, Keras's back end is left as the host program has set it up."""
    if device == "gpu" and not needs_keras:
        raise UserError("This work runs on the CPU alone. Leave out --device gpu.")
    if device is not None and needs_keras:
        start_backend(device)


def open_saved(folder: Location, device: Device | None, embedder: bool = False) -> Any:
    """A saved model, which must be of the kind that the command works with."""
    from wordweft.models.saving.folder import load, read_manifest

    manifest = read_manifest(Path(folder))
    kind = estimator_class(name := manifest["estimator"])
    if name == "ContextualEmbedder" and not embedder:
        raise UserError(f"{folder} is an embedder, which has no classes. Use it with `wordweft embed`.")
    if embedder and not hasattr(kind, "transform"):
        raise UserError(
            f"{folder} is a classifier with no vectors. Train induct-gcn or arma for a vector a text, "
            "or embedder-arma-elmo for a vector a word."
        )
    state = manifest.get("state")  # If it is damaged, `load` says so.
    start_device(
        device, kind.predicts_with_keras or (isinstance(state, dict) and "predicts_with_keras" in state)
    )
    return load(folder)


def _check_setting(setting: str, value: Any, default: Any) -> None:
    """The default's type is all that is known here. Ranges are for the estimator to check."""
    if setting == "random_state":
        raise UserError("The seed has an option of its own. Use --seed, not --set random_state.")
    if setting in _FLAGS and value == "":
        raise UserError(f"{_flag(setting)} is empty. Give it a value, or leave it out.")
    accepted, wanted = _KINDS.get(type(default), (object, ""))
    fits = isinstance(value, accepted) and isinstance(value, bool) == isinstance(default, bool)
    if wanted and not fits and setting != "class_weight":  # That is a word, a mapping or none.
        raise UserError(f"{setting} is {value!r}. Set it to {wanted}; the default is {default!r}.")
