"""The sheets of a workbook, as the cells that hold something: a stray one may be a million rows away."""

import pickle
import re
import subprocess
import sys
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple
from xml.parsers import expat

from wordweft.datasets.tables.options import ReadOptions
from wordweft.datasets.tables.source import check_unpacked_size, not_text
from wordweft.errors import UserError

Cells = tuple[int, list[tuple[int, Any]]]  # A row's number from 1, and its values with their columns from 0.
Merge = tuple[int, int, int]  # A merged cell's first row, first column and last row, from 0.

_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]+(\d+)""")
_XLSX_ERROR = re.compile(rb"""(<(?:\w+:)?c\s[^<>]*?\bt=["'])e(?=["'])""")
_ODS_ERROR = re.compile(rb'<table:table-cell(?=[^<>]*value-type="error")[^<>]*"')
# The records BoolErr and Formula of [MS-XLS], where they hold an error's code.
_XLS_ERROR = re.compile(rb"(?s)\x05\x02\x08\0...\0..[\0-+]\x01|\x06\0.....\0..\x02.[\0-+]...\xff\xff")


class Sheet(NamedTuple):
    visible: bool
    rows: Callable[[], Iterable[Cells]]
    merges: Iterable[Merge]


def open_sheets(name: str, file: IO[bytes], options: ReadOptions, stack: ExitStack) -> dict[str, Sheet]:
    if file.read(2) != b"PK":
        return _by_calamine(name, file, ".xls", options)
    archive = stack.enter_context(zipfile.ZipFile(file))
    check_unpacked_size(name, sum(member.file_size for member in archive.infolist()), options)
    if any(re.fullmatch(r"xl/.*workbook\d*\.xml", member) for member in archive.namelist()):
        with suppress(Exception):  # It finds no sheet in Strict Open XML, and fails on some styles.
            if sheets := _by_openpyxl(file, stack):
                return sheets
        return _by_calamine(name, file, ".xlsx", options)
    if "content.xml" not in archive.namelist():
        return _by_calamine(name, file, ".xlsb", options)
    sheets, merges = _by_calamine(name, file, ".ods", options), _ods_merges(archive.open("content.xml"))
    return {title: sheet._replace(merges=merges.get(title, ())) for title, sheet in sheets.items()}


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
                yield number, [(cell["column"] - 1, cell["value"]) for cell in cells]

    def merges(sheet: Any) -> Iterator[Merge]:
        with sheet._get_source() as xml:
            for column, first, last in chain.from_iterable(map(_MERGE.findall, _whole_tags(xml))):
                yield int(first) - 1, utils.column_index_from_string(column.decode()) - 1, int(last) - 1

    return {s.title: Sheet(s.sheet_state == "visible", partial(rows, s), merges(s)) for s in book.worksheets}


def _by_calamine(name: str, file: IO[bytes], suffix: str, options: ReadOptions) -> dict[str, Sheet]:
    megabytes, program = max(options.max_unpacked_mb // 8, 50), Path(__file__).with_name("calamine.py")
    with TemporaryDirectory() as folder:  # calamine names a fault only if it knows the suffix.
        _copy_with_errors_as_text(name, file, copy := Path(folder, f"book{suffix}"))
        done = subprocess.run([sys.executable, "-P", program, copy, str(megabytes)], capture_output=True)
    if re.search(rb"memory allocation|MemoryError|limit exceeded|pointer is null", done.stderr):
        remedy = "Raise that, delete any cells far from the table, or save it as CSV."
        raise UserError(f"{name} needs over {megabytes:,} MB, an eighth of --max-unpacked-mb. {remedy}")
    if done.returncode:
        raise not_text(name, "a damaged or password-protected workbook, or another kind of document")
    sheets = pickle.loads(done.stdout)  # Our own program wrote it, from plain values.
    return {title: Sheet(visible, rows.copy, merges) for title, (visible, rows, merges) in sheets.items()}


def _copy_with_errors_as_text(name: str, file: IO[bytes], copy: Path) -> None:
    """calamine gives an empty string for a cell such as #N/A."""
    if copy.suffix == ".xls":
        file.seek(0)
        if _XLS_ERROR.search(content := file.read()):
            raise UserError(f"{name} has error cells such as #N/A, which would be lost. Save it as .xlsx.")
        copy.write_bytes(content)
        return
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(copy, "w") as new:
        for member in old.namelist():
            with old.open(member) as content, new.open(member, "w", force_zip64=True) as written:
                for block in _whole_tags(content):
                    written.write(_ODS_ERROR.sub(_as_string, _XLSX_ERROR.sub(rb"\1str", block)))


def _as_string(tag: re.Match[bytes]) -> bytes:
    return re.sub(rb'\s\w+:[\w-]*value[\w-]*="[^"]*"', b"", tag[0]) + b' office:value-type="string"'


def _whole_tags(xml: IO[bytes], tail: bytes = b"") -> Iterator[bytes]:
    """Blocks that end between tags, for a search, which is far quicker than a parser."""
    while block := xml.read(1 << 20):
        cut = block.rfind(b">") + 1 or len(block)
        yield tail + block[:cut]
        tail = block[cut:]
    yield tail


def _ods_merges(xml: IO[bytes]) -> dict[str, list[Merge]]:
    """calamine does not report them."""
    merges: dict[str, list[Merge]] = {}
    title, row, next_row, column = "", 0, 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal title, row, next_row, column
        if tag == "table:table":
            title, next_row = attributes.get("table:name", ""), 0
        elif tag == "table:table-row":
            row, column = next_row, 0
            next_row += int(attributes.get("table:number-rows-repeated", 1))
        elif tag.endswith("table-cell"):
            if (rows := int(attributes.get("table:number-rows-spanned", 1))) > 1:
                merges.setdefault(title, []).append((row, column, row + rows - 1))
            column += int(attributes.get("table:number-columns-repeated", 1))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(xml)
    return merges
