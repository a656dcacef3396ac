"""Listing the rows of a pool that are most worth labelling next, in one pass and in bounded memory."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wordweft.datasets.tables import Expected, ReadOptions, read_texts, stream_rows
from wordweft.datasets.tables.exports import SUGGESTION_COLUMNS
from wordweft.datasets.tables.formats import open_table
from wordweft.datasets.tables.options import Location, each_file, without_format
from wordweft.datasets.tables.reading import TextRows
from wordweft.datasets.tables.table import Row, counted, take
from wordweft.datasets.tables.writing import write_table
from wordweft.errors import UserError, warn
from wordweft.models.backend.devices import Device
from wordweft.models.copies import copy_groups
from wordweft.progress import progress
from wordweft.workflows.choices import open_saved
from wordweft.workflows.decisions import Answer, decide
from wordweft.workflows.destinations import table_target
from wordweft.workflows.prediction import answer_writer, output_columns, probability
from wordweft.workflows.provenance import expected_by, trained_on
from wordweft.workflows.shortlist import choose, leads

log = logging.getLogger(__name__)

_FOCUS = 4  # At half the odds of another answer, a row is 2**4 times less likely to be drawn.
_SAMPLE, _CHARACTERS_A_ROW = 4_000, 1_000
_UNREADABLE = 1e6  # The lead of a text with no known word, which puts it behind all others.


class _Candidate(NamedTuple):
    key: float
    lead: float
    text: str
    row: Row
    answer: Answer
    confidence: float


def suggest(
    model: Location,
    file: Location,
    out: Location | None = None,
    *,
    count: int = 100,
    exclude: Location | Sequence[Location] = (),
    verbatim: bool = False,
    reading: ReadOptions | None = None,
    device: Device | None = None,
) -> int:
    """Write up to `count` rows of `file` for a person to label, most useful first, and return their number.

    Without `out` they go to stdout as CSV. No text of the files in `exclude` is listed.
    """
    if count < 1:
        raise UserError(f"--count is {count}. Ask for one row or more.")
    reading, exclude = reading or ReadOptions(), each_file(exclude) if exclude else []
    target = table_target(out, file, model, *exclude)
    if target and target.is_file() and _has_labels(target):
        raise UserError(f"{target} has labels, which would be lost. Give --out a new name for each round.")
    classifier = open_saved(model, device)
    expected, is_trained_on = expected_by(model, list(map(str, classifier.classes_))), trained_on(Path(model))
    if not is_trained_on and not exclude:
        warn(
            f"{model} was not made by `train` with this cache, so its training texts are unknown. "
            "If the pool may have any, name the training files with --exclude."
        )
    # These files may come from other programs than the pool.
    plain = replace(without_format(reading), text_column=None)
    likely = replace(expected, text_column=reading.text_column or expected.text_column)
    excluded = [text for path in exclude for text in read_texts(path, plain, likely)]

    def are_new(texts: list[str]) -> Any:
        rows = np.arange(len(excluded), len(excluded) + len(texts))
        first = copy_groups([*excluded, *texts])[rows] == rows
        return first & ~is_trained_on(texts) if is_trained_on else first

    with stream_rows(file, reading, expected) as source:
        found = _sample(classifier, source, count, are_new)
    readable = [each for each in found if each.lead < _UNREADABLE]
    doubtful = readable[: max(3 * count, 3 * len(readable) // 8)]
    best = choose([each.text for each in doubtful], np.array([each.lead for each in doubtful]), count)
    chosen = [*(doubtful[index] for index in best), *found[len(readable) :]][:count]
    cell = answer_writer(classifier.multi_label_, target)
    with write_table(
        target, output_columns(source.table.columns, list(SUGGESTION_COLUMNS)), verbatim
    ) as write:
        write([[*each.row, cell(each.answer), probability(each.confidence), ""] for each in chosen])
    if len(chosen) < count:
        warn("The pool has no more rows but blank ones, near-copies, and texts trained on or excluded.")
    if chosen:
        log.info(f"Listed {counted(len(chosen), 'row')}. Fill in 'label', and give `train` this file too.")
    return len(chosen)


def _has_labels(path: Path) -> bool:
    with suppress(UserError), open_table(path, ReadOptions(), Expected()) as table:
        return "label" in table.columns and any(row[table.columns.index("label")] for row in table.rows())
    return False


def _sample(
    classifier: Any, source: TextRows, count: int, are_new: Callable[[list[str]], Any]
) -> list[_Candidate]:
    """A sample of new texts that favours the doubtful: those with the lowest keys, each a lead plus noise.

    The most doubtful rows of a large pool would be its oddities.
    """
    size, bar, random = max(_SAMPLE, 10 * count), np.inf, np.random.default_rng(0)

    def candidates() -> Iterator[_Candidate]:
        for rows, texts in source.batches():
            answers, confidences, known_words, probabilities = decide(classifier, texts)
            lead = np.where(known_words > 0, leads(classifier, probabilities), _UNREADABLE)
            keys = _FOCUS * lead - random.gumbel(size=len(rows))
            for each in map(_Candidate, keys, lead, texts, rows, answers, confidences):
                if each.key < bar and each.text.strip():
                    yield each
            advance(len(rows))

    def first(some: Iterator[_Candidate], most: int) -> list[_Candidate]:
        return take(some, lambda each: sum(map(len, each.row)), most, size * _CHARACTERS_A_ROW)

    kept, stream = list[_Candidate](), candidates()
    with progress("Rows read") as advance:
        while more := first(stream, size):
            kept = sorted(kept + more)
            kept = list(compress(kept, are_new([each.text for each in kept])))
            if len(kept) > (room := max(len(first(iter(kept), size)), 2 * count)):
                bar, kept = kept[room].key, kept[:room]
    return kept
