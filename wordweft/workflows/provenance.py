"""Where a model came from. Its folder names the training file's columns, and nothing about single texts.

A hash of each text's words stays in the trainer's own cache, where `evaluate` and `suggest` find it. A model
that was saved from Python has neither, and works without them.
"""

import hashlib
import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordweft.datasets.tables.options import Expected, Location, TextColumn, each_column, one_or_several
from wordweft.errors import warn
from wordweft.files import cache_folder
from wordweft.models.copies import fingerprint, fingerprint_groups, wording
from wordweft.models.saving.folder import TRAINING, read_manifest, save
from wordweft.models.saving.origin import read_note, write_note

FORMAT_VERSION = 2

_TOPIC = "trained-on"
_HASH_BYTES = 6


@dataclass(frozen=True)
class Repeats:
    """Earlier releases noted one hash a text, which cannot tell a near-copy."""

    hashes: set[bytes]
    key: Callable[[str], str]

    def __call__(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        keys = (self.key(text).encode("utf-8", "replace") for text in texts)
        return np.fromiter(
            (hashlib.blake2b(key, digest_size=_HASH_BYTES).digest() in self.hashes for key in keys), bool
        )


def save_with(
    estimator: Any, folder: Path, text_column: TextColumn, label_column: str | None, texts: Sequence[str]
) -> None:
    content = {"format_version": FORMAT_VERSION, "text_column": text_column, "label_column": label_column}
    save(estimator, folder, content)
    lines = map(b64encode, dict.fromkeys(map(fingerprint, texts)))
    try:
        write_note(read_manifest(folder)["identity"], _TOPIC, b"\n".join(lines))
    except OSError as error:
        warn(f"`evaluate` will not notice this model's training rows: {error}. Set WORDWEFT_CACHE.")


def expected_by(folder: Location, classes: Sequence[str] = ()) -> Expected:
    """What the model knows of the files that it will be given. Call this after `load`, which checks it."""
    content = _content(Path(folder))
    text = one_or_several(each_column(content.get("text_column")))
    return Expected(text_column=text, label_column=content.get("label_column"), classes=tuple(classes))


def trained_on(folder: Path) -> Callable[[Sequence[str]], NDArray[np.bool_]] | None:
    """A function that marks the training texts and their near-copies in a batch. None where nothing tells.

    A call groups the batch with the training texts, as `compare` would, so large batches are the faster.
    """
    identity = read_manifest(folder)["identity"]
    if note := read_note(identity, _TOPIC):
        own = list(map(b64decode, note.split(b"\n")))
        return lambda texts: fingerprint_groups([*own, *map(fingerprint, texts)])[len(own) :] < len(own)
    inside = b64decode(_content(folder).get("fingerprints", ""))  # Format 1 had them in the folder.
    try:
        hashes = inside or (cache_folder() / _TOPIC / Path(identity).name).read_bytes()
    except OSError:
        return None
    warn(
        f"An earlier release trained {folder}, so repeats of its training texts are noticed, but not "
        "near-copies. Train it again to notice both."
    )
    seen = {hashes[start : start + _HASH_BYTES] for start in range(0, len(hashes), _HASH_BYTES)}
    return Repeats(seen, (lambda text: " ".join(text.casefold().split())) if inside else wording)


def _content(folder: Path) -> dict[str, Any]:
    if TRAINING not in read_manifest(folder)["files"]:
        return {}
    content = json.loads((folder / TRAINING).read_bytes())
    return content if content["format_version"] <= FORMAT_VERSION else {}
