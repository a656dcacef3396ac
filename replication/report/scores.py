"""An entry's value beside the published one, and the verdict on the difference."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from pathlib import Path
from statistics import fmean, stdev
from typing import Literal, get_args

from wordweft.datasets import catalogue
from wordweft.replication.engine.records import Record, Records
from wordweft.replication.engine.targets import Entry

Verdict = Literal["matches", "higher", "lower", "not comparable", "not run", "quoted"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)[:-1]
"""Those that an entry of the two papers can get."""
HEADINGS = ("Row", "Column", "Ours", "Runs", "Published", "Verdict", "Stand-in")

_PUBLISHED_RUNS = 10  # InducT-GCN, the only one of the two papers that gives deviations.
_WORD_VECTORS = ("word2vec", "glove")
_NUMBER_BAND = 0.05
_ROUNDING = 1e-9  # So that a difference of exactly one point is within one point.


@dataclass(frozen=True)
class Published:
    """Kept as printed, because the number of decimals matters. `mean` is empty where the paper has a gap."""

    mean: str = ""
    std: str = ""

    @property
    def decimals(self) -> int:
        return len(self.mean.partition(".")[2])


@cache
def published_values() -> dict[tuple[str, str, str], Published]:
    """By table, row and column."""
    with (Path(__file__).parents[1] / "published.csv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file)
        return {(row["table"], row["row"], row["column"]): Published(row["mean"], row["std"]) for row in rows}


def field_values() -> dict[str, dict[str, str]]:
    """The field's published accuracies by model and corpus, as fractions with the printed digits."""
    with (Path(__file__).parents[1] / "field.csv").open(encoding="utf-8", newline="") as file:
        return {
            row["model"]: {
                name: str(Decimal(each).scaleb(-2)) for name, each in row.items() if each[0].isdigit()
            }
            for row in csv.DictReader(file)
        }


@dataclass(frozen=True)
class Score:
    entry: Entry
    records: Sequence[Record]
    mean: float | None
    std: float | None
    """The sample deviation, where there are two runs or more."""
    published: Published | None
    """None for an entry that we added."""
    verdict: Verdict
    reason: str
    """Why it is not comparable, or how close to the published value a match is."""
    error: float = 0.0
    """For an accuracy, the standard error of our value."""
    band: float = 0.0
    """For a value that is judged, how far from the published one a match can be."""

    @property
    def runs(self) -> int:
        return len(self.records)

    @property
    def incomplete(self) -> bool:
        return 0 < self.runs < len(self.entry.cells)

    @property
    def stand_ins(self) -> list[str]:
        cells, original = self.entry.cells, self.entry.original
        names = (name for cell in cells for name in cell.stand_ins if not (original and name == cell.corpus))
        return list(dict.fromkeys(names))

    def number(self, value: float | None) -> str:
        """A value of this entry, to as many decimals as the paper prints."""
        return "" if value is None else _printed(value, self.entry, self.published)

    @property
    def spread(self) -> str:
        exact = self.entry.unit in ("count", "length") and not self.std
        return "" if exact else self.number(self.std)

    @property
    def ours(self) -> str:
        return self.number(self.mean) + (f" ± {self.spread}" if self.spread else "")

    @property
    def theirs(self) -> str:
        published = self.published or Published()
        return published.mean + (f" ± {published.std}" if published.std else "")

    @property
    def runs_text(self) -> str:
        return f"incomplete: {self.runs} of {len(self.entry.cells)}" if self.incomplete else str(self.runs)

    def as_text(self) -> tuple[str, ...]:
        """One text for each of `HEADINGS`."""
        verdict = self.verdict + f" ({self.reason})" * (self.verdict in ("matches", "not comparable"))
        values = (self.ours or "-", self.runs_text, self.theirs or "-")
        return (self.entry.row, self.entry.column, *values, verdict, ", ".join(self.stand_ins))


def _printed(value: float, entry: Entry, published: Published | None) -> str:
    decimals = {"accuracy": 4, "percent": 2, "length": 2, "seconds": 2}.get(entry.unit, 3)
    if entry.unit == "count":
        decimals = 0 if value.is_integer() else 1
    elif entry.unit == "length" and published and published.mean:
        decimals = published.decimals
    elif entry.unit == "seconds" and 0 < value < 0.1:
        decimals = 3
    return f"{value:z.{decimals}f}"


def score(table: str, entry: Entry, records: Records) -> Score:
    place = table, entry.row, entry.column
    published = Published(entry.published) if entry.published else published_values().get(place)
    found = [records[cell] for cell in entry.cells if cell in records]
    if not found:
        return Score(entry, found, None, None, published, "not run" if entry.cells else "quoted", "")
    factor = 100 if entry.unit == "percent" else 1
    values = [factor * float({**record.timings, **record.metrics}[entry.metric]) for record in found]
    mean, std = fmean(values), stdev(values) if len(values) > 1 else None
    is_accuracy, rows = entry.unit in ("accuracy", "percent"), found[0].sizes.get(entry.split, 0)
    our_error = _standard_error(mean, std, len(values), rows, factor) if is_accuracy else 0.0
    if obstacle := _obstacle(entry, published):
        return Score(entry, found, mean, std, published, "not comparable", obstacle, our_error)

    assert published
    theirs = float(published.mean)
    if is_accuracy:
        their_std = float(published.std) if published.std else None
        their_error = _standard_error(theirs, their_std, _PUBLISHED_RUNS, rows, factor)
        band = max(0.01 * factor, 2 * math.hypot(our_error, their_error))
    else:
        band = {"count": 0, "length": 0.5 * 10.0**-published.decimals}.get(entry.unit, _NUMBER_BAND)
    verdict: Verdict = (
        "matches" if abs(mean - theirs) <= band + _ROUNDING else "higher" if mean > theirs else "lower"
    )
    reasons = {"count": "equal", "length": "equal once rounded"}
    reason = reasons.get(entry.unit) or f"within {_printed(band, entry, published)}"
    return Score(entry, found, mean, std, published, verdict, reason, our_error, band)


def _standard_error(mean: float, std: float | None, runs: int, rows: int, factor: int) -> float:
    """Of a mean over runs, or for a single run the binomial error of its evaluation set."""
    if std is not None:
        return std / math.sqrt(runs)
    return math.sqrt(mean * (factor - mean) / rows) if rows else 0.0


def _obstacle(entry: Entry, published: Published | None) -> str:
    if not (published and published.mean):
        return "no published value"
    if any(cell.scale == "smoke" for cell in entry.cells):
        return "smoke run"
    # Only the corpus that is measured counts: vectors and embedders from stand-ins are named but judged.
    replaced = {catalogue.entry(cell.corpus).stands_in_for for cell in entry.cells} - {None, *_WORD_VECTORS}
    if replaced and not entry.original:
        return "stand-in corpus"
    return {"seconds": "other hardware", "cosine": "retrained model"}.get(entry.unit, "")
