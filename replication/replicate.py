"""`wordweft replicate` as a function: plan, run, render, and print the entries."""

import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from wordweft.datasets.tables.table import counted
from wordweft.models.backend.devices import Device
from wordweft.replication import console
from wordweft.replication.discovery import discover
from wordweft.replication.engine.cells import Scale
from wordweft.replication.engine.estimates import estimate, meter
from wordweft.replication.engine.executors import Executor, start_workers
from wordweft.replication.engine.plan import check_data, make_plan, refuse_others_records, refuse_stand_ins
from wordweft.replication.engine.records import Store, default_folder
from wordweft.replication.engine.runner import Runner
from wordweft.replication.engine.selection import select
from wordweft.replication.engine.supplies import Supplies
from wordweft.replication.engine.targets import Target, offered


def replicate(
    targets: Sequence[Target],
    *,
    scale: Scale | None = None,
    rows: str | None = None,
    columns: str | None = None,
    results: Path | None = None,
    jobs: int | None = None,
    device: Device = "auto",
    executor: Executor = "local",
    dry_run: bool = False,
    report: bool = True,
    skip_missing: bool = False,
) -> bool:
    """Run the cells of `targets` that have no record yet. Returns whether all went well.

    With `skip_missing`, cells whose data cannot be had are left out, and that still counts as going well.
    Optional cells are always treated so.
    """
    with closing(start_workers(executor, device, jobs, scale)) as workers:
        scale = scale or ("paper" if workers.gpu else "cpu")
        store = Store(results or default_folder(scale))
        targets = offered(targets, store, scale)
        selections = select(targets, scale, rows, columns)
        store.check_scale(scale)
        cells = [cell for selection in selections for cell in selection.cells]
        plan = make_plan(cells, store)
        refuse_others_records(plan.done, store, device)
        if scale != "smoke" and plan.left:  # Costs are projected from the records of cpu scale.
            cells += [cell for target in targets for cell in target.cells("cpu")]
        estimates = estimate(plan.left, store.records(cells))
        if dry_run:
            print(console.describe_plan(selections, plan, estimates, scale, workers.count))
            return True

        needed = [cell for cell in plan.left if not (skip_missing or cell.optional)]
        refuse_stand_ins(plan.left)
        check_data(needed, "With --skip-missing, the other cells run.")
        print(f"Scale {scale}: {len(plan.done):,} cells done, {len(plan.left):,} to run.", file=sys.stderr)
        seconds = {cell: each.seconds for cell, each in estimates.items()}
        with Supplies(plan.left) as supplies, meter(seconds, workers.count, supplies.lost) as ended:
            failures = Runner(plan, store, workers, supplies, ended).run()

    print("\n\n".join(console.describe_entries(selection, store) for selection in selections), flush=True)
    rendered = not report or _render(targets, store, scale)
    if failures:
        print(f"{len(failures)} of {len(plan.left)} cells failed. Run again to retry them.", file=sys.stderr)
    if lost := supplies.lost():
        heading = f"Not run for want of data: {counted(len(lost), 'cell')}. Supply what is missing"
        print(f"\n{heading}, and run again.\n{supplies.describe_missing()}", file=sys.stderr)
    return rendered and not failures


def _render(targets: Sequence[Target], store: Store, scale: Scale) -> bool:
    """Bring the whole report up to date. A fault in a script that was not asked for is only a warning."""
    from wordweft.replication.report.contents import gather
    from wordweft.replication.report.render import render

    names = {target.name for target in targets}
    everything = {target.name: target for target in (*discover(), *targets)}
    with store.lock("report"):  # Or a run that read the records earlier could write later.
        contents = gather(list(everything.values()), store, scale)
        render(contents, store.folder, redraw=names)
    print(f"Report: {store.folder / 'index.html'}", file=sys.stderr)
    return names.isdisjoint(contents.left_out)
