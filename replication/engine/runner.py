"""Hands the cells of a plan to workers, and stores what comes back."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Protocol

from filelock import BaseFileLock

from wordweft.errors import warn
from wordweft.replication.engine import worker
from wordweft.replication.engine.cells import Cell
from wordweft.replication.engine.plan import Plan, label
from wordweft.replication.engine.records import Store
from wordweft.replication.engine.supplies import Supplies
from wordweft.replication.engine.worker import Attempt

_SECONDS_BETWEEN_LOOKS = 0.5
_WAITING = "Waiting for cells that another run holds."


class Workers(Protocol):
    """Numbered workers, each of which runs one cell at a time."""

    count: int
    gpu: bool

    def available(self, wanted: int) -> Sequence[int]:
        """The slots whose worker is up, busy or not. No more than `wanted` are needed."""

    def submit(self, slot: int, cell: Cell) -> Future[Attempt]: ...

    def collect(self, slot: int, cell: Cell, future: Future[Attempt]) -> Attempt | None:
        """What a finished future holds. None means that the cell was lost and should be submitted again."""

    def retire(self, slot: int) -> None:
        """End a worker. The slot's next cell starts a fresh one."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class _Job:
    slot: int
    cell: Cell
    family: int
    lock: BaseFileLock


class Runner:
    """A cell that `supplies` never admits is left out, with the cells that need it."""

    def __init__(
        self, plan: Plan, store: Store, workers: Workers, supplies: Supplies, ended: Callable[[Cell], None]
    ) -> None:
        self.store, self.workers, self.supplies, self.ended = store, workers, supplies, ended
        self.waiting = {index: list(cells) for index, cells in enumerate(plan.families)}
        self.unfinished = set(plan.left)
        self.running: dict[Future[Attempt], _Job] = {}
        self.failures: dict[Cell, str] = {}
        self.last_family: dict[int, int] = {}
        self.first_memory: dict[int, int] = {}
        self.said: set[str] = set()
        self.short_of_memory: set[Cell] = set()

    def run(self) -> dict[Cell, str]:
        """Run what is left of the plan. Returns the cells that failed, each with its cause."""
        try:
            with redirect_stdout(sys.stderr):  # Ray prints its news.
                self.hand_out()
        finally:
            for job in self.running.values():
                job.lock.release()
        return self.failures

    def hand_out(self) -> None:
        while self.unfinished and not self.supplies.closed:
            pending = self.supplies.pending  # Read first, or a cell admitted in this pass could be missed.
            taken = {job.slot for job in self.running.values()}
            free = sorted(set(self.workers.available(len(self.unfinished))) - taken, key=self.priority)
            for slot in free:
                if not any(self.start(job) for job in self.claims(slot)):
                    break
            if self.running:
                finished, _ = wait(self.running, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED)
                for future in finished:
                    self.receive(future)
            elif pending or any(self.ready(f, alone) for f in self.waiting for alone in (False, True)):
                if free and not pending and self.is_news(_WAITING):
                    print(_WAITING, file=sys.stderr, flush=True)
                time.sleep(_SECONDS_BETWEEN_LOOKS)
            else:
                return

    def priority(self, slot: int) -> tuple[bool, bool, int]:
        """Workers with seeds of their last cell left go first, then others that have already started."""
        return not self.waiting.get(self.last_family.get(slot, -1)), slot not in self.first_memory, slot

    def claims(self, slot: int) -> Iterator[_Job]:
        """The cells that this worker may run now, best first. Each is locked as it is yielded."""
        if any(self.runs_alone(job.cell) for job in self.running.values()):
            return
        # A task keeps its last graph, so a worker stays with one family, and joins another's only at the end.
        shared = {job.family for job in self.running.values()}
        families = sorted(self.waiting, key=lambda f: (f != self.last_family.get(slot), f in shared))
        held_elsewhere = False
        for alone in (False, True):
            if alone and (self.running or held_elsewhere):
                return
            for join_other_run in (False, True):
                for family in families:
                    for cell in self.ready(family, alone):
                        if lock := self.store.claim(cell):
                            self.waiting[family].remove(cell)
                            yield _Job(slot, cell, family, lock)
                        else:
                            held_elsewhere = True
                            if not join_other_run:
                                break

    def runs_alone(self, cell: Cell) -> bool:
        return cell.timed or cell in self.short_of_memory

    def ready(self, family: int, alone: bool) -> list[Cell]:
        cells = (cell for cell in self.waiting[family] if self.runs_alone(cell) == alone)
        return [c for c in cells if self.unfinished.isdisjoint(c.waits_for) and self.supplies.admits(c)]

    def start(self, job: _Job) -> bool:
        """False if the cell turns out to need no worker."""
        cell = job.cell
        lacks_artifact = cell.has_artifact and not self.store.artifact_path(cell).exists()
        if not lacks_artifact and self.store.read(cell):  # Another run has done it since the plan was made.
            self.settle(job)
        elif failed := [needed for needed in cell.waits_for if needed in self.failures]:
            self.settle(job, f"it needs {label(failed[0])}, which failed")
        else:
            if cell in self.short_of_memory:  # An idle worker keeps the GPU memory that it once took.
                for slot in list(self.first_memory):
                    self.retire(slot)
            self.running[self.workers.submit(job.slot, self.store.supplied(cell))] = job
            self.last_family[job.slot] = job.family
            return True
        return False

    def receive(self, future: Future[Attempt]) -> None:
        job = self.running[future]
        attempt = self.workers.collect(job.slot, job.cell, future)
        memory = attempt.memory if attempt and not attempt.out_of_memory else 0
        if not memory or memory - self.first_memory.setdefault(job.slot, memory) > worker.GROWTH_LIMIT:
            self.retire(job.slot)
        if (
            attempt
            and attempt.out_of_memory
            and self.workers.count > 1
            and job.cell not in self.short_of_memory
        ):
            print(f"To run again alone: {label(job.cell)}: {attempt.error}", file=sys.stderr, flush=True)
            self.short_of_memory.add(job.cell)
            attempt = None
        if attempt is None:
            self.waiting[job.family].insert(0, job.cell)
            job.lock.release()
        else:
            self.keep(job.cell, attempt)
            self.settle(job, attempt.error)
        del self.running[future]

    def keep(self, cell: Cell, attempt: Attempt) -> None:
        for message in attempt.warnings:
            if self.is_news(message):
                warn(message)
        if attempt.traceback and self.is_news(attempt.error):
            print(attempt.traceback, end="", file=sys.stderr)
        if attempt.record is None:
            return
        if cell.has_artifact:
            self.store.write_artifact(cell, attempt.artifact)
        # A cell run only for its artifact keeps its record, which other records already rest on.
        if (earlier := self.store.read(cell)) is None:
            self.store.write(cell, attempt.record)
        elif earlier.metrics != attempt.record.metrics:
            warn(
                f"{label(cell)} ran again for its artifact and gave {attempt.record.metrics}, where its "
                f"record has {earlier.metrics}. The record is kept."
            )

    def is_news(self, message: str) -> bool:
        known = message in self.said
        self.said.add(message)
        return not known

    def retire(self, slot: int) -> None:
        self.workers.retire(slot)
        self.first_memory.pop(slot, None)

    def settle(self, job: _Job, error: str = "") -> None:
        if error:
            self.failures[job.cell] = error
            print(f"Failed: {label(job.cell)}: {error}", file=sys.stderr, flush=True)
        job.lock.release()
        self.unfinished.remove(job.cell)
        self.ended(job.cell)
