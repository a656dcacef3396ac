"""A user's labelled files and unlabelled ones, read together and handed to an estimator."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from wordweft.datasets.tables import Expected, Labelled, ReadOptions, read_labelled, read_texts
from wordweft.datasets.tables.options import Location, TextColumn, each_file, without_format
from wordweft.datasets.tables.source import STDIN
from wordweft.datasets.tables.table import counted
from wordweft.errors import UserError, warn
from wordweft.models.base import check_training_set
from wordweft.workflows.choices import takes_unlabeled


def fit(estimator: Any, texts: list[str], labels: list[Any], unlabeled: list[str]) -> Any:
    if unlabeled and takes_unlabeled(estimator):
        return estimator.fit(texts, labels, unlabeled=unlabeled)
    return estimator.fit(texts, labels)


def read_training_data(
    file: Location | Sequence[Location],
    unlabeled: Sequence[Location],
    unlabeled_column: TextColumn,
    reading: ReadOptions,
    keep_rows: bool = False,
) -> Labelled:
    if [Path(path) for path in (*each_file(file), *unlabeled)].count(STDIN) > 1:
        raise UserError("Standard input can be read only once. Give - once, and name the other files.")
    if unlabeled_column and not unlabeled:
        raise UserError("--unlabeled-column names a column of the --unlabeled file. Give that too.")
    data = read_labelled(file, reading, keep_rows=keep_rows)
    if not reading.multi_label:
        check_training_set(data.texts, data.labels)
    elif data.unlabeled and all(data.labels):
        warn(
            f"A blank label cell, as in {counted(len(data.unlabeled), 'row')}, marks a text that nobody has "
            "labelled yet. Where it means that no label applies, write [] in the cell."
        )
    more = [text for path in unlabeled for text in _read_unlabeled(path, unlabeled_column, data, reading)]
    return replace(data, unlabeled=data.unlabeled + more)


def _read_unlabeled(path: Location, column: TextColumn, data: Labelled, reading: ReadOptions) -> list[str]:
    """It may come from another program than the labelled file, whose options apply only if it needs them."""
    told = replace(reading, text_column=column, label_column=None, multi_label=False)
    untold = without_format(told)
    expected = Expected(text_column=data.text_column)
    if told != untold and Path(path).is_file():
        with suppress(UserError):
            return read_texts(path, untold, expected)
    try:
        return read_texts(path, told, expected)
    except UserError as error:
        raise UserError(str(error).replace("--text-column", "--unlabeled-column")) from error
