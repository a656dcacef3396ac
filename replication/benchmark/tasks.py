"""What a worker does for each run of a benchmark."""

import random
import sys
from collections.abc import Mapping
from itertools import takewhile
from math import isfinite
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.metrics import f1_score
from sklearn.pipeline import Pipeline

from wordweft.errors import UserError
from wordweft.models.induct.baselines.transductive import joint_graph
from wordweft.replication.benchmark import corpora, variants
from wordweft.replication.engine.cells import Cell, Outcome
from wordweft.replication.engine.significance import packed

ESTIMATOR = "/estimator"
"""The name of its attachment, which no file can have."""


def classify(cell: Cell) -> Outcome:
    """Fit one estimator with one seed on the first rows of a corpus, and score it."""
    # The settings' values are attached.
    cell.refuse_unused("protocol", "rows", "unlabeled", "settings", "choosing")
    attached, rows, protocol = cell.attachments.get(cell.corpus), cell.params["rows"], cell.params["protocol"]
    data = corpora.unpacked(attached) if attached else corpora.catalogued(cell.corpus, protocol)
    train, scored, part = data.train.take(range(rows)), data.scored, "test"
    if cell.params["choosing"]:
        (train, scored), part = corpora.for_choosing(train, data.validation, cell.seed), "validation"
    unlabeled = data.train.texts[rows:] + data.unlabeled if cell.params["unlabeled"] else []
    _seed_libraries(cell.seed)
    model = variants.unpacked(cell.attachments[ESTIMATOR], cell.seed, papers=not attached)
    _seed_libraries(cell.seed)  # Again, for those that it has just imported.
    # Copies, since the corpus is kept for the next run and an estimator may change its lists.
    more: dict[str, Any] = {"unlabeled": unlabeled} if unlabeled else {}
    if protocol == "thesis" and variants.fit_takes(model, "validation"):
        more["validation"] = list(scored.texts), list(scored.labels)
    if variants.fit_takes(model, "test_texts"):
        more["test_texts"] = list(scored.texts)

    sizes, started = {"train": len(train), "unlabeled": len(unlabeled)}, perf_counter()
    if isinstance(model, variants.TRANSDUCTIVE):
        graph = joint_graph(train.texts, train.labels, scored.texts, group_copies=bool(attached))
        prepared: Any = model.prepare(graph)
        answers = model.fit_prepared(graph, prepared).transduction_
    else:
        model.fit(train.texts, train.labels, **more)
        answers = model.predict(list(scored.texts))
    timings = {"training": perf_counter() - started}

    predicted, truth = np.asarray(answers).astype(str), np.asarray(scored.labels)
    if predicted.shape not in (truth.shape, (*truth.shape, 1)):
        raise UserError(f"predict gave shape {predicted.shape} for {len(truth):,} texts. Give a label each.")
    predicted = predicted.ravel()
    if not np.isin(predicted, data.train.labels).any():
        raise UserError(f"predict gave {str(predicted[0])!r}, which is no label. Give those that fit got.")
    right = predicted == truth
    metrics, history = {"accuracy": float(right.mean())}, _history(model)
    if protocol == "thesis":  # The names are those of the thesis's own records.
        epochs = history.get("validation_accuracy") if "validation" in more else None
        accuracies, part = epochs or [metrics["accuracy"]], "validation"
        metrics = {"best_accuracy": max(accuracies), "last_accuracy": accuracies[-1]}
    metrics["macro_f1"] = float(f1_score(truth, predicted, average="macro"))
    details = {f"{part}_right": packed(right)}
    return Outcome(metrics, sizes | {part: len(truth)}, history, timings, details)


def _history(model: Any) -> dict[str, list[float]]:
    """The series in its `history_`, or its last step's, each as far as it holds finite numbers."""
    found = getattr(model[-1] if isinstance(model, Pipeline) else model, "history_", None)
    found = getattr(found, "history", found)  # What Keras's `fit` returns.
    return {
        str(name): [*map(float, takewhile(lambda each: isinstance(each, Real) and isfinite(each), series))]
        for name, series in (found.items() if isinstance(found, Mapping) else ())
        if isinstance(series, list | tuple | np.ndarray)
    }


def _seed_libraries(seed: int) -> None:
    """For an estimator that has no parameter for its seed."""
    random.seed(seed)
    np.random.seed(seed)
    if keras := sys.modules.get("keras"):
        keras.utils.set_random_seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
