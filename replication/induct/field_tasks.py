"""What a worker does for each cell of the field's table."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from time import process_time
from typing import Any

import numpy as np

from wordweft.datasets.corpora import Split, load_corpus
from wordweft.models.induct.baselines.field_graph import ReleasedSGC, ReleasedTextGCN
from wordweft.models.induct.baselines.field_mlp import WideMLP
from wordweft.models.registry import create
from wordweft.replication.engine.cells import Cell, Outcome
from wordweft.replication.induct.weft_tasks import encoder_alone
from wordweft.replication.induct.weft_vectors import CachedEncoder
from wordweft.replication.papers_rules import as_published

_BASELINES: dict[str, Callable[[], Any]] = {
    "released-textgcn": ReleasedTextGCN,
    "released-sgc": ReleasedSGC,
    "wide-mlp": WideMLP,
    "encoder-alone": encoder_alone,
}
_SMOKE_EPOCHS = 3


def classify(cell: Cell) -> Outcome:
    """Fit one model with one seed on all the training rows, and score it on the test set."""
    model, train, test, run, preparing = _prepared(replace(cell, seed=0))
    model.set_params(random_state=cell.seed)
    started = process_time()
    right = run() == np.asarray(test.labels)
    timings = {"processor": preparing + process_time() - started}
    held_out = len(getattr(model, "validation_rows_", ()))
    sizes = {"train": len(train) - held_out, "validation": held_out, "test": len(test)}
    history = {
        name: [float(f"{value:.4g}") for value in values]
        for name, values in getattr(model, "history_", {}).items()
    }
    details = {"test_right": np.packbits(right).tobytes().hex()}
    return Outcome({"accuracy": float(right.mean())}, sizes, history, timings, details)


@lru_cache(maxsize=1)  # A graph and a traced step serve all the seeds.
def _prepared(cell: Cell) -> tuple[Any, Split, Split, Callable[[], Any], float]:
    """The model, its data, a function that fits it and labels the test set, and the seconds so far."""
    model, corpus = _model(cell), load_corpus(cell.corpus)
    train, test = corpus.train, corpus.test
    assert test is not None
    if "encoder" in cell.params and not isinstance(model, WideMLP):
        model.encoder.embed(train.texts + test.texts)  # Into the cache, so that no run's time includes it.
    started = process_time()
    if hasattr(model, "joint_graph"):
        graph = model.joint_graph(train.texts, train.labels, test.texts)
        fit = partial(model.fit_prepared, graph, model.prepare(graph))
        return model, train, test, lambda: fit().transduction_, process_time() - started
    fit = partial(model.fit, train.texts, train.labels)
    if hasattr(model, "prepare"):
        fit = partial(model.fit_prepared, model.prepare(train.texts, train.labels))
    return model, train, test, lambda: fit().predict(test.texts), process_time() - started


def _model(cell: Cell) -> Any:
    model = _BASELINES.get(cell.model, partial(create, cell.model))()
    cell.refuse_unused(*model.get_params().keys() - {"random_state"})
    params = dict(cell.params)
    if "encoder" in params:
        params["encoder"] = CachedEncoder.find(params["encoder"])
    if cell.scale == "smoke" and hasattr(model, "epochs"):
        params["epochs"] = _SMOKE_EPOCHS
    return as_published(model).set_params(**params)
