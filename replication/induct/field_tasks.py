"""What a worker does for each cell of the field's table."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from time import process_time
from typing import Any

import numpy as np

from wordweft.datasets.corpora import load_corpus
from wordweft.models.induct.baselines.field_graph import ReleasedSGC, ReleasedTextGCN
from wordweft.models.induct.baselines.field_mlp import WideMLP
from wordweft.models.registry import create
from wordweft.replication.engine.cells import Cell, Outcome
from wordweft.replication.engine.significance import packed
from wordweft.replication.induct.tasks import SMOKE_EPOCHS, Experiment
from wordweft.replication.induct.weft_tasks import encoder_alone
from wordweft.replication.induct.weft_vectors import CachedEncoder
from wordweft.replication.papers_rules import as_published

_BASELINES: dict[str, Callable[[], Any]] = {
    "released-textgcn": ReleasedTextGCN,
    "released-sgc": ReleasedSGC,
    "wide-mlp": WideMLP,
    "encoder-alone": encoder_alone,
}


def classify(cell: Cell) -> Outcome:
    """Fit one model with one seed on all the training rows, and score it on the test set."""
    experiment, preparing = _prepared(replace(cell, seed=0))
    experiment.model.set_params(random_state=cell.seed)
    started = process_time()
    right = experiment.run() == np.asarray(experiment.test.labels)
    timings = {"processor": preparing + process_time() - started}
    return experiment.outcome({"accuracy": float(right.mean())}, timings, test_right=packed(right))


@lru_cache(maxsize=1)  # A graph and a traced step serve all the seeds.
def _prepared(cell: Cell) -> tuple[Experiment, float]:
    """The experiment, and the seconds that it took to prepare."""
    model, corpus = _model(cell), load_corpus(cell.corpus)
    train, test = corpus.train, corpus.test
    assert test is not None
    if "encoder" in cell.params and not isinstance(model, WideMLP):
        model.encoder.embed(train.texts + test.texts)  # Into the cache, so that no run's time includes it.
    started = process_time()
    return Experiment.of(model, train, test), process_time() - started


def _model(cell: Cell) -> Any:
    model = _BASELINES.get(cell.model, partial(create, cell.model))()
    cell.refuse_unused(*model.get_params().keys() - {"random_state"})
    params = dict(cell.params)
    if "encoder" in params:
        params["encoder"] = CachedEncoder.find(params["encoder"])
    if cell.scale == "smoke" and hasattr(model, "epochs"):
        params["epochs"] = SMOKE_EPOCHS
    return as_published(model).set_params(**params)
