"""What `verify` found, and how it says so."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

from wordweft.datasets.tables.table import counted
from wordweft.display import aligned
from wordweft.replication.engine.agreement import Judgement, Verdict
from wordweft.replication.engine.cells import Cell
from wordweft.replication.engine.records import Records
from wordweft.replication.engine.selection import Selection

_HEADINGS = ("Entry", "Verdict", "Why", "Value", "Seed", "Record", "New")


def table(
    selections: Sequence[Selection], judged: Mapping[Cell, Judgement], old: Records, new: Records
) -> str:
    """A line for each cell, with the worst verdicts last, where a terminal shows them."""
    places: dict[Cell, tuple[str, str]] = {}
    for selection in selections:
        for entry in selection.entries:
            for cell in entry.cells:
                places.setdefault(
                    cell, (f"{selection.target.name}: {entry.row}, {entry.column}", entry.metric)
                )
    rows = []
    for cell, each in judged.items():
        place, metric = places.get(cell, (f"{cell.model}, {cell.corpus}", ""))
        if each.verdict in ("equal", "agrees") and metric in old[cell].metrics:  # No one value decided it.
            each = replace(
                each, name=metric, recorded=old[cell].metrics[metric], new=new[cell].metrics[metric]
            )
        values = ("" if value is None else f"{value:.6g}" for value in (each.recorded, each.new))
        rows.append((place, each.verdict, each.reason, each.name, str(cell.seed), *values))
    rows.sort(key=lambda row: (get_args(Verdict).index(row[1]), row[0], int(row[4])))
    return aligned(_HEADINGS, rows, names=4) if rows else ""


def conditions(by_cell: Sequence[Sequence[str]]) -> str:
    counts = Counter(condition for each in by_cell for condition in each)
    lines = [f"- {each} ({counted(count, 'cell')})" for each, count in counts.items()]
    return "\n".join(["Unlike their records, cells ran with:", *lines]) if lines else ""


def summary(judged: Mapping[Cell, Judgement], unchecked: Mapping[Cell, str]) -> str:
    verdicts = Counter(each.verdict for each in judged.values())
    counts = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in get_args(Verdict))
    reasons = ", ".join(f"{count:,} {why}" for why, count in Counter(unchecked.values()).items())
    return f"Judged {counted(len(judged), 'cell')}: {counts}.{reasons and f' Not checked: {reasons}.'}"
