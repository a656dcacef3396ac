"""What a loaded model remembers until it is fitted again, and what only its trainer's cache knows."""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wordweft.files import atomic_file, cache_folder

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")

_SALT_BYTES = 16


@dataclass(frozen=True)
class Origin:
    identity: str | None = None
    """The key to the notes about the model in its trainer's cache. Saving again does not change it."""
    training: Mapping[str, Any] | None = None
    """The contents of training.json."""
    trust_in_unknown_text: float = 0.001
    """The share that the model's own probabilities have for a text with no known word."""


def new_identity(manifest: bytes) -> str:
    return hashlib.sha256(manifest).hexdigest()[:32]


def write_note(identity: str, topic: str, content: bytes) -> None:
    """A note outlives the model and the user's files, so it is of no use without the model's `identity`."""
    with atomic_file(_note(identity, topic)) as note:
        note.touch(0o600)
        salt = os.urandom(_SALT_BYTES)
        note.write_bytes(salt + _masked(zlib.compress(content, 1), identity, salt))


def read_note(identity: str, topic: str) -> bytes | None:
    """None if it is not there, or is damaged."""
    with suppress(OSError, zlib.error):
        stored = _note(identity, topic).read_bytes()
        return zlib.decompress(_masked(stored[_SALT_BYTES:], identity, stored[:_SALT_BYTES]))
    return None


def _note(identity: str, topic: str) -> Path:
    return cache_folder() / "notes" / hashlib.sha256(json.dumps([identity, topic]).encode()).hexdigest()[:32]


def _masked(content: bytes, identity: str, salt: bytes) -> bytes:
    """A stream cipher, which is its own inverse."""
    stream = hashlib.shake_256(salt + identity.encode()).digest(len(content))
    return (np.frombuffer(content, np.uint8) ^ np.frombuffer(stream, np.uint8)).tobytes()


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
    """A manifest has only their names. With these notes, the trainer's own parser is still found."""
    with suppress(OSError):
        for key, path in paths.items():
            write_note(identity, f"{key}={Path(path).name}", os.fsencode(path))


def with_paths(identity: str, params: Mapping[str, Any]) -> dict[str, Any]:
    """A manifest's parameters, with the whole path for each name that has a note."""
    notes = {key: read_note(identity, f"{key}={value}") for key, value in params.items()}
    return {key: os.fsdecode(note) if note else params[key] for key, note in notes.items()}
