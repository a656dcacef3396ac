"""The three ways in which commands read a file: labelled rows, texts alone, and a stream of whole rows."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

from wordweft.datasets.tables import labels as labelling
from wordweft.datasets.tables.columns import Columns, has_columns
from wordweft.datasets.tables.exports import SHARES, label_cells, offer_labels
from wordweft.datasets.tables.formats import open_table, read_whole
from wordweft.datasets.tables.options import Expected, Location, ReadOptions, TextColumn, each_file
from wordweft.datasets.tables.profiles import word_count
from wordweft.datasets.tables.structures import is_structure, parsed, unreadable
from wordweft.datasets.tables.table import InputTable, Row, counted, listed, past_limit, shown, take
from wordweft.errors import UserError, warn

log = logging.getLogger(__name__)

BATCH_ROWS = 4_096

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Labelled:
    texts: list[str]
    labels: list[Any]
    """A string for each text or, with `multi_label`, a sorted tuple of strings."""
    unlabeled: list[str]
    """The texts of the rows whose label is blank."""
    text_column: TextColumn
    """None where the file names no columns, unless the texts are in several."""
    label_column: str | None
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    """With `keep_rows` and one file, the whole row of each text."""
    row_numbers: list[int] = field(default_factory=list)
    """With `keep_rows`, the place of each text's row among the rows of data, from 1."""


@dataclass(frozen=True)
class TextRows:
    table: InputTable
    text: tuple[int, ...]
    options: ReadOptions

    def batches(self, size: int = BATCH_ROWS) -> Iterator[tuple[list[Row], list[str]]]:
        """Whole rows, and their texts."""
        rows, done = self.table.rows(), 0
        while batch := take(rows, count=size):
            yield batch, _texts(self.table.name, batch, self.text, done, self.options.max_text_length)
            done += len(batch)


class _File(NamedTuple):
    """A file's examples, each with its row's place. A row may give several, or join an earlier one."""

    table: InputTable
    text: tuple[int, ...]
    label: str
    places: list[int]
    texts: list[str]
    cells: list[str]


def read_labelled(
    path: Location | Sequence[Location],
    options: ReadOptions | None = None,
    expected: Expected | None = None,
    *,
    keep_rows: bool = False,
) -> Labelled:
    """The texts and labels of a file, or of several. The columns that are reported are the first one's.

    Rows with no text are kept only to be scored, by `expected.classes`.
    """
    options, paths = options or ReadOptions(), each_file(path)
    expected = replace(expected or Expected(), labelled=True, several=len(paths) > 1)
    tables = [read_whole(each, options, expected) for each in paths]
    header, whole_rows = tables[0].columns, tables[0].sample
    files = list(_with_columns(tables, options, expected))
    place = "Column " + " with ".join(f"{shown(file.label)} of {file.table.name}" for file in files)
    cells = [cell for file in files for cell in file.cells]
    found = labelling.read_labels(place, cells, options, expected.classes)
    counts = Counter(label for cell in cells for label in found[cell] or ())
    rare = {label for label in counts if counts[label] <= len(files)}  # Each file may have the same heading.
    texts, answers, unlabeled = list[str](), list[list[str]](), list[str]()
    for file in files:
        own = list(map(found.get, file.cells))
        own = own[: labelling.data_rows(file.table, own, rare, options, expected)]
        kept, spare = _usable(file, own, keep_blank=bool(expected.classes))
        texts += [file.texts[index] for index in kept]
        answers += [own[index] or [] for index in kept]
        unlabeled += spare
    if not set(flat := list(chain.from_iterable(answers))) <= set(expected.classes):
        labelling.check_classes(place, flat, options)
    labels = list[Any](map(tuple, answers) if options.multi_label else flat)
    labelling.warn_about_labels(texts, labels)
    table, text, label, places = files[0][:4]
    places = [places[index] for index in kept] if keep_rows and not expected.several else []
    rows, numbers = [whole_rows[row] for row in places], [row + 1 for row in places]
    columns = (table.titles(text) if table.named or text[1:] else None, label if table.named else None)
    return Labelled(texts, labels, unlabeled, *columns, header, rows, numbers)


def _with_columns(tables: list[InputTable], options: ReadOptions, expected: Expected) -> Iterator[_File]:
    """A column's name is meant for the files that have it. The first file settles the others' doubts."""
    for table, tool, offered in [(table, *offer_labels(table, options.multi_label)) for table in tables]:
        told: dict[str, Any] = {"text_column": options.text_column, "label_column": options.label_column}
        for option, name in told.items():
            if not has_columns(name, table) and any(has_columns(name, other) for other in tables):
                told[option] = None
        if expected.several and tool == "wordweft":
            is_filled = any(row[table.columns.index("label")].strip() for row in table.sample)
            told["label_column"] = "label" if is_filled else told["label_column"]
            table.lines = ()  # It has no second heading or total, so a new class may stand anywhere.
        columns = Columns(table, replace(options, **told), expected)
        label = columns.label(text := columns.texts(), tool, offered)
        name = table.columns[label if tool == "Argilla" else columns.plain(label)]
        if name.endswith(SHARES) and not options.multi_label:
            raise UserError(f"{table.name} has shares of votes. Pass --multi-label to take those{SHARES}.")
        (places, texts), cells = _each_text(table, text, options), label_cells(table, tool, text, label)
        texts = [each for row, each in zip(places, texts, strict=True) if cells[row] is not None]
        places = [row for row in places if cells[row] is not None]
        yield _File(table, text, name, places, texts, [cells[row] or "" for row in places])
        if table is tables[0] and table.named and expected.several:
            classes = tuple(set(filter(None, cells)))
            expected = replace(expected, text_column=table.titles(text), label_column=name, classes=classes)


def _usable(file: _File, found: labelling.Found, keep_blank: bool) -> tuple[list[int], list[str]]:
    """Which of the file's examples have labels and a text, and the texts of those that have no label."""
    if not any(found):
        place = f"Column {shown(file.label)} of {file.table.name}"
        raise UserError(f"{place} is blank in every row. Label some, or choose another with --label-column.")
    kept = [i for i, each in enumerate(found) if each is not None and (keep_blank or file.texts[i].strip())]
    if not any(file.texts[index].strip() for index in kept):
        raise _no_text(file.table, file.text, " in any labelled row")
    spare = [text for text, each in zip(file.texts, found, strict=False) if each is None and text.strip()]
    if textless := len(found) - len(kept) - len(spare):
        warn(f"{counted(textless, 'row')} of {file.table.name} had no text and could not be used.")
    classes = counted(len({label for index in kept for label in found[index] or ()}), "class")
    labels = f"labels in {shown(file.label)} ({classes}{f'; {len(spare):,} unlabelled' if spare else ''})"
    log.info(f"Read {counted(len(found), 'row')} of {_described(file.table, file.text)}, {labels}.")
    return kept, spare


def _each_text(table: InputTable, text: tuple[int, ...], options: ReadOptions) -> tuple[list[int], list[str]]:
    """The rows' places, and their texts. A list of strings is that many, unless all are single words."""
    rows, places = table.sample, list(range(len(table.sample)))
    values = {n: parsed(row[text[0]]) for n, row in enumerate(rows) if is_structure(row[text[0]])}
    lists = {n: items for n, items in values.items() if type(items) is list and {*map(type, items)} <= {str}}
    if not text[1:] and any(word_count(item) > 1 for item in chain(*lists.values())):
        pairs = [(n, item) for n, row in enumerate(rows) for item in lists.get(n, [row[text[0]]]) or [""]]
        places, rows, text = [n for n, _ in pairs], [[item] for _, item in pairs], (0,)
    return places, _texts(table.name, rows, text, 0, options.max_text_length)


def read_texts(
    path: Location, options: ReadOptions | None = None, expected: Expected | None = None
) -> list[str]:
    """A file's texts that are not blank. Any labels are ignored."""
    options, expected = options or ReadOptions(), expected or Expected()
    table = read_whole(path, options, expected)
    column = Columns(table, options, expected).texts()
    texts = list(filter(str.strip, _each_text(table, column, options)[1]))
    if not texts:
        raise _no_text(table, column)
    log.info(f"Read {counted(len(texts), 'text')} of {_described(table, column)}.")
    return texts


@contextmanager
def stream_rows(
    path: Location, options: ReadOptions | None = None, expected: Expected | None = None
) -> Iterator[TextRows]:
    """A file's rows, read as they are asked for."""
    options, expected = options or ReadOptions(), expected or Expected()
    with open_table(path, options, expected) as table:
        column = Columns(table, options, expected).texts()
        log.info(f"Reading {_described(table, column)}.")
        yield TextRows(table, column, options)


def _texts(name: str, rows: list[Row], columns: tuple[int, ...], before: int, limit: int) -> list[str]:
    for cell in filter(is_structure, (row[index] for row in rows for index in columns)):
        raise unreadable(f"The text column of {name}", cell, "one text")
    texts = [row[columns[0]] for row in rows]
    if len(columns) > 1:
        texts = ["\n".join(row[index] for index in columns if row[index].strip()) for row in rows]
    if (most := max(map(len, texts))) > limit:
        text = f"Text {before + list(map(len, texts)).index(most) + 1:,} of {name}"
        raise past_limit(f"{text} has {most:,} characters, and the limit is {limit:,}", "--max-text-length")
    # A word is the same with macOS's separate accents, or inside a log's colour codes.
    odd = {text for text in texts if not text.isascii() or "\x1b" in text}
    plain = {text: unicodedata.normalize("NFC", _COLOUR_CODE.sub("", text)) for text in odd}
    return [plain.get(text, text) for text in texts] if plain else texts


def _no_text(table: InputTable, text: tuple[int, ...], where: str = "") -> UserError:
    column = f"Column {listed(table.columns[index] for index in text)} of {table.name}"
    return UserError(f"{column} has no text{where}. Choose another with --text-column.")


def _described(table: InputTable, text: tuple[int, ...]) -> str:
    return f"{table.name} ({', '.join(table.form)}): texts in {listed(table.columns[i] for i in text)}"
