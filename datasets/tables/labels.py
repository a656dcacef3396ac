"""Labels as people type them: in several spellings, several to a cell, or not labels at all."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import chain, pairwise

from wordweft.datasets.tables.options import MAX_CLASSES, Expected, ReadOptions
from wordweft.datasets.tables.profiles import NUMBER
from wordweft.datasets.tables.structures import by_known_keys, is_structure, list_items, unreadable
from wordweft.datasets.tables.table import InputTable, counted, listed, shown
from wordweft.errors import UserError, warn

Found = list[list[str] | None]
"""Each row's labels. None is for a blank cell, and not for an empty list."""
ByCell = dict[str, list[str] | None]

BITS = dict.fromkeys(("0", "0.", "0.0", "false"), False) | dict.fromkeys(("1", "1.", "1.0", "true"), True)
MISSING = re.compile(r"null|\(null\)|nan|<na>|\\n|#\S+[!?]|#\w/\w|#nv")  # A sheet's errors, in any language.

_INVISIBLE = re.compile("[\0\u200b\u200e\u200f\u2060\ufeff]")
_FEWEST_IDS = 10
_SURE_SEPARATOR = re.compile(r"[;；|\n]|__label__")
_COMMA = re.compile(r"[,，、]|(?<=\S)#(?=[^\s#/])")  # doccano joins with `#`, and `C#` is one label.
_IN_A_LIST = re.compile(r"""(?i)['"\d]|\[(?:]|true|false)""")  # Unlike the label `[Bug]`.


def clean_label(cell: str) -> str:
    """The label in a cell, or an empty string. It stays a string: `01`, `1` and `NA` are three labels."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).strip()


def split_labels(cells: Sequence[str], classes: Iterable[str] = ()) -> Found:
    lists, known = {cell: list_items(cell) for cell in set(cells)}, set(map(label_key, classes))
    bits = {cell: [BITS.get(item.lower()) for item in items] for cell, items in lists.items() if items}
    if len(set(map(len, bits.values()))) == 1 and all(row[1:] and None not in row for row in bits.values()):
        lists |= {cell: [str(place) for place, bit in enumerate(row) if bit] for cell, row in bits.items()}
    plain = [cell for cell, items in lists.items() if items is None]
    pieces = {cell: [cell] if label_key(cell) in known else _SURE_SEPARATOR.split(cell) for cell in plain}
    alone = known | {label_key(piece) for found in pieces.values() for piece in found}
    only_commas = all(len(found) == 1 for found in pieces.values())

    def at_commas(piece: str) -> list[str]:
        """`Food, drink` is one label in `Food, drink; Travel`, unless `drink` is seen without `Food`."""
        parts = _COMMA.split(piece)
        several = (only_commas and not re.search(r"#\d", piece)) or any(label_key(p) in alone for p in parts)
        return parts if several and label_key(piece) not in known else [piece]

    def labels(cell: str) -> list[str] | None:
        if (items := lists[cell]) is not None:
            return list(filter(None, map(clean_label, items)))
        parts = (clean_label(part) for piece in pieces[cell] for part in at_commas(piece))
        return list(filter(None, parts)) or None

    return list(map({cell: labels(cell) for cell in lists}.get, cells))


def read_labels(place: str, cells: list[str], options: ReadOptions, classes: Sequence[str]) -> ByCell:
    """The labels in each of the cells, sorted, and in one spelling."""
    _check_lists(place, counts := Counter(cells))
    missing = set() if options.exact_labels else _placeholders(place, counts, classes)
    cells = [cell for cell in counts if cell not in missing]
    found = dict(zip(cells, split_labels(cells, classes), strict=True))
    found = found if options.multi_label else _one_each(place, found, options.exact_labels, classes)
    used = Counter[str]()
    for cell, labels in found.items():
        used.update(dict.fromkeys(labels or (), counts[cell]))
    spelt = {} if options.exact_labels else _merge_spellings(used, classes)
    found = {cell: ls and sorted(set(map(spelt.get, ls, ls))) for cell, ls in found.items()}
    return found | dict.fromkeys(missing)


def _one_each(place: str, found: ByCell, exact: bool, classes: Sequence[str]) -> ByCell:
    """A cell with several labels is an error, unless it is one of `classes`."""
    keys = {cell: tuple(map(label_key, labels or ())) for cell, labels in found.items()}
    distinct = set(filter(None, keys.values()))
    uses, first = Counter(chain(*distinct)), {key[0] for key in distinct}
    for cell, key in keys.items():
        is_spelt = cell not in classes and _IN_A_LIST.search(cell) and list_items(cell) is not None
        is_list = is_spelt or is_structure(cell)
        # A part stands alone, moves about or is shared, unlike the words of `Food, drink`.
        shared = _SURE_SEPARATOR.search(cell) and any(uses[part] > 1 for part in key)
        # `Yes, partly` beside `Yes` is a class, unless `partly` follows other labels too.
        added = key[:1] in distinct and (", " not in cell or any(uses[part] > 1 for part in key[1:]))
        several = key[1:] and (is_list or shared or added or not first.isdisjoint(key[1:]))
        zeros = is_list and not key and re.search(r"\w", cell)
        if (several or zeros) and not exact and not NUMBER.fullmatch(cell):
            raise UserError(
                f"{place} has rows with {f'several labels, such as {listed(key, 4)}' if key else 'no 1'}. "
                "Pass --multi-label." + " Or make each mix one class with --exact-labels." * bool(key)
            )
        label = ", ".join(sorted(found[cell] or ())) if is_list else clean_label(cell)
        found[cell] = [label] if label else None
    return found


def _check_lists(place: str, cells: Counter[str]) -> None:
    """Lists that repeat their items hold each annotator's vote or each word's tag, and no set of labels."""
    repeats, most = 0, max(cells.total() / 10, 1)
    for cell, count in cells.items():
        with by_known_keys(place, cell):
            items = [item.lower() for item in list_items(cell) or ()]
        repeats += count * (len(set(items)) < len(items) and not set(items) <= BITS.keys())
        if repeats > most:
            raise unreadable(place, cell, "labels, since it repeats one")


def _placeholders(place: str, cells: Counter[str], classes: Sequence[str]) -> set[str]:
    """What a database or a spreadsheet writes for no value. -1 is one only among words."""
    keys = {cell: label_key(cell) for cell in set(cells) - set(classes)}
    marks = set(filter(MISSING.fullmatch, keys.values()))
    others = {*keys.values(), *classes} - {*marks, "", "-1"}
    marks |= {"-1"} if others and not any(map(NUMBER.fullmatch, others)) else set()
    if missing := {cell for cell, key in keys.items() if key in marks}:
        rows = f"{listed(sorted(missing))} in {counted(sum(cells[cell] for cell in missing), 'row')}"
        warn(f"{place} has {rows}, read as unlabelled. Pass --exact-labels if these are classes.")
    return missing


def label_key(label: str) -> str:
    """What the spellings of one label share."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    # A full stop after a word is a slip, and `1.0` is what pandas makes of `1` in a column with gaps.
    return re.sub(r"(?<=[^\W\d]{2})\.$|^(-?\d+)\.0$", r"\1", key)


def _merge_spellings(counts: Counter[str], classes: Sequence[str]) -> dict[str, str]:
    """For each label, the spelling of `classes` where it is one of them, and else its commonest."""
    first = {label_key(label): label for label in reversed([*sorted(classes), *dict(counts.most_common())])}
    merged = {label: first[label_key(label)] for label in counts} | {label: label for label in classes}
    if changed := [label for label in counts if merged[label] != label]:
        examples = ", ".join(f"{shown(label)} as {shown(merged[label])}" for label in changed[:5])
        rows = f"{counted(sum(counts[label] for label in changed), 'row')}, such as {examples}"
        warn(f"Spellings of one label were merged, in {rows}. Pass --exact-labels to keep them apart.")
    return merged


def data_rows(table: InputTable, found: Found, rare: set[str], options: ReadOptions, known: Expected) -> int:
    """How many rows are data: not a last one that counts the others. Any other doubtful row is an error."""
    counts, last = Counter(label for labels in found for label in labels or ()), len(found) - 1
    if options.exact_labels or len(table.lines) != len(found) or sum(n > 3 for n in counts.values()) < 2:
        return len(found)
    single = {label for label in rare if counts[label] == 1}
    odd = (single | set(filter(str.isdecimal, counts))) - set(known.classes)
    novel = {row: each[0] for row, each in enumerate(found) if each and not each[1:] and each[0] in odd}
    lone = {row: label for row, label in novel.items() if label in single}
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
        drop = "Delete it" if known.several else f"Pass --skip-row {line} to leave it out"
        remedy = f"{drop}, or pass --exact-labels to keep it."
        raise UserError(f"Line {line} of {table.name} ({cells}) may be a {kind}, or a rare class. {remedy}")
    return len(found) - is_total


def check_classes(place: str, labels: Sequence[str], options: ReadOptions) -> None:
    classes, limit = len(set(labels)), options.max_classes or MAX_CLASSES
    if options.max_classes is None and len(labels) >= _FEWEST_IDS and classes > 0.9 * len(labels):
        remedy = f"Choose another with --label-column, or pass --max-classes {classes}."
        raise UserError(f"{place} looks like ids: {classes:,} values in {len(labels):,} rows. {remedy}")
    if classes > limit:
        remedy = "Choose another with --label-column, or raise --max-classes."
        raise UserError(f"{place} has {classes:,} classes, and the limit is {limit:,}. {remedy}")


def warn_about_labels(texts: Sequence[str], labels: Sequence[str | tuple[str, ...]]) -> None:
    """Say what is allowed but probably not meant."""
    counts = Counter(each for label in labels for each in ([label] if isinstance(label, str) else label))
    if none := labels.count(()):
        warn(f"No label applies to {counted(none, 'row')} with an empty list. A blank cell means unlabelled.")
    common = [label for label, count in counts.items() if count > 3]
    for label in [label for label, count in counts.items() if count == 1 and len(label) > 4][:50]:
        if not re.search(r"\d", label) and (close := get_close_matches(label, common, n=1, cutoff=0.88)):
            warn(f"The label {shown(label)} occurs once and counts as a class. Is it {shown(close[0])}?")
    by_text = defaultdict(set)
    for text, given in dict.fromkeys(zip(texts, labels, strict=True)):
        by_text[" ".join(text.casefold().split())].add(given if isinstance(given, str) else "; ".join(given))
    if conflicts := [text for text, found in by_text.items() if text and len(found) > 1]:
        example = f"{shown(conflicts[0])} ({listed(sorted(by_text[conflicts[0]]), 3)}). Every row was kept"
        warn(f"{counted(len(conflicts), 'text')} had duplicates with different labels, such as {example}.")
