"""What `--resume` knows an estimator by: its class, its parameters and their files, but not its code."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import joblib
import numpy as np

import wordweft
from wordweft.files import sha256


def checksum(params: Mapping[str, Any], parts: Iterable[object]) -> str:
    """The same in every process, which a pickle's bytes are not."""
    described = json.dumps([wordweft.__version__, params, [*_files(parts)]], default=_plain, skipkeys=True)
    return hashlib.sha256(described.encode()).hexdigest()


def _files(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str | os.PathLike) and any(map(str.isalnum, str(value))):  # Not "/" or ".".
            # os.path, since Path raises for a text too long to be a name.
            paths = sorted(Path(value).rglob("*")) if os.path.isdir(value) else [Path(value)]  # noqa: PTH112
            yield from map(sha256, filter(os.path.isfile, paths))


def _plain(value: Any) -> object:
    if isinstance(value, np.ndarray | set | frozenset):  # Printed, one is cut short and the others shuffled.
        return joblib.hash(value if isinstance(value, np.ndarray) else sorted(map(spelt, value)))
    return [spelt(value), layer_config(value)]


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
