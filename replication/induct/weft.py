"""Beyond the paper: the weft model against the linear baseline, at the paper's label budgets."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import mean
from typing import Any

from wordweft.datasets.catalogue import resolve
from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.records import Records
from wordweft.replication.engine.targets import Entry, ResultTable, main
from wordweft.replication.induct.experiments import CORPORA, DRAWS
from wordweft.replication.pipeline import ENCODER, with_encoder

RECIPE = 3
"""Raise it when a change to the weft model alters the results. The baselines' cells have their own."""
_BASELINE_RECIPE = 1

BASELINE = "Balanced linear SVM"
ROWS = {
    BASELINE: ("linear", False),
    "weft, labelled only": ("weft", False),
    "weft, with unlabelled": ("weft", True),
}
ENCODER_ROWS = {
    "encoder alone, labelled only": ("weft", {"unlabeled": False, "alone": True}),
    "InducT-GCN and encoder, labelled only": ("induct-gcn", {"unlabeled": False}),
    "weft and encoder, labelled only": ("weft", {"unlabeled": False}),
    "weft and encoder, with unlabelled": ("weft", {"unlabeled": True}),
}

_ENCODER_NOTE = f"The encoder is {ENCODER}, frozen. The runs' times leave out embedding done by earlier runs."
# Embedding the test set, and the unlabelled texts. Only the first run on a corpus has to.
_EMBEDDING_SECONDS = {
    "R8": (100, 240),
    "R52": (130, 290),
    "Ohsumed": (320, 250),
    "20NG": (690, 900),
    "MR": (45, 80),
}


def over_draws(task: str, model: str, corpus: str, scale: Scale, params: dict[str, Any]) -> list[Cell]:
    """A cell for each draw of the limited set. `task` is a function of `weft_tasks`."""
    slow = params.get("unlabeled") and scale != "smoke"
    recipe = RECIPE if model == "weft" and "alone" not in params else _BASELINE_RECIPE
    cell = Cell(f"induct.weft_tasks:{task}", model, resolve(corpus, scale), scale, recipe=recipe)
    return [
        replace(cell, seed=draw, params={"draw": draw, **params}, tensorflow=False, seconds=10 if slow else 1)
        for draw in (DRAWS[:1] if scale == "smoke" else DRAWS)
    ]


def runs(model: str, unlabeled: bool, corpus: str, scale: Scale) -> list[Cell]:
    return over_draws("on_test_set", model, corpus, scale, {"unlabeled": unlabeled})


def encoder_runs(row: str, corpus: str, scale: Scale) -> list[Cell]:
    (model, params), (test, rest) = ENCODER_ROWS[row], _EMBEDDING_SECONDS[corpus]
    return [
        replace(
            with_encoder(cell),
            tensorflow=model != "weft",
            seconds=cell.seconds + test + rest * params["unlabeled"],
        )
        for cell in over_draws("on_test_set", model, corpus, scale, params)
    ]


def accuracy_entries(scale: Scale) -> list[Entry]:
    table = [Entry(row, corpus, runs(*ROWS[row], corpus, scale)) for row in ROWS for corpus in CORPORA]
    if scale != "smoke":  # A smoke run downloads nothing.
        table += [
            Entry(row, corpus, encoder_runs(row, corpus, scale)) for row in ENCODER_ROWS for corpus in CORPORA
        ]
    return table


def entries(scale: Scale) -> list[Entry]:
    accuracies = accuracy_entries(scale)
    errors = [
        Entry(f"Calibration error: {entry.row}", entry.column, entry.cells, "calibration_error", "number")
        for entry in accuracies
    ]
    return accuracies + errors


def row_means(table: Sequence[Entry], records: Records) -> dict[str, float]:
    """The mean accuracy over the corpora, for each row whose cells have all been run."""
    rows: dict[str, list[Cell]] = {}
    for entry in table:
        rows.setdefault(entry.row, []).extend(entry.cells)
    return {
        row: mean(records[cell].metrics["accuracy"] for cell in cells)
        for row, cells in rows.items()
        if all(cell in records for cell in cells)
    }


def notes(records: Records, scale: Scale) -> list[str]:
    means = row_means(accuracy_entries(scale), records)
    baseline = means.pop(BASELINE, None)
    leads = [
        f"The mean over the corpora for {row}, is {accuracy:.4f}: {100 * (accuracy - baseline):+.1f} points "
        f"against the linear SVM's {baseline:.4f}."
        for row, accuracy in means.items()
        if baseline is not None
    ]
    return [
        *leads,
        "weft and InducT-GCN have their defaults, so they keep no word that only one text has. "
        "The linear SVM keeps them all.",
        "The unlabelled texts are the rest of the training split, never the test set.",
        *([] if scale == "smoke" else [_ENCODER_NOTE]),
        "Calibration error is the gap between confidence and accuracy, averaged over ten equal bins.",
    ]


TARGET = ResultTable(
    "induct/weft",
    "The weft model with few labels",
    "Test accuracy and expected calibration error on five random draws of the limited set.",
    entries,
    notes,
)

if __name__ == "__main__":
    main(TARGET)
