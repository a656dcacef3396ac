"""What a loaded model remembers until it is fitted again, and what only its trainer's cache knows."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wordweft.files import atomic_file, cache_folder

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class Origin:
    identity: str | None = None
    """Names what the trainer's cache holds about the model. Saving again does not change it."""
    training: Mapping[str, Any] | None = None
    """The contents of training.json."""
    trust_in_unknown_text: float = 0.001
    """The share that the model's own probabilities have for a text with no known word."""


def new_identity(manifest: bytes) -> str:
    return hashlib.sha256(manifest).hexdigest()[:32]


def note_about(identity: str, topic: str) -> Path:
    """A file in the cache. The identity may come from someone else's manifest."""
    return cache_folder() / topic / re.sub(r"\W", "", identity)[:32]


def paths_among(params: Mapping[str, Any]) -> dict[str, str]:
    """The parameters that name a folder on this machine."""
    return {
        key: os.fspath(value)
        for key, value in params.items()
        if isinstance(value, str | os.PathLike)
        and Path(value).name != os.fspath(value)
        and not (key == "encoder" and HUB_NAME.fullmatch(str(value)) and not Path(value).exists())
    }


def note_paths(identity: str, paths: Mapping[str, str]) -> None:
    """A manifest has only their names. With this note, the trainer's own parser is still found."""
    if paths:
        with suppress(OSError), atomic_file(note_about(identity, "paths")) as note:
            note.touch(0o600)
            note.write_text(json.dumps(paths), "utf-8")


def noted_paths(identity: str) -> dict[str, str]:
    try:
        return dict(json.loads(note_about(identity, "paths").read_bytes()))
    except (OSError, ValueError):
        return {}
