"""Finding the header among a table's first rows: below any title, in any language, or not there."""

from collections.abc import Sequence
from itertools import pairwise

from wordweft.datasets.tables import names
from wordweft.datasets.tables.profiles import Profile, profiles, word_count, wordiest
from wordweft.datasets.tables.table import SAMPLE_ROWS, Numbered, Row, listed
from wordweft.errors import UserError

HEADER_SEARCH_ROWS = 30
COLUMNS_JUDGED = 2_000
"""A long text that is split by mistake makes a row of any width."""

_LONGEST_NAME = 3


def find_header(name: str, rows: Sequence[Numbered], given: int | None, hints: set[str]) -> int | None:
    """The header's index among `rows`, none of which is blank. `hints` are names that it may have."""
    if given is not None:
        index = next((index for index, (number, _) in enumerate(rows) if number == given), None)
        if given and index is None:
            raise UserError(f"No row of {name} starts on line {given}. Give --header-row the header's line.")
        return index
    hints = set(map(names.fold, hints)) - {""}
    cells = [row[:COLUMNS_JUDGED] for _, row in rows[:: len(rows) // (20 * SAMPLE_ROWS) + 1]]
    width = max(map(len, cells))
    top = [row[:COLUMNS_JUDGED] for _, row in rows[:HEADER_SEARCH_ROWS]]
    if width == 1:
        return 0 if names.is_known(top[0][0]) or names.fold(top[0][0]) in hints else None
    if hints.union(["text"]) & set(map(names.fold, top[0])) and _filled(top[0]) == width:
        return 0
    # The shapes come from rows that are surely data, and the counts of values from all that may be.
    # A header may come twice: in exports that were joined, or merged down from a row of group names.
    upper = [a for a, b in pairwise(top[:5]) if _filled(a) < _filled(b) and max(map(word_count, b)) <= 3]
    data = [row for row in cells if row not in upper and not all(map(names.is_known, row))]
    shapes, counted = profiles(cells[min(len(cells) // 2, 5) :], width), profiles(data, width)
    text = wordiest(shapes)

    def recurs(index: int, cell: str) -> bool:
        """`question` may be a class as well as a column's name."""
        return counted[index].count(cell) > 1 and counted[index].categorical

    def known(row: Row) -> int:
        return sum(
            (names.is_known(cell) or names.fold(cell) in hints) and not recurs(index, cell)
            for index, cell in enumerate(row)
        )

    def has_category(row: Row) -> bool:
        return any(recurs(i, cell) and not shapes[i].numeric for i, cell in enumerate(row) if cell.strip())

    def is_data(row: Row) -> bool:
        measured = [shapes[i].fits(cell) for i, cell in enumerate(row) if shapes[i].measures(cell)]
        has_text = len(row) > text and bool(row[text].strip())
        return has_text and (has_category(row) or (bool(measured) and all(measured) and not known(row)))

    if [cell for cell in top[0] if cell] == [str(n) for n in range(_filled(top[0]))] and _filled(top[0]) > 1:
        return 0  # What pandas writes for columns without names.
    before_classes = next((i for i, row in enumerate(top) if has_category(row) and known(row) < 2), len(top))
    before_data = next((i for i, row in enumerate(top) if is_data(row)), len(top))

    def one_name_is_enough(index: int) -> bool:
        """A survey's header holds a whole question. So may the one ticket whose class is `comment`."""
        named = any(names.fold(cell) in names.LABEL | names.ID | hints for cell in top[index])
        on_top = index == 0 or _filled(top[0]) < 2
        return max(map(word_count, top[index])) <= _LONGEST_NAME or (on_top and named)

    def rank(index: int) -> tuple[int, ...]:
        return len(hints & set(map(names.fold, top[index]))), known(top[index]), _filled(top[index]), -index

    for end, least in ((before_classes, 2), (before_data, 1)):
        full = [i for i in range(end) if known(top[i]) >= least and _spans(top[i], shapes, text)]
        if full := [index for index in full if least > 1 or one_name_is_enough(index)]:
            return max(full, key=rank)
    return _by_shape(name, [(rows[i][0], top[i]) for i in range(before_data)], shapes, counted, text)


def _by_shape(
    name: str, above: Sequence[Numbered], shapes: list[Profile], counted: list[Profile], text: int
) -> int | None:
    """The header among the rows `above` the first that is plainly data, when no name is a usual one."""
    usual = sum(shape.filled > 0.5 for shape in shapes)
    full = [i for i, (_, row) in enumerate(above) if _filled(row) >= usual - 1 and _spans(row, shapes, text)]
    if not full:
        return None
    # Export details may fill their rows too, but then an empty row sets the table off from them.
    set_off = [index for index in full if index and above[index][0] > above[index - 1][0] + 1]
    few_above = len(above) < HEADER_SEARCH_ROWS and any(shape.regular for shape in shapes)
    index = set_off[0] if set_off and few_above else full[0]
    if few_above:
        index = max((i for i in full if i >= index), key=lambda i: (_filled(above[i][1]), -i))
    number, row = above[index]
    if any(not shapes[i].fits(cell) for i, cell in enumerate(row) if shapes[i].measures(cell)):
        return index
    length, typical = word_count(row[text]), shapes[text].words
    novel = [i for i, cell in enumerate(row) if i != text and cell.strip() and counted[i].categorical]
    if length <= _LONGEST_NAME and typical >= max(2 * length, 4):
        has_id = sum(character.isdigit() for character in "".join(row)) > 2
        return index if novel or (not has_id and (index == 0 or _filled(row) > 1)) else None
    if not novel or (length > _LONGEST_NAME and not row[text].rstrip().endswith(("?", ":", "？"))):
        return None
    singletons = {i: list(counted[i].counts.values()).count(1) for i in novel}
    if length <= _LONGEST_NAME and all(singletons[i] <= 1 + counted[i].counts.total() / 20 for i in novel):
        return index
    doubt = f"Row {number} of {name} ({listed(row, 4)}) may be the header, or the only example of its class"
    raise UserError(f"{doubt}. Pass --header-row {number} or --no-header.")


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _spans(row: Row, shapes: list[Profile], text: int) -> bool:
    """Whether the row could name the table's columns. A title has one cell, and none over a later text."""
    if len(row) <= text or not row[text].strip():
        return _filled(row) > 1 and sum(map(names.is_known, row)) > 0
    others = [index for index, shape in enumerate(shapes) if index != text and shape.filled > 0.5]
    return _filled(row) > 1 or not others or (text > 0 and others == [0] and shapes[0].numeric)
