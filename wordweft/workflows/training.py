"""Training a model on a user's files."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from wordweft.datasets.tables import Expected, ReadOptions, read_texts
from wordweft.datasets.tables.options import Location, TextColumn, each_file
from wordweft.datasets.tables.source import STDIN
from wordweft.datasets.tables.table import counted
from wordweft.errors import UserError, warn
from wordweft.models.backend.devices import Device
from wordweft.models.registry import DEFAULT_MODEL, EMBEDDERS
from wordweft.models.saving.folder import check_destination
from wordweft.workflows.choices import TRAINABLE, chosen_estimators, start_device, takes_unlabeled
from wordweft.workflows.destinations import check_apart
from wordweft.workflows.provenance import save_with
from wordweft.workflows.training_data import fit, read_training_data

log = logging.getLogger(__name__)


def train(
    file: Location | Sequence[Location],
    out: Location,
    model: str = DEFAULT_MODEL,
    *,
    unlabeled: Sequence[Location] = (),
    unlabeled_column: TextColumn = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    reading: ReadOptions | None = None,
    device: Device | None = None,
) -> Any:
    """Fit `model`, with the parameters `settings`, on a file or several. Save it in `out` and return it."""
    files, out, settings, reading = each_file(file), Path(out), settings or {}, reading or ReadOptions()
    if out == STDIN:
        raise UserError("A model is a folder, and cannot go to standard output. Give --out a folder's name.")
    borrowed = filter(None, map(settings.get, ("embedder", "encoder", "parser", "vectors")))
    check_apart(out, *files, *unlabeled, *(path for path in borrowed if isinstance(path, str | os.PathLike)))
    check_destination(out)
    estimator = chosen_estimators([model], seed, settings, reading, bool(unlabeled), TRAINABLE)[model]
    needs_keras = TRAINABLE[model].needs_keras

    if model in EMBEDDERS:
        if reading.label_column or reading.exact_labels or reading.max_classes or unlabeled_column:
            raise UserError("An embedder learns from texts alone. Leave out the options about labels.")
        texts = [
            text for path in files for text in read_texts(path, reading, Expected(several=len(files) > 1))
        ]
        start_device(device, needs_keras)
        estimator.fit(texts)
        save_with(estimator, out, reading.text_column, None, texts=[])  # It is never evaluated.
    else:
        data = read_training_data(files, unlabeled, unlabeled_column, reading)
        if data.unlabeled and not takes_unlabeled(estimator):
            warn(f"{model} leaves {counted(len(data.unlabeled), 'unlabelled row')} unused. weft uses them.")
        start_device(device, needs_keras)
        fit(estimator, data.texts, data.labels, data.unlabeled)
        if settings.get("encoder") and hasattr(estimator, "encoder_share_"):
            log.info(f"Cross-validation gave the encoder {estimator.encoder_share_:.0%} of the weight.")
        save_with(estimator, out, data.text_column, data.label_column, data.texts)
    return estimator
