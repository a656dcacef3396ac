"""What is left to run, in what order, and whether its data is at hand."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wordweft.datasets import catalogue, download
from wordweft.errors import UserError
from wordweft.models.backend.devices import Device
from wordweft.replication.engine.cells import Cell
from wordweft.replication.engine.records import Store, with_needs


def family(description: Mapping[str, Any]) -> str:
    """What cells that differ only in their seed have in common."""
    return json.dumps({**description, "seed": None}, sort_keys=True)


def label(cell: Cell) -> str:
    inputs = " and ".join([*cell.resources, *(needed.model for needed in cell.needs)])
    return f"{cell.model} on {cell.corpus}{inputs and f' with {inputs}'}, seed {cell.seed} ({cell.key})"


@dataclass(frozen=True)
class Plan:
    done: Sequence[Cell]
    families: Sequence[Sequence[Cell]]
    """The cells to run, in the order asked for, each after those that it needs."""

    @property
    def left(self) -> list[Cell]:
        return [cell for cells in self.families for cell in cells]


def make_plan(cells: Iterable[Cell], store: Store) -> Plan:
    ordered = with_needs(cells)
    left: set[Cell] = set()
    artifacts: set[Cell] = set()
    for cell in reversed(ordered):  # Dependents first: they decide which artifacts matter.
        if store.read(cell) is None or (cell in artifacts and not store.artifact_path(cell).exists()):
            left.add(cell)
            artifacts.update(needed for needed in cell.needs if needed.has_artifact)
    families = defaultdict(list)
    for cell in ordered:
        if cell in left:
            families[family(cell.describe())].append(cell)
    return Plan([cell for cell in ordered if cell not in left], list(families.values()))


def refuse_others_records(cells: Iterable[Cell], store: Store, device: Device) -> None:
    """A key holds neither the back end nor the device, so another's records would pass for these."""
    backend = os.environ.get("KERAS_BACKEND")  # --backend sets it.
    for record in filter(None, (store.read(cell) for cell in cells if cell.tensorflow)):
        used = (
            record.hardware.get("backend", "tensorflow"),
            "cpu" if record.hardware["device"] == "CPU" else "gpu",
        )
        for asked, found in zip((backend, device), used, strict=True):
            if asked and asked not in ("auto", found):
                raise UserError(
                    f"You asked for {asked}, but {store.folder} already holds these runs, made on {found}. "
                    f"Name another folder, such as --results results-{asked}."
                )


def data_names(cells: Iterable[Cell]) -> list[str]:
    """An embedder's artifact leaves out its word vectors, so the cells that need it read those too."""
    names = (
        name for cell in cells for each in (cell, *cell.needs) for name in (*cell.catalogued, *each.resources)
    )
    return list(dict.fromkeys(names))


def unmet(cells: Iterable[Cell]) -> dict[str, str]:
    """The software that these cells require and this machine lacks, each with its remedy."""
    missing = {}
    for requirement in dict.fromkeys(each for cell in cells for each in cell.requirements):
        try:
            requirement.check()
        except UserError as error:
            missing[requirement.name] = str(error)
    return missing


def refuse_stand_ins(cells: Iterable[Cell]) -> None:
    for name in data_names(cell for cell in cells if cell.scale == "paper"):
        if original := catalogue.entry(name).stands_in_for:
            raise UserError(
                f"--scale paper refuses {name}, a stand-in for {original}. "
                f"Get the original with `wordweft fetch {original}`, or use --scale cpu."
            )


def check_data(cells: Sequence[Cell], advice: str = "") -> None:
    """Find or download everything first, so that a long run does not stop hours in for want of a file."""
    missing, names = unmet(cells), data_names(cells)
    if not missing:
        download.announce(names)
    for name in names:
        # Once the run is known to stop, nobody should wait for a download to hear of it.
        if missing and not download.is_local(name):
            missing[name] = ""
            continue
        try:
            download.locate(name)
        except UserError as error:
            missing[name] = str(error)
    if missing:
        first, *others = missing
        also = f" Also missing: {', '.join(others)}." if others else ""
        raise UserError(f"{missing[first]}{also} {advice}".rstrip())
