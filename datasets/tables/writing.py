"""Writing rows as they come, to a file that appears whole or not at all, with no cell that is a formula."""

import csv
import gzip
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from wordweft.datasets.tables.source import STDIN
from wordweft.datasets.tables.structures import is_structure
from wordweft.datasets.tables.table import Json, Row, shown
from wordweft.display import printable
from wordweft.errors import UserError
from wordweft.files import atomic_file

Write = Callable[[list[Row]], object]

_RISKY_STARTS = frozenset("=+-@＝＋－＠ \t\r\n\0\xa0\ufeff")
_FORMULA = re.compile(r"[\s\0\ufeff]*[-=+@＝＋－＠]")
_HARMLESS = re.compile(r"\s*(?:[-+][$€£]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?%?|[-+]+)\s*")
_NOT_IN_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767


def defused(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would run it. A signed number is not a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


@contextmanager
def write_table(out: Path | None, columns: list[str], verbatim: bool = False) -> Iterator[Write]:
    """Yield a function that takes each batch of rows. Without `out` they go to stdout, as CSV."""
    with ExitStack() as stack:
        suffix, terminal = ".csv", False
        send: Callable[[bytes], Any]
        if out is None or out in (STDIN, Path("/dev/stdout")):  # A file behind it must not be replaced.
            send, terminal = _to_stdout, sys.stdout.isatty()
        elif out.exists() and not out.is_file():  # A named pipe or /dev/null must not be replaced.
            device = stack.enter_context(out.open("wb"))
            send, terminal = device.write, device.isatty()
        else:
            suffix, partial = table_suffix(out), stack.enter_context(atomic_file(out))
            if suffix == ".xlsx":
                yield stack.enter_context(_workbook(partial, columns))
                return
            packed = out.suffix.lower() == ".gz"
            file = stack.enter_context(partial.open("wb"))
            send = stack.enter_context(gzip.GzipFile("", "wb", 6, file)).write if packed else file.write
        if suffix in (".jsonl", ".ndjson"):
            yield lambda rows: send(_json_lines(columns, rows).encode("utf-8", "replace"))
            return

        def write(rows: list[Row]) -> None:
            if terminal:  # It would obey a cell's control codes.
                rows = [list(map(printable, row)) for row in rows]
            send(_delimited(rows, "\t" if suffix == ".tsv" else ",", verbatim).encode("utf-8", "replace"))

        write([columns])
        yield write


def table_suffix(out: Path) -> str:
    return Path(out.name.lower().removesuffix(".gz")).suffix


def _to_stdout(data: bytes) -> None:
    """UTF-8 whatever the locale, as in a file."""
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    else:  # A notebook's stdout takes only text.
        sys.stdout.write(data.decode())


def _delimited(rows: list[Row], separator: str, verbatim: bool) -> str:
    if not verbatim:
        rows = [[defused(cell) if cell[:1] in _RISKY_STARTS else cell for cell in row] for row in rows]
    lines: list[str] = []
    # Some versions of the csv module quote a CR in a cell only if their own line end has one.
    csv.writer(SimpleNamespace(write=lines.append), delimiter=separator).writerows(rows)
    return "".join([f"{line[:-2]}\n" for line in lines])


def _json_lines(columns: list[str], rows: list[Row]) -> str:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    keys = [f"{encode(column)}: " for column in columns]
    values = ((cell if isinstance(cell, Json) else encode(cell) for cell in row) for row in rows)
    return "".join("{" + ", ".join(map(str.__add__, keys, row)) + "}\n" for row in values)


@contextmanager
def _workbook(path: Path, columns: list[str]) -> Iterator[Write]:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.writer.excel import ExcelWriter

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("predictions")
    numbers = count(1)

    def to_cell(text: str) -> Any:
        if isinstance(text, Json) and not is_structure(text) and len(text) < 16:
            return json.loads(text)
        text = _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text)  # A workbook's own escape.
        if len(text.encode("utf-16-le", "replace")) > 2 * _CELL_CHARACTERS:
            raise UserError(f"{shown(text)} is longer than a workbook's cell can hold. Write a .csv file.")
        cell = WriteOnlyCell(sheet, text.encode("utf-8", "replace").decode())
        cell.data_type = "s"  # Or openpyxl stores `=1+1` as a formula.
        return cell if text else None

    def write(rows: list[Row]) -> None:
        for row, number in zip(rows, numbers, strict=False):
            if number > _SHEET_ROWS:
                raise UserError(f"There are more than a sheet's {_SHEET_ROWS:,} rows. Write a .csv file.")
            sheet.append([to_cell(text) for text in row])

    try:
        write([columns])
        yield write
        sheet.close()
        # Unlike `workbook.save`, this closes the archive when the disk is full.
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            ExcelWriter(workbook, archive).write_data()
    except BaseException as error:
        # Left open, openpyxl's streams would fail again as they are collected, each with a traceback.
        for stream, end in ((sheet._rows, "close"), (sheet._writer, "close"), (sheet._writer, "cleanup")):
            with suppress(Exception):
                getattr(stream, end)()
        if not isinstance(error, OSError) and type(error).__name__ != "SerialisationError":  # lxml's OSError.
            raise
        remedy = "Make room beside it and in the temporary folder, change TMPDIR, or write a .csv file"
        raise UserError(f"The workbook could not be written ({error}). {remedy}.") from error
