"""`wordweft.benchmark`: declare the cells, run them, and write the tables."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, groupby, product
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
from wordweft.replication.benchmark.committed import field_rows, thesis_rows
from wordweft.replication.benchmark.corpora import Column, Protocol, columns
from wordweft.replication.benchmark.scores import Score, choose, judge, measured
from wordweft.replication.benchmark.tasks import ESTIMATOR
from wordweft.replication.benchmark.variants import Grid, Variant, variants
from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.estimates import meter
from wordweft.replication.engine.executors import Executor, start_workers
from wordweft.replication.engine.plan import check_data, make_plan, refuse_others_records
from wordweft.replication.engine.records import Store
from wordweft.replication.engine.runner import Runner, Workers
from wordweft.replication.engine.supplies import Supplies
from wordweft.replication.induct import experiments as induct
from wordweft.replication.induct import field
from wordweft.replication.report import figures
from wordweft.replication.thesis import experiments as thesis

_DEFAULTS = {
    "induct": (induct.CORPORA, 10),
    "thesis": (tuple(thesis.CORPORA), 3),
    "field": (field.CORPORA, 5),
}
"""Each protocol's corpora and seeds."""
_HOW_TO_RUN_THEM = "Use a clone's, or run `wordweft replicate induct/field --scale cpu`."
_Cells = dict[Score, list[Cell]]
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
    resume: bool = False,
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
        seeds: How many runs each model gets, with seeds from 0. By default 10, 3 or 5, by protocol.
        grid: `{model: {parameter: values}}`, or `{parameter: values}` for every model that has it.
            Validation rows choose one setting of each model, and only that one is tested.
        results: The folder for the records, tables and plot.
        protocol: `thesis` scores the validation rows at the best and the last epoch, beside its own rows.
            `field` trains on all the labels, beside the rows of `induct/field`.
        resume: Keep the runs that have a record in `results`. A change to a model's code is not noticed.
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
        A grid adds `validation_accuracy` and `chosen`, and only a chosen setting has the other measures.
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
    if device == "auto" and not any(each.may_use_gpu for each in rows):
        device = "cpu"  # Or there would be one worker for each GPU, and not for each core.
    names, found = _names(rows), columns(places, shares, protocol, scale, reading or ReadOptions())
    settings = Counter(row.model for row in rows)
    tests, trials = {}, {}
    for column, row in product(found, rows):
        score = Score(row.model, row.params, column, [], seeds, (), names[row.model], row.transductive)
        cell = partial(_cell, row, column, protocol, use_unlabeled)
        tests[score] = [cell(False, seed) for seed in range(seeds)]
        if settings[row.model] > 1:
            trials[score] = [cell(True, seed) for seed in range(seeds)]
    with closing(start_workers(executor, device, jobs, "cpu")) as workers:
        check_data(every := list(chain(*trials.values(), *tests.values())))
        # All at once, so that a run that is stopped and resumed meets none of an earlier one's records.
        for each in () if resume else every:
            store.path(each).unlink(missing_ok=True)
        refuse_others_records(every, store, device)
        ran = _choose_and_test(trials, tests, store, workers)
    scores = _with_rivals(list(tests), protocol, scale)
    text = _write(scores, runs := _runs(scores, for_thesis), store, protocol)
    if print_table:
        print(text, flush=True)
    print(f"Tables and plot: {store.folder / 'benchmark'}.csv, .md, .tex, .png and .pdf", file=sys.stderr)
    runs.attrs["failed"] = failed = len(ran) - len(store.records(ran))
    if failed:
        warn(f"{failed} of {len(ran)} runs failed. With --resume, only those run again.")
    return runs


def _choose_and_test(trials: _Cells, tests: _Cells, store: Store, workers: Workers) -> list[Cell]:
    """Give the scores their records. Returns the cells that it took."""
    ran = _run(trials, store, workers, "runs on validation rows")
    for score, cells in trials.items():
        score.trials = list(store.records(cells).values())
    for _, settings in groupby(trials, lambda score: (score.column, score.model)):
        choose(list(settings))
    tests = {score: cells for score, cells in tests.items() if score.chosen and score.trials != []}
    ran += _run(tests, store, workers, "runs")
    for score, cells in tests.items():
        score.records = list(store.records(cells).values())
    return ran


def _with_rivals(own: Sequence[Score], protocol: Protocol, scale: Scale) -> list[Score]:
    """Column by column, the user's scores and the protocol's rows, judged together."""
    scores, absent, names = [], [], {score.name for score in own}
    for column, group in groupby(own, lambda score: score.column):
        rivals = [*group, *(thesis_rows(column, scale) if protocol == "thesis" else ())]
        for score in field_rows(column) if protocol == "field" else ():
            if not (score.records or score.quoted):
                absent.append(score.model)
                continue
            if score.name in names:
                score.model = score.name = f"{score.name} (wordweft)"
            rivals.append(score)
        judge(rivals)
        scores += rivals
    if rest := ", ".join(dict.fromkeys(absent)):
        print(f"Left out where results/ has no record: {rest}. {_HOW_TO_RUN_THEM}", file=sys.stderr)
    return scores


def _names(rows: Sequence[Variant]) -> dict[str, str]:
    """In a table, `package.module:name` is its name alone, unless another model has that too."""
    short = {row.model: re.sub(r"^[\w./\\-]+:(?=[\w.]+$)", "", row.model) for row in rows}
    return {model: name if [*short.values()].count(name) == 1 else model for model, name in short.items()}


def _runs(scores: Sequence[Score], for_thesis: bool) -> pd.DataFrame:
    rows, grid = [], any(score.trials is not None for score in scores)
    for s in (score for score in scores if not score.committed):
        tests, trials = ({run.cell["seed"]: run for run in each} for each in (s.records, s.trials or ()))
        for seed in range(s.seeds):
            row = {
                "model": s.model,
                "corpus": s.column.title,
                "labels": s.column.share,
                "params": s.params,
                "seed": seed,
            }
            for name in ("accuracy", "macro_f1", "seconds", *["last_accuracy"] * for_thesis):
                row[name] = measured(tests.get(seed), name)
            choice = {"validation_accuracy": measured(trials.get(seed), "accuracy"), "chosen": s.chosen}
            rows.append(row | choice if grid else row)
    return pd.DataFrame(rows)


def _shares(labels: float | Iterable[float] | None) -> list[float]:
    if labels is None:
        return []
    shares: list[Any] = list(labels) if isinstance(labels, Iterable) else [labels]
    if not (shares and all(isinstance(each, Real) and 0 < float(each) <= 1 for each in shares)):
        raise UserError(f"labels is {labels!r}. Give shares above 0 and up to 1, such as 0.05 for 5%.")
    return list(dict.fromkeys(map(float, shares)))


def _cell(
    variant: Variant, column: Column, protocol: Protocol, use_unlabeled: bool, choosing: bool, seed: int
) -> Cell:
    corpus, unlabeled = Path(column.title).name, use_unlabeled and variant.takes_unlabeled
    own_file = {corpus: column.attachment} if column.attachment else {}
    params = {"protocol": protocol, "rows": column.rows, "unlabeled": unlabeled}
    return Cell(
        "benchmark.tasks:classify",
        variant.model,
        corpus,
        "cpu",  # The scale has only chosen the corpus.
        seed,
        params | {"settings": variant.params, "choosing": choosing},
        variant.resources,
        attachments={ESTIMATOR: variant.attachment, **own_file},
        tensorflow=variant.tensorflow,
        seconds=(1 + column.rows / 300) * (3 if variant.tensorflow else 0.5),
    )


def _run(by_score: _Cells, store: Store, workers: Workers, what: str) -> list[Cell]:
    if cells := list(chain(*by_score.values())):
        plan = make_plan(cells, store)
        print(f"{len(plan.done):,} {what} done, {len(plan.left):,} to go.", file=sys.stderr)
        with (
            Supplies(plan.left) as supplies,
            meter({cell: cell.seconds for cell in plan.left}, workers.count, supplies.lost) as ended,
        ):
            Runner(plan, store, workers, supplies, ended).run()
    return cells


def _write(scores: Sequence[Score], runs: pd.DataFrame, store: Store, protocol: Protocol) -> str:
    """Write the files, and return the tables for the terminal."""
    chosen, for_thesis = [score for score in scores if score.chosen], protocol == "thesis"

    def tables(paper: bool = False, terminal: bool = False) -> list[score_tables.Table]:
        made = score_tables.Tables(chosen, paper)
        if protocol == "induct":
            return [made.by_run() if terminal else made.by_model()]
        return [made.beside_the_thesis() if for_thesis else made.by_model(), *made.leads()]

    measure = "Best validation accuracy" if for_thesis else "Test accuracy"
    png, pdf = figures.as_files(lambda: plot.draw(chosen, measure), "wordweft benchmark")
    markdown = "\n".join(table.as_markdown() for table in tables()).encode()
    latex = "\n".join(table.as_latex() for table in tables(paper=True)).encode()
    means = pd.DataFrame(score_tables.csv_rows(scores, for_thesis))
    with store.lock("report"):  # Two benchmarks that end together must not leave some files of each.
        for suffix, content in {".md": markdown, ".tex": latex, ".png": png, ".pdf": pdf}.items():
            with atomic_file(store.folder / f"benchmark{suffix}") as partial:
                partial.write_bytes(content)
        for name, frame in ((_TABLE, means), (_RUNS, runs)):
            with write_table(store.folder / name, list(frame.columns)) as write:
                write([["" if pd.isna(value) else str(value) for value in row] for row in frame.to_numpy()])
    return "\n\n".join(table.as_text() for table in tables(terminal=True))
