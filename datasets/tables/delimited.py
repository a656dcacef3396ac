"""Text files of lines: tables with a separator, fastText's lines, a label then a text, or a text a line."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, starmap

from wordweft.datasets.tables import names
from wordweft.datasets.tables.dialects import SEPARATOR_TITLES, Reading, best_quoting, find_dialect
from wordweft.datasets.tables.grid import to_table
from wordweft.datasets.tables.options import Expected
from wordweft.datasets.tables.profiles import Profile, word_count, wordiest
from wordweft.datasets.tables.source import Source, not_text
from wordweft.datasets.tables.splitting import NO_SEPARATOR, Dialect, Splitter
from wordweft.datasets.tables.table import InputTable, Numbered, Row, counted, is_blank, take, to_cell
from wordweft.errors import UserError, warn

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__([^\s,]+)\s*,?\s*")
_LABEL_IN_A_CELL = re.compile(r'^__label__[^\s,]+(?: __label__[^\s,]+)*,\S|[,;"]__label__')
_QUOTED_FASTTEXT = re.compile(r'"(?:__label__[^\s"]+ )+(?!__label__)')
_LABEL_THEN_TEXT = (r'([-+]?\w[^:="{<]{0,39}):\s+(.*)', r"([-+#\[]?\w\S{0,59})\s+(?:- )?(.*)")
_SENTENCE_OPENER = re.compile(
    "an?|the|i|we|you|it|my|our|this|is|can|do|please|hi|hello|dear|what|how|why|who|when|where|which|re|rt"
)
_STRANGERS = (".arff", ".yml", ".yaml", ".xml", ".sql")  # Any file would pass for a text a line.
_QUOTED = {None: ", quotation marks are text", "'": ", single quotes"}


def read_lines(source: Source, lines: Iterator[str]) -> InputTable:
    name, suffix, options, head = source.name, source.suffix, source.options, take(lines, len)
    while head and not any(map(str.strip, head)) and (more := take(lines, len)):
        head += more
    lines = chain(peeked := take(lines, len, count=1), lines)
    if head and re.fullmatch(r"```\w*\s*", head[0]):  # Copied from a README, with its fence.
        head = ["\n" if line.strip() == "```" else line for line in ["```", *head[1:]]]
        lines = (line for line in lines if line.strip() != "```")
    separator = options.separator
    if head and (declared := re.fullmatch(r'"?sep=([^"\'\\\r\n])"?\s*', head[0])):  # Written for Excel.
        head[0], separator = "\n", separator or declared[1]
    filled = [line.rstrip("\r\n") for line in head if line.strip()]
    if not any(line.strip(",; \t") for line in filled) and not peeked:
        raise source.empty()
    lines, cut_short = chain(head, lines), bool(peeked)

    form = options.format or ("csv" if separator else None)
    # doccano starts an unlabelled line with a space, and quotes a line as if it were a cell.
    first = next((line for line in filled if "__label__" in line or not re.match('"? ', line)), "")
    is_labelled = _FASTTEXT_LABEL.search(first) and not _LABEL_IN_A_CELL.search(first)
    if form is None and (is_labelled or any(map(_QUOTED_FASTTEXT.match, filled))):
        form = "fasttext"
    reading = None
    if form == "csv" or not (form or suffix in _STRANGERS):
        reading = find_dialect(source, head, cut_short, separator, bool(form) or suffix == ".csv")
    if form == "fasttext" or (not form and not reading and any(map(_FASTTEXT_LABEL.match, filled))):
        quote = None if any(line.find("__label__") > 1 for line in filled) else '"'  # Labels come first.
        records = Splitter(Dialect(NO_SEPARATOR, quote, width=1), source).split(lines)
        rows: Iterator[Row] = (_fasttext("".join(cells)) for _, cells in records if not is_blank(cells))
        return InputTable(name, ["label", "text"], take(rows), rows, ["fastText lines"])
    if form in (None, "label-text") and not reading:
        has_header = list(map(names.is_known, filled[0].split())) == [True, True]
        pattern = _label_pattern(filled[has_header:], cut_short, source.expected)
        if pattern or form:
            bare = (line.rstrip("\r\n") for line in lines if line.strip())
            match = (pattern or re.compile(r"\s*(\S+)\s+(?:- )?(.*)")).match
            rows = (list(m.groups()) if (m := match(s)) else ["", s] for s in islice(bare, has_header, None))
            return InputTable(name, ["label", "text"], take(rows), rows, ["a label then a text"])
    if not form and (suffix in _STRANGERS or (reading and reading.is_another_format())):
        raise not_text(name)
    if reading:
        return _separated(source, lines, reading, options.header_row)

    # One column. Only in a table can quotes be syntax: a line of plain text keeps its own.
    is_table = form == "csv" or (form is None and (suffix in (".csv", ".tsv") or names.is_known(filled[0])))
    quoting, header_row = options.quoting or (None if is_table else "none"), options.header_row
    short = [word_count(line) <= 2 for line in filled]
    opens_with_a_name = filled[0].strip().isidentifier() and short[0] and 10 * sum(short[1:]) < len(short) - 1
    if header_row is None and (form == "lines" or (is_table and opens_with_a_name)):
        header_row = 1 + head.index(next(filter(str.strip, head))) if is_table else 0
    head = [line.replace(NO_SEPARATOR, "") for line in head]
    reading = best_quoting(source, head, cut_short, NO_SEPARATOR, quoting)
    lines = (line.replace(NO_SEPARATOR, "\ufffd") for line in lines)
    table = _separated(source, lines, reading, header_row)
    table.form = ["one column" if is_table else "a text a line", *(table.form[1:] if table.named else [])]
    table.columns = table.columns if table.named else ["text"]
    return table


def _separated(source: Source, lines: Iterator[str], reading: Reading, header_row: int | None) -> InputTable:
    name, dialect, shapes, text = source.name, reading.dialect, reading.shapes, wordiest(reading.shapes)
    splitter, joined = Splitter(dialect, source), list[int]()

    def are_examples(shape: Profile, cells: Row) -> bool:
        """Whether the cells are the file's classes, or ids: all of one form, and long or counting on."""
        counting = cells[0].isdecimal() and cells == [str(int(cells[0][:20]) + n) for n in range(len(cells))]
        forms = {re.sub(r"\d+", "0", cell) if len(cell) > 2 else "" for cell in cells}
        ids = counting or (len(forms) == 1 and "0" in min(forms))
        known = sum(shape.count(cell) > 0 for cell in cells)
        return ids or (shape.categorical and known >= max(2, sum(map(bool, cells)) / 2))

    def on_doubt(number: int, rows: list[Row]) -> None:
        """Quotes are standard in a CSV file, but a tab-separated one often has none."""
        places = {i if i < text else i - dialect.width: shape for i, shape in enumerate(shapes) if i != text}
        others = ((shape, [row[place] for row in rows]) for place, shape in places.items())
        if (dialect.separator == "\t" and not dialect.proven) or any(starmap(are_examples, others)):
            quoting = "single" if dialect.quote == "'" else "double"
            if splitter.broken or not dialect.standard:
                raise UserError(
                    f"Line {number:,} of {name} starts one quoted cell, or {len(rows)} rows whose quotation "
                    f"marks are text. Pass --quoting {quoting} for the first, or --quoting none."
                )
            joined.append(number)

    def rows() -> Iterator[Numbered]:
        yield from splitter.split(lines, None if source.options.quoting else on_doubt)
        if splitter.broken:
            where = f"{counted(splitter.broken, 'line')} of {name} (first: line {splitter.first_broken:,})"
            warn(f"Quotation marks that do not pair up were read as text, in {where}.")
        if joined:
            where = f"{counted(len(joined), 'quoted cell')} of {name} (first: line {joined[0]:,})"
            warn(f"Lines that look like rows were read as part of {where}, since the file quotes elsewhere.")

    kind = f"{SEPARATOR_TITLES.get(dialect.separator, repr(dialect.separator))}-separated"
    return to_table(source, rows(), header_row, dialect).read_as(kind + _QUOTED.get(dialect.quote, ""))


def _fasttext(line: str) -> Row:
    labels = _FASTTEXT_LABEL.findall(line := line.partition(" __comment__")[0])
    return [to_cell(labels) if labels[1:] else "".join(labels), _FASTTEXT_LABEL.sub("", line).strip()]


def _label_pattern(lines: list[str], cut_short: bool, expected: Expected) -> re.Pattern[str] | None:
    """How the lines start with a label, if they do. Any text starts with a word, so this asks for much."""
    lines = list(dict.fromkeys(lines))
    if 2 * sum(bool(re.fullmatch(r"[-+\d\s.,:eE]+", line)) for line in lines) > len(lines):
        return None  # Numbers, as in LIBSVM's files.
    for pattern in map(re.compile, _LABEL_THEN_TEXT):
        labels = Counter(match[1].casefold() for line in lines if (match := pattern.match(line)))
        keys = any(names.fold(label) in names.LABEL | {"text"} for label in labels)  # `label: billing`
        if not labels or labels.total() < 0.95 * len(lines) or keys:
            continue
        known = sum(labels[label] for label in {label.casefold() for label in expected.classes})
        if known >= 0.9 * len(lines) and (expected.labelled or (known > 3 and len(labels) > 1)):
            return pattern
        repeated = sum(n for label, n in labels.items() if n > 1 and not _SENTENCE_OPENER.fullmatch(label))
        if expected.labelled and repeated >= 0.9 * len(lines) and (len(labels) > 1 or cut_short):
            return pattern
    return None
