"""Finding a file's separator and quoting, and whether its lines are a table at all: prose has commas too."""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from wordweft.datasets.tables import names
from wordweft.datasets.tables.header import COLUMNS_JUDGED, HEADER_SEARCH_ROWS
from wordweft.datasets.tables.profiles import Profile, profiles, word_count
from wordweft.datasets.tables.source import Source
from wordweft.datasets.tables.splitting import NO_SEPARATOR, Dialect, Splitter
from wordweft.datasets.tables.table import Row, is_blank, listed, take
from wordweft.errors import UserError

SEPARATORS = (",", "\t", ";", "|", ":::", "|||", "\x1f", "\x01")
SEPARATOR_TITLES = {",": "comma", "\t": "tab", ";": "semicolon", "|": "pipe", " ": "space"}

_PUNCTUATION = (",", ";")
_TORN = re.compile(r"""[^([{]*['"][)\]}];?\s*""")  # Such as `'billing');`
_QUOTINGS = {"double": ('"', False), "single": ("'", False), "backslash": ('"', True), "none": (None, False)}


class Reading:
    """The first lines of a file in one dialect. `proof` counts records that show the quotes to be syntax."""

    def __init__(self, dialect: Dialect, rows: list[Row], proof: int = 0, broken: int = 0) -> None:
        self.dialect, self.rows, self.proof, self.broken = dialect, rows, proof, broken
        self.header, widths = self._header(), Counter(map(len, rows))
        if max(widths.values(), default=0) < 0.9 * len(rows):  # Commas that read as prose do not count then.
            widths = Counter(len(row) - self._prose_breaks(row) for row in rows)
        self.widths, self.width = widths, max(widths, key=lambda n: (n > 1, widths[n]), default=1)
        if self.header and widths[len(self.header)] > 1:
            self.width = len(self.header)
        self.even_rows = [row for row in rows if len(row) == self.width]
        self.exactness = 1 if dialect.separator == NO_SEPARATOR else len(self.even_rows) / max(len(rows), 1)

    def _header(self) -> Row | None:
        """The row with the most usual column names, if there is one."""
        top = [row[:COLUMNS_JUDGED] for row in self.rows[:HEADER_SEARCH_ROWS]]
        # A name that comes again in its column is a class, such as `question` or `y`.
        places = Counter(place for row in dict.fromkeys(map(tuple, top)) for place in enumerate(row))
        # `text, label` may be names, and `Question, who pays?` may not.
        prose = [row for row in top if self._reads_as_prose(row) and max(map(word_count, row)) > 1]
        known = {
            index: sum(names.is_known(cell) and places[column, cell] == 1 for column, cell in enumerate(row))
            for index, row in enumerate(top)
            if len(row) > 1 and (row not in prose or sum(map(names.is_known, row)) > 1)
        }
        best = max(known, key=known.__getitem__, default=None)
        return self.rows[best] if best is not None and known[best] else None

    @cached_property
    def shapes(self) -> list[Profile]:
        return profiles(self.even_rows, min(self.width, COLUMNS_JUDGED))

    def has_regular_column(self) -> bool:
        regular = [shape for shape in self.shapes if shape.regular]
        return any(len(shape.counts) > 1 or not self._reads_as_prose(self.even_rows[-1]) for shape in regular)

    def is_another_format(self) -> bool:
        """Titles stand above a header, not straight above the data. And a row is not a line of code."""
        classes = [(index, shape) for index, shape in enumerate(self.shapes) if shape.categorical]
        data = (row for row in self.even_rows if any(shape.count(row[i]) > 1 for i, shape in classes))
        widths = [len(row) for row in self.rows[: self.rows.index(next(data, self.rows[0]))]]
        torn = 2 * sum(bool(_TORN.fullmatch(row[-1])) for row in self.rows) > len(self.rows)
        return len(self.header or ()) != self.width and (torn or (widths.count(1) > 2 and widths[-1] == 1))

    def is_table(self, is_declared: bool = True) -> bool:
        """Unless the file `is_declared` a table, a few lines with one comma each may be so by chance."""
        rows, regular = self.even_rows, self.has_regular_column()
        evidence = is_declared or self.header or self.proof or regular or len(self.rows) >= 10
        if self.width < 2 or (self.dialect.separator in _PUNCTUATION and not evidence):
            return False
        evenness = self.widths[self.width] / len(self.rows)
        known = sum(map(names.is_known, self.header or []))
        prose = sum(map(self._reads_as_prose, rows)) > len(rows) / 2
        return bool(
            known > 1
            or (evenness >= 0.5 and (known or (regular and not prose)))
            or (evenness >= 0.8 and regular and len(rows) > 2)
            or (evenness >= 0.8 and not prose and (rows[1:] or self.dialect.separator not in _PUNCTUATION))
        )

    def _reads_as_prose(self, row: Row) -> bool:
        return (self.dialect.spaced and self.dialect.separator in _PUNCTUATION) or self._prose_breaks(row) > 0

    def _prose_breaks(self, row: Row) -> int:
        """Separators in this row that look like punctuation: before a space, or inside `1,000`."""
        if self.dialect.separator not in _PUNCTUATION:
            return 0
        return sum(
            (cell.startswith(" ") and not cell.isspace())
            or bool(before[-1:].isdigit() and re.match(r"\d{3}(?: |$)", cell) and " " in before)
            for before, cell in pairwise(row)
        )


def find_dialect(
    source: Source, lines: list[str], cut_short: bool, told: str | None, is_declared: bool
) -> Reading | None:
    """The reading as a table of several columns, or None if the lines are not one."""
    given = told or NO_SEPARATOR * (lines[0].strip().lower() == "text")  # A whole header.
    separator = given or _named_separator(lines) or _detected_separator(lines)
    reading = best_quoting(source, lines, cut_short, separator, source.options.quoting)
    if not told and not reading.is_table(is_declared):
        return None
    is_settled = told or reading.header or reading.proof or separator == "\t"
    for mark in () if is_settled else [mark for mark in SEPARATORS[:4] if mark != separator]:
        other = Reading(Dialect(mark), [line.rstrip().split(mark) for line in lines if line.strip()])
        if len(other.widths) == 1 and other.is_table() and other.has_regular_column():
            both = (f"[{listed(one.rows[-1], 4)}] at {one.dialect.separator!r}" for one in (reading, other))
            raise UserError(f"{source.name} has a row of {', or '.join(both)}. Choose with --separator.")
    return reading


def _named_separator(lines: list[str]) -> str | None:
    """A header such as `text^label` shows it, and so does one that is never chance, such as `:::`."""
    for line in lines[:HEADER_SEARCH_ROWS]:
        for mark in dict.fromkeys(re.findall(r":::|\|\|\||[^\w \r\n\"'\\./-]", line[:200])):
            cells = [cell.strip("\"' \r\n") for cell in line.split(mark, 40)]
            signs, known = (mark in SEPARATORS, line is lines[0]), sum(map(names.is_known, set(cells)))
            if (known > 1 and any(signs)) or ("text" in cells and all(signs)):
                return str(mark)
    common = (mark for mark in SEPARATORS[4:] if 2 * sum(mark in line for line in lines) > len(lines))
    return next(common, None)


def _detected_separator(lines: list[str]) -> str:
    from clevercsv import Detector

    # CleverCSV is slow, and the length of a stretch of words tells it nothing.
    short = (re.sub(r"[^,;|\t\r\n\"'\\]{60,}", "some words", line) for line in filter(str.strip, lines))
    sample = "".join(take(short, len, characters=20_000))[:100_000]
    dialect = Detector().detect(sample.replace("\0", ""), delimiters=list(SEPARATORS[:4]))
    return (dialect.delimiter or NO_SEPARATOR) if dialect else ","  # A tie, which the caller looks into.


def best_quoting(
    source: Source, lines: list[str], cut_short: bool, separator: str, told: str | None
) -> Reading:
    def read(quote: str | None, backslash: bool = False) -> Reading:
        dialect = Dialect(separator, quote, backslash, spaced, proven=told is not None)
        # Mending a line needs the table's width, which a first reading supplies.
        for _ in range(2):
            splitter = Splitter(dialect, source)
            rows = [row for _, row in splitter.split(lines, cut_short=cut_short) if not is_blank(row)]
            proof = splitter.needed + (splitter.wrapped if 2 * splitter.wrapped >= len(rows) > 1 else 0)
            reading = Reading(dialect, rows, proof, splitter.broken)
            dialect = replace(dialect, width=reading.width)
            if not splitter.wrapped and not splitter.broken:
                break
        standard = splitter.certain > 0 and not splitter.broken
        reading.dialect = replace(dialect, proven=dialect.proven or proof > 0, standard=standard)
        return reading

    spaced = _is_spaced(lines, separator)
    if told or len(separator) > 1:  # The point of `:::` is to need no quotes.
        return read(*_QUOTINGS[told if told and len(separator) == 1 else "none"])
    text, usual, unusual = "".join(lines), read('"'), [('"', True), ("'", False), ("'", True)]
    if not usual.broken and usual.exactness == 1:  # Valid CSV keeps its backslashes and apostrophes.
        unusual = [] if usual.proof or separator == NO_SEPARATOR else [("'", False)]
    others = (read(quote, backslash) for quote, backslash in unusual if "\\" * backslash + quote in text)
    readings = [usual, *(reading for reading in others if reading.proof)]
    best = max(readings, key=lambda reading: (reading.exactness, reading.proof - reading.broken))
    return read(None) if best.broken and not best.proof else best


def _is_spaced(lines: list[str], separator: str) -> bool:
    tight = re.compile(re.escape(separator) + r"(?=\S)")
    followed = re.compile(re.escape(separator) + r" *\S")
    spaced = [
        not tight.search(line) for line in lines if followed.search(line) and separator + '"' not in line
    ]
    return separator not in " \t" and len(spaced) > 1 and spaced[0] and 1 + sum(spaced) > 0.9 * len(spaced)
