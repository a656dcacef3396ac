"""What a worker does for each cell of the InducT-GCN paper."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from wordweft.datasets.augment import enlarged
from wordweft.datasets.corpora import Split, augmented_test, limited, load_corpus
from wordweft.errors import unknown_name
from wordweft.models.induct.baselines.cnn_lstm import SequenceBaseline
from wordweft.models.induct.baselines.transductive import SGC, OneLayerSGC, TextGCN, UntunedSGC, joint_graph
from wordweft.models.induct.graph import build_graph
from wordweft.models.induct.propagation import S2GC_POWERS
from wordweft.models.induct.tokens import Vocabulary, tokenize
from wordweft.models.registry import MODELS, create
from wordweft.models.vectors.store import load_vectors
from wordweft.replication.engine.cells import Cell, Outcome
from wordweft.replication.papers_rules import as_published
from wordweft.replication.pipeline import pipeline_folder

SMOKE_EPOCHS = 3

BASELINES: dict[str, Callable[[], Any]] = {
    "tfidf-svm": lambda: make_pipeline(TfidfVectorizer(), SVC()),
    "tfidf-lr": lambda: make_pipeline(TfidfVectorizer(), LogisticRegression()),
    "cnn": partial(SequenceBaseline, structure="cnn"),  # This paper's, and not the thesis's.
    "lstm": partial(SequenceBaseline, structure="lstm"),
    "textgcn": TextGCN,
    "sgc-untuned": UntunedSGC,
    "sgc-one-layer": OneLayerSGC,
    "sgc": SGC,
    "s2gc": partial(SGC, powers=S2GC_POWERS),
}


@dataclass(frozen=True)
class Experiment:
    """A model ready on its data. `run` fits it, and returns its labels for the test set."""

    train: Split
    test: Split
    model: Any
    run: Callable[[], NDArray[Any]]
    graph_seconds: float | None

    @classmethod
    def of(cls, model: Any, train: Split, test: Split) -> Self:
        if hasattr(model, "joint_graph") or isinstance(model, TextGCN | SGC):
            graph = getattr(model, "joint_graph", joint_graph)(train.texts, train.labels, test.texts)
            fit = partial(model.fit_prepared, graph, model.prepare(graph))
            return cls(train, test, model, lambda: fit().transduction_, graph.graph_seconds)
        prepared = model.prepare(train.texts, train.labels) if hasattr(model, "prepare") else None
        fit = (
            partial(model.fit_prepared, prepared)
            if prepared
            else partial(model.fit, train.texts, train.labels)
        )
        seconds = getattr(prepared, "graph_seconds", None)
        return cls(train, test, model, lambda: fit().predict(test.texts), seconds)

    def outcome(self, metrics: dict[str, float], timings: dict[str, float], **details: Any) -> Outcome:
        """With the last run's sizes and history."""
        held_out = len(getattr(self.model, "validation_rows_", ()))
        history = getattr(self.model, "history_", {})
        sizes = {"train": len(self.train) - held_out, "validation": held_out, "test": len(self.test)}
        rounded = {name: [float(f"{loss:.4g}") for loss in losses] for name, losses in history.items()}
        return Outcome(metrics, sizes, rounded, timings, details)


# The last experiment, so that its graph and its traced step serve all of its seeds.
_last: dict[Cell, Experiment] = {}


def classify(cell: Cell) -> Outcome:
    """Fit one model with one seed, and score it on the test set."""
    seedless = replace(cell, seed=0)
    if cell.timed or seedless not in _last:
        _last.clear()
        _last[seedless] = _prepare(cell)
    experiment = _last[seedless]
    model = experiment.model  # A pipeline's steps get the seed too.
    model.set_params(**{name: cell.seed for name in model.get_params() if name.endswith("random_state")})
    started = perf_counter()
    predicted = experiment.run()
    timings = {"training": perf_counter() - started}
    if experiment.graph_seconds is not None:
        timings["graph"] = experiment.graph_seconds

    metrics = {"accuracy": float(np.mean(predicted == np.asarray(experiment.test.labels)))}
    if history := getattr(model, "history_", {}):
        metrics["epochs"] = len(history["loss"])
    if cell.model in ("induct-gcn", "textgcn"):
        keras_model = model.model_
        first, second = (
            int(np.prod(keras_model.get_layer(f"{n}_layer").kernel.shape)) for n in ("first", "second")
        )
        metrics |= {"first_layer": first, "second_layer": second, "weights": first + second}
        metrics["biases"] = keras_model.count_params() - first - second
    return experiment.outcome(metrics, timings, **({"l2": model.l2_} if hasattr(model, "l2_") else {}))


def _splits(corpus_name: str, params: dict[str, Any]) -> tuple[Split, Split]:
    """The training and test sets. Each parameter that chooses them is taken out of `params`."""
    corpus = load_corpus(corpus_name)
    if params.pop("full", False):
        train = corpus.train
    elif "percent" in params:
        train = corpus.train.take(range(len(corpus.train) * params.pop("percent") // 100))
    else:
        train = limited(corpus, params.pop("draw", 0))[0]
    test = corpus.test
    assert test is not None
    if params.keys() >= {"test_size", "neighbours", "synonyms"}:
        near = load_vectors(params.pop("neighbours"))
        test = enlarged(test, params.pop("test_size"), near.words, near.matrix, params.pop("synonyms"))
    elif "test_size" in params:
        test = augmented_test(corpus, params.pop("test_size"))
    return train, test


def _prepare(cell: Cell) -> Experiment:
    params = {name: value for name, value in cell.params.items() if name != "timed"}  # That is the runner's.
    train, test = _splits(cell.corpus, params)
    return Experiment.of(_model(cell, params), train, test)


def _model(cell: Cell, params: dict[str, Any]) -> Any:
    makers = {name: partial(create, name) for name in MODELS} | BASELINES
    if cell.model not in makers:
        raise unknown_name("model", cell.model, makers)
    model = as_published(makers[cell.model]())
    settable = [name for name in model.get_params() if not name.endswith("random_state")]
    cell.refuse_unused(*settable, *(cell.params.keys() - params))
    if cell.scale == "smoke" and "epochs" in settable:
        model.set_params(epochs=SMOKE_EPOCHS)
    if "parser" in params:
        params = params | {"parser": pipeline_folder(params["parser"])}
    return model.set_params(**params)


def describe(cell: Cell) -> Outcome:
    """Table 1's statistics. Words and lengths are those of the limited set, after filtering."""
    cell.refuse_unused()
    corpus = load_corpus(cell.corpus)
    train, test = limited(corpus)[0], corpus.test
    assert test is not None
    vocabulary, documents = Vocabulary.learn_and_encode(train.texts)
    adjacency, n = build_graph(documents).adjacency, len(documents)
    metrics = {
        "full_train": len(corpus.train),
        "limited_train": len(train),
        "test": len(test),
        "words": len(vocabulary),
        "nodes": adjacency.shape[0],
        "edges": adjacency.nnz,
        "tf_idf_sum": float(adjacency[:n, n:].sum(dtype=np.float64)),
        "pmi_sum": float(adjacency[n:, n:].sum(dtype=np.float64)) - len(vocabulary),
        "classes": len({*corpus.train.labels, *test.labels}),
        "limited_classes": len(set(train.labels)),
        "average_length": float(documents.lengths.mean()),
    }
    return Outcome(metrics, {"train": len(train), "test": len(test)})


def example_graph(cell: Cell) -> Outcome:
    """The graph and the input vectors of a few documents, with every word kept."""
    cell.refuse_unused("documents")
    texts = cell.params["documents"]
    vocabulary = Vocabulary(sorted({word for text in texts for word in tokenize(text)}))
    graph = build_graph(vocabulary.encode(texts))
    details = {
        "documents": texts,
        "words": vocabulary.words,
        "features": graph.features.toarray().tolist(),
        "adjacency": graph.adjacency.toarray().tolist(),
    }
    return Outcome({"nodes": graph.adjacency.shape[0]}, details=details)
