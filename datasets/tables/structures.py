"""Lists and objects in cells. One is read by a known format's keys, or not at all."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from wordweft.datasets.tables.table import Json, shown, to_cell
from wordweft.errors import UserError

_LIST = re.compile(r"(?s)\[(.*)\]|\{(.*)\}|\((['\"].*|[\d, ]*)\)")
_QUOTED = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\"""")
_STRINGS = re.compile(rf"[\[{{(](?:[\s,(]|\)(?!\Z)|np\.str_|{_QUOTED.pattern})*+[\]}})]")


def is_structure(cell: str) -> bool:
    """Whether the cell was a list or an object in the file, and not a string that looks like one."""
    return isinstance(cell, Json) and cell[0] in "[{"


def unreadable(place: str, cell: str, what: str) -> UserError:
    cause = f"{place} holds {shown(cell, 80)}, a list or an object that cannot be read as {what}"
    return UserError(f"{cause}. Export a row for each text, with plain values in its cells.")


@contextmanager
def by_known_keys(place: str, cell: str) -> Iterator[None]:
    """Code that looks for a format's labels in `cell` fails in these ways on any other structure."""
    try:
        yield
    except (TypeError, ValueError, LookupError, AttributeError, RecursionError):
        raise unreadable(place, cell, "a whole text's labels") from None


def names_in(value: Any) -> list[str]:
    """The labels under the keys of Label Studio, spaCy and doccano. Any other structure is a TypeError."""
    match value:
        case list() | tuple() | set() if not any(isinstance(item, list | tuple) for item in value):
            return [name for item in value for name in names_in(item)]
        case {"taxonomy": [*paths]}:
            return ["/".join(names_in(path)) for path in paths]
        case {"choices": inner} | {"cats": inner} | {"rating": inner} | {"label": inner} | {"name": inner}:
            if value.keys().isdisjoint({"start", "start_offset", "annotator", "worker"}):  # A span, a vote.
                return names_in(inner) if (value.get("value", value.get("score", 1)) or 0) >= 0.5 else []
        case dict() if all(0 <= (share or 0) <= 1 for share in value.values()):
            return [to_cell(name) for name, share in value.items() if (share or 0) >= 0.5]
        case str() | int() | None | float() if not (isinstance(value, float) and 0 < value < 1):
            return [str(to_cell(value))]
    raise TypeError(f"{value!r} holds no labels")


def parsed(cell: str) -> Any:
    """The value that the cell spells in JSON, Python, NumPy or PostgreSQL, or else None."""
    if _STRINGS.fullmatch(cell):
        cell = f"[{','.join(_QUOTED.findall(cell))}]"  # NumPy puts no commas between strings.
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            return parse(cell)
    return None


def list_items(cell: str) -> list[str] | None:
    """The labels in a cell that spells a list or an object. See `names_in` for errors."""
    if not (match := _LIST.fullmatch(cell := cell.strip())):
        return None
    if (value := parsed(cell)) is not None:
        return names_in(value)
    if re.search(r"""["']\s*:|\[\s*[\["'\d]""", inside := "".join(filter(None, match.groups()))):
        raise TypeError("It is nested, and cut short or too deep")
    return re.findall(r"[-\d.]+" if re.fullmatch(r"[-\d.,\s]*", inside) else r"[^][,;|\"]+", inside)
