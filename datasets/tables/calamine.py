"""A program that copies the cells of a workbook that openpyxl cannot read, from stdin to stdout.

calamine builds each sheet as a full rectangle, which one far cell makes gigabytes large, and it aborts when
memory runs out. So it gets a process of its own. The arguments are a folder to work in, and its megabytes.
It gives an empty string for a cell such as #N/A, so each format's error cells are found or mended here.
"""

import pickle
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat
from zipfile import ZipFile

Merge = tuple[int, int, int]  # A merged cell's first row, first column and last row, from 0.

_ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!", 42: "#N/A"}
_XLSX_ERROR = re.compile(rb"""(<(?:\w+:)?c\s[^<>]*?\bt=["'])e(?=["'])""")
_ODS_ERROR = re.compile(rb'<table:table-cell(?=[^<>]*value-type="error")[^<>]*"')
_XLSB_RECORD = re.compile(rb"([\x80-\xff]?[\0-\x7f])([\x80-\xff]{,3}[\0-\x7f])")  # Its type and its size.
# In [MS-XLS], the record BOF of a worksheet, and BoolErr or Formula with an error's row, column and code.
_XLS_SHEET = re.compile(rb"(?s)\x09\x08[\x08\x10]\0..\x10\0")
_XLS_ERROR = re.compile(
    rb"(?s)(?:\x05\x02\x08\0(?=.{7}\x01)|\x06\0..(?=.{6}\x02.{5}\xff\xff))(..)(.)\0..(?:\x02.)?([\0-+])"
)


def whole_tags(xml: IO[bytes], tail: bytes = b"") -> Iterator[bytes]:
    """Blocks that end between tags, for a search, which is far quicker than a parser."""
    while block := xml.read(1 << 20):
        cut = block.rfind(b">") + 1 or len(block)
        yield tail + block[:cut]
        tail = block[cut:]
    yield tail


def _xml_with_errors_as_text(xml: IO[bytes]) -> Iterator[bytes]:
    def as_string(tag: re.Match[bytes]) -> bytes:
        return re.sub(rb'\s\w+:[\w-]*value[\w-]*="[^"]*"', b"", tag[0]) + b' office:value-type="string"'

    return (_ODS_ERROR.sub(as_string, _XLSX_ERROR.sub(rb"\1str", block)) for block in whole_tags(xml))


def _xlsb_with_errors_as_text(sheet: IO[bytes]) -> Iterator[bytes]:
    """The records BrtCellError and BrtFmlaError of [MS-XLSB] become BrtCellSt."""
    data, end = sheet.read(), 0
    while head := _XLSB_RECORD.match(data, end):
        end = head.end() + sum((byte & 0x7F) << 7 * place for place, byte in enumerate(head[2]))
        if head[1] in (b"\x03", b"\x0b"):
            cell, text = data[head.end() : head.end() + 8], _ERRORS.get(data[head.end() + 8], "#N/A")
            yield bytes([6, 12 + 2 * len(text), *cell, len(text), 0, 0, 0]) + text.encode("utf-16-le")
        else:
            yield data[head.start() : end]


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


def _sheets(file: IO[bytes], folder: Path) -> Iterator[tuple[str, bool, Any, list[Merge]]]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

    file.seek(0)
    is_zip, ods_merges, xls_errors = file.read(2) == b"PK", dict[str, list[Merge]](), list[Any]()
    file.seek(0)
    if is_zip:  # calamine names a fault only if it knows the suffix.
        members = (old := ZipFile(file)).namelist()
        suffix = "ods" if "content.xml" in members else "xlsb" if "xl/workbook.bin" in members else "xlsx"
        ods_merges = _ods_merges(old.open("content.xml")) if suffix == "ods" else {}
        with ZipFile(copy := folder / f"book.{suffix}", "w") as new:
            for member in members:
                is_binary = re.fullmatch(r"xl/worksheets/[^/]+\.bin", member)
                mend = _xlsb_with_errors_as_text if is_binary else _xml_with_errors_as_text
                with new.open(member, "w", force_zip64=True) as written:
                    written.writelines(mend(old.open(member)))
    else:
        (copy := folder / "book.xls").write_bytes(file.read())
        xls_errors = list(map(_XLS_ERROR.findall, _XLS_SHEET.split(copy.read_bytes())[1:]))
    book = load_workbook(copy)
    sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    if any(xls_errors) and len(xls_errors) != len(sheets):
        sys.exit("Unplaced errors")  # It holds another workbook too.
    for about, errors in zip(sheets, xls_errors if any(xls_errors) else [[]] * len(sheets), strict=True):
        sheet, rows = book.get_sheet_by_name(about.name), defaultdict[int, dict[int, Any]](dict)
        for row, column, code in errors:
            rows[int.from_bytes(row, "little") + 1][column[0]] = _ERRORS.get(code[0], "#N/A")
        for number, values in enumerate(sheet.to_python(skip_empty_area=False), 1):
            if cells := {column: value for column, value in enumerate(values) if value != ""}:
                rows[number] |= cells
        merges = [(*first, last[0]) for first, last in sheet.merged_cell_ranges or ()]
        visible = about.visible == SheetVisibleEnum.Visible
        yield about.name, visible, sorted(rows.items()), ods_merges.get(about.name, merges)


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # Windows has no such cap, and a lower one may be in force.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[2]) * 10**6,) * 2)
    pickle.dump(list(_sheets(sys.stdin.buffer, Path(sys.argv[1]))), sys.stdout.buffer)
