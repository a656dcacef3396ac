"""Which rows of a user's file are trained on and which are scored: as the file says, or a fixed fifth."""

import logging
import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count

from wordweft.datasets.tables import Labelled
from wordweft.datasets.tables.labels import clean_label, label_key
from wordweft.datasets.tables.table import counted, shown
from wordweft.errors import UserError, warn
from wordweft.models.copies import copy_groups

log = logging.getLogger(__name__)

_PART = re.compile(
    r"(?:(?P<train>train(?:ing)?|trn|tr)|(?P<test>test(?:ing)?|tst|te|hold[-_ ]?out|held[-_ ]?out)"
    r"|(?P<dev>dev(?:el|elopment)?|val(?:id|idate|idation)?|eval(?:uation)?))(?:[-_ ]?(?:set|data))?"
)
_TEST_EVERY = 5


def split_rows(path: str, found: Labelled, wanted: str) -> tuple[list[int], list[int], list[int]]:
    """The training rows; those of the `wanted` part, `dev` or `test`, or else `dev`; spare dev rows."""
    labels, groups, order = found.labels, copy_groups(found.texts).tolist(), list(range(len(found.labels)))
    random.Random(0).shuffle(order)
    if not (parts := _marked_parts(path, found)):
        ranks = _ranks([row for row in order if groups[row] == row], labels)
        parts = ["train" if (ranks[group] + 1) % _TEST_EVERY else wanted for group in groups]
        if wanted not in parts:
            raise UserError(
                f"No class of {path} has {_TEST_EVERY} different texts, so none can be kept for testing. "
                "Near-copies, such as texts that differ only in a number, count as one. Add rows."
            )
    part = wanted if wanted in parts else "dev"
    if part not in parts:
        raise UserError(
            f"{path} has no dev rows, and the thesis's protocol would choose an epoch on its test rows. "
            "Mark some rows as dev, or use --protocol induct."
        )
    train = [row for row in order if parts[row] == "train"]
    scored = [row for row, each in enumerate(parts) if each == part]
    log.info(f"{path}: {len(train):,} rows to train on, and {len(scored):,} {part} rows to score.")
    trained = {groups[row] for row in train}
    if leaked := sum(groups[row] in trained for row in scored):
        warn(
            f"The split in {path} flatters every model: {counted(leaked, f'{part} row')} had a near-copy "
            "among the training rows. Without that column, copies stay on one side."
        )
    # In this order, every start of the rows has the classes in proportion, and as many of them as it can.
    ranks, sizes = _ranks(train, labels), Counter(labels[row] for row in train)
    dev = [row for row, each in enumerate(parts) if each == "dev" != part]
    return sorted(train, key=lambda row: ranks[row] / sizes[labels[row]]), scored, dev


def _marked_parts(path: str, found: Labelled) -> list[str] | None:
    """Each row's part, if a column says `train` in some rows, and `dev` or `test` in others."""
    splits = {}
    for name, cells in zip(found.columns, zip(*found.rows, strict=True), strict=False):
        matches = {
            cell: _PART.fullmatch(label_key(clean_label(cell))) for cell in set(cells) if len(cell) < 50
        }
        parts = [((match := matches.get(cell)) and match.lastgroup) or "" for cell in cells]
        named = label_key(name) == "split"
        likely = named or ("train" in parts and parts.count("") < len(parts) / 2)
        marked = likely and len(set(parts)) > 1 and not {"dev", "test"}.isdisjoint(parts)
        if not marked or list(map(str.strip, cells)) == found.labels or name == found.label_column:
            continue
        if "" in parts:
            raise UserError(
                f"Column {shown(name)} of {path} splits the rows, but has {shown(cells[parts.index('')])} in "
                f"row {found.row_numbers[parts.index('')]:,}. Write train, dev or test there."
            )
        if named:
            return parts
        splits[shown(name)] = parts
    if len(set(map(tuple, splits.values()))) > 1:
        raise UserError(f"Columns {' and '.join(splits)} of {path} split it differently. Name one `split`.")
    return next(iter(splits.values()), None)


def _ranks(rows: Sequence[int], labels: Sequence[str]) -> dict[int, int]:
    """How many rows of its class come before each row."""
    counters: defaultdict[str, count[int]] = defaultdict(count)
    return {row: next(counters[labels[row]]) for row in rows}
