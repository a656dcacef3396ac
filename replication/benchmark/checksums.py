"""What `--resume` knows an estimator by: its class, its parameters and their files, but not its code."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

import joblib
from scipy import sparse

import wordweft
from wordweft.files import sha256


def checksum(params: Mapping[str, Any], parts: Iterable[object]) -> str:
    """The same in every process, which a pickle's bytes are not."""
    described = json.dumps([wordweft.__version__, _plain(params), [*_files(parts)]])
    return hashlib.sha256(described.encode()).hexdigest()


def _files(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str | os.PathLike) and any(map(str.isalnum, str(value))):  # Not "/" or ".".
            # os.path, since Path raises for a text too long to be a name.
            paths = sorted(Path(value).rglob("*")) if os.path.isdir(value) else [Path(value)]  # noqa: PTH112
            yield from map(sha256, filter(os.path.isfile, paths))


def _plain(value: Any, opened: bool = False) -> object:
    """As JSON. Printed, an array is cut short, a set is shuffled, and a plain object shows nothing."""
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping | list | tuple):
        return [_plain(each, opened) for each in (value.items() if isinstance(value, Mapping) else value)]
    if isinstance(value, set | frozenset):
        return sorted(map(spelt, value))
    if hasattr(type(value), "__array__") or sparse.issparse(value):
        return joblib.hash(value)
    # Only one deep, since objects may hold each other.
    mute = not opened and cast(Any, type(value)).__repr__ is object.__repr__
    return [spelt(value), _plain(getattr(value, "__dict__", {}) if mute else layer_config(value) or {}, True)]


def layer_config(value: Any) -> dict[str, Any] | None:
    """The arguments of a Keras layer, without the name that Keras numbers. None for anything else."""
    if (keras := sys.modules.get("keras")) and isinstance(value, keras.layers.Layer):
        return {key: each for key, each in value.get_config().items() if key != "name"}
    return None


def listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={spelt(value)}" for key, value in settings.items())


def spelt(value: Any) -> str:
    if (config := layer_config(value)) is not None:
        plain = {
            k: each for k, each in config.items() if isinstance(each, str | int | float) and k != "trainable"
        }
        return f"{type(value).__name__}({listed(plain)})"
    text = Path(value).name if isinstance(value, os.PathLike) else getattr(value, "__name__", str(value))
    return re.sub(r" at 0x\w+", "", " ".join(text.split()))
