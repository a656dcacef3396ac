"""Finding an encoder by its folder or its name. None of the files that are downloaded or read is code."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from wordweft.datasets.catalogue import CATALOGUE
from wordweft.datasets.download import locate, offline
from wordweft.errors import UserError
from wordweft.models.encoder.model import SentenceEncoder, check_extra
from wordweft.models.encoder.settings import PATTERNS, read_settings
from wordweft.models.saving.origin import HUB_NAME

EXAMPLE = "Xenova/all-MiniLM-L6-v2"

_MODELS = ("onnx/model.onnx", "model.onnx")
_FILES = (*_MODELS, "tokenizer.json", "tokenizer_config.json", "config.json", *PATTERNS)
# What the example's export leaves out of its original, so that it needs no other download.
_ORIGINALS = {
    "sentence-transformers/all-MiniLM-L6-v2": {
        "1_Pooling/config.json": {"pooling_mode": "mean"},
        "sentence_bert_config.json": {"max_seq_length": 256},
    }
}

Files = dict[str, Path]


def find_encoder(
    name: str | os.PathLike[str], pooling: str | None = None, max_tokens: int | None = None
) -> SentenceEncoder:
    """The encoder in a folder, in wordweft's catalogue, or of this name on the Hugging Face Hub.

    `pooling` and `max_tokens` replace what its files say, and are needed where they say nothing.
    """
    if not isinstance(name, str | os.PathLike) or not os.fspath(name):
        raise UserError(f"encoder is {name!r:.80}. Give a folder, or a model's name such as {EXAMPLE}.")
    check_extra()
    files = _find(name)
    model = next((files[path] for path in _MODELS if path in files), None)
    if model is None or "tokenizer.json" not in files:
        lacking = "tokenizer.json" if model else f"ONNX file ({' or '.join(_MODELS)})"
        raise UserError(
            f"The encoder {name} has no {lacking}. Use a model that has, such as {EXAMPLE}, "
            "or export this one with `optimum-cli export onnx` and give that folder."
        )
    try:
        stated = _parsed(files)
        if not all(read_settings(stated)[key] for key in ("pooling", "max_tokens")):
            stated = _original(name, stated) | stated
        settings = read_settings(stated)
        settings["pooling"] = pooling or settings["pooling"]
        settings["max_tokens"] = settings["max_tokens"] if max_tokens is None else max_tokens
        encoder = SentenceEncoder(model.read_bytes(), files["tokenizer.json"].read_text("utf-8"), **settings)
        steps = {module["type"].rpartition(".")[2] for module in stated.get("modules.json", ())}
        if not encoder.pools_itself and (others := steps - {"Transformer", "Pooling", "Normalize"}):
            raise ValueError(
                f"its {min(others)} layer is not in its ONNX file. Try another, such as {EXAMPLE}"
            )
        if 0 < (most := stated.get("config.json", {}).get("max_position_embeddings", 0)) < (max_tokens or 0):
            raise ValueError(f"it reads at most {most} tokens. Lower encoder_max_tokens")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"The encoder {name} cannot be used: {str(error).rstrip('.')}.") from error
    return encoder


def _find(name: str | os.PathLike[str]) -> Files:
    try:
        if (folder := Path(name).expanduser()).is_dir():
            return _present(folder, _FILES)
    except (OSError, RuntimeError) as error:
        raise UserError(f"The encoder's folder cannot be read: {error}. Check its name.") from error
    if isinstance(name, str) and name in CATALOGUE and CATALOGUE[name].kind == "encoder":
        paths = (file.path.partition("/")[2] for file in CATALOGUE[name].files)
        return dict(zip(paths, locate(name), strict=True))
    if not isinstance(name, str) or folder.exists() or not HUB_NAME.fullmatch(name):
        raise UserError(
            f"The encoder {name} is neither a folder nor a model's name. "
            f"Give the folder that holds its ONNX file, or a Hugging Face name such as {EXAMPLE}."
        )
    return _download(name, _FILES)


def _original(name: str | os.PathLike[str], stated: dict[str, Any]) -> dict[str, Any]:
    """An export to ONNX often leaves its settings with the model that it names. A folder stays offline."""
    original = str(stated.get("config.json", {}).get("_name_or_path"))
    if original not in _ORIGINALS and HUB_NAME.fullmatch(original) and not Path(name).expanduser().exists():
        with suppress(UserError):
            return _parsed(_download(original, PATTERNS))
    return _ORIGINALS.get(original, {})


def _download(name: str, paths: tuple[str, ...]) -> Files:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class Delayed(tqdm):
        """No bar for files that are already here, and none in a log."""

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **{**kwargs, "delay": 1, "leave": False, "disable": None})

    try:
        folder = snapshot_download(
            name, allow_patterns=list(paths), local_files_only=offline(), tqdm_class=Delayed
        )
    except Exception as error:  # Those of the Hub's client, of its HTTP library and of the disk.
        responses = (getattr(each, "response", None) for each in (error, error.__cause__))
        if any(getattr(response, "status_code", None) in (401, 403, 404) for response in responses):
            raise UserError(
                f"There is no folder {name}, and Hugging Face has no such model open to you. Check the name "
                f"(one that works is {EXAMPLE}), or run `hf auth login` if the model is private."
            ) from error
        cause = "WORDWEFT_OFFLINE forbids it" if offline() else str(error).strip().partition("\n")[0]
        raise UserError(
            f"The encoder {name} is not on this machine and could not be downloaded: {cause.rstrip('.')}.\n"
            "Allow the download, or give a folder that holds the model."
        ) from error
    return _present(Path(folder), paths)


def _present(folder: Path, patterns: tuple[str, ...]) -> Files:
    paths = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path for path in paths}


def _parsed(files: Files) -> dict[str, Any]:
    parsed = {}
    for path in files.keys() - _MODELS:
        try:
            parsed[path] = json.loads(files[path].read_bytes())
        except ValueError as error:
            raise ValueError(f"its {path} is not JSON. Get the file again") from error
    return parsed
