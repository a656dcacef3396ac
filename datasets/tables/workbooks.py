"""Workbooks as tables. A sheet is read as the cells that hold something: one may be a million rows away."""

import pickle
import re
import subprocess
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple
from zipfile import ZipFile

from wordweft.datasets.tables import names
from wordweft.datasets.tables.calamine import Merge, whole_tags
from wordweft.datasets.tables.grid import to_table
from wordweft.datasets.tables.header import HEADER_SEARCH_ROWS
from wordweft.datasets.tables.options import each_column
from wordweft.datasets.tables.profiles import profiles
from wordweft.datasets.tables.source import ROW_BYTES, Source, not_text, told_as_damage
from wordweft.datasets.tables.table import InputTable, Numbered, listed, shown, to_cell
from wordweft.display import printable
from wordweft.errors import UserError, unknown_name

Cells = tuple[int, dict[int, Any]]  # A row's number from 1, and its values by their columns from 0.

_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]+(\d+)""")
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff]|FFF[EF])_")
_WIDEST_GAP = 26


class Sheet(NamedTuple):
    visible: bool
    rows: Callable[[], Iterable[Cells]]
    merges: Iterable[Merge]


def read_excel(source: Source) -> InputTable:
    file, sheets = source.seekable(), dict[str, Sheet]()
    with told_as_damage(source.name):
        if file.read(2) == b"PK":
            source.check_size(sum(member.file_size for member in ZipFile(file).infolist()))
            with suppress(Exception):  # It reads only .xlsx, and neither Strict Open XML nor some styles.
                sheets = _by_openpyxl(file, source.stack)
        sheets = sheets or _by_calamine(source, file)
    sheet = sheets[title := _choose_sheet(source, sheets)]
    rows = _sheet_rows(source, _values(sheet.rows(), sheet.merges))
    kind = f"sheet {shown(title)}" + (f" of {len(sheets)}" if len(sheets) > 1 else "")
    return to_table(source, rows, source.options.header_row).read_as(kind)


def _by_openpyxl(file: IO[bytes], stack: ExitStack) -> dict[str, Sheet]:
    """Unlike calamine it streams, and keeps errors such as #N/A. Its public reader pads every row."""
    from openpyxl import load_workbook, utils
    from openpyxl.worksheet._reader import WorkSheetParser

    # openpyxl warns of each style and extension that it skips, none of which holds a value.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    book = stack.enter_context(closing(load_workbook(file, read_only=True, data_only=True)))

    def rows(sheet: Any) -> Iterator[Cells]:
        dates = (book.epoch, book._date_formats, book._timedelta_formats)
        with sheet._get_source() as xml:
            for number, cells in WorkSheetParser(xml, sheet._shared_strings, True, *dates).parse():
                yield number, {cell["column"] - 1: cell["value"] for cell in cells}

    def merges(sheet: Any) -> Iterator[Merge]:
        with sheet._get_source() as xml:
            for column, first, last in chain.from_iterable(map(_MERGE.findall, whole_tags(xml))):
                yield int(first) - 1, utils.column_index_from_string(column.decode()) - 1, int(last) - 1

    return {s.title: Sheet(s.sheet_state == "visible", partial(rows, s), merges(s)) for s in book.worksheets}


def _by_calamine(source: Source, file: IO[bytes]) -> dict[str, Sheet]:
    name, megabytes = source.name, max(source.options.max_unpacked_mb // 8, 50)
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-P", str(Path(__file__).with_name("calamine.py")), folder, str(megabytes)]
        done = subprocess.run(command, stdin=file, capture_output=True)
    if re.search(rb"memory allocation|MemoryError|limit exceeded|pointer is null", done.stderr):
        remedy = "Raise that, delete any cells far from the table, or save it as CSV."
        raise UserError(f"{name} needs over {megabytes:,} MB, an eighth of --max-unpacked-mb. {remedy}")
    if b"Unplaced errors" in done.stderr:
        raise UserError(f"{name} has error cells such as #N/A, which would be lost. Save it as .xlsx.")
    if done.returncode:
        raise not_text(name, "a damaged or password-protected workbook, or another kind of document")
    sheets = pickle.loads(done.stdout)  # Our own program wrote it, from plain values.
    return {title: Sheet(visible, rows.copy, merges) for title, visible, rows, merges in sheets}


def _as_shown(value: Any) -> str:
    if isinstance(value, str) and "_x" in value:  # A workbook stores a carriage return as `_x000D_`.
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    return str(value).upper() if isinstance(value, bool) else to_cell(value)


def _values(rows: Iterable[Cells], merges: Iterable[Merge]) -> Iterator[Cells]:
    """The rows that hold something. A merged cell's value belongs to each of them that it spans."""
    starts = defaultdict(list)
    for first, column, last in merges:
        starts[first + 1].append((column, last + 1))
    spanning: list[tuple[int, str, int]] = []
    for number, cells in rows:
        if row := {column: cell for column, value in cells.items() if (cell := _as_shown(value))}:
            spanning = [span for span in spanning if span[2] >= number]
            spanning += [(at, row[at], last) for at, last in starts.pop(number, ()) if at in row]
            yield number, row | {column: cell for column, cell, _ in spanning}


def _sheet_rows(source: Source, rows: Iterator[Cells]) -> Iterator[Numbered]:
    """Columns keep their places, except that those far from the table are put beside it."""
    with told_as_damage(source.name):
        head, width, size, before = list(islice(rows, 100)), 0, 0, 0
        for column in sorted({column for _, cells in head for column in cells}):
            width = column + 1 if column <= width + _WIDEST_GAP else width
        places = {column: column for column in range(width)}
        for number, cells in chain(head, rows):
            placed = {places.setdefault(column, len(places)): cell for column, cell in cells.items()}
            if len(places) == 1 and number - before < 1_000:  # In a single column these are empty texts.
                yield from ((blank, []) for blank in range(before + 1, number))
            row, before = [placed.get(place, "") for place in range(max(placed) + 1)], number
            # Rows share their strings, so the file's own size says little. Empty cells cost the most.
            size += sum(map(len, cells.values())) + ROW_BYTES * max(len(row) - len(cells) - 100, 0)
            source.check_size(size)
            yield number, row


def _choose_sheet(source: Source, sheets: dict[str, Sheet]) -> str:
    name, options, expected = source.name, source.options, source.expected
    if options.sheet is not None:
        titles = {str(number): title for number, title in enumerate(sheets, 1)}
        titles |= {title.casefold(): title for title in sheets}
        if options.sheet.casefold() not in titles:
            raise unknown_name("sheet", options.sheet, map(printable, sheets))
        return titles[options.sheet.casefold()]
    wanted = set(map(names.fold, each_column(options.text_column) + each_column(expected.text_column)))
    ranks = {}
    for title, sheet in sheets.items():
        top = _sheet_rows(source, islice(_values(sheet.rows(), ()), 200))
        if rows := [row for _, row in top if row]:
            columns = profiles(rows[1:], max(map(len, rows)))
            is_table = rows[3:] and any(c.regular for c in columns) and any(c.volume > 2 for c in columns)
            cells = {names.fold(cell) for row in rows[:HEADER_SEARCH_ROWS] for cell in row}
            is_named = not cells.isdisjoint(wanted | names.TEXT)
            plausible = bool(is_table) or (is_named and not expected.labelled)
            ranks[title] = (sheet.visible, plausible, is_named or plausible)
    if not ranks:
        raise source.empty()
    best = [title for title, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        raise UserError(f"Several sheets of {name} may hold the texts: {listed(best)}. Choose with --sheet.")
    return best[0]
