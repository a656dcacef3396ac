"""A folder for each class, with a file for each text."""

import os
from collections.abc import Iterator
from pathlib import Path

from wordweft.datasets.tables import names
from wordweft.datasets.tables.options import ReadOptions
from wordweft.datasets.tables.source import NotTextError, decode
from wordweft.datasets.tables.table import InputTable, Row, counted, listed, past_limit, take
from wordweft.display import printable
from wordweft.errors import UserError, warn

_LITTER = {"Thumbs.db", "desktop.ini", "__MACOSX"}
_TABLES = {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl", ".parquet"}


def read_folder(folder: Path, options: ReadOptions) -> InputTable:
    name, inside = printable(str(folder)), _entries(folder)
    splits = [path for path in inside if path.name.lower() in names.SPLITS and path.is_dir()]
    if splits and any(entry.is_dir() for entry in _entries(splits[0])):
        raise UserError(printable(f"{folder} holds splits, not classes. Name one, such as {splits[-1]}."))
    if not any(path.is_dir() for path in inside):
        if tables := [path for path in inside if path.suffix.lower() in _TABLES]:
            raise UserError(printable(f"{folder} is a folder of tables. Name one, such as {tables[0]}."))
    elif len(inside) == 1 and all(entry.is_dir() for entry in _entries(inside[0])) and _entries(inside[0]):
        return read_folder(inside[0], options)  # Unpacking an archive often adds a level.
    rows = _rows(folder, inside, options)
    if not (sample := take(rows)):
        raise UserError(f"{name} holds no text files. Give it a folder for each class, a file for each text.")
    return InputTable(name, ["file", "text", "label"], sample, rows, ["a folder for each class"])


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.name[0] != "." and path.name not in _LITTER)


def _files(path: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif path.resolve() not in ancestors:  # A link may lead back up.
        for entry in _entries(path):
            yield from _files(entry, ancestors | {path.resolve()})


def _rows(folder: Path, inside: list[Path], options: ReadOptions) -> Iterator[Row]:
    skipped = []
    for entry in inside:
        for path in _files(entry, frozenset({folder.resolve()})):
            name = os.fsencode(path.relative_to(folder).as_posix()).decode("utf-8", "replace")
            if path.is_file() and (text := _text(path, options)) is not None:
                yield [name, text, name.partition("/")[0] if entry.is_dir() else ""]
            else:
                skipped.append(name)
    if skipped:
        files = f"{counted(len(skipped), 'file')} in {printable(str(folder))}"
        warn(f"Skipped {files} as not text: {listed(skipped, 3)}.")


def _text(path: Path, options: ReadOptions) -> str | None:
    most = 4 * options.max_text_length + 4  # No encoding takes more than four bytes a character.
    with path.open("rb") as file:
        data = file.read(min(most, path.stat().st_size) + 1)
    try:
        text = "".join(decode(name := printable(str(path)), iter([data]), options)[1])
    except NotTextError:
        return None
    if len(data) > most:
        raise past_limit(f"{name} is longer than {options.max_text_length:,} characters", "--max-text-length")
    return text.strip()
