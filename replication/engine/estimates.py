"""What cells will cost, from the records of like cells and the costs that scripts declare."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median

from wordweft.datasets import catalogue
from wordweft.progress import progress, show_progress
from wordweft.replication.engine.cells import Cell
from wordweft.replication.engine.plan import family
from wordweft.replication.engine.records import Record, Records

_SECONDS_OF_TRUST = 30  # How much running it takes for the observed pace to count as much as the estimates.


@dataclass(frozen=True)
class Estimate:
    seconds: float
    megabytes: int = 0
    """The peak of like cells, or 0 if none has a record and `seconds` is only what the script declares."""


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:,.1f} h"


def cost(record: Record) -> float:
    """Seconds on an idle machine: on a CPU, the time spent waiting for the core does not count."""
    if record.hardware["device"] == "CPU":
        return min(record.seconds, record.hardware["processor_seconds"])
    return record.seconds


def _likenesses(cell: Cell) -> list[tuple[str, ...]]:
    """Ever looser descriptions. From the second on, a stand-in is like its original, across scales."""
    corpus = catalogue.entry(cell.corpus).stands_in_for or cell.corpus
    kind = (cell.task, cell.model, corpus)
    return [(family(cell.describe()),), (*kind, json.dumps(dict(cell.params), sort_keys=True)), kind]


def estimate(cells: Iterable[Cell], known: Records) -> dict[Cell, Estimate]:
    """A cell's declared cost, times the ratio of measured to declared cost among the cells most like it."""
    alike = defaultdict(list)
    for cell, record in known.items():
        for likeness in _likenesses(cell) if cell.seconds > 0 else ():
            alike[likeness].append((cost(record) / cell.seconds, record.hardware["peak_megabytes"]))
    estimates = {}
    for cell in cells:
        measured = next((alike[each] for each in _likenesses(cell) if each in alike), [(1.0, 0)])
        ratios, peaks = zip(*measured, strict=True)
        estimates[cell] = Estimate(cell.seconds * median(ratios), max(peaks))
    return estimates


def seconds_left(total: float, done: float, elapsed: float, workers: int) -> float:
    """`total` and `done` are sums of estimates."""
    pace = (elapsed + _SECONDS_OF_TRUST) / (done + _SECONDS_OF_TRUST * workers)
    return max(total - done, 0) * pace


@contextmanager
def meter(
    seconds: Mapping[Cell, float], workers: int, lost: Callable[[], Sequence[Cell]]
) -> Iterator[Callable[[Cell], None]]:
    """Yield a function to call with each cell that ends. `lost` gives those that will never start.

    Cells take from a tenth of a second to an hour, so the time left comes from estimates, not their count.
    """
    started, total = time.monotonic(), sum(seconds.values())
    count, done = 0, 0.0

    def status() -> str:
        dropped = [seconds[cell] for cell in lost()]
        left = seconds_left(total - sum(dropped), done, time.monotonic() - started, workers)
        return f"{count:,} of {len(seconds) - len(dropped):,} cells, about {duration(left)} left"

    with show_progress(), progress("Running", total, status) as advance:

        def finished(cell: Cell) -> None:
            nonlocal count, done
            count, done = count + 1, done + seconds[cell]
            advance(seconds[cell])

        yield finished
