"""A cell is one run, described as plain data. An outcome is what running it measured."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from wordweft.datasets import catalogue
from wordweft.errors import UserError

Scale = Literal["smoke", "cpu", "paper"]


@dataclass(frozen=True)
class Requirement:
    """Software that a cell needs and that wordweft does not install, such as an optional extra."""

    name: str
    check: Callable[[], object]
    """A module's function, which raises a `UserError` with the remedy if the software is absent."""


@dataclass(frozen=True)
class Attachment:
    """Something of the user's that travels to the worker inside a cell, such as a file's rows."""

    checksum: str
    """A SHA-256 that stands for it in the cell's key."""
    content: bytes = field(repr=False)


@dataclass(frozen=True, eq=False)
class Cell:
    task: str
    """`module:function` under `wordweft.replication`. It takes the cell and returns an `Outcome`."""
    model: str
    corpus: str
    """A catalogue name, after `catalogue.resolve` has chosen it for the scale, or an attachment's."""
    scale: Scale
    seed: int = 0
    params: Mapping[str, Any] = field(default_factory=dict)
    """JSON values only."""
    resources: tuple[str, ...] = ()
    """The other catalogue entries that it reads, such as word vectors."""
    needs: tuple["Cell", ...] = ()
    """Cells whose `artifact` it reads."""
    recipe: int = 1
    """Raised by hand when a change to the code alters the results."""

    # How to run it. None of these is part of the key.
    has_artifact: bool = False
    """Its task returns an embedder's weights after the outcome, and the results folder keeps them."""
    artifact: bytes = field(default=b"", repr=False)
    """Those weights, once `Store.supplied` has handed them to a cell that needs this one."""
    timed: bool = False
    """It measures time, so nothing else may run beside it."""
    tensorflow: bool = True
    seconds: float = 10.0
    """A rough cost on one core, for estimates until a like cell has a record."""
    requires: tuple[Requirement, ...] = ()
    optional: bool = False
    """It is an addition of ours, so a run goes on without it if its data or software cannot be had."""

    attachments: Mapping[str, Attachment] = field(default_factory=dict)
    """By name. Their checksums are part of the key."""

    @property
    def catalogued(self) -> tuple[str, ...]:
        """The catalogue entries that it reads."""
        return (*([] if self.corpus in self.attachments else [self.corpus]), *self.resources)

    def describe(self) -> dict[str, Any]:
        """Everything that decides the result."""
        data = {name: list(catalogue.entry(name).checksums) for name in self.catalogued}
        data |= {name: [f"sha256:{each.checksum}"] for name, each in self.attachments.items()}
        return {
            "task": self.task,
            "model": self.model,
            "corpus": self.corpus,
            "scale": self.scale,
            "seed": self.seed,
            "params": dict(self.params),
            "data": data,
            "needs": [cell.key for cell in self.needs],
            "recipe": self.recipe,
        }

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self.describe(), sort_keys=True).encode()).hexdigest()[:16]

    @property
    def waits_for(self) -> tuple["Cell", ...]:
        """The cells that it needs and whose artifact it has not been handed."""
        return tuple(cell for cell in self.needs if not cell.artifact)

    @property
    def stand_ins(self) -> tuple[str, ...]:
        """The stand-ins that its result rests on, directly or through the cells that it needs."""
        own = [name for name in self.catalogued if catalogue.entry(name).stands_in_for]
        return tuple(dict.fromkeys([*own, *(name for cell in self.needs for name in cell.stand_ins)]))

    @property
    def requirements(self) -> tuple[Requirement, ...]:
        """Its own, and those of the cells that it needs: it takes the same software to read an artifact."""
        inherited = (each for cell in self.needs for each in cell.requirements)
        return tuple(dict.fromkeys([*self.requires, *inherited]))

    def refuse_unused(self, *used: str) -> None:
        """For a task that reads only these parameters. A record must not list one that had no effect."""
        if unused := [name for name in self.params if name not in used]:
            raise UserError(
                f"The parameter {unused[0]!r} would have no effect on {self.model} in {self.task}. Remove it."
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cell) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


@dataclass(frozen=True)
class Outcome:
    metrics: dict[str, float]
    """Accuracies are fractions."""
    sizes: dict[str, int] = field(default_factory=dict)
    """Rows in each split that the run used: `train`, `validation`, `test`, `unlabeled`."""
    history: dict[str, list[float]] = field(default_factory=dict)
    """One value an epoch."""
    timings: dict[str, float] = field(default_factory=dict)
    """Seconds."""
    details: dict[str, Any] = field(default_factory=dict)
    """Any other JSON that a figure or a note needs."""
