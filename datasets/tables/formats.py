"""Opening any file as a table. The content decides the format, because names often lie."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from wordweft.datasets.tables.delimited import read_lines
from wordweft.datasets.tables.exports import is_suggestions
from wordweft.datasets.tables.folders import read_folder
from wordweft.datasets.tables.grid import check_padding
from wordweft.datasets.tables.options import FORMAT_OPTIONS, Expected, Location, ReadOptions, without_format
from wordweft.datasets.tables.parquet import read_parquet
from wordweft.datasets.tables.records import LOOKS_LIKE_JSON, read_json
from wordweft.datasets.tables.source import ZIP, Source, decode, not_text
from wordweft.datasets.tables.splitting import split_lines
from wordweft.datasets.tables.table import InputTable, take
from wordweft.datasets.tables.workbooks import read_excel
from wordweft.errors import UserError

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_MARKUP = re.compile(r"\s*<(?:!doctype html|html|table\b|\?xml)", re.IGNORECASE)


@contextmanager
def open_table(path: Location, options: ReadOptions, expected: Expected) -> Iterator[InputTable]:
    """A file, a folder or `-` for stdin. Rows are read as they are asked for, unless all are expected."""
    with ExitStack() as stack:
        table = _read(source := Source(Path(path), options, expected, stack))
        if table.lines and source.repeatable and (later := take(table.rest, count=1)):
            table.rest = chain(later, table.rest)
            with warnings.catch_warnings(action="ignore"):  # A late row may have cells that need columns.
                widths = Counter(map(len, _read(source).rest))
            check_padding(source, widths)
            table = replace(table, columns=table.columns + [""] * (max(widths) - len(table.columns)))
        table.rest = chain(table.rest, iter(source.check_unchanged, None))  # Called once, after the last.
        yield table.read_as(source.packing)


def read_whole(path: Location, options: ReadOptions, expected: Expected) -> InputTable:
    if expected.several and options != (untold := without_format(options)) and Path(path).is_file():
        with suppress(UserError), open_table(path, untold, Expected()) as table:
            options = untold if is_suggestions(table) else options  # Our own output needs none.
    with open_table(path, options, replace(expected, whole=True)) as table:
        table.sample = list(table.rows())
    if table.sample:
        return table
    raise UserError(f"{table.name} has a header and no rows. Export it again, or name another file.")


def _read(source: Source) -> InputTable:
    name, options, form = source.name, source.options, source.options.format

    def check(kind: str, *applicable: str) -> None:
        for option in () if source.expected.several else FORMAT_OPTIONS:
            if option not in applicable and getattr(options, option) is not None:
                raise UserError(f"{name} is {kind}, so --{option.replace('_', '-')} does not apply. Omit it.")

    if source.is_folder:
        check("a folder", "encoding")
        return read_folder(source.path, options)
    if form == "excel" or (form is None and source.head.startswith((ZIP, _OLD_OFFICE))):
        check("a workbook", "format", "header_row", "skip_row", "sheet")
        return read_excel(source)
    if form == "parquet" or (form is None and source.head.startswith(b"PAR1\x15")):
        check("Parquet", "format")
        return read_parquet(source)
    encoding, pieces = decode(name, source.blocks(), options)
    pieces = chain([start := next(pieces, "")], pieces)
    if options.encoding and start.count("\0") > len(start) / 4:
        raise UserError(f"{name} is not text in {options.encoding}. Leave out --encoding, or name another.")
    if form is None and _MARKUP.match(start):
        raise not_text(name, "a web page or an XML document")
    named_json = source.suffix in (".json", ".jsonl", ".ndjson") and start.lstrip()[:1] in ("{", "[", '"')
    if form in ("json", "jsonl") or (form is None and (named_json or LOOKS_LIKE_JSON.match(start))):
        check("JSON", "format", "encoding", "header_row", "skip_row", "sheet")
        return read_json(source, pieces).read_as(encoding)
    check("a text file", *(set(FORMAT_OPTIONS) - {"sheet"}))
    return read_lines(source, split_lines(source, pieces)).read_as(encoding)
