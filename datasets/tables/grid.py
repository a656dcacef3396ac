"""From rows of cells, as a delimited file or a sheet has them, to a table with a header and even rows."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator

from wordweft.datasets.tables import names, table
from wordweft.datasets.tables.header import find_header
from wordweft.datasets.tables.profiles import profiles, wordiest
from wordweft.datasets.tables.source import ROW_BYTES, Source
from wordweft.datasets.tables.splitting import Dialect
from wordweft.datasets.tables.table import SAMPLE_ROWS, InputTable, Numbered, Row, counted, is_blank, listed
from wordweft.errors import UserError, warn

_RULE = re.compile(r"\s*:?-{3,}+(?:[:+\s]++-{2,}+)+:?\s*")  # Markdown and consoles underline the header.
# Qualtrics ends its headings with a row of import ids. SurveyMonkey's second row has the kinds of answer.
_SURVEY_HEADING = re.compile(r"""(?:\{\s*["']ImportId[^\t]*\t*){2,}|\t.*Open-Ended Response(?:\t.*)?""")
_FAULTS = {
    "short": "had too few cells, and the missing ones were read as empty",
    "joined": "had separators outside quotes, which were read as part of the text",
    "stray": "had more cells than the header, which were kept in columns of their own",
    "header": "repeated the header, and so did not count as data",
}


def to_table(
    source: Source, rows: Iterator[Numbered], header_row: int | None, dialect: Dialect | None = None
) -> InputTable:
    """`dialect` is None for a sheet, where a cell cannot have been split by mistake."""
    if skipped := source.options.skip_row:
        rows = (row for row in rows if row[0] not in skipped)
    if (first := next((row for row in rows if not is_blank(row[1])), None)) is None:
        raise source.empty()
    name, whole, count = source.name, source.expected.whole, SAMPLE_ROWS + (header_row or 0)
    head = [first, *(rows if whole else table.take(rows, lambda row: sum(map(len, row[1])), count))]
    filled = [row for row in head if not is_blank(row[1])]
    header: Row = []
    form, number, body = "no header", 0, [row for _, row in filled]
    if (found := find_header(name, filled, header_row, source.column_hints)) is not None:
        number, header = filled[found]
        form = f"header on {'line' if dialect else 'row'} {number}"
        form += f" under {counted(found, 'title row')}" if found else ""
        found += len(header) > 1 and any(_RULE.fullmatch(" ".join(row)) for row in body[found + 1 :][:1])
        top = enumerate(body[found + 1 : found + 4], 1)
        if headings := max((n for n, row in top if _SURVEY_HEADING.fullmatch("\t".join(row))), default=0):
            warn(f"Left out {counted(headings, 'more heading row')} of {name}, marked by its survey tool.")
        number, body = filled[found + headings][0], body[found + headings + 1 :]
    elif dialect and dialect.width == 1:
        head = [(blank, [""]) for blank in range(1, first[0])] + head
    numbered = body and all(len(row) == len(header) + 1 and row[0].isdigit() and row[-1] for row in body[:50])
    if dialect and header and numbered and not names.mentions(header[0], names.ID):
        header = ["", *header]  # R numbers the rows in a first column, and gives it no place in the header.
    check_padding(source, sizes := Counter(map(len, [header, *body])))
    fitter = _RowFitter(name, header, len(header) or dialect.width if dialect else max(sizes), body, dialect)
    above = {_folded(row) for _, row in filled[: len(filled) - len(body)] if len(header) > 1}
    sample = list(fitter.rows((row for row in head if row[0] > number), above, is_sample=True))
    columns = table.column_names(header, max(len(header), 1, *map(len, sample)))
    rest = fitter.rows(rows, above, is_sample=False)
    return InputTable(name, columns, sample, rest, [form], bool(header), fitter.lines)


def check_padding(source: Source, widths: Counter[int]) -> None:
    padding = widths.total() * (max(widths) - 100) - 10 * sum(widths.elements())  # All become as wide as one.
    source.check_size(ROW_BYTES * padding, f", since a row has {max(widths):,} cells")


def _folded(row: Row) -> tuple[str, ...]:
    return tuple(cell.strip().lower() for cell in row)


class _RowFitter:
    """Brings each row to the table's width, and says at the end what that took."""

    def __init__(self, name: str, header: Row, width: int, body: list[Row], dialect: Dialect | None) -> None:
        self._name, self._header, self._width, self._dialect = name, header, width, dialect
        self.lines, self._blanks, self._order = array("q"), 0, list[int]()
        self._faults: dict[str, list[int]] = {}
        even = [row for row in body if len(row) == width]
        even = even if len(even) > 1 else [row for row in body if is_blank(row[width:])]
        self._shapes = profiles(even[:: len(even) // (5 * SAMPLE_ROWS) + 1], width)
        named = [index for index, cell in enumerate(header) if names.fold(cell) in names.TEXT]
        self._text = named[0] if len(named) == 1 else wordiest(self._shapes)
        text = self._shapes[self._text]
        self._one_text = all(s is text or s.regular or s.volume <= text.volume / 3 for s in self._shapes)

    def rows(self, rows: Iterator[Numbered], above: set[tuple[str, ...]], is_sample: bool) -> Iterator[Row]:
        """`above` are the header, titles and headings, which come again where exports were joined."""
        width, named = self._width, {cell for row in above for cell in row if cell}
        longest = max(map(len, named), default=0) + 2
        for number, row in rows:
            if not (row and row[0].strip()) and is_blank(row) and (width > 1 or not any(row)):
                self._blanks += width == 1  # In a single column it is an empty text, unless no text follows.
                continue
            may_be_named = any(len(cell) <= longest and cell.strip().lower() in named for cell in row[:3])
            if may_be_named and (self._is_header(number, _folded(row)) or _folded(row) in above):
                self._note("header", number)
                continue
            row = row if len(row) == width else self._even(number, row)
            if is_sample:
                self.lines.extend(range(number - self._blanks, number + 1))
            if self._blanks:
                yield from ([""] for _ in range(self._blanks))
                self._blanks = 0
            yield [row[index] for index in self._order] + row[width:] if self._order else row
        for fault, (first, count) in () if is_sample else self._faults.items():
            place = f"{'line' if self._dialect else 'row'} {first:,}"
            warn(f"{counted(count, 'row')} of {self._name} {_FAULTS[fault]} (first: {place}).")

    def _is_header(self, number: int, row: tuple[str, ...]) -> bool:
        """The rows under a second header are read by its names."""
        header = _folded(self._header)
        shared = {name for name in header if name in row and name and not name.isdigit()}
        if row != header and (len(shared) < 2 or shared.isdisjoint(header[self._text :][:1])):
            return False
        if row != header and (sorted(row) != sorted(header) or len(set(row)) < len(row)):
            problem = f"Line {number:,} of {self._name} is a second header, with other columns"
            raise UserError(f"{problem} ({listed(row)}). Give the joined exports the same columns.")
        self._order = [] if row == header else list(map(row.index, header))
        self._one_text &= row == header  # The text's place is no longer known, to mend a row by.
        return True

    def _note(self, fault: str, number: int) -> None:
        self._faults.setdefault(fault, [number, 0])[1] += 1

    def _even(self, number: int, row: Row) -> Row:
        """A row that is too wide has stray cells at its end, or a text that was split at its own commas."""
        width, text, dialect = self._width, self._text, self._dialect
        kept, surplus = row[:width], row[width:]
        if not surplus:
            if dialect and any(self._header[len(row) :] or [not self._header]):
                self._note("short", number)
            return row + [""] * (width - len(row))
        if dialect:
            end, prose = text + len(surplus) + 1, row[text + 1].startswith(" ")
            joined = [*row[:text], (dialect.separator + " " * dialect.spaced).join(row[text:end]), *row[end:]]
            others = [(index, shape) for index, shape in enumerate(self._shapes) if index != text]
            kept_fits, fits = (all(shape.fits(each[i]) for i, shape in others) for each in (kept, joined))
            if is_blank(surplus) and (kept_fits or not prose):
                return kept
            if self._one_text and (fits and (prose or text == width - 1) if kept_fits else prose or fits):
                self._note("joined", number)
                return joined
            if not kept_fits or prose or self._order:
                problem = f"Line {number:,} of {self._name} has {len(row)} cells where the table has {width}"
                raise UserError(f"{problem}. Quote a cell with {dialect.separator!r}, or pass --separator.")
        self._note("stray", number)
        return row
