"""A random sample of recorded cells that fits a length of time."""

import random
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from statistics import median

from wordweft.replication.engine.cells import Cell
from wordweft.replication.engine.records import with_needs
from wordweft.replication.engine.supplies import Supplies

_LONG = 0.25  # A cell that takes more than this share of the time waits until the shorter ones have started.
_SECONDS_TO_TIME = 1  # A shorter run says little of a machine's speed.


def with_needs_seconds(cell: Cell, seconds: Mapping[Cell, float]) -> float:
    return sum(seconds.get(each, each.seconds) for each in with_needs([cell]))


def spread(seconds: Mapping[Cell, float], budget: float, seed: int) -> list[Cell]:
    """The cells in random order, in rounds that have one of each kind of task and model.

    A round starts with its quickest, so a short or slow run still sees many models, and both papers.
    """
    cells = sorted(seconds, key=lambda cell: cell.key)
    random.Random(seed).shuffle(cells)
    whole = {cell: with_needs_seconds(cell, seconds) for cell in cells}
    order: list[Cell] = []
    for long in (False, True):
        kinds = defaultdict(list)
        for cell in cells:
            if (whole[cell] > _LONG * budget) == long:
                kinds[cell.task, cell.model].append(cell)
        for one_of_each in zip_longest(*kinds.values()):
            order += sorted(filter(None, one_of_each), key=whole.__getitem__)
    return with_needs(order)


class Budget(Supplies):
    """Admits the cells that should end in time, at the pace seen so far, and closes when the time is up."""

    def __init__(self, cells: Sequence[Cell], seconds: Mapping[Cell, float], deadline: float) -> None:
        super().__init__(cells, deadline)
        self._seconds = seconds
        self._paces: list[float] = []
        self._pace = 1.0

    def admits(self, cell: Cell) -> bool:
        end = time.monotonic() + self._pace * self._seconds.get(cell, cell.seconds)
        return end < self._deadline and super().admits(cell)

    def observe(self, recorded: float, taken: float) -> None:
        if recorded >= _SECONDS_TO_TIME:
            self._paces.append(taken / recorded)
            # The median, since the first cell to read a file also pays for converting or parsing it.
            self._pace = median([1.0, *self._paces])
