"""Everything that the report says, worked out once from the records for all of its formats."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from statistics import mode

from wordweft.errors import UserError, warn
from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.records import Record, Records, Store
from wordweft.replication.engine.targets import Claim, Figure, Target, offered
from wordweft.replication.report.provenance import provenance
from wordweft.replication.report.remarks import remarks
from wordweft.replication.report.scores import Score, score


@dataclass(frozen=True)
class Item:
    """A table or a figure, with its records."""

    target: Target
    scale: Scale
    cells: Sequence[Cell]
    records: Records
    scores: Sequence[Score] = ()
    notes: Sequence[str] = ()

    @property
    def paper(self) -> str:
        return self.target.name.partition("/")[0]

    @property
    def is_figure(self) -> bool:
        return isinstance(self.target, Figure)

    @property
    def number(self) -> str:
        """Such as `Table 4.1`. Empty for an addition of ours."""
        match = re.fullmatch(r".*/(table|figure)([\d.]+)", self.target.name)
        return f"{match[1].capitalize()} {match[2]}" if match else ""

    @property
    def heading(self) -> str:
        return f"{self.number}: {self.target.title}" if self.number else self.target.title

    @property
    def command(self) -> str:
        return f"wordweft replicate {self.target.name} --scale {self.scale}"

    @property
    def done(self) -> int:
        return sum(cell in self.records for cell in self.cells)

    @property
    def drawable(self) -> bool:
        return self.is_figure and (self.done > 0 or not self.cells)

    @property
    def facts(self) -> dict[str, list[str]]:
        originals = {cell.corpus for each in self.scores if each.entry.original for cell in each.entry.cells}
        return provenance(self.cells, self.records, originals)

    @property
    def usual_runs(self) -> int:
        """How many runs most entries have, once they are complete."""
        return mode([len(each.entry.cells) for each in self.scores if each.entry.cells] or [1])

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(each.entry.column for each in self.scores))

    @property
    def grid(self) -> dict[str, list[Score | None]]:
        """By row, in the order of `columns`. None where the table has no entry."""
        placed = {(each.entry.row, each.entry.column): each for each in self.scores}
        columns = self.columns
        return {row: [placed.get((row, column)) for column in columns] for row, _ in placed}


@dataclass
class Contents:
    scale: Scale
    items: list[Item] = field(default_factory=list)
    claims: dict[str, Sequence[Claim]] = field(default_factory=dict)
    """By paper."""
    records: dict[Cell, Record] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    """The parts whose script raised."""

    @contextmanager
    def attempt(self, part: str) -> Iterator[None]:
        """One faulty script must not cost the rest of the report."""
        try:
            yield
        except (UserError, OSError):
            raise
        except Exception as error:
            warn(f"The report leaves out {part}: {type(error).__name__}: {error}")
            self.left_out.append(part)


def gather(targets: Sequence[Target], store: Store, scale: Scale) -> Contents:
    contents = Contents(scale)
    for target in offered(targets, store, scale):
        with contents.attempt(target.name):
            item = _item(target, store, scale)
            contents.items.append(item)
            contents.records.update(item.records)
    for paper in dict.fromkeys(item.paper for item in contents.items):
        module = f"wordweft.replication.{paper}.claims"
        if find_spec(f"wordweft.replication.{paper}") and find_spec(module):
            with contents.attempt(f"the claims of {paper}"):
                contents.claims[paper] = import_module(module).claims(contents.records, scale)
    return contents


def _item(target: Target, store: Store, scale: Scale) -> Item:
    records = store.records(cells := target.cells(scale))
    if isinstance(target, Figure):
        return Item(target, scale, cells, records)
    scores = [score(target.name, entry, records) for entry in target.entries(scale)]
    return Item(target, scale, cells, records, scores, [*remarks(scores), *target.notes(records, scale)])
