"""`wordweft verify` as a function: run recorded cells again, away from their records, and judge them."""

import math
import random
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from wordweft.datasets import catalogue, download
from wordweft.datasets.tables.table import counted
from wordweft.errors import UserError
from wordweft.files import cache_folder, scratch_folder
from wordweft.progress import progress
from wordweft.replication import verification
from wordweft.replication.engine import local
from wordweft.replication.engine.agreement import Judgement, contradiction, judge, other_conditions
from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.estimates import cost, duration
from wordweft.replication.engine.plan import Plan, data_names, family
from wordweft.replication.engine.records import Record, Records, Store, default_folder, with_needs
from wordweft.replication.engine.runner import Runner
from wordweft.replication.engine.sampling import Budget, spread, with_needs_seconds
from wordweft.replication.engine.selection import select
from wordweft.replication.engine.targets import Target, offered

DEFAULT_MINUTES = 10
_SECONDS_TO_FINISH = 3  # For starting Python, ending the workers and deleting their cache.


def verify(
    targets: Sequence[Target],
    *,
    rows: str | None = None,
    columns: str | None = None,
    asked_for: bool = True,
    minutes: float | None = None,
    seed: int | None = None,
    results: Path | None = None,
    scale: Scale | None = None,
    jobs: int | None = None,
    started: float | None = None,
) -> bool:
    """Run recorded cells again and print a verdict on each. Returns whether none differs.

    Entries named by `rows` or `columns` are run in full, unless `minutes` is given. If they or the targets
    were `asked_for`, a cell with no record differs. The time counts from `started`, a reading of
    `time.monotonic`, or else from now.

    Raises:
        UserError: No cell could be judged, or no corpus could be had, so nothing has been shown either way.
    """
    started, named = started or time.monotonic(), rows is not None or columns is not None
    if minutes is not None and not minutes > 0:
        raise UserError(f"--minutes must be more than 0, not {minutes:g}.")
    budget = 60 * (minutes or (math.inf if named else DEFAULT_MINUTES))
    seed = random.randrange(100_000) if seed is None else seed
    store = Store(results or default_folder(scale))
    scale = scale or store.commonest_scale() or "cpu"
    selections = select(offered(targets, store, scale), scale, rows, columns)
    if not store.paths():
        raise UserError(
            f"{store.folder / 'runs'} has no records. "
            "Run this in a clone of the repository, or name the records' folder with --results."
        )
    # No time is compared, so nothing has to run alone. An embedder is trained only if the folder lacks it.
    chosen = dict.fromkeys(cell for selection in selections for cell in selection.cells)
    cells = with_needs(store.supplied(replace(cell, timed=False)) for cell in chosen)
    records = store.records(cells)

    judged = {cell: found for cell, record in records.items() if (found := contradiction(record))}
    for cell in cells:
        if cell not in records and ((damaged := store.path(cell).exists()) or asked_for or named):
            judged[cell] = Judgement("differs", "its record is damaged" if damaged else "it has no record")

    # A record may have had the help of a warm cache, which a script's own estimate does not count on.
    seconds = {cell: max(cost(record), cell.seconds) for cell, record in records.items()}
    fitting = {cell: each for cell, each in seconds.items() if with_needs_seconds(cell, seconds) <= budget}
    order = spread(fitting, budget, seed)
    limit = f"for up to {duration(budget)}, with --seed {seed}" if budget < math.inf else "in full"
    work = f"{counted(len(fitting), 'cell')} ({duration(sum(fitting.values()))} on one core)"
    print(f"Verifying {work} {limit}.", file=sys.stderr, flush=True)
    with Budget(order, seconds, started + budget - _SECONDS_TO_FINISH) as supplies:
        new, failures = _run(order, records, supplies, jobs, scale)
    failed = {cell: Judgement("differs", f"it failed: {cause}") for cell, cause in failures.items()}
    judged = _judge_all(records, new) | failed | judged

    lost = supplies.lost()
    unchecked = {cell: "too long for --minutes" if cell in records else "with no record" for cell in cells}
    unchecked |= dict.fromkeys(fitting, "not reached in the time") | dict.fromkeys(lost, "for want of data")
    parts = (
        verification.table(selections, judged, records, new),
        verification.conditions(
            [other_conditions(records[cell], new[cell]) for cell in new if cell in records]
        ),
        lost and f"Missing:\n{supplies.describe_missing()}",
        verification.summary(judged, {cell: why for cell, why in unchecked.items() if cell not in judged}),
    )
    print(*filter(None, parts), sep="\n\n", flush=True)

    if any(each.verdict == "differs" for each in judged.values()):
        return False
    if lost and all(catalogue.entry(name).bundled for name in data_names(new)):
        raise UserError("No corpus was read, so nothing is verified. Supply the data listed above.")
    if not judged:
        remedy = "Raise --minutes" if records else "Choose another --scale or --results"
        raise UserError(f"No cell was run again, so nothing is verified. {remedy}.")
    return True


def _judge_all(records: Records, new: Records) -> dict[Cell, Judgement]:
    seeds = defaultdict(list)
    for record in records.values():
        seeds[family(record.cell)].append(record)

    def repeated(cell: Cell) -> bool:
        return cell in records and records[cell].history == new[cell].history

    return {
        cell: judge(
            record,
            new[cell],
            [other for other in seeds[family(record.cell)] if other is not record],
            same_inputs=all(map(repeated, cell.waits_for)),
        )
        for cell, record in records.items()
        if cell in new
    }


def _run(
    order: Sequence[Cell], records: Records, budget: Budget, jobs: int | None, scale: Scale
) -> tuple[dict[Cell, Record], dict[Cell, str]]:
    """The new records, and the causes of the failures."""
    on_gpu = any(record.hardware["device"] != "CPU" for record in records.values())
    gpus = local.find_gpus("auto" if on_gpu else "cpu")
    new: dict[Cell, Record] = {}
    with scratch_folder(cache_folder().absolute()) as cache:
        # Only the downloads are used again, which have checksums. Parses and the rest are made anew.
        folders = {
            "WORDWEFT_CACHE": str(cache),
            "WORDWEFT_DOWNLOADS": str(download.downloads_folder().absolute()),
        }
        store = Store(cache / "results")
        with (
            closing(local.LocalWorkers(jobs or local.default_jobs(gpus, scale), gpus, folders)) as workers,
            progress("Verifying", status=lambda: f"{counted(len(new), 'cell')} run again") as advance,
        ):

            def ended(cell: Cell) -> None:
                if record := store.read(cell):
                    new[cell] = record
                    budget.observe(cost(records[cell]) if cell in records else 0, record.seconds)
                advance(1)

            return new, Runner(Plan([], [[cell] for cell in order]), store, workers, budget, ended).run()
