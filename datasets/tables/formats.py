"""Opening any file as a table. The content decides the format, because names often lie."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

from wordweft.datasets.tables.delimited import read_lines
from wordweft.datasets.tables.folders import read_folder
from wordweft.datasets.tables.grid import check_padding
from wordweft.datasets.tables.options import FORMAT_OPTIONS, Expected, Location, ReadOptions
from wordweft.datasets.tables.records import LOOKS_LIKE_JSON, read_json
from wordweft.datasets.tables.source import STDIN, ZIP, Decoder, Source, not_text
from wordweft.datasets.tables.splitting import split_lines
from wordweft.datasets.tables.table import InputTable, take
from wordweft.datasets.tables.workbooks import read_excel, read_parquet
from wordweft.display import printable
from wordweft.errors import UserError

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_MARKUP = re.compile(r"\s*<(?:!doctype html|html|table\b|\?xml)", re.IGNORECASE)


@contextmanager
def open_table(path: Location, options: ReadOptions, expected: Expected) -> Iterator[InputTable]:
    """A file, a folder or `-` for stdin. Rows are read as they are asked for, unless all are expected."""
    path = Path(path)
    if path != STDIN and path.is_dir():
        _check_options(printable(str(path)), options, expected, "a folder", "encoding")
        yield read_folder(path, options)
        return
    with ExitStack() as stack:
        source = Source(path, options, stack, expected.whole)
        table = _read(source, options, expected)
        if table.lines and source.repeatable and (later := take(table.rest, count=1)):
            table.rest = chain(later, table.rest)
            with warnings.catch_warnings(action="ignore"):  # A late row may have cells that need columns.
                widths = Counter(map(len, _read(source, options, expected).rest))
            check_padding(source.name, widths, options)
            table.widen(max(len(table.columns), *widths))
        table.rest = chain(table.rest, iter(source.check_unchanged, None))  # Called once, after the last.
        yield table.read_as(source.packing)


def _read(source: Source, options: ReadOptions, expected: Expected) -> InputTable:
    name, form, check = source.name, options.format, partial(_check_options, source.name, options, expected)
    if form == "excel" or (form is None and source.head.startswith((ZIP, _OLD_OFFICE))):
        check("a workbook", "format", "header_row", "skip_row", "sheet")
        return read_excel(source, options, expected)
    if form == "parquet" or (form is None and source.head.startswith(b"PAR1\x15")):
        check("Parquet", "format")
        return read_parquet(name, source.seekable(), options, expected.whole)
    decoder = Decoder(name, source.blocks(), options)
    pieces = iter(decoder)
    pieces = chain([start := next(pieces, "")], pieces)
    if options.encoding and start.count("\0") > len(start) / 4:
        raise UserError(f"{name} is not text in {options.encoding}. Leave out --encoding, or name another.")
    if form is None and _MARKUP.match(start):
        raise not_text(name, "a web page or an XML document")
    named_json = source.suffix in (".json", ".jsonl", ".ndjson") and start.lstrip()[:1] in ("{", "[", '"')
    if form in ("json", "jsonl") or (form is None and (named_json or LOOKS_LIKE_JSON.match(start))):
        check("JSON", "format", "encoding", "header_row", "skip_row", "sheet")
        table = read_json(source, pieces, options, expected)
    else:
        check("a text file", *(set(FORMAT_OPTIONS) - {"sheet"}))
        table = read_lines(name, source.suffix, split_lines(name, pieces, options), options, expected)
    return table.read_as(decoder.title)


def _check_options(name: str, options: ReadOptions, expected: Expected, kind: str, *applicable: str) -> None:
    for option in () if expected.several else FORMAT_OPTIONS:
        if option not in applicable and getattr(options, option) is not None:
            raise UserError(f"{name} is {kind}, so --{option.replace('_', '-')} does not apply. Omit it.")
