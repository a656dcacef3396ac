"""Getting what cells read: files of the catalogue, and software that is installed apart from wordweft."""

import math
import sys
import threading
import time
from collections import Counter
from collections.abc import Sequence
from functools import cache
from textwrap import indent
from typing import Self

from wordweft.datasets import download
from wordweft.datasets.tables.table import counted
from wordweft.errors import UserError, warn
from wordweft.progress import show_progress
from wordweft.replication.engine.cells import Cell
from wordweft.replication.engine.plan import data_names, unmet


class Supplies:
    """Fetches in the background, in the cells' order, so that work starts as soon as the first file is here.

    What cannot be had costs only the cells that read it. A cell's needs count only if they are among `cells`.
    """

    def __init__(self, cells: Sequence[Cell], deadline: float = math.inf) -> None:
        self.missing = unmet(cells)
        """Why each thing cannot be had, by its name."""
        self._cells, self._deadline, among = cells, deadline, set(cells)

        @cache
        def inputs(cell: Cell) -> frozenset[str]:
            own = {*data_names([cell]), *(requirement.name for requirement in cell.requirements)}
            return frozenset(own.union(*(inputs(needed) for needed in cell.waits_for if needed in among)))

        self._inputs = inputs
        self._here = {requirement.name for cell in cells for requirement in cell.requirements}
        self._here -= self.missing.keys()
        self._fetcher = threading.Thread(target=self._fetch_absent, daemon=True)

    def __enter__(self) -> Self:
        try:
            download.announce(data_names(cell for cell in self._cells if not self.lacks(cell)))
        except UserError as error:  # There may be room for some of the files.
            warn(str(error))
        local = filter(download.is_local, data_names(self._cells))
        self._here.update(filter(self._fetch, local))
        self._fetcher.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._deadline = -math.inf

    @property
    def closed(self) -> bool:
        """Whether the run must end at once, whatever is running."""
        return time.monotonic() >= self._deadline

    @property
    def pending(self) -> bool:
        """Whether waiting may make it admit more."""
        return self._fetcher.is_alive()

    def admits(self, cell: Cell) -> bool:
        return self._inputs(cell) <= self._here and not (cell.timed and self.pending)

    def lacks(self, cell: Cell) -> list[str]:
        """What the cell has been found to lack so far."""
        return sorted(name for name in self._inputs(cell) if name in self.missing)

    def lost(self) -> list[Cell]:
        return [cell for cell in self._cells if self.lacks(cell)] if self.missing else []

    def describe_missing(self) -> str:
        counts = Counter(name for cell in self._cells for name in self.lacks(cell))
        return "\n".join(
            f"- {name}, for {counted(count, 'cell')}: {indent(self.missing[name], '  ').lstrip()}"
            for name, count in counts.items()
        )

    def _fetch_absent(self) -> None:
        # A terminal has room for one bar, which is the run's.
        with show_progress(not sys.stderr.isatty()):
            for name in data_names(self._cells):
                if name in self._here or name in self.missing or self.closed:
                    continue
                if not self._wanted(name):  # It is listed, so that one round of supplying is enough.
                    self.missing[name] = (
                        "It was not downloaded, because its cells lack something else too. "
                        f"Run `wordweft fetch {name}`."
                    )
                elif self._fetch(name):
                    self._here.add(name)

    def _wanted(self, name: str) -> bool:
        """Whether to try for it. Offline, trying costs nothing and tells how to supply it."""
        readers = (cell for cell in self._cells if name in self._inputs(cell))
        return download.offline() or not all(map(self.lacks, readers))

    def _fetch(self, name: str) -> bool:
        try:
            download.locate(name)
        except UserError as error:
            self.missing[name] = str(error)
        except Exception as error:  # Or the thread would end, and cells be passed over without a word.
            self.missing[name] = f"{type(error).__name__}: {error}\nTry `wordweft fetch {name}`."
        return name not in self.missing
