"""Saved models: a folder with a JSON manifest and the files that it lists. Nothing is pickled."""

import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import wordweft
from wordweft.errors import UserError
from wordweft.files import atomic_folder, recover_folder, sha256
from wordweft.models.registry import estimator_class, estimator_modules
from wordweft.models.saving.origin import Origin, new_identity, note_paths, paths_among, with_paths
from wordweft.models.saving.upgrade import upgrade

FORMAT = "wordweft-model"
FORMAT_VERSION = 4
MANIFEST, TRAINING = "manifest.json", "training.json"

_CLASSES = "classes.json"
_FILE_MANAGER_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_destination(folder: Path) -> None:
    """Refuse a destination where saving would destroy anything but an earlier model."""
    recover_folder(folder)
    existing = next(path for path in folder.resolve().parents or [folder] if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UserError(
            f"Cannot save to {folder}: {existing} is not a writable folder. Choose another place."
        )
    if not folder.exists():
        return
    if not folder.is_dir():
        raise UserError(f"{folder} is a file, and a model is a folder. Choose a new name.")
    if Path.cwd().is_relative_to(folder.resolve()) or os.path.ismount(folder):
        raise UserError(f"{folder} is in use and cannot be replaced by a model. Name a new folder inside it.")
    present = {name for name in _files(folder) if Path(name).name not in _FILE_MANAGER_LITTER}
    if not present:
        return
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        ours = {MANIFEST, *manifest["files"]} if manifest["format"] == FORMAT else set()
    except (OSError, ValueError, KeyError, TypeError):
        ours = set()
    if not ours:
        raise UserError(f"{folder} is not empty and is not a wordweft model. Choose a new folder.")
    if strangers := sorted(present - ours):
        raise UserError(
            f"{folder} holds {strangers[0]}, which is not part of the model and would be lost. "
            "Move it or choose a new folder."
        )


def save(estimator: Any, folder: Path, training: Mapping[str, Any] | None = None) -> None:
    """`training` is for training.json. By default a loaded model keeps its own."""
    check_destination(folder)
    kind, origin = type(estimator).__name__, estimator._origin
    if kind not in estimator_modules() or estimator_class(kind) is not type(estimator):
        raise UserError(
            f"{type(estimator).__module__}.{kind} is not one of wordweft's classes, so `load` could not "
            "bring it back as it is. Pickle it, or add it to models/registry.py."
        )
    params = estimator.get_params(deep=False)
    paths = paths_among(params)
    params |= {name: Path(path).name for name, path in paths.items()}
    with atomic_folder(folder) as partial:
        state = estimator._export(partial)
        if (classes := getattr(estimator, "classes_", None)) is not None:
            (partial / _CLASSES).write_text(json.dumps(_checked_classes(classes.tolist())), "utf-8")
        if training := training or origin.training:
            (partial / TRAINING).write_bytes(_json(training))
        manifest = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "written_by": f"wordweft {wordweft.__version__}",
            "estimator": kind,
            "params": {name: _stored(value) for name, value in params.items()},
            "state": state,
            "trust_in_unknown_text": origin.trust_in_unknown_text,
            "files": {name: sha256(partial / name) for name in _files(partial)},
        }
        manifest["identity"] = identity = origin.identity or new_identity(_json(manifest))
        (partial / MANIFEST).write_bytes(_json(manifest))
    note_paths(identity, paths)


def load(folder: str | os.PathLike[str]) -> Any:
    """Open a folder written by an estimator's `save`."""
    folder = Path(folder)
    manifest = read_manifest(folder)
    try:
        present = set(_files(folder))
        for name, checksum in manifest["files"].items():
            if name not in present or not (folder / name).is_file():
                raise _damaged(folder, f"{name} is missing")
            if sha256(folder / name) != checksum:
                raise _damaged(folder, f"{name} has changed since it was saved")
        manifest["training"] = (
            json.loads((folder / TRAINING).read_bytes()) if TRAINING in manifest["files"] else None
        )
        if manifest["format_version"] < FORMAT_VERSION:
            upgrade(manifest, folder)
        params = {name: _restored(value) for name, value in manifest["params"].items()}
        estimator = estimator_class(manifest["estimator"])(**with_paths(manifest["identity"], params))
        if _CLASSES in manifest["files"]:
            estimator.classes_ = np.asarray(json.loads((folder / _CLASSES).read_bytes()))
        trust = float(manifest["trust_in_unknown_text"])
        estimator._origin = Origin(manifest["identity"], manifest["training"], trust)
        estimator._restore(folder, manifest["state"])
    except UserError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, zipfile.BadZipFile) as error:
        raise _damaged(folder, f"{type(error).__name__}: {error}") from error
    return estimator


def read_manifest(folder: Path) -> dict[str, Any]:
    """The manifest of a model that this version can open."""
    recover_folder(folder)
    remedy = "Give the folder that `wordweft train --out` or `save` wrote."
    if not folder.exists():
        raise UserError(f"There is no model at {folder}. {remedy}")
    if not (folder / MANIFEST).is_file():
        raise UserError(f"{folder} is not a wordweft model: it has no {MANIFEST}. {remedy}")
    try:
        manifest = json.loads(written := (folder / MANIFEST).read_bytes())
    except (OSError, ValueError) as error:
        raise _damaged(folder, f"{MANIFEST} cannot be read") from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise UserError(f"{folder} is not a wordweft model: its {MANIFEST} is another program's. {remedy}")
    version = manifest.get("format_version")
    if not isinstance(version, int):
        raise _damaged(folder, f"{MANIFEST} has no format version")
    if version > FORMAT_VERSION:
        raise UserError(
            f"{folder} has format version {version}, and this wordweft reads up to {FORMAT_VERSION}. "
            "Upgrade wordweft."
        )
    if str(manifest.get("estimator")) not in estimator_modules():
        raise UserError(
            f"{folder} holds a model of unknown kind {manifest.get('estimator')!r}. Upgrade wordweft."
        )
    return {"identity": new_identity(written), **manifest}  # Before format 4, its checksum served.


def _files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _damaged(folder: Path, cause: str) -> UserError:
    return UserError(f"The model in {folder} is damaged ({cause}). Restore it from a copy or train it again.")


def _checked_classes(classes: list[Any]) -> list[Any]:
    if not all(isinstance(label, str | int | float) for label in classes):
        raise UserError("Only string and number labels can be saved. Convert the labels and fit again.")
    return classes


def _json(content: Mapping[str, Any]) -> bytes:
    return f"{json.dumps(content, indent=1, default=_plain)}\n".encode()


def _stored(parameter: Any) -> Any:
    """JSON's keys are strings, and those of `class_weight` may be numbers."""
    return {"pairs": list(parameter.items())} if isinstance(parameter, Mapping) else parameter


def _restored(parameter: Any) -> Any:
    return dict(parameter["pairs"]) if isinstance(parameter, dict) and "pairs" in parameter else parameter


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return Path(value).name
    # A live object among the parameters (a random generator, a fitted embedder) has done its work:
    # whatever prediction needs of it is in the exported state.
    return None
