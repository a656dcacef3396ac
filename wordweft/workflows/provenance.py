"""Where a model came from. Its folder names the training file's columns, and nothing about single texts.

A short hash of each text stays in the trainer's own cache, where `evaluate` finds it. A model that was saved
from Python has neither, and works without them.
"""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wordweft.datasets.tables.options import Expected, Location, TextColumn, each_column, one_or_several
from wordweft.errors import warn
from wordweft.files import atomic_file, atomic_folder, cache_folder, sha256
from wordweft.models.copies import wording
from wordweft.models.saving.folder import MANIFEST, check_destination

FILE = "training.json"
FORMAT_VERSION = 2

_HASH_BYTES = 6


def save_with(
    estimator: Any, folder: Path, text_column: TextColumn, label_column: str | None, texts: Sequence[str]
) -> None:
    """Save the model with one more file, which its manifest lists and checks like the others."""
    check_destination(folder)
    with atomic_folder(folder) as partial:
        estimator.save(partial)
        content = {"format_version": FORMAT_VERSION, "text_column": text_column, "label_column": label_column}
        (partial / FILE).write_text(json.dumps(content, indent=1) + "\n", "utf-8")
        manifest = json.loads((partial / MANIFEST).read_bytes())
        manifest["files"][FILE] = sha256(partial / FILE)
        (partial / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")
    try:
        with atomic_file(_note(folder)) as note:
            note.touch(0o600)
            note.write_bytes(b"".join(sorted({_hashed(wording(text)) for text in texts})))
    except OSError as error:
        warn(f"`evaluate` will not notice this model's training rows: {error}. Set WORDWEFT_CACHE.")


def expected_by(folder: Location, classes: Sequence[str] = ()) -> Expected:
    """What the model knows of the files that it will be given. Call this after `load`, which checks it."""
    content = _content(Path(folder))
    text = one_or_several(each_column(content.get("text_column")))
    return Expected(text_column=text, label_column=content.get("label_column"), classes=tuple(classes))


def count_trained_on(folder: Path, texts: Sequence[str]) -> int | None:
    """How many of the texts have the wording of a training text. None where nothing tells."""
    if hashes := base64.b64decode(_content(folder).get("fingerprints", "")):  # Format 1 had them inside.
        keys = [" ".join(text.casefold().split()) for text in texts]
    else:
        try:
            hashes, keys = _note(folder).read_bytes(), list(map(wording, texts))
        except OSError:
            return None
    seen = {hashes[start : start + _HASH_BYTES] for start in range(0, len(hashes), _HASH_BYTES)}
    return sum(_hashed(key) in seen for key in keys)


def _content(folder: Path) -> dict[str, Any]:
    if FILE not in json.loads((folder / MANIFEST).read_bytes())["files"]:
        return {}
    content = json.loads((folder / FILE).read_bytes())
    return content if content["format_version"] <= FORMAT_VERSION else {}


def _note(folder: Path) -> Path:
    """Named for the model's contents, so that it is found wherever the folder moves."""
    return cache_folder() / "trained-on" / sha256(folder / MANIFEST)[:32]


def _hashed(key: str) -> bytes:
    return hashlib.blake2b(key.encode("utf-8", "replace"), digest_size=_HASH_BYTES).digest()
