"""What every format is read into: named columns, and a stream of rows of strings."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import chain
from typing import Any, TypeVar

from wordweft.datasets.tables.options import TextColumn, one_or_several
from wordweft.errors import UserError

Row = list[str]
Numbered = tuple[int, Row]
"""A row, with the line of the file or the row of the sheet where it starts."""

Item = TypeVar("Item")

SAMPLE_ROWS = 1_000
SAMPLE_CHARACTERS = 2_000_000


@dataclass
class InputTable:
    name: str
    columns: list[str]
    sample: list[Row]
    """The first rows, or all of them if the whole table was asked for."""
    rest: Iterator[Row]
    form: list[str] = field(default_factory=list)
    """How the file was read, in phrases for the user."""
    named: bool = True
    """Whether the file itself names the columns."""
    lines: Sequence[int] = ()
    """Where each row of the sample starts, in a sheet or in delimited text."""

    def __post_init__(self) -> None:
        self.columns = column_names(self.columns, len(self.columns))
        self.sample = list(map(self._padded, self.sample))

    def read_as(self, phrase: str | None) -> "InputTable":
        self.form[:0] = [phrase] if phrase else []
        return self

    def titles(self, indices: tuple[int, ...]) -> TextColumn:
        return one_or_several(tuple(self.columns[index] for index in indices))

    def rows(self) -> Iterator[Row]:
        """Every row, each as wide as `columns`. A table is read once."""
        return chain(self.sample, map(self._padded, self.rest))

    def _padded(self, row: Row) -> Row:
        if (missing := len(self.columns) - len(row)) < 0:
            raise UserError(f"A late row of {self.name} has new cells or keys. Name a file, not a pipe.")
        return row + [""] * missing if missing else row


class Json(str):
    """A cell that was a number, a truth value or a list, and is one again when written as JSON."""

    __slots__ = ()


def to_cell(value: Any) -> str:
    """A typed value as the user would have seen it."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if type(value) is int or (isinstance(value, float) and value.is_integer() and abs(value) < 1e15):
        return Json(int(value))
    if isinstance(value, bool | list | dict) or (isinstance(value, float) and abs(value) < 1e308):
        return Json(json.dumps(value, ensure_ascii=False, default=str))
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)


def take(
    items: Iterator[Item],
    length: Callable[[Any], int] = lambda row: sum(map(len, row)),
    count: int = SAMPLE_ROWS,
    characters: int = SAMPLE_CHARACTERS,
) -> list[Item]:
    """The next items, up to a number and a total length, so that long texts cannot fill the memory."""
    taken = []
    for item in items:
        taken.append(item)
        characters -= length(item)
        if len(taken) >= count or characters <= 0:
            break
    return taken


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def column_names(header: Sequence[str], width: int) -> list[str]:
    """A distinct name for each of `width` columns."""
    names: dict[str, None] = {}
    for index in range(width):
        name = (header[index].strip().strip("\ufeff") if index < len(header) else "") or f"column {index + 1}"
        while name in names:
            name += f" ({index + 1})"
        names[name] = None
    return list(names)


def past_limit(what: str, option: str) -> UserError:
    return UserError(f"{what}. If that is right, raise {option}.")


def shown(text: str, length: int = 40) -> str:
    """A user's text in a message: short, on one line, and with no control codes for the terminal."""
    return repr(text if len(text) <= length else text[: length - 3] + "...")


def listed(texts: Iterable[str], most: int = 12) -> str:
    items = list(texts)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(shown, items[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")
