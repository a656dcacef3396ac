"""Whether one set of runs is ahead of another by more than the runs vary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from wordweft.models.copies import Groups
from wordweft.replication.engine.records import Record

LEVEL = 0.05


@dataclass(frozen=True)
class Lead:
    means: tuple[float, float]
    p: float
    """Two-sided. NaN where no test could be made."""
    counts: tuple[int, int]
    unit: str = "run"
    """What is counted."""

    @property
    def difference(self) -> float:
        return self.means[0] - self.means[1]

    @property
    def ahead(self) -> bool:
        return self.difference > 0 and self.p < LEVEL

    @property
    def behind(self) -> bool:
        return self.difference < 0 and self.p < LEVEL

    @property
    def test(self) -> str:
        return "not tested" if np.isnan(self.p) else "p < 0.001" if self.p < 0.001 else f"p = {self.p:.3f}"

    def __str__(self) -> str:
        counts = " and ".join(map(str, dict.fromkeys(self.counts)))
        sample = f"{counts} {self.unit}{'s' * (max(self.counts) > 1)}{' each' * (counts.isdigit())}"
        means = " against ".join(f"{100 * mean:z.2f}" for mean in self.means)
        return f"{100 * self.difference:+z.2f} points ({means}; {sample}; {self.test})"


def welch(first: Sequence[float], second: Sequence[float]) -> Lead:
    """Welch's test of the means. A single value, from a model with no randomness, is taken as exact."""
    from scipy import stats

    means, counts = (fmean(first), fmean(second)), (len(first), len(second))
    if len({*first}) == len({*second}) == 1:  # With no spread, there is no t statistic.
        return Lead(means, 0.0 if first[0] != second[0] and sum(counts) > 2 else np.nan, counts)
    summaries = [
        (fmean(runs), stdev(runs), len(runs)) if len(runs) > 1 else (runs[0], 0, 2)
        for runs in (first, second)
    ]
    p = stats.ttest_ind_from_stats(*summaries[0], *summaries[1], equal_var=False).pvalue
    return Lead(means, float(p), counts)


def paired(first: Sequence[float], second: Sequence[float], unit: str = "run") -> Lead:
    """The paired t test."""
    p = welch([a - b for a, b in zip(first, second, strict=True)], [0.0]).p
    return Lead((fmean(first), fmean(second)), p, (len(first), len(second)), unit)


def packed(right: NDArray[np.bool_]) -> str:
    """Which rows a run got right, as its record's details hold that."""
    return np.packbits(right).tobytes().hex()


def right_by_row(runs: Sequence[Record], part: str) -> NDArray[np.float64]:
    """For each scored row, the share of the runs that got it right."""
    bits = [np.frombuffer(bytes.fromhex(run.details[f"{part}_right"]), np.uint8) for run in runs]
    return np.unpackbits(bits, axis=1, count=runs[0].sizes[part]).mean(axis=0)


def also_over_rows(
    lead: Lead, ours: Sequence[Record], theirs: Sequence[Record], part: str, copies: Groups | None = None
) -> Lead:
    """A lead over runs can be luck in the scored rows, so the larger p stands. Near-copies count once."""
    gaps = right_by_row(ours, part) - right_by_row(theirs, part)
    by_text = gaps if copies is None else np.bincount(copies, gaps)[np.unique(copies)]
    return replace(lead, p=float(np.maximum(lead.p, welch(by_text.tolist(), [0.0]).p)))


def all_ahead(leads: Iterable[Lead]) -> Literal["held", "not held", "unclear"]:
    """Held if every lead is significant, not held if any is significantly reversed, and else unclear."""
    leads = list(leads)
    if any(lead.behind for lead in leads):
        return "not held"
    return "held" if all(lead.ahead for lead in leads) else "unclear"
