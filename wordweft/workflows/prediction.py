"""Labelling every row of a user's file, a batch at a time."""

import json
import logging
import re
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from wordweft.datasets.tables import ReadOptions, stream_rows
from wordweft.datasets.tables.options import Location
from wordweft.datasets.tables.table import Json, Row, counted, shown
from wordweft.datasets.tables.writing import table_suffix, write_table
from wordweft.errors import UserError, warn
from wordweft.models.backend.devices import Device
from wordweft.models.base import TextClassifier
from wordweft.progress import progress, show_progress
from wordweft.workflows.choices import open_saved
from wordweft.workflows.decisions import DECIMALS, Answer, decide, is_answered, spelt
from wordweft.workflows.destinations import table_target
from wordweft.workflows.provenance import expected_by

log = logging.getLogger(__name__)

ADDED_COLUMNS = ("prediction", "confidence", "known_words")
EXPLANATION = "explanation"


def predict(
    model: Location,
    file: Location,
    out: Location | None = None,
    *,
    explain: int = 0,
    top_k: int = 1,
    min_confidence: float = 0.0,
    verbatim: bool = False,
    reading: ReadOptions | None = None,
    device: Device | None = None,
) -> int:
    """Write each row of `file` with the prediction of the saved `model`, and return the number of rows.

    Without `out` they go to stdout as CSV. `explain` is how many words to give for each prediction.
    `top_k` is how many classes to give. Under `min_confidence` the prediction is left empty.
    `verbatim` leaves cells as they are even where a spreadsheet would take them for formulas.
    """
    if not 0 <= min_confidence <= 1:
        raise UserError(f"--min-confidence is {min_confidence}. Give a probability from 0 to 1, such as 0.8.")
    target = table_target(out, file, model)
    classifier = open_saved(model, device)
    if explain:
        classifier.explain([""])  # A model that cannot says so before anything is written.
    _check_top_k(classifier, top_k)
    expected = expected_by(model, list(map(str, classifier.classes_)))
    runners_up = [f"{name}_{rank}" for rank in range(2, top_k + 1) for name in ADDED_COLUMNS[:2]]
    added_columns = [*ADDED_COLUMNS, *runners_up, *([EXPLANATION] if explain else [])]
    done = unknown = doubtful = 0
    with stream_rows(file, reading, expected) as source:
        columns = output_columns(source.table.columns, added_columns)
        # A bar would be drawn over the rows.
        quiet = show_progress(False) if not target and sys.stdout.isatty() else nullcontext()
        with write_table(target, columns, verbatim) as write, quiet, progress("Rows predicted") as advance:
            for rows, texts in source.batches():
                added, unanswered = _predictions(classifier, texts, explain, top_k, min_confidence, target)
                doubtful += unanswered
                write(list(map(list.__add__, rows, added)))
                done += len(rows)
                unknown += sum(cells[2] == "0" for cells in added)
                advance(len(rows))
    if not done:
        warn(f"{source.table.name} has a header and no rows.")
    if unknown:
        warn(f"{unknown:,} of {counted(done, 'row')} had no word that the model knows: see known_words.")
    if min_confidence:
        log.info(
            f"{doubtful:,} of {counted(done, 'row')} fell under --min-confidence and have no prediction."
        )
    return done


def _check_top_k(classifier: TextClassifier, top_k: int) -> None:
    if top_k != 1 and classifier.multi_label_:
        raise UserError("This model already gives every label that applies to a text. Leave out --top-k.")
    if not 1 <= top_k <= len(classifier.classes_):
        raise UserError(
            f"--top-k is {top_k}. Give a number from 1 to the model's {len(classifier.classes_)} classes."
        )


def _predictions(
    classifier: TextClassifier,
    texts: list[str],
    explain: int,
    top_k: int,
    min_confidence: float,
    target: Path | None,
) -> tuple[list[Row], int]:
    """The cells to add to each row, and the number of rows that get no prediction."""
    cell = answer_writer(classifier.multi_label_, target)
    answers, confidences, known_words, probabilities = decide(classifier, texts)
    answered = is_answered(confidences, known_words, min_confidence).tolist()
    added = [
        [cell(answer if sure else None), probability(confidence), Json(known)]
        for answer, sure, confidence, known in zip(
            answers, answered, confidences.tolist(), known_words.tolist(), strict=True
        )
    ]
    if top_k > 1:
        for cells, row in zip(added, probabilities, strict=True):
            for index in np.argsort(-row, kind="stable")[1:top_k]:
                cells += str(classifier.classes_[index]), probability(row[index])
    if explain:
        for cells, answer, words in zip(added, answers, classifier.explain(texts, explain), strict=True):
            cells.append(" ".join(word for word, _ in words) if answer else "")
    return added, answered.count(False)


def answer_writer(multi_label: bool, target: Path | None) -> Callable[[Answer | None], str]:
    """From an answer, or None for a doubtful row, to its cell. In JSON Lines, several labels are a list."""
    if multi_label and target and table_suffix(target) in (".jsonl", ".ndjson"):
        return lambda answer: Json(json.dumps(answer, ensure_ascii=False))

    def cell(answer: Answer | None) -> str:
        if multi_label and answer and re.search(r"[;；|\n]|^\[", "".join(answer)):
            return json.dumps(answer, ensure_ascii=False)  # Or one label would read as two.
        return spelt(answer or ())

    return cell


def probability(value: float) -> Json:
    return Json(f"{value:.{DECIMALS}f}")


def output_columns(columns: list[str], added: list[str]) -> list[str]:
    """Scripts rely on the added names, so a column of the input that has one steps aside."""
    columns, renamed = list(columns), []
    for index, name in enumerate(columns):
        if name in added:
            new = f"input_{name}"
            while new in columns:
                new = f"input_{new}"
            columns[index] = new
            renamed.append(f"{shown(name)} as {shown(new)}")
    if renamed:
        warn(f"The input's own columns are kept under new names: {', '.join(renamed)}.")
    return columns + added
