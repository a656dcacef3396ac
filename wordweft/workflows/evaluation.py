"""Scoring a saved model on a user's labelled file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

from wordweft.datasets.tables import ReadOptions, read_labelled
from wordweft.datasets.tables.options import Location
from wordweft.datasets.tables.reading import BATCH_ROWS
from wordweft.datasets.tables.table import counted, listed, take
from wordweft.errors import UserError, warn
from wordweft.models.backend.devices import Device
from wordweft.progress import progress
from wordweft.workflows.choices import open_saved
from wordweft.workflows.decisions import Answer, Coverage, as_answer, coverage, decide, spelt
from wordweft.workflows.provenance import Repeats, expected_by, trained_on


class ClassScore(NamedTuple):
    label: str
    precision: float
    recall: float
    f1: float
    rows: int


class Confusion(NamedTuple):
    label: str
    prediction: str
    rows: int


@dataclass(frozen=True)
class Evaluation:
    rows: int
    accuracy: float
    """With several labels a text, the share of texts whose labels are all right."""
    accuracy_interval: tuple[float, float]
    """Wilson's, at 95%."""
    macro_f1: float
    classes: list[ClassScore]
    """Each label that occurs or is predicted, commonest first."""
    confusions: list[Confusion]
    """Each kind of error, commonest first."""
    unseen_labels: list[str]
    unlabeled_rows: int
    training_overlap: int | None
    """Rows that are a training text or its near-copy. None if it was trained elsewhere or from Python."""
    micro_f1: float | None = None
    """For a model with several labels a text. Otherwise it would be the accuracy again."""
    coverage: list[Coverage] = field(default_factory=list)
    """Accuracy against the share of rows answered."""


def evaluate(
    model: Location, file: Location, *, reading: ReadOptions | None = None, device: Device | None = None
) -> Evaluation:
    classifier = open_saved(model, device)
    classes = tuple(map(str, classifier.classes_))
    reading = reading or ReadOptions()
    if reading.multi_label and not classifier.multi_label_:
        raise UserError(f"{model} gives one label a text. Leave out --multi-label, or train with it too.")
    reading = replace(reading, multi_label=classifier.multi_label_)
    data = read_labelled(file, reading, expected_by(model, classes))
    labels = list(map(as_answer, data.labels))
    rows = len(data.labels)
    if data.unlabeled:
        warn(f"{counted(len(data.unlabeled), 'row')} had no label and could not be scored.")
    if unseen := sorted({label for answer in labels for label in answer} - set(classes)):
        affected = sum(not set(answer) <= set(classes) for answer in labels)
        warn(
            f"Labels unseen in training count as errors, in {affected:,} of {counted(rows, 'row')}: "
            f"{listed(unseen)}. The model's classes: {listed(classes)}."
        )
    marks = trained_on(Path(model))
    overlap = int(marks(data.texts).sum()) if marks else None
    if isinstance(marks, Repeats):
        overlap = overlap or None  # There may still be near-copies.
    if overlap:
        warn(
            f"This file overlaps the training data: the model was trained on {overlap:,} of its "
            f"{counted(rows, 'text')} or on near-copies, so the scores flatter it. "
            "Evaluate on other rows, or use `compare`."
        )

    remaining, decided = iter(data.texts), list[tuple[Answer, float, int]]()
    with progress("Rows predicted", rows) as advance:
        while texts := take(remaining, len, BATCH_ROWS):
            decided += zip(*decide(classifier, texts)[:3], strict=True)
            advance(len(texts))
    predictions, confidences, known_words = zip(*decided, strict=True)
    pairs = list(zip(labels, predictions, strict=True))
    hits = [label == guess for label, guess in pairs]
    errors = [
        Confusion(spelt(label), spelt(guess), count)
        for (label, guess), count in Counter(pairs).items()
        if label != guess
    ]
    correct, (scores, macro, micro) = sum(hits), f1_scores(labels, predictions, classifier.multi_label_)
    return Evaluation(
        rows=rows,
        accuracy=correct / rows,
        accuracy_interval=wilson_interval(correct, rows),
        macro_f1=macro,
        classes=scores,
        confusions=sorted(errors, key=lambda error: (-error.rows, error)),
        unseen_labels=unseen,
        unlabeled_rows=len(data.unlabeled),
        training_overlap=overlap,
        micro_f1=micro,
        coverage=coverage(np.array(confidences), np.array(known_words), hits),
    )


def f1_scores(
    labels: Sequence[Answer], predictions: Sequence[Answer], multi_label: bool
) -> tuple[list[ClassScore], float, float | None]:
    """Each class's scores, macro F1 and, with several labels a text, micro F1."""
    binarizer = MultiLabelBinarizer(sparse_output=True)
    both = binarizer.fit_transform([*labels, *predictions])
    names = binarizer.classes_.tolist()
    both.resize(both.shape[0], len(names) + 1)  # scikit-learn would take a single column for plain labels.
    score = partial(
        precision_recall_fscore_support, both[: len(labels)], both[len(labels) :], zero_division=0
    )
    precision, recall, f1, rows = (values[:-1].tolist() for values in score())
    classes = sorted(map(ClassScore, names, precision, recall, f1, map(int, rows)), key=lambda c: -c.rows)
    return classes, fmean(f1), float(score(average="micro")[2]) if multi_label else None


def wilson_interval(correct: int, rows: int) -> tuple[float, float]:
    """Unlike the usual normal interval, it stays honest for few rows and near 100%."""
    low, high = binomtest(correct, rows).proportion_ci(method="wilson")
    return float(low), float(high)
