"""What holds for every task: a parameter in a record has had its effect."""

from dataclasses import replace
from importlib import import_module
from typing import get_args

import pytest

from wordweft.errors import UserError
from wordweft.replication.discovery import discover
from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.records import with_needs

TARGETS = discover()
SMOKE = {(cell.task, cell.model): cell for each in TARGETS for cell in with_needs(each.cells("smoke"))}
OURS = {
    cell.task: cell for cell in SMOKE.values() if not cell.task.startswith("induct.tasks")
}  # Those have tests of their own.


def run(cell):
    module, _, function = cell.task.partition(":")
    return getattr(import_module(f"wordweft.replication.{module}"), function)(cell)


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        *((cell, "momentum") for cell in OURS.values()),
        (SMOKE["induct.weft_tasks:on_held_out_rows", "linear"], "without"),
        (SMOKE["thesis.tasks:classify", "cnn"], "edges"),
        (SMOKE["thesis.tasks:classify", "cnn"], "vectors"),
    ],
    ids=lambda value: getattr(value, "task", value),
)
def test_a_parameter_that_would_be_ignored_is_refused(cell, name):
    with pytest.raises(UserError, match=f"'{name}' would have no effect"):
        run(replace(cell, params={**cell.params, name: "x"}))


def test_no_declared_cell_is_refused(monkeypatch):
    class Accepted(Exception):
        pass

    def stop_after(cell, *used, check=Cell.refuse_unused):
        check(cell, *used)
        raise Accepted

    monkeypatch.setattr(Cell, "refuse_unused", stop_after)
    cells = with_needs(cell for each in TARGETS for scale in get_args(Scale) for cell in each.cells(scale))
    for cell in {(cell.task, cell.model, *cell.params): cell for cell in cells if cell.task in OURS}.values():
        with pytest.raises(Accepted):
            run(cell)
