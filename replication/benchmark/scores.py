"""A model's mean on one corpus and share, and whether it is really below the best there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev

import numpy as np

from wordweft.replication.benchmark.corpora import Column
from wordweft.replication.engine.records import Record
from wordweft.replication.engine.significance import LEVEL, Lead, also_over_rows, paired, welch


def measured(record: Record | None, metric: str) -> float:
    """The thesis's records say `best_accuracy`. What a run did not measure is NaN."""
    values = {"seconds": record.timings.get("training", np.nan), **record.metrics} if record else {}
    return values.get(f"best_{metric}", values.get(metric, np.nan))


def number(fraction: float, paper: bool = False) -> str:
    """For a paper, in percent."""
    return "" if np.isnan(fraction) else f"{100 * fraction:.2f}" if paper else f"{fraction:.4f}"


@dataclass(eq=False)
class Score:
    model: str
    params: str
    column: Column
    records: Sequence[Record]
    seeds: int
    published: Sequence[str] = ()
    """For a row of the thesis's: its best and last accuracy there."""
    name: str = ""
    """In the tables, if that is not `model`."""
    transductive: bool = False
    committed: bool = False
    """The row is ours or another paper's, and not the user's."""
    quoted: float | None = None
    trials: Sequence[Record] | None = None
    """For a setting of a grid, its runs on the validation rows."""
    chosen: bool = True
    best: bool = False
    p: float = np.nan
    """Of its difference from the best."""

    @property
    def title(self) -> str:
        return (self.name or self.model) + " ‡" * self.transductive

    @property
    def validation(self) -> float:
        return fmean(measured(each, "accuracy") for each in self.trials) if self.trials else np.nan

    def values(self, metric: str = "accuracy") -> list[float]:
        return [measured(record, metric) for record in self.records]

    def mean(self, metric: str = "accuracy") -> float:
        return (
            fmean(self.values(metric)) if self.records else (metric == "accuracy" and self.quoted) or np.nan
        )

    @property
    def std(self) -> float:
        return stdev(self.values()) if len(self.records) > 1 else np.nan

    @property
    def below_best(self) -> bool:
        return self.p < LEVEL

    def text(self, paper: bool) -> str:
        if not (self.records or self.quoted):
            return "no record" if self.committed else "failed"
        varies = len(set(self.values()) if paper else self.records) > 1
        spread = f" ± {number(self.std, paper)}" if varies else ""
        runs = f" ({len(self.records)} of {self.seeds} runs)" if len(self.records) < self.seeds else ""
        return f"{number(self.mean(), paper)}{spread}{runs}"

    def lead(self, other: "Score") -> Lead | None:
        """Over seeds alone, two models with no randomness would differ significantly by one row."""
        if not (self.records and other.records):
            return None
        if "test_right" not in self.records[0].details:  # The thesis's claims pair the runs by seed.
            ours, theirs = self._on_seeds_of(other), other._on_seeds_of(self)
            if not ours.records:
                return None
            over_seeds = paired(ours.values(), theirs.values())
            return also_over_rows(over_seeds, ours.records, theirs.records, "validation", self.column.copies)
        over_seeds = welch(self.values(), other.values())
        # One run says nothing of the seeds, unless it is ours of a model with no randomness.
        exact = [each.committed and each.seeds == 1 for each in (self, other) if len(each.records) == 1]
        if len(exact) == 2 or not all(exact):
            over_seeds = replace(over_seeds, p=0 if all(exact) else np.nan)
        return also_over_rows(over_seeds, self.records, other.records, "test", self.column.copies)

    def _on_seeds_of(self, other: "Score") -> "Score":
        seeds = {run.cell["seed"] for run in other.records}
        return replace(self, records=[run for run in self.records if run.cell["seed"] in seeds])


def choose(settings: Sequence[Score]) -> None:
    """Keep the first of the best on the validation rows. One that failed with some seeds comes last."""
    best = max(settings, key=lambda each: (len(each.trials or ()), each.validation))
    for each in settings:
        each.chosen = each is best


def judge(scores: Sequence[Score]) -> None:
    """Mark the best of one column's scores, and test the others against it."""
    if best := max((score for score in scores if score.records), key=Score.mean, default=None):
        for score in scores:
            score.best = not score.quoted and best.mean() - score.mean() < 1e-12
            if not score.best and (lead := best.lead(score)):
                score.p = lead.p
