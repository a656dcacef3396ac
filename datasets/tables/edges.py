"""Rows whose place makes them doubtful as examples: a further heading, a subtotal or a total."""

from collections import Counter
from functools import cache
from itertools import pairwise

from wordweft.datasets.tables.labels import Found, label_key
from wordweft.datasets.tables.options import Expected, ReadOptions
from wordweft.datasets.tables.table import InputTable, listed
from wordweft.errors import UserError, warn


def total_row(table: InputTable, found: Found, options: ReadOptions, expected: Expected) -> int | None:
    """The last row, if its label only counts the rows above it. Any other doubtful row is an error."""
    key, last = cache(label_key), len(found) - 1
    counts = Counter(key(label) for labels in found for label in labels or ())
    if (
        options.exact_labels
        or len(table.lines) != len(found)
        or sum(count > 3 for count in counts.values()) < 2
    ):
        return None
    odd = {each for each, n in counts.items() if n == 1 or each.isdecimal()} - set(map(key, expected.classes))
    novel = {row: each[0] for row, each in enumerate(found) if each and not each[1:] and key(each[0]) in odd}
    lone = {row: label for row, label in novel.items() if counts[key(label)] == 1}
    if is_total := last > 9 and lone.get(last) in (str(last), str(last - found.count(None))):
        warn(f"Line {table.lines[last]:,} of {table.name} held a total of the rows above, and was left out.")
        del novel[last], lone[last]
    lone = {} if any(3 <= row <= last - 3 for row in lone) else lone  # Rare classes are usual in such a file.
    doubts = [(0, "heading")] if 0 in lone and table.named and not options.header_row else []
    doubts += [(row, "total") for row in lone if row > max(last - 3, 2) and not lone[row][0].isalpha()]
    numbers = [row for row, label in novel.items() if label.isdecimal()]
    if all(novel[row] == str(row - above - 1) and row - above > 4 for above, row in pairwise([-1, *numbers])):
        doubts += [(row, "subtotal") for row in numbers]
    for row, kind in doubts:
        line, cells = table.lines[row], listed(table.sample[row], 4)
        drop = "Delete it" if expected.several else f"Pass --skip-row {line} to leave it out"
        remedy = f"{drop}, or pass --exact-labels to keep it."
        raise UserError(f"Line {line} of {table.name} ({cells}) may be a {kind}, or a rare class. {remedy}")
    return last if is_total else None
