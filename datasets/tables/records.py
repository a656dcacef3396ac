"""JSON Lines, and JSON in the shapes that programs export it."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from wordweft.datasets.tables import names, table
from wordweft.datasets.tables.grid import empty, to_table
from wordweft.datasets.tables.options import MAX_CLASSES, Expected, ReadOptions, column_hints, each_column
from wordweft.datasets.tables.source import Decoder, Source
from wordweft.datasets.tables.splitting import too_long
from wordweft.datasets.tables.structures import unreadable
from wordweft.datasets.tables.table import InputTable, Row, listed, row_length, shown, take, to_cell
from wordweft.display import printable
from wordweft.errors import UserError, unknown_name, warn

LOOKS_LIKE_JSON = re.compile(
    r'\s*(?:(?://|```).*\s+)?(?:\{\s*"[^"\n]*"\s*:|\[\s*(?:\{\s*"|\[\s*["\d]|"[^\n]*"\s*[,\]]))'
)

_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]+|(?://|```)[^\n]*\n|```\Z)*")
_ARRAY_A_LINE = re.compile(r"\[\s*[^\[{\s][^\n]*\][ \r]*\n\s*\[")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_COLUMNS = 200
_LOOK_AHEAD = 5_000  # More than the longest number.

Key = str | tuple[str, ...]
"""A nested value's key is its path, so that `a.b` is never mistaken for the `b` inside `a`."""
Record = dict[Key, str]


def read_json(source: Source, pieces: Iterator[str], options: ReadOptions, expected: Expected) -> InputTable:
    name, items = source.name, _items(source.name, pieces, options, expected)
    values = chain(first := list(islice(items, 1)), items)
    if first and isinstance(first[0], list):
        rows = (list(map(_cell, row if isinstance(row, list) else [row])) for row in values)
        return to_table(name, enumerate(rows, 1), options, expected, None).read_as("JSON")
    records = map(_flat, values)
    sample = list(records) if expected.whole else take(records, lambda record: row_length(record.values()))
    seen: Iterable[Record] = sample
    if (later := list(islice(records, 1))) and source.repeatable:  # Late records may have keys of their own.
        seen = map(_flat, _items(name, iter(Decoder(name, source.blocks(), options)), options, expected))
    counts, total = Counter[Key](), 0
    for record in seen:
        counts.update(record.keys())
        total += 1
    if not counts:
        raise empty(name)
    # Where records have keys of their own, a column for each would make the table's size quadratic.
    least, asked = total / 20 if len(counts) > _MOST_COLUMNS else 0, column_hints(options, expected)
    for place, most in ((-1, 20), (0, MAX_CLASSES)):  # Such as `meta.label`, and `cats.billing`.
        asked.update([k for k in map(_dotted, counts) if k.lower().split(".")[place] in names.LABEL][:most])
    keys = {key: None for key in counts if counts[key] >= least or _dotted(key) in asked}
    header = list(map(_dotted, keys))
    if rare := len(counts) - len(keys):
        header.append("other keys")
        warn(f"{name} has {rare:,} rare keys, which were kept together in the column 'other keys'.")

    def to_row(record: Record) -> Row:
        others = {_dotted(key): cell for key, cell in record.items() if key not in keys}
        return [record.get(key, "") for key in keys] + ([to_cell(others or None)] if rare or others else [])

    return InputTable(name, header, list(map(to_row, sample)), map(to_row, chain(later, records)), ["JSON"])


def _dotted(key: Key) -> str:
    return key if isinstance(key, str) else ".".join(key)


def _cell(value: Any) -> str:
    cell = to_cell(value)
    # A program that cuts a text to length may leave half an emoji, which no encoding can write.
    return cell if cell.isascii() else type(cell)(_SURROGATE.sub("\ufffd", cell))


def _flat(value: Any, path: tuple[str, ...] = ()) -> Record:
    """A record's values, and those of the objects inside it."""
    if not isinstance(value, dict):
        return {"text": _cell(value)}
    record: Record = {}
    for key, item in value.items():
        if isinstance(item, dict) and item.keys() - {"choices"} and len(path) < 4:  # See `names_in`.
            record |= _flat(item, (*path, _cell(key)))
        else:
            record[(*path, _cell(key)) if path else _cell(key)] = _cell(item)
    return record


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key that is repeated keeps each of its values: lists are joined, and others get a name each."""
    if len(found := dict(pairs)) < len(pairs):
        found = {}
        for place, (key, value) in enumerate(pairs, 1):
            if isinstance(value, list) and isinstance(found.get(key), list):
                found[key] += value
            else:
                found[f"{key} ({place})" if key in found else key] = value
    return found


def _items(name: str, pieces: Iterator[str], options: ReadOptions, expected: Expected) -> Iterator[Any]:
    """The records, whether they follow one another, fill an array or sit inside one object."""
    values = _values(name, pieces, options)
    start = list(islice(values, 2))
    if len(start) == 1 and isinstance(start[0][0], dict) and not start[0][1]:
        return iter(_unwrapped(name, start[0][0], options))
    if start and options.sheet and not expected.several:
        raise UserError(f"{name} holds one table, so --sheet has nothing to choose. Leave it out.")
    return (value for value, _ in chain(start, values))


def _unwrapped(name: str, document: dict[str, Any], options: ReadOptions) -> list[Any]:
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if options.sheet is not None:
        if not isinstance(chosen := document.get(options.sheet), list | dict):
            valid = (printable(key) for key, value in document.items() if isinstance(value, list | dict))
            raise unknown_name("list", options.sheet, valid)
        return chosen if isinstance(chosen, list) else _unwrapped(name, chosen, replace(options, sheet=None))
    strings = {names.fold(key) for key, value in document.items() if isinstance(value, str)}
    if strings & (names.TEXT - {"description"}):
        return [document]
    if "columns" in lists and "data" in lists and all(isinstance(row, list) for row in lists["data"]):
        width = max(map(len, [lists["columns"], *lists["data"]]))  # The `split` form of pandas.
        columns = table.column_names(list(map(str, lists["columns"])), width)
        return [dict(zip(columns, row, strict=False)) for row in lists["data"]]
    kinds = {key: set(map(type, value)) for key, value in lists.items()}
    tables = [key for key in lists if kinds[key] & {list, dict} and str not in kinds[key]]
    nested = [key for key, value in document.items() if value and isinstance(value, list | dict)]
    tables = nested if {key.lower() for key in nested} <= names.SPLITS else tables
    if len(nested) == 1 and not strings and not lists and list in map(type, document[nested[0]].values()):
        tables = nested  # A wrapper, such as Rasa's.
    if len(lists) == len(document) > 1 and len(set(map(len, lists.values()))) == 1:
        texts = {*names.TEXT, "id", *map(names.fold, each_column(options.text_column))}
        known = {key for key in lists if names.is_known(key) or names.fold(key) in texts}
        # Beside a list of records, only a list of texts or of each text's labels shows them to be columns.
        sure = any(dict not in kinds[key] and (key in tables or names.fold(key) in texts) for key in known)
        if sure or (not tables and (known or any(str not in kind for kind in kinds.values()))):
            return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if len(tables) > 1:
        remedy = "Choose with --sheet. If they are classes, give each a list of strings instead."
        raise UserError(f"{name} holds several tables: {listed(tables)}. {remedy}")
    if tables or len(lists) == len(document) == 1:
        return _unwrapped(name, document, replace(options, sheet=(tables or list(lists))[0]))
    if lists and len(lists) == len(document):
        if any(names.fold(key) == "text" for key in lists):
            raise UserError(f"The lists {listed(lists)} in {name} differ in length. Give each a value a row.")
        for key in [key for key in lists if kinds[key] - {str}]:
            raise unreadable(f"{shown(key)} in {name}", _cell(lists[key]), "the texts of a class")
        return [{"text": text, "label": label} for label, texts in lists.items() for text in texts]
    if document and all(isinstance(value, dict) for value in document.values()):
        index = dict.fromkeys(chain.from_iterable(document.values()))
        if any(map(names.is_known, document)) or all(key.isdigit() for key in index):
            return [{column: cells.get(key) for column, cells in document.items()} for key in index]
        return [_object([("key", key), *record.items()]) for key, record in document.items()]
    return [document]


def _values(name: str, pieces: Iterator[str], options: ReadOptions) -> Iterator[tuple[Any, bool]]:
    """Each value, and whether an array holds it. They are decoded one at a time, in constant memory."""
    decode = json.JSONDecoder(strict=False, object_pairs_hook=_object).raw_decode
    text, at, first_line, in_array, is_open = "", 0, 1, None, False

    def read_more() -> bool:
        nonlocal text, at, first_line
        more = take(pieces, len, characters=len(text) - at + 1)  # Doubling keeps a large value's cost linear.
        text, at, first_line = text[at:] + "".join(more), 0, first_line + text.count("\n", 0, at)
        return bool(more)

    def invalid(position: int, cause: str) -> UserError:
        line = first_line + text.count("\n", 0, position)
        return UserError(f"{name} is not valid JSON at line {line:,}: {cause}. Fix it or use --format.")

    while True:
        at = _BETWEEN_VALUES.match(text, at).end()  # type: ignore[union-attr]
        if len(text) - at < _LOOK_AHEAD and read_more():
            continue
        if at == len(text):
            break
        if in_array is None:
            in_array = text[at] == "[" and not _ARRAY_A_LINE.match(text, at)
        if in_array and text[at] == ("]" if is_open else "["):
            at, is_open = at + 1, not is_open
            continue
        try:
            value, end = decode(text, at)
        except json.JSONDecodeError as error:
            problem = invalid(error.pos, error.msg.removesuffix(" at"))
            unfinished = error.msg.startswith("Unterminated") or error.pos > len(text) - 16
            if (end := len(text) if unfinished else error.pos) - at <= options.max_line_length:
                if unfinished and read_more():
                    continue
                raise problem from None
        except (RecursionError, ValueError):
            raise invalid(at, "Too deep or too large") from None
        if end - at > options.max_line_length:
            raise too_long(name, first_line + text.count("\n", 0, at), options)
        at = end
        yield value, in_array
    if is_open:
        raise invalid(at, "The array is never closed")
