"""JSON Lines, and JSON in the shapes that programs export it."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from wordweft.datasets.tables import names, table
from wordweft.datasets.tables.grid import to_table
from wordweft.datasets.tables.options import MAX_CLASSES
from wordweft.datasets.tables.profiles import Profile
from wordweft.datasets.tables.source import Source, decode
from wordweft.datasets.tables.structures import unreadable
from wordweft.datasets.tables.table import InputTable, Row, listed, shown, take, to_cell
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

Key = tuple[str, ...]
"""A nested value's key is its path, so that `a.b` is never mistaken for the `b` inside `a`."""
Record = dict[Key, str]


def read_json(source: Source, pieces: Iterator[str]) -> InputTable:
    name, items = source.name, _items(source, pieces)
    values = chain(first := list(islice(items, 1)), items)
    if first and isinstance(first[0], list):
        rows = (list(map(_cell, row if isinstance(row, list) else [row])) for row in values)
        return to_table(source, enumerate(rows, 1), source.options.header_row).read_as("JSON")
    records, whole = map(_flat, values), source.expected.whole
    sample = list(records) if whole else take(records, lambda row: sum(map(len, row.values())))
    seen: Iterable[Record] = sample
    if (later := list(islice(records, 1))) and source.repeatable:  # Late records may have keys of their own.
        seen = map(_flat, _items(source, decode(name, source.blocks(), source.options)[1]))
    counts = Counter(key for record in seen for key in (*record, ()))  # Each record has the empty path.
    total = counts.pop((), 0)
    if not counts:
        raise source.empty()
    # Where records have keys of their own, a column for each would make the table's size quadratic.
    least, asked = total / 20 if len(counts) > _MOST_COLUMNS else 0, set(source.column_hints)
    titles = {key: ".".join(key) for key in counts}
    for place, most in ((-1, 20), (0, MAX_CLASSES)):  # Such as `meta.label`, and `cats.billing`.
        asked.update([t for t in titles.values() if t.lower().split(".")[place] in names.LABEL][:most])
    keys = {key: title for key, title in titles.items() if counts[key] >= least or title in asked}
    header = list(keys.values())
    if rare := len(counts) - len(keys):
        header.append("other keys")
        warn(f"{name} has {rare:,} rare keys, which were kept together in the column 'other keys'.")

    def to_row(record: Record) -> Row:
        others = {".".join(key): cell for key, cell in record.items() if key not in keys}
        return [record.get(key, "") for key in keys] + ([to_cell(others or None)] if rare or others else [])

    return InputTable(name, header, list(map(to_row, sample)), map(to_row, chain(later, records)), ["JSON"])


def _cell(value: Any) -> str:
    cell = to_cell(value)
    # A program that cuts a text to length may leave half an emoji, which no encoding can write.
    return cell if cell.isascii() else type(cell)(_SURROGATE.sub("\ufffd", cell))


def _flat(value: Any, path: Key = ()) -> Record:
    """A record's values, and those of the objects inside it."""
    if not isinstance(value, dict):
        return {("text",): _cell(value)}
    record: Record = {}
    for key, item in value.items():
        if isinstance(item, dict) and item.keys() - {"choices"} and len(path) < 4:  # See `names_in`.
            record |= _flat(item, (*path, _cell(key)))
        else:
            record[(*path, _cell(key))] = _cell(item)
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


def _items(source: Source, pieces: Iterator[str]) -> Iterator[Any]:
    """The records, whether they follow one another, fill an array or sit inside one object."""
    values = _values(source, pieces)
    start = list(islice(values, 2))
    if len(start) == 1 and isinstance(start[0][0], dict) and not start[0][1]:
        return iter(_unwrapped(source, start[0][0], source.options.sheet))
    if start and source.options.sheet and not source.expected.several:
        raise UserError(f"{source.name} holds one table, so --sheet has nothing to choose. Leave it out.")
    return (value for value, _ in chain(start, values))


def _unwrapped(source: Source, document: dict[str, Any], sheet: str | None = None) -> list[Any]:
    """The records in an object that is the whole file."""
    inner = {key: value for key, value in document.items() if isinstance(value, list | dict)}
    if sheet is not None:
        if sheet not in inner:
            raise unknown_name("list", sheet, map(printable, inner))
        return chosen if isinstance(chosen := inner[sheet], list) else _unwrapped(source, chosen)
    lists = {key: value for key, value in inner.items() if isinstance(value, list)}
    strings = {names.fold(key) for key, value in document.items() if isinstance(value, str)}
    if strings & (names.TEXT - {"description"}):
        return [document]
    if "columns" in lists and "data" in lists and all(isinstance(row, list) for row in lists["data"]):
        width = max(map(len, [lists["columns"], *lists["data"]]))  # The `split` form of pandas.
        columns = table.column_names(list(map(str, lists["columns"])), width)
        return [dict(zip(columns, row, strict=False)) for row in lists["data"]]
    kinds = {key: set(map(type, value)) for key, value in lists.items()}
    tables = [key for key in lists if kinds[key] & {list, dict} and str not in kinds[key]]
    nested = [key for key, value in inner.items() if value]
    is_wrapper = (
        len(nested) == 1 and not (strings or lists) and list in map(type, document[nested[0]].values())
    )
    tables = nested if is_wrapper or {key.lower() for key in nested} <= names.SPLITS else tables
    only_lists = len(lists) == len(document) > 0
    if only_lists and len(lists) > 1 and _are_columns(source, lists, tables):
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if len(tables) > 1:
        remedy = "Choose with --sheet. If they are classes, give each a list of strings instead."
        raise UserError(f"{source.name} holds several tables: {listed(tables)}. {remedy}")
    if tables or (only_lists and len(lists) == 1):
        return _unwrapped(source, document, (tables or list(lists))[0])
    if only_lists:
        if "text" in map(names.fold, lists):
            raise UserError(f"The lists of {source.name} differ in length. Give each a value a row.")
        for key in [key for key in lists if kinds[key] - {str}]:
            raise unreadable(f"{shown(key)} in {source.name}", _cell(lists[key]), "the texts of a class")
        return [{"text": text, "label": label} for label, texts in lists.items() for text in texts]
    if document and all(isinstance(value, dict) for value in document.values()):
        index = dict.fromkeys(chain.from_iterable(document.values()))
        if any(map(names.is_known, document)) or all(key.isdigit() for key in index):
            return [{column: cells.get(key) for column, cells in document.items()} for key in index]
        return [_object([("key", key), *record.items()]) for key, record in document.items()]
    return [document]


def _are_columns(source: Source, lists: dict[str, list[Any]], tables: list[str]) -> bool:
    """Lists of one length may also be tables, or classes with as many texts each."""
    if len(set(map(len, lists.values()))) > 1:
        return False
    told, expected = {"text", "id", *map(names.fold, source.column_hints)}, source.expected
    known = {key for key in lists if names.is_known(key) or names.fold(key) in told} - set(expected.classes)
    if tables:  # Beside a list of records, only a list of texts or of each text's labels shows columns.
        sure = (key for key in known if key in tables or names.fold(key) in names.TEXT | told)
        return any(dict not in map(type, lists[key]) for key in sure)
    # `question` may be a class as well as a column. Labels repeat, where the texts beside them do not.
    has_labels = len({Profile(list(map(_cell, items))).regular for items in lists.values()}) > 1
    has_values = any(str not in map(type, items) for items in lists.values())
    if has_labels or has_values or any(names.fold(key) in names.LABEL | told for key in known):
        return True
    if expected.labelled and known == set(lists):
        raise unreadable(source.name, _cell(lists), "either columns with labels or classes")
    return bool(known) and not expected.labelled


def _values(source: Source, pieces: Iterator[str]) -> Iterator[tuple[Any, bool]]:
    """Each value, and whether an array holds it. They are decoded one at a time, in constant memory."""
    parse = json.JSONDecoder(strict=False, object_pairs_hook=_object).raw_decode
    text, at, first_line, in_array, is_open, limit = "", 0, 1, None, False, source.options.max_line_length

    def read_more() -> bool:
        nonlocal text, at, first_line
        more = take(pieces, len, characters=len(text) - at + 1)  # Doubling keeps a large value's cost linear.
        text, at, first_line = text[at:] + "".join(more), 0, first_line + text.count("\n", 0, at)
        return bool(more)

    def invalid(position: int, cause: str) -> UserError:
        name, line = source.name, first_line + text.count("\n", 0, position)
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
            value, end = parse(text, at)
        except json.JSONDecodeError as error:
            problem = invalid(error.pos, error.msg.removesuffix(" at"))
            unfinished = error.msg.startswith("Unterminated") or error.pos > len(text) - 16
            if (end := len(text) if unfinished else error.pos) - at <= limit:
                if unfinished and read_more():
                    continue
                raise problem from None
        except (RecursionError, ValueError):
            raise invalid(at, "Too deep or too large") from None
        if end - at > limit:
            raise source.too_long(first_line + text.count("\n", 0, at))
        at = end
        yield value, in_array
    if is_open:
        raise invalid(at, "The array is never closed")
