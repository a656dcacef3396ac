"""Which model suits a user's file: cross-validation on shared folds, and a test of the lead."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import eq
from statistics import stdev
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import chi2

from wordweft.datasets.tables import ReadOptions
from wordweft.datasets.tables.options import Location, TextColumn
from wordweft.errors import UserError, warn
from wordweft.models.backend.devices import Device
from wordweft.models.copies import Groups, copy_groups
from wordweft.models.registry import MODELS
from wordweft.workflows.choices import MULTI_LABEL_MODELS, chosen_estimators, start_device
from wordweft.workflows.cross_validation import NEVER_TESTED, assign_folds, decided_folds
from wordweft.workflows.decisions import Answer, as_answer
from wordweft.workflows.evaluation import f1_scores
from wordweft.workflows.training_data import read_training_data

DEFAULT_MODELS = ("weft", "linear", "induct-gcn")

_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Result:
    model: str
    accuracy: float
    """Over all held-out predictions, as is `macro_f1`."""
    accuracy_std: float
    """Between folds."""
    fold_accuracies: list[float]
    macro_f1: float
    seconds: float
    """To train and predict, a fold."""
    micro_f1: float | None = None
    """With several labels a text. `accuracy` is then the share of texts whose labels are all right."""


@dataclass(frozen=True)
class Comparison:
    rows: int
    """Those that were held out once each."""
    folds: int
    models: list[Result]
    """Best first."""
    recommended: str
    lead: float | None
    """In accuracy, over the second best. None with only one model, like the next two."""
    p_value: float | None
    """None too where the two never differ, since there is nothing to test."""
    beyond_noise: bool | None
    failed: dict[str, str]
    """Each model that could not be trained on this file, and why."""


def compare(
    file: Location,
    models: Sequence[str] | None = None,
    *,
    folds: int = 5,
    unlabeled: Sequence[Location] = (),
    unlabeled_column: TextColumn = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    reading: ReadOptions | None = None,
    device: Device | None = None,
) -> Comparison:
    """Each of `settings` goes to the models that take it."""
    reading = reading or ReadOptions()
    if models is None:
        models = MULTI_LABEL_MODELS if reading.multi_label else DEFAULT_MODELS
    names = list(dict.fromkeys(models))
    estimators = chosen_estimators(names, seed, settings or {}, reading, bool(unlabeled))
    data = read_training_data(file, unlabeled, unlabeled_column, reading)
    groups = copy_groups(data.texts)
    fold_of = assign_folds(groups, data.labels, folds, seed, test_all=reading.multi_label)
    start_device(device, any(MODELS[name].needs_keras for name in names))

    tested = fold_of != NEVER_TESTED
    labels = [as_answer(data.labels[row]) for row in np.flatnonzero(tested)]
    results, correct = [], {}
    failed: dict[str, str] = {}
    for name, estimator in estimators.items():
        started, answers = time.perf_counter(), dict[int, Answer]()
        try:
            for rows, decided, _ in decided_folds(name, estimator, data, fold_of):
                answers.update(zip(rows, decided.answers, strict=True))
        except UserError as error:
            if len(failed) == len(estimators) - 1:
                raise
            failed[name] = str(error)
            warn(f"{name} is left out. {error}")
            continue
        seconds = (time.perf_counter() - started) / folds
        predictions = [answers[row] for row in sorted(answers)]
        hits = correct[name] = np.array(list(map(eq, predictions, labels)))
        by_fold = [float(hits[fold_of[tested] == fold].mean()) for fold in range(folds)]
        _, f1, micro = f1_scores(labels, predictions, reading.multi_label)
        results.append(Result(name, float(hits.mean()), stdev(by_fold), by_fold, f1, seconds, micro))
    results.sort(key=lambda result: (-result.accuracy, -result.macro_f1))
    best = results[0]
    if len(results) == 1:
        return Comparison(len(labels), folds, results, best.model, None, None, None, failed)
    second = results[1]
    p = lead_p_value(correct[best.model], correct[second.model], groups[tested], folds)
    lead = best.accuracy - second.accuracy
    return Comparison(
        len(labels), folds, results, best.model, lead, p, p is not None and p < _SIGNIFICANCE, failed
    )


def lead_p_value(
    first: NDArray[np.bool_], second: NDArray[np.bool_], groups: Groups, folds: int
) -> float | None:
    """How easily chance gives such a gap between two models' hits on the same rows, two-sided.

    McNemar's test, with its variance widened by Nadeau and Bengio's factor because the folds share training
    rows. A t-test over a few folds would call even a wide lead noise. Near-copies are one observation.
    """
    leads = np.bincount(groups, first.astype(int) - second)
    if not leads.any():
        return None
    variance = (leads**2).sum() * (1 + folds / (folds - 1))
    return float(chi2.sf(leads.sum() ** 2 / variance, df=1))
