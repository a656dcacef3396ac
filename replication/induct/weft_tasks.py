"""What a worker does for each cell of the weft model's tables."""

from dataclasses import replace
from functools import lru_cache, partial
from time import perf_counter
from typing import Any

from wordweft.datasets.corpora import Split, limited, load_corpus
from wordweft.models.registry import create
from wordweft.models.scores.calibration import calibration_error
from wordweft.models.weft.classifier import WeftClassifier
from wordweft.replication.engine.cells import Cell, Outcome
from wordweft.replication.induct.weft_vectors import CachedEncoder
from wordweft.replication.papers_rules import as_published

_HELD_OUT = 1500
_UNLABELED = 5000

_corpus = lru_cache(maxsize=2)(load_corpus)
_encoder = lru_cache(maxsize=1)(CachedEncoder.find)


class _Uncalibrated(WeftClassifier):
    """The same predictions for a sixth of the work."""

    _calibrates = False


def encoder_alone() -> WeftClassifier:
    """weft with all of its score from the encoder. It is a baseline, so it has the papers' rules."""
    model = WeftClassifier(group_copies=False, min_texts=1)
    model._recipe = replace(model._recipe, encoder=1.0)
    return model


def on_test_set(cell: Cell) -> Outcome:
    cell.refuse_unused("draw", "unlabeled", *(["encoder", "alone"] if cell.resources else []))
    corpus = _corpus(cell.corpus)
    assert corpus.test is not None
    train, rest = limited(corpus, cell.params["draw"])
    unlabeled = rest.texts if cell.params["unlabeled"] else []
    if "encoder" not in cell.params:
        model = as_published(create(cell.model, random_state=cell.seed))
        return _measure(model, train, unlabeled, corpus.test, "test")
    model = encoder_alone() if cell.params.get("alone") else create(cell.model)
    model.set_params(encoder=_encoder(cell.params["encoder"]), random_state=cell.seed)
    outcome = _measure(model, train, unlabeled, corpus.test, "test")
    return replace(outcome, details={"encoder_share": model.encoder_share_})


def on_held_out_rows(cell: Cell) -> Outcome:
    source = "off_topic" if cell.params.get("off_topic") else "unlabeled"
    cell.refuse_unused("draw", source, "min_texts", *(["without"] if cell.model == "weft" else []))
    train, rest = limited(_corpus(cell.corpus), cell.params["draw"])
    size = min(_HELD_OUT, len(rest) // 3)
    unlabeled = rest.texts[size:] if cell.params.get("unlabeled") else []
    if cell.params.get("off_topic"):
        unlabeled = _corpus(cell.resources[0]).train.texts
    model = (_Uncalibrated if cell.model == "weft" else partial(create, cell.model))(random_state=cell.seed)
    model = (
        model.set_params(min_texts=cell.params["min_texts"])
        if "min_texts" in cell.params
        else as_published(model)
    )
    if "without" in cell.params:
        model._recipe = replace(model._recipe, **{cell.params["without"]: 0.0})
    outcome = _measure(model, train, unlabeled[:_UNLABELED], rest.take(range(size)), "validation")
    return replace(outcome, metrics={"accuracy": outcome.metrics["accuracy"]})


def _measure(model: Any, train: Split, unlabeled: list[str], scored: Split, split: str) -> Outcome:
    started = perf_counter()
    model.fit(train.texts, train.labels, **({"unlabeled": unlabeled} if unlabeled else {}))
    timings = {"training": perf_counter() - started}
    # The confidence is what cross-validation set, before that of an unfamiliar text is lowered.
    model.familiarity_ = None
    probabilities = model._score(scored.texts).probabilities
    correct = model.classes_[probabilities.argmax(axis=1)] == scored.labels
    metrics = {
        "accuracy": float(correct.mean()),
        "calibration_error": calibration_error(probabilities.max(axis=1), correct),
    }
    sizes = {"train": len(train), "unlabeled": len(unlabeled), split: len(scored)}
    return Outcome(metrics, sizes, timings=timings)
