"""Labels as people type them: in several spellings, several to a cell, or not labels at all."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import chain

from wordweft.datasets.tables.options import MAX_CLASSES, ReadOptions
from wordweft.datasets.tables.profiles import NUMBER
from wordweft.datasets.tables.structures import is_structure, list_items, unreadable
from wordweft.datasets.tables.table import counted, listed, shown
from wordweft.errors import UserError, warn

Found = list[list[str] | None]
"""Each row's labels. None is for a blank cell, and not for an empty list."""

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


def read_labels(place: str, cells: list[str], options: ReadOptions, classes: Sequence[str]) -> Found:
    """Without `multi_label`, a cell with several labels is an error, unless it is one of `classes`."""
    _check_lists(place, cells)
    cells = cells if options.exact_labels else _without_placeholders(place, cells, classes)
    if options.multi_label:
        return split_labels(cells, classes)
    found = dict(zip(cells, split_labels(cells, classes), strict=True))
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
        if (several or zeros) and not options.exact_labels and not NUMBER.fullmatch(cell):
            raise UserError(
                f"{place} has rows with {f'several labels, such as {listed(key, 4)}' if key else 'no 1'}. "
                "Pass --multi-label." + " Or make each mix one class with --exact-labels." * bool(key)
            )
        label = ", ".join(sorted(found[cell] or ())) if is_list else clean_label(cell)
        found[cell] = [label] if label else None
    return list(map(found.get, cells))


def _check_lists(place: str, cells: list[str]) -> None:
    """Lists that repeat their items hold each annotator's vote or each word's tag, and no set of labels."""
    repeats = 0
    for cell, count in Counter(cells).items():
        try:
            items = [item.lower() for item in list_items(cell) or ()]
        except (TypeError, RecursionError):
            raise unreadable(place, cell, "a whole text's labels") from None
        repeats += count * (len(set(items)) < len(items) and not set(items) <= BITS.keys())
        if repeats > max(len(cells) / 10, 1):
            raise unreadable(place, cell, "labels, since it repeats one")


def _without_placeholders(place: str, cells: list[str], classes: Sequence[str]) -> list[str]:
    """Blank what a database or a spreadsheet writes for no value. -1 is one only among words."""
    keys = {cell: label_key(cell) for cell in set(cells) - set(classes)}
    marks = set(filter(MISSING.fullmatch, keys.values()))
    others = {*keys.values(), *classes} - {*marks, "", "-1"}
    marks |= {"-1"} if others and not any(map(NUMBER.fullmatch, others)) else set()
    if missing := {cell for cell, key in keys.items() if key in marks}:
        rows = f"{listed(sorted(missing))} in {counted(sum(cell in missing for cell in cells), 'row')}"
        warn(f"{place} has {rows}, read as unlabelled. Pass --exact-labels if these are classes.")
    return ["" if cell in missing else cell for cell in cells]


def label_key(label: str) -> str:
    """What the spellings of one label share."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    # A full stop after a word is a slip, and `1.0` is what pandas makes of `1` in a column with gaps.
    return re.sub(r"(?<=[^\W\d]{2})\.$|^(-?\d+)\.0$", r"\1", key)


def merge_spellings(labels: Sequence[str], classes: Iterable[str] = ()) -> dict[str, str]:
    """For each label, the spelling of `classes` where it is one of them, and else its commonest."""
    counts, known = Counter(labels), set(classes)
    by_key = defaultdict(list)
    for label in [*sorted(known), *(label for label, _ in counts.most_common())]:
        by_key[label_key(label)].append(label)
    merged = {label: label if label in known else by_key[label_key(label)][0] for label in counts}
    if changed := [label for label in counts if merged[label] != label]:
        examples = ", ".join(f"{shown(label)} as {shown(merged[label])}" for label in changed[:5])
        rows = f"{counted(sum(counts[label] for label in changed), 'row')}, such as {examples}"
        warn(f"Spellings of one label were merged, in {rows}. Pass --exact-labels to keep them apart.")
    return merged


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
