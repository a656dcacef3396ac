"""What a script declares: a table of entries, a figure, or a claim to test."""

import runpy
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.records import Records, Store

if TYPE_CHECKING:
    import matplotlib.figure

Unit = Literal["accuracy", "percent", "count", "length", "seconds", "cosine", "number"]
"""`accuracy` is shown as a fraction and `percent` as that fraction times 100. A `count` must equal the
published one, and a `length` must round to it. `seconds` and the `cosine` of a retrained model are never
judged. A `number` is any other value, judged within 0.05 where one was published."""


@dataclass(frozen=True)
class Entry:
    """One value of a table: the mean of a metric over the records of its cells."""

    row: str
    column: str
    cells: Sequence[Cell]
    metric: str = "accuracy"
    """A name in the records' `metrics`, or else in their `timings`."""
    unit: Unit = "accuracy"
    split: str = "test"
    """The name in `sizes` of the set that an accuracy was measured on."""
    published: str = ""
    """A value from outside the two papers, as printed. An entry with no cells only quotes it."""
    original: bool = False
    """Its corpus is the original for this table, though it stands in for another elsewhere."""


@dataclass(frozen=True)
class ResultTable:
    """A table of results. `entries` gives its values' rows, columns and cells at a scale."""

    name: str
    """Such as `paper/table2`. It is also the stem of the result files."""
    title: str
    description: str
    entries: Callable[[Scale], Sequence[Entry]]
    notes: Callable[[Records, Scale], Sequence[str]] = lambda records, scale: ()
    """Plain-text remarks under the table. Any of the records may be absent."""
    on_request: bool = False
    """It takes long, so at cpu scale it is left out unless it is named or has all its records."""

    def cells(self, scale: Scale) -> Sequence[Cell]:
        return list(dict.fromkeys(cell for entry in self.entries(scale) for cell in entry.cells))


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    description: str
    cells: Callable[[Scale], Sequence[Cell]]
    draw: Callable[[Records, Scale], "matplotlib.figure.Figure"]
    """Called once at least one of the cells has a record."""


Target = ResultTable | Figure
Word = Literal["held", "not held", "unclear", "depends on SGC", "not comparable", "not run"]


@dataclass(frozen=True)
class Claim:
    """A statement about a paper's models, tested against our records."""

    statement: str
    finding: Word
    evidence: Sequence[str]
    """Plain-text lines with the numbers."""
    on_stand_in: Word | None = None
    """For a claim that is not comparable, the finding on the stand-in corpus."""
    ours: bool = False
    """We put it forward, and the authors do not."""


def offered(targets: Sequence[Target], store: Store, scale: Scale) -> list[Target]:
    """Without the tables that wait to be named."""
    return [
        each
        for each in targets
        if not (scale == "cpu" and isinstance(each, ResultTable) and each.on_request)
        or all(store.path(cell).exists() for cell in each.cells(scale))
    ]


def main(target: Target) -> None:
    """Be `wordweft replicate` for this target, with the options on the command line."""
    sys.argv[:1] = ["wordweft", "replicate", target.name]
    runpy.run_module("wordweft", run_name="__main__")
