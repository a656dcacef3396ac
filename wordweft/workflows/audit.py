"""Finding the rows whose labels look wrong, from the predictions of models that never saw them."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from wordweft.datasets.tables import ReadOptions
from wordweft.datasets.tables.options import Location, TextColumn
from wordweft.datasets.tables.table import Json, counted
from wordweft.datasets.tables.writing import write_table
from wordweft.errors import warn
from wordweft.models.backend.devices import Device
from wordweft.models.copies import copy_groups
from wordweft.models.registry import DEFAULT_MODEL, MODELS
from wordweft.workflows.choices import chosen_estimators, start_device
from wordweft.workflows.cross_validation import assign_folds, decided_folds
from wordweft.workflows.decisions import Answer, as_answer
from wordweft.workflows.destinations import table_target
from wordweft.workflows.prediction import answer_writer, output_columns, probability
from wordweft.workflows.training_data import read_training_data

log = logging.getLogger(__name__)

ADDED_COLUMNS = ("suggested_label", "doubt", "row")


def audit(
    file: Location,
    out: Location | None = None,
    model: str = DEFAULT_MODEL,
    *,
    folds: int = 5,
    unlabeled: Sequence[Location] = (),
    unlabeled_column: TextColumn = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    verbatim: bool = False,
    reading: ReadOptions | None = None,
    device: Device | None = None,
) -> int:
    """Write the rows of `file` whose labels look wrong, likeliest first, and return their number.

    Without `out` they go to stdout as CSV.
    """
    reading = reading or ReadOptions()
    target = table_target(out, file, *unlabeled)
    settings = {"min_texts": 1, **(settings or {})}  # No model is saved, so rare words give nothing away.
    estimator = chosen_estimators([model], seed, settings, reading, bool(unlabeled))[model]
    data = read_training_data(file, unlabeled, unlabeled_column, reading, keep_rows=True)
    start_device(device, MODELS[model].needs_keras)
    # A class of one text is tested too: it is often a slip of the keyboard.
    fold_of = assign_folds(copy_groups(data.texts), data.labels, folds, seed, test_all=True)
    cell, suspects, unreadable = answer_writer(reading.multi_label, target), [], 0
    for rows, (answers, _, known_words, chances), classes in decided_folds(model, estimator, data, fold_of):
        unreadable += int((known_words == 0).sum())
        for row, answer, known, own in zip(rows, answers, known_words, chances.tolist(), strict=True):
            if known and answer != (given := as_answer(data.labels[row])):
                doubt = _doubt(given, answer, dict(zip(classes, own, strict=True)), reading.multi_label)
                suspects.append((doubt, row, cell(answer)))
    if unreadable:
        warn(f"{counted(unreadable, 'row')} had no word that other rows have, and could not be checked.")
    suspects.sort(key=lambda suspect: (-suspect[0], suspect[1]))
    with write_table(target, output_columns(data.columns, list(ADDED_COLUMNS)), verbatim) as write:
        write(
            [[*data.rows[r], answer, probability(d), Json(data.row_numbers[r])] for d, r, answer in suspects]
        )
    log.info(f"The model disagrees with {len(suspects):,} of {counted(len(data.texts), 'labelled row')}.")
    return len(suspects)


def _doubt(given: Answer, suggested: Answer, chance: dict[str, float], multi_label: bool) -> float:
    """From 0 to 1: by how much the suggestion's probability exceeds that of the row's own label."""
    if not multi_label:
        return chance[suggested[0]] - chance.get(given[0], 0.0)
    # Each label is a choice of yes or no, and the row is as doubtful as its most doubtful choice.
    leads = [
        (2 * chance.get(label, 0.0) - 1) * (-1 if label in given else 1) for label in {*given} ^ {*suggested}
    ]
    return max(0.0, *leads)
