"""The rule by which a cell that was run again is judged against its record. docs/replicating.md states it.

Rounding hardly moves a count or the first epochs' losses, but it can move a last epoch's accuracy by points.
So the more of its history a run repeats, the nearer to the record it must end. Times are never compared.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import stdev
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from wordweft.replication.engine.records import Record
from wordweft.replication.engine.significance import right_by_row

Verdict = Literal["equal", "agrees", "inconclusive", "differs"]

LOSS_TOLERANCE = 0.002
"""Relative. The InducT-GCN paper's records keep four digits of a loss, so this is two in the last."""
LONG_EPOCH_TOLERANCE = 0.01
"""For a first loss after a hundred steps. A change the size of rounding moved one by 0.13% in a CNN."""
# How far a figure may move: if every loss is equal, if all are within tolerance, and if they drift apart.
REPEATED, CLOSE, DRIFTED = 0.001, 0.01, 0.02
CHANCE = 1e-4
"""How often two honest runs with other random draws may be called different in one value."""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str = ""
    name: str = ""
    """The value that decided it."""
    recorded: float | None = None
    new: float | None = None


class _Pair(NamedTuple):
    name: str
    recorded: float
    new: float

    @property
    def gap(self) -> float:
        """Absolute for an accuracy or a cosine, and relative for a value above 1, such as a perplexity."""
        return abs(self.new - self.recorded) / max(1, abs(self.recorded))

    def close(self, tolerance: float = LOSS_TOLERANCE) -> bool:
        return math.isclose(self.recorded, self.new, rel_tol=tolerance)


def contradiction(record: Record) -> Judgement | None:
    """A figure that is not what the record's own history or details give. Finding it takes no run."""
    implied: dict[str, float] = {"epochs": len(record.history["loss"])} if "loss" in record.history else {}
    if accuracies := record.history.get("validation_accuracy"):
        best = max(accuracies)
        implied |= {"best_accuracy": best, "last_accuracy": accuracies[-1]}
        implied["best_epoch"] = accuracies.index(best) + 1
    for name, value in implied.items():
        if abs(record.metrics.get(name, value) - value) > 1e-6:  # A history keeps six digits.
            return Judgement("differs", f"its own history gives {value:g}", name, record.metrics[name])
    for detail, right in _answers(record).items():
        name = next((each for each in (detail, "best_accuracy") if each in record.metrics), "accuracy")
        if not abs(record.metrics[name] - right.mean()) <= 1e-6:
            return Judgement(
                "differs", f"its own {detail} gives {right.mean():g}", name, record.metrics[name]
            )
    return None


def _answers(record: Record) -> dict[str, NDArray[np.float64]]:
    """What the paired tests read: how right the run was on each scored row, or on each word."""
    return {
        name: np.array([*value.values()])
        if isinstance(value, dict)
        else right_by_row([record], name.removesuffix("_right"))
        for name, value in record.details.items()
        if name.endswith("_right")
    }


def _other_answers(
    record: Record, new: Record, others: Sequence[Record], same_inputs: bool
) -> Judgement | None:
    """Equal figures can rest on other rows. Rounding may move as many as another seed does."""

    def apart(run: Record, name: str) -> float:
        ours, theirs = _answers(new).get(name, np.empty(0)), _answers(run).get(name, np.empty(0))
        return float(np.abs(ours - theirs).mean()) if ours.shape == theirs.shape else math.inf

    exact = same_inputs and (_losses(record) == _losses(new) if _losses(record) else not others)
    for name in _answers(record):
        seeds = [] if exact else [gap for run in others if (gap := apart(run, name)) < math.inf]
        gap, usual = apart(record, name), max(seeds, default=0)
        if gap > (CLOSE if exact else DRIFTED + usual):
            certain = exact or gap == math.inf or (len(seeds) > 1 and gap > DRIFTED + 2 * usual)
            reason = f"{min(gap, 1):.0%} of its answers are others"
            return Judgement("differs" if certain else "inconclusive", reason, name)
    return None


def judge(record: Record, new: Record, other_seeds: Sequence[Record], same_inputs: bool = True) -> Judgement:
    """`same_inputs` is false if the run read an embedder that was trained again and came out differently."""
    found = [
        _by_figures(record, new, other_seeds, same_inputs),
        _other_answers(record, new, other_seeds, same_inputs),
    ]
    return max(filter(None, found), key=lambda each: get_args(Verdict).index(each.verdict))


def _by_figures(record: Record, new: Record, other_seeds: Sequence[Record], same_inputs: bool) -> Judgement:
    old, now = _values(record), _values(new)
    if absent := [name for name in old if name not in now]:
        return Judgement("differs", "the run gives no such value", absent[0], old[absent[0]])
    pairs = [_Pair(name, value, now[name]) for name, value in old.items()]
    counts = [pair for pair in pairs if isinstance(pair.recorded, int) and "epoch" not in pair.name]
    figures = [pair for pair in pairs if isinstance(pair.recorded, float)]
    worst = max(figures or pairs, key=lambda pair: pair.gap, default=())
    details = {name: new.details.get(name) for name in record.details}

    if all(not pair.gap for pair in pairs) and (record.history, record.details) == (new.history, details):
        return Judgement("equal", "", *worst)
    if same_inputs and not other_conditions(record, new):
        return Judgement("differs", "not equal under the record's own conditions", *worst)
    for pair in counts:
        if pair.gap:
            return Judgement("differs", "a count", *pair)
    if not figures:  # A figure's cell may have only details.
        return Judgement("agrees") if _close(record.details, details) else Judgement("differs", "its details")

    same_draws = same_inputs and _draws(record) == _draws(new) and new.hardware["device"] == "CPU"
    # An epoch is a few steps in the InducT-GCN paper, and about a hundred in the thesis.
    epochs, tolerance = (
        (3, LOSS_TOLERANCE) if "validation_loss" in record.history else (1, LONG_EPOCH_TOLERANCE)
    )
    starts = [_first_losses(each, epochs) for each in (new, *other_seeds)]
    for name, loss in _first_losses(record, epochs).items():
        pair = _Pair(name, loss, starts[0].get(name, math.inf))
        if not pair.close(tolerance) and (same_draws or _beyond_chance(pair, starts[1:])):
            return Judgement("differs", "it starts elsewhere", *pair)

    losses = [
        _Pair(name, *both)
        for name, series in _losses(record).items()
        for both in zip(series, new.history.get(name, ()), strict=False)
    ]
    repeated = bool(losses) and all(not pair.gap for pair in losses)
    as_long = all(len(series) == len(new.history.get(name, ())) for name, series in _losses(record).items())
    if repeated and not as_long and not _near_tie(record):
        return Judgement("differs", "it repeats exactly, and stops at another epoch", *worst)

    worst = max(figures, key=lambda pair: pair.gap)
    if same_inputs and as_long and all(pair.close() for pair in losses):
        if worst.gap <= (REPEATED if repeated else CLOSE):
            return Judgement("agrees", "", *worst)
        return Judgement(
            "differs", "its losses repeat, and it ends elsewhere" if losses else "too far", *worst
        )
    far = [pair for pair in figures if pair.gap > DRIFTED]
    for pair in far:
        if _beyond_chance(pair, [each.metrics for each in other_seeds]):
            return Judgement("differs", "further off than its other seeds allow", *pair)
    return Judgement("inconclusive" if far else "agrees", "it drifts from the record", *worst)


def other_conditions(record: Record, new: Record) -> list[str]:
    """What keeps a new run from having to equal the record, in words."""
    theirs, ours = _conditions(record), _conditions(new)
    found = [
        f"{name} {ours[name]} in place of {value}"
        for name, value in theirs.items()
        if ours.get(name, value) != value
    ]
    return found + ["a GPU, whose sums vary from run to run"] * (ours["device"] != "CPU")


def _conditions(record: Record) -> dict[str, str]:
    # A release of wordweft that alters a result must raise its recipe, so its version excuses nothing.
    libraries = {name: version for name, version in record.versions.items() if name != "wordweft"}
    defaults = {"device": "", "processor": "", "backend": "tensorflow", "onednn": "default"}
    return {name: record.hardware.get(name, default) for name, default in defaults.items()} | libraries


def _draws(record: Record) -> tuple[str, str]:
    """Initial weights and dropout come from the back end's generator, on its device."""
    conditions = _conditions(record)
    return conditions["backend"], conditions["device"]


def _values(record: Record) -> dict[str, float]:
    sizes = {f"{split} rows": rows for split, rows in record.sizes.items()}
    counts = {name: value for name, value in record.details.items() if type(value) is int}
    return {**record.metrics, **sizes, **counts}


def _losses(record: Record) -> dict[str, list[float]]:
    return {name: series for name, series in record.history.items() if "loss" in name}


def _first_losses(record: Record, epochs: int) -> dict[str, float]:
    return {
        f"{name} in epoch {epoch}": loss
        for name, series in _losses(record).items()
        for epoch, loss in enumerate(series[:epochs], start=1)
    }


def _near_tie(record: Record) -> bool:
    """Whether rounding could decide which epoch is the best so far, and so when training stops."""
    series = record.history.get("validation_loss", [])
    return any(series[epoch] == min(series[:epoch]) for epoch in range(1, len(series)))


def _beyond_chance(pair: _Pair, other_seeds: Sequence[dict[str, float]]) -> bool:
    """Student's test of the difference between two runs. The record's own value has no say in the spread."""
    values = [each[pair.name] for each in other_seeds if pair.name in each]
    if len(values) < 2:
        return False
    limit = stdtrit(len(values) - 1, 1 - CHANCE / 2) * math.sqrt(2) * stdev(values)
    return bool(abs(pair.new - pair.recorded) > limit)


def _close(recorded: Any, new: Any) -> bool:
    """Whether two JSON values are the same but for the rounding of their fractions."""
    if isinstance(recorded, dict) and isinstance(new, dict):
        return _close(sorted(recorded.items()), sorted(new.items()))
    if isinstance(recorded, list | tuple) and isinstance(new, list | tuple):
        return len(recorded) == len(new) and all(map(_close, recorded, new))
    return _Pair("", recorded, new).close() if type(recorded) is type(new) is float else bool(recorded == new)
