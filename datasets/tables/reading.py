"""The three ways in which commands read a file: labelled rows, texts alone, and a stream of whole rows."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from wordweft.datasets.tables import labels as labelling
from wordweft.datasets.tables.columns import Columns, has_columns
from wordweft.datasets.tables.edges import total_row
from wordweft.datasets.tables.exports import is_suggestions, offer_labels
from wordweft.datasets.tables.formats import open_table
from wordweft.datasets.tables.options import (
    Expected,
    Location,
    ReadOptions,
    TextColumn,
    each_file,
    one_or_several,
    without_format,
)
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


class _Examples(NamedTuple):
    """One file's texts, and the label cell of each."""

    table: InputTable
    text: tuple[int, ...]
    label: str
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
    tables = [_read_whole(each, options, expected) for each in paths]
    header, whole_rows = tables[0].columns, tables[0].sample
    files = list(_examples(tables, options, expected))
    place = "Column " + " with ".join(f"{shown(file.label)} of {file.table.name}" for file in files)
    every = labelling.read_labels(place, [c for file in files for c in file.cells], options, expected.classes)
    unread, texts, found, unlabeled, lines = iter(every), list[str](), list[list[str]](), list[str](), []
    parts = [list(islice(unread, len(file.cells))) for file in files]
    for (table, text, label, own, _), part in zip(files, parts, strict=True):
        known = (*expected.classes, *{n for p in parts if p is not part for ls in p for n in ls or ()})
        part = part[: total_row(table, part, options, replace(expected, classes=known))]
        if not any(part):
            blank = f"Column {shown(label)} of {table.name} is blank in every row"
            raise UserError(f"{blank}. Label some, or choose another with --label-column.")
        kept = [i for i, each in enumerate(part) if each is not None and (expected.classes or own[i].strip())]
        if not any(own[index].strip() for index in kept):
            raise _no_text(table, text, " in any labelled row")
        spare = [each for each, labels in zip(own, part, strict=False) if labels is None and each.strip()]
        if textless := len(part) - len(kept) - len(spare):
            warn(f"{counted(textless, 'row')} of {table.name} had no text and could not be used.")
        texts += [own[index] for index in kept]
        found += [part[index] or [] for index in kept]
        unlabeled += spare
        read = f"Read {counted(len(part), 'row')} of {_described(table, text)}, labels in {shown(label)}"
        lines.append((read, set(chain(*found[-len(kept) :])), f"; {len(spare):,} unlabelled" * bool(spare)))
    flat = list(chain(*found))
    spelt = {} if options.exact_labels else labelling.merge_spellings(flat, expected.classes)
    if not set(flat := list(map(spelt.get, flat, flat))) <= set(expected.classes):
        labelling.check_classes(place, flat, options)
    several = (tuple(sorted(set(map(spelt.get, each, each)))) for each in found)
    labels: list[Any] = list(several) if options.multi_label else flat
    for read, classes, more in lines:
        log.info(f"{read} ({counted(len(set(map(spelt.get, classes, classes))), 'class')}{more}).")
    labelling.warn_about_labels(texts, labels)
    table, text, label = files[0][:3]
    return Labelled(
        texts,
        labels,
        unlabeled,
        one_or_several(tuple(table.columns[i] for i in text)) if table.named or len(text) > 1 else None,
        label if table.named else None,
        header,
        [whole_rows[index] for index in kept] if keep_rows and not expected.several else [],
        [index + 1 for index in kept] if keep_rows and not expected.several else [],
    )


def _examples(tables: list[InputTable], options: ReadOptions, expected: Expected) -> Iterator[_Examples]:
    """A column's name is meant for the files that have it. Earlier files settle the doubts of later ones."""
    offers = list(map(offer_labels, tables))
    for table, offered in zip(tables, offers, strict=True):
        own = options
        for option in ("text_column", "label_column"):
            has = partial(has_columns, getattr(options, option))
            own = replace(own, **{option: None}) if not has(table) and any(map(has, tables)) else own  # type: ignore[arg-type]
        if is_suggestions(table):
            at = table.columns.index("label")
            if not own.label_column or (expected.several and any(row[at].strip() for row in table.sample)):
                own = replace(own, label_column="label")
        columns = Columns(table, own, expected)
        text = columns.texts()
        label = columns.label(text, offered)
        texts = _texts(table.name, table.sample, text, 0, options.max_text_length)
        yield _Examples(table, text, table.columns[label], texts, cells := [r[label] for r in table.sample])
        if table is tables[0] and table.named:
            expected = replace(expected, text_column=one_or_several(tuple(table.columns[i] for i in text)))
            expected = replace(expected, label_column=table.columns[label], classes=tuple(set(cells) - {""}))


def read_texts(
    path: Location, options: ReadOptions | None = None, expected: Expected | None = None
) -> list[str]:
    """A file's texts that are not blank. Any labels are ignored."""
    options, expected = options or ReadOptions(), expected or Expected()
    table = _read_whole(path, options, expected)
    column = Columns(table, options, expected).texts()
    texts = list(filter(str.strip, _texts(table.name, table.sample, column, 0, options.max_text_length)))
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


def _read_whole(path: Location, options: ReadOptions, expected: Expected) -> InputTable:
    if expected.several and options != (untold := without_format(options)) and Path(path).is_file():
        with suppress(UserError), open_table(path, untold, Expected()) as table:
            options = untold if is_suggestions(table) else options  # Our own output needs none.
    with open_table(path, options, replace(expected, whole=True)) as table:
        table.sample = list(table.rows())
    if table.sample:
        return table
    raise UserError(f"{table.name} has a header and no rows. Export it again, or name another file.")


def _texts(name: str, rows: list[Row], columns: tuple[int, ...], before: int, limit: int) -> list[str]:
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
