"""What a user can say about a file, and the limits on what is read."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from wordweft.errors import UserError, unknown_name

Format = Literal["csv", "excel", "json", "jsonl", "parquet", "fasttext", "label-text", "lines"]
Quoting = Literal["double", "single", "backslash", "none"]
Location = str | os.PathLike[str]
TextColumn = str | tuple[str, ...] | None
"""One column, or several whose cells are joined into one text."""

MAX_TEXT_LENGTH = 1_000_000
MAX_LINE_LENGTH = 20_000_000
MAX_CLASSES = 1_000
MAX_UNPACKED_MB = 2_000

FORMAT_OPTIONS = ("format", "encoding", "separator", "quoting", "header_row", "skip_row", "sheet")

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the command-line option of the same name. What is None is found from the file."""

    text_column: TextColumn = None
    label_column: str | None = None
    multi_label: bool = False
    format: Format | None = None
    encoding: str | None = None
    separator: str | None = None
    quoting: Quoting | None = None
    header_row: int | None = None
    """Counted from 1. 0 says that there is no header."""
    skip_row: tuple[int, ...] | None = None
    sheet: str | None = None
    exact_labels: bool = False
    max_text_length: int = MAX_TEXT_LENGTH
    max_line_length: int = MAX_LINE_LENGTH
    max_classes: int | None = None
    """`MAX_CLASSES` if None. Giving it also accepts labels that look like ids."""
    max_unpacked_mb: int = MAX_UNPACKED_MB

    def __post_init__(self) -> None:
        object.__setattr__(self, "text_column", one_or_several(each_column(self.text_column)))
        for kind, value, valid in (("format", self.format, Format), ("quoting", self.quoting, Quoting)):
            if value is not None and value not in get_args(valid):
                raise unknown_name(kind, value, get_args(valid))
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                remedy = "Give --encoding a name such as utf-8, utf-16, cp1252 or shift-jis."
                raise UserError(f"There is no encoding {self.encoding!r}. {remedy}") from None
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            if not separator or set(separator) & set("\r\n\"'\\"):
                raise UserError(f"{separator!r} cannot separate cells. Try --separator ';' or tab.")
            object.__setattr__(self, "separator", separator)


@dataclass(frozen=True)
class Expected:
    """What the caller knows before reading. It settles doubts, and never overrules the user."""

    labelled: bool = False
    text_column: TextColumn = None
    label_column: str | None = None
    classes: tuple[str, ...] = ()
    whole: bool = False
    """Whether every row will be held in memory. The readers set it."""
    several: bool = False
    """Whether other files are read with this one, so that an option may be meant for them."""


def each_file(files: Location | Sequence[Location]) -> list[Location]:
    if not (paths := [files] if isinstance(files, str | os.PathLike) else list(files)):
        raise UserError("The list of files is empty. Name at least one.")
    return paths


def without_format(options: ReadOptions) -> ReadOptions:
    return replace(options, **dict.fromkeys(FORMAT_OPTIONS))  # type: ignore[arg-type]


def each_column(columns: TextColumn) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(dict.fromkeys(columns or ()))


def one_or_several(columns: tuple[str, ...]) -> TextColumn:
    return columns[0] if len(columns) == 1 else columns or None
