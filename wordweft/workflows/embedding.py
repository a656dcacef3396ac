"""Writing vectors for a user's file: an embedder's for each word, or a classifier's for each text."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from wordweft.datasets.tables import Expected, ReadOptions, stream_rows
from wordweft.datasets.tables.options import Location
from wordweft.datasets.tables.reading import TextRows
from wordweft.errors import UserError
from wordweft.files import atomic_file
from wordweft.models.backend.devices import Device
from wordweft.progress import progress
from wordweft.workflows.choices import open_saved
from wordweft.workflows.destinations import check_output_file
from wordweft.workflows.provenance import expected_by

FORMAT_VERSION = 1

_BATCH_ROWS = 256
_BYTES_AT_ONCE = 1 << 20

Embedded = tuple[str, list[str] | None, NDArray[np.float32]]
"""A text with its words and a vector for each, or with no words and one vector."""


def embed(
    model: Location,
    file: Location,
    out: Location,
    *,
    reading: ReadOptions | None = None,
    device: Device | None = None,
) -> int:
    """Apply the saved `model` to each row of `file`, and return the number of rows.

    A .jsonl file gets `text`, `words` and `vectors` for each row. An .npz file gets all `words` and all
    `vectors` end to end, and `offsets`: those of row i are at `offsets[i]:offsets[i + 1]`.
    A classifier gives no `words`, and a row has one vector, which a .jsonl file calls `vector`.
    """
    out = Path(out)
    check_output_file(out, file, model)
    writer = {".npz": _write_npz, ".jsonl": _write_jsonl}.get(out.suffix.lower())
    if writer is None:
        raise UserError(f"Cannot write vectors to {out.name}. End --out with .npz or .jsonl.")
    embedder = open_saved(model, device, embedder=True)
    expected = Expected(text_column=expected_by(model).text_column)
    with stream_rows(file, reading, expected) as source, atomic_file(out) as partial:
        return writer(partial, _embedded(embedder, source))


def _embedded(embedder: Any, source: TextRows) -> Iterator[Embedded]:
    with progress("Rows embedded") as advance:
        for _, texts in source.batches(_BATCH_ROWS):
            words = embedder.words(texts) if hasattr(embedder, "words") else [None] * len(texts)
            yield from zip(texts, words, embedder.transform(texts), strict=True)
            advance(len(texts))


def _write_jsonl(path: Path, rows: Iterator[Embedded]) -> int:
    count = 0
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for text, words, vectors in rows:
            values = vectors.astype(float).round(6).tolist()
            record = {"text": text} | (
                {"vector": values} if words is None else {"words": words, "vectors": values}
            )
            file.write(json.dumps(record, ensure_ascii=False) + "\n")
            count += 1
    return count


def _write_npz(path: Path, rows: Iterator[Embedded]) -> int:
    """The vectors wait on disk until their number is known, because they can be far larger than memory."""
    words: list[str] = []
    offsets, width = [0], 0
    with tempfile.TemporaryFile(dir=path.parent) as waiting:
        for _, row_words, vectors in rows:
            words += row_words or ()
            offsets.append(offsets[-1] + (1 if row_words is None else len(row_words)))
            width = vectors.shape[-1]
            waiting.write(vectors.astype("<f4").tobytes())
        waiting.seek(0)
        with path.open("wb") as file:
            np.savez(file, format_version=FORMAT_VERSION, offsets=offsets)
        with _array_in(path, "vectors", "<f4", (offsets[-1], width), zipfile.ZIP_STORED) as member:
            shutil.copyfileobj(waiting, member)
    if len(words) < offsets[-1]:
        return len(offsets) - 1
    # NumPy pads every word to the longest, so one very long word must not be paid for in memory or on disk.
    kind = np.dtype(f"<U{max(map(len, words), default=1)}")
    step = max(1, _BYTES_AT_ONCE // kind.itemsize)
    with _array_in(path, "words", kind.str, (len(words),), zipfile.ZIP_DEFLATED) as member:
        for start in range(0, len(words), step):
            member.write(np.array(words[start : start + step], kind).tobytes())
    return len(offsets) - 1


@contextmanager
def _array_in(path: Path, name: str, dtype: str, shape: tuple[int, ...], packing: int) -> Iterator[IO[bytes]]:
    """Add an array to an .npz file. The caller writes its bytes."""
    with (
        zipfile.ZipFile(path, "a", packing, compresslevel=1) as archive,
        archive.open(f"{name}.npy", "w", force_zip64=True) as member,
    ):
        np.lib.format.write_array_header_1_0(member, {"descr": dtype, "fortran_order": False, "shape": shape})
        yield member
