"""Whether a cell that was run again agrees with its record. Times are never compared."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Literal

from wordweft.replication.engine.cells import Cell
from wordweft.replication.engine.plan import family
from wordweft.replication.engine.records import Record, Records
from wordweft.replication.engine.targets import Unit

ACCURACY_TOLERANCE = 0.02
"""Under half of five points, so that no value agrees both with a record and with one five points from it."""

_TOLERANCES: dict[Unit, dict[str, float]] = {
    "accuracy": {"abs_tol": ACCURACY_TOLERANCE},
    "percent": {"abs_tol": ACCURACY_TOLERANCE},
    "number": {"abs_tol": 0.02},
    "cosine": {"abs_tol": 0.02},
    "length": {"rel_tol": 0.02},
    "count": {"abs_tol": 0},
}
TOLERANCE = "an accuracy may differ by 2 points, a count not at all, and any other value by 0.02 or 2%"
# The largest deviation between seeds at which the tolerance is a fair test. It is then three deviations of
# the difference between two runs, which varies √2 times as much as one run does.
_STEADY = ACCURACY_TOLERANCE / (3 * math.sqrt(2))
_ROUNDING = 1e-9

Result = Literal["equal", "within tolerance", "DIFFERS"]


@dataclass(frozen=True)
class Comparison:
    name: str
    result: Result
    recorded: float | None = None
    new: float | None = None


def other_conditions(record: Record, new: Record) -> list[str]:
    """What keeps a new run from having to equal the record, in words."""
    found = [
        f"{name} in place of {' or '.join(sorted({*record.stand_ins} - {*new.stand_ins}))}"
        for name in new.stand_ins
        if new.key != record.key and name not in record.stand_ins
    ]
    if {record.hardware["device"], new.hardware["device"]} != {"CPU"}:
        found.append("a GPU, whose sums vary from run to run")
    if (ours := new.hardware["processor"]) != (theirs := record.hardware["processor"]):
        found.append(f"{ours} in place of {theirs}")
    # Weights that are gone from the cache are trained again under their old record, wherever the run is.
    if record.cell["needs"]:
        found.append("an embedder trained anew, where the record may have read one from another processor")
    # A release of wordweft that alters a result must raise its recipe, so its version excuses nothing.
    found += [
        f"{library} {ours} in place of {theirs}"
        for library, theirs in record.versions.items()
        if library != "wordweft" and (ours := new.versions.get(library, theirs)) != theirs
    ]
    return found


def unsteady(records: Records) -> list[Cell]:
    """The cells whose other seeds vary so much that a slightly different run could miss the tolerance.

    A cell that reads an embedder counts too if it has too few seeds to tell, since long training drifts.
    A cell's own value has no say, so editing a record cannot get it excused.
    """
    families = defaultdict(list)
    for cell in records:
        families[family(cell.describe())].append(cell)

    def varies(others: list[Record]) -> bool:
        names = (name for name in others[0].metrics if "accuracy" in name)
        return any(stdev(each.metrics.get(name, 0) for each in others) > _STEADY for name in names)

    return [
        cell
        for cells in families.values()
        for cell in cells
        if (varies([records[other] for other in cells if other != cell]) if len(cells) > 2 else cell.needs)
    ]


def compare(record: Record, new: Record, shown: Mapping[str, Unit], exact: bool) -> list[Comparison]:
    """A comparison for each accuracy, perplexity or metric of a table, and for whatever else differs."""
    shown = {"perplexity": "length", **shown}  # An embedder may be run only for the cells that read it.
    units = {
        name: shown.get(name, "accuracy") for name in record.metrics if name in shown or "accuracy" in name
    }
    found = [
        _number(name, record.metrics[name], new.metrics.get(name), None if exact else unit)
        for name, unit in units.items()
        if unit != "seconds"
    ]
    if not found:  # A figure's cell may have only details.
        same = _rounded(record.details, exact) == _rounded(new.details, exact)
        result: Result = "equal" if record.details == new.details else "within tolerance"
        found.append(Comparison("details", result if same else "DIFFERS"))
    rest = _exact_rest(record, new) if exact else _tolerant_rest(record, new)
    named = {each.name for each in found}
    return found + [each for each in rest if each.result == "DIFFERS" and each.name not in named]


def _number(name: str, recorded: float, new: float | None, unit: Unit | None = None) -> Comparison:
    if new == recorded:
        return Comparison(name, "equal", recorded, new)
    limits = {kind: limit + _ROUNDING for kind, limit in _TOLERANCES[unit].items()} if unit else None
    close = new is not None and limits and math.isclose(recorded, new, **limits)
    return Comparison(name, "within tolerance" if close else "DIFFERS", recorded, new)


def _sizes(record: Record, new: Record) -> Iterator[Comparison]:
    return (_number(f"{split} rows", rows, new.sizes.get(split)) for split, rows in record.sizes.items())


def _exact_rest(record: Record, new: Record) -> Iterator[Comparison]:
    yield from _sizes(record, new)
    yield from (_number(name, value, new.metrics.get(name)) for name, value in record.metrics.items())
    for name, series in record.history.items():
        if series != new.history.get(name):
            yield Comparison(f"{name} by epoch", "DIFFERS")
    for name, value in record.details.items():
        if value != new.details.get(name):
            yield Comparison(name, "DIFFERS")


def _tolerant_rest(record: Record, new: Record) -> Iterator[Comparison]:
    """Single epochs, and the epoch at which training stops, move too easily to be held to anything."""
    yield from _sizes(record, new)
    for name, series in record.history.items():
        if "accuracy" in name and series:
            again = fmean(new.history[name]) if new.history.get(name) else None
            yield _number(f"mean {name}", fmean(series), again, "accuracy")


def _rounded(details: object, exact: bool) -> object:
    return (
        details if exact else json.loads(json.dumps(details), parse_float=lambda text: f"{float(text):.3g}")
    )
