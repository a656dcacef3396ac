"""`wordweft.benchmark`: declare the cells, run those that have no record, and write the tables."""

import math
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from wordweft.datasets.tables import ReadOptions
from wordweft.datasets.tables.options import Location
from wordweft.datasets.tables.writing import write_table
from wordweft.errors import UserError, unknown_name, warn
from wordweft.files import atomic_file
from wordweft.models.backend.devices import Device
from wordweft.replication.benchmark import plot, score_tables
from wordweft.replication.benchmark.corpora import Column, Protocol, columns
from wordweft.replication.benchmark.scores import Score, judge, measured
from wordweft.replication.benchmark.tasks import ESTIMATOR
from wordweft.replication.benchmark.thesis_rows import thesis_rows
from wordweft.replication.benchmark.variants import Grid, Variant, variants
from wordweft.replication.engine.cells import Cell
from wordweft.replication.engine.estimates import meter
from wordweft.replication.engine.executors import Executor, start_workers
from wordweft.replication.engine.plan import check_data, make_plan
from wordweft.replication.engine.records import Records, Store
from wordweft.replication.engine.runner import Runner
from wordweft.replication.engine.supplies import Supplies
from wordweft.replication.induct import experiments as induct
from wordweft.replication.report import figures
from wordweft.replication.thesis import experiments as thesis

_DEFAULTS = {"induct": (induct.CORPORA, 10), "thesis": (tuple(thesis.CORPORA), 3)}
"""Each protocol's corpora and seeds."""
_TABLE, _RUNS = "benchmark.csv", "benchmark-runs.csv"


def benchmark(
    models: Any,
    corpora: Location | Iterable[Location] | None = None,
    labels: float | Iterable[float] | None = None,
    seeds: int | None = None,
    grid: Grid | None = None,
    results: Location = "results-benchmark",
    *,
    protocol: Protocol = "induct",
    use_unlabeled: bool = False,
    reading: ReadOptions | None = None,
    scale: Literal["cpu", "paper"] = "cpu",
    jobs: int | None = None,
    device: Device = "auto",
    executor: Executor = "local",
    print_table: bool = False,
) -> pd.DataFrame:
    """Train and test every model on every corpus, at each share of the labels and with each seed.

    Args:
        models: A dict from name to model, or a list. A model is one of our names, an estimator of raw texts,
            a function or class that gives one, or `package.module:name` of any of those.
        corpora: Names of our corpora, or labelled files. By default the protocol's.
        labels: Shares of the training rows. By default the protocol's, and all the rows of a file.
        seeds: How many runs each model gets, with seeds from 0. By default 10, or 3 for the thesis.
        grid: `{model: {parameter: values}}`, or `{parameter: values}` for every model that has it.
        results: The folder for the records, tables and plot. A run that has a record there is not repeated.
        protocol: `thesis` scores the validation rows at the best and the last epoch, beside its own rows.
        use_unlabeled: Give the other training texts to the models whose `fit` takes `unlabeled`.
        reading: How to read the files, where that cannot be found from them.
        scale: `cpu` uses the committed results' stand-ins for 20NG and for our models' default vectors.
        jobs: Runs at a time. By default one for each core, or for each GPU.
        device: `auto` uses a GPU if there is one and a model may want it.
        executor: `ray` runs on the cluster at `RAY_ADDRESS`.
        print_table: Also print the means.

    Returns:
        A row for each run: `model`, `corpus`, `labels`, `params`, `seed`, `accuracy`, `macro_f1` and
        `seconds`, and for the thesis `last_accuracy`. The measures are NaN for a run that failed.
    """
    if protocol not in _DEFAULTS:
        raise unknown_name("protocol", protocol, _DEFAULTS)
    if scale not in ("cpu", "paper"):
        raise unknown_name("scale", scale, ("cpu", "paper"))
    for name, count in (("seeds", seeds), ("jobs", jobs)):
        if count is not None and not (isinstance(count, Integral) and count > 0):
            raise UserError(f"{name} is {count!r}. Give a whole number of 1 or more.")
    corpora, seeds = _DEFAULTS[protocol][0] if corpora is None else corpora, seeds or _DEFAULTS[protocol][1]
    store, shares, for_thesis = Store(Path(results)), _shares(labels), protocol == "thesis"
    store.check_scale(scale)
    places = [corpora] if isinstance(corpora, str | os.PathLike) else list(corpora)
    if {Path(each).resolve() for each in places} & {(store.folder / n).resolve() for n in (_TABLE, _RUNS)}:
        raise UserError(f"The tables would overwrite a corpus in {results}. Choose another --results folder.")
    rows = variants(models, grid or {}, scale, protocol)
    if use_unlabeled and not any(each.takes_unlabeled for each in rows):
        raise UserError("None of the models takes unlabelled texts. Leave out --use-unlabeled, or add weft.")
    cells = {
        column: {row: [_cell(row, column, s, protocol, use_unlabeled) for s in range(seeds)] for row in rows}
        for column in columns(places, shares, protocol, scale, reading or ReadOptions())
    }
    if device == "auto" and not any(each.may_use_gpu for each in rows):
        device = "cpu"  # Or there would be one worker for each GPU, and not for each core.
    every = [(row, column, cell) for column in cells for row in rows for cell in cells[column][row]]
    records = _run([cell for *_, cell in every], store, executor, device, jobs)

    scores = []
    for column, own in cells.items():
        ran = {row: [records[cell] for cell in own[row] if cell in records] for row in rows}
        rivals = [Score(row.model, row.params, column, ran[row], seeds) for row in rows]
        judge(rivals := rivals + (thesis_rows(column, scale) if for_thesis else []))
        scores += rivals
    runs = pd.DataFrame(
        [(row.model, column.title, column.share, row.params, cell.seed) for row, column, cell in every],
        columns=["model", "corpus", "labels", "params", "seed"],
    )
    for name in ("accuracy", "macro_f1", "seconds", *["last_accuracy"] * for_thesis):
        runs[name] = [measured(records[cell], name) if cell in records else math.nan for *_, cell in every]
    text = _write(scores, runs, store, for_thesis)
    if print_table:
        print(text, flush=True)
    print(f"Tables and plot: {store.folder / 'benchmark'}.csv, .md, .tex, .png and .pdf", file=sys.stderr)
    if failed := runs["accuracy"].isna().sum():
        warn(f"{failed} of {len(runs)} runs failed. Running the benchmark again retries only those.")
    return runs


def _shares(labels: float | Iterable[float] | None) -> list[float]:
    if labels is None:
        return []
    shares: list[Any] = list(labels) if isinstance(labels, Iterable) else [labels]
    if not (shares and all(isinstance(each, Real) and 0 < float(each) <= 1 for each in shares)):
        raise UserError(f"labels is {labels!r}. Give shares above 0 and up to 1, such as 0.05 for 5%.")
    return list(dict.fromkeys(map(float, shares)))


def _cell(variant: Variant, column: Column, seed: int, protocol: Protocol, use_unlabeled: bool) -> Cell:
    corpus, unlabeled = Path(column.title).name, use_unlabeled and variant.takes_unlabeled
    own_file = {corpus: column.attachment} if column.attachment else {}
    return Cell(
        "benchmark.tasks:classify",
        variant.model,
        corpus,
        "cpu",  # The scale has only chosen the corpus.
        seed,
        {"protocol": protocol, "rows": column.rows, "unlabeled": unlabeled, "settings": variant.params},
        variant.resources,
        attachments={ESTIMATOR: variant.attachment, **own_file},
        tensorflow=variant.tensorflow,
        seconds=(1 + column.rows / 300) * (3 if variant.tensorflow else 0.5),
    )


def _run(
    cells: Sequence[Cell], store: Store, executor: Executor, device: Device, jobs: int | None
) -> Records:
    plan = make_plan(cells, store)
    print(f"{len(plan.done):,} runs done, {len(plan.left):,} to go.", file=sys.stderr)
    if plan.left:
        check_data(plan.left)
        with (
            closing(start_workers(executor, device, jobs, "cpu")) as workers,
            Supplies(plan.left) as supplies,
            meter({cell: cell.seconds for cell in plan.left}, workers.count, supplies.lost) as ended,
        ):
            Runner(plan, store, workers, supplies, ended).run()
    return store.records(cells)


def _write(scores: Sequence[Score], runs: pd.DataFrame, store: Store, for_thesis: bool) -> str:
    """Write the files, and return the tables for the terminal."""
    tables = score_tables.beside_the_thesis(scores) if for_thesis else [score_tables.by_model(scores)]
    measure = "Best validation accuracy" if for_thesis else "Test accuracy"
    png, pdf = figures.as_files(lambda: plot.draw(scores, measure), "wordweft benchmark")
    markdown = "\n".join(table.as_markdown() for table in tables).encode()
    latex = "\n".join(table.as_latex() for table in tables).encode()
    means = pd.DataFrame(score_tables.csv_rows(scores, for_thesis))
    with store.lock("report"):  # Two benchmarks that end together must not leave some files of each.
        for suffix, content in {".md": markdown, ".tex": latex, ".png": png, ".pdf": pdf}.items():
            with atomic_file(store.folder / f"benchmark{suffix}") as partial:
                partial.write_bytes(content)
        for name, frame in ((_TABLE, means), (_RUNS, runs)):
            with write_table(store.folder / name, list(frame.columns)) as write:
                write([["" if pd.isna(value) else str(value) for value in row] for row in frame.to_numpy()])
    return "\n\n".join(table.as_text() for table in (tables if for_thesis else [score_tables.by_run(scores)]))
