"""What the processes of gpu.py measure."""

import platform
import resource
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import mean, median
from typing import Any
from unittest.mock import patch

import keras
import numpy as np
from equal_weights import first_steps
from gpu_host import COUNTS, VECTOR_WIDTH, VOCABULARY

from wordweft import CorpusGraphBuilder, InductGCNClassifier
from wordweft.datasets.corpora import limited, load_corpus
from wordweft.models import backend
from wordweft.models.backend.devices import start_backend
from wordweft.models.parsing.parser import find_parser
from wordweft.models.thesis import prefixes
from wordweft.models.thesis.batches import length_buckets
from wordweft.models.thesis.classifier_model import sentence_classifier
from wordweft.models.thesis.classifier_training import Labelled, train_classifier
from wordweft.models.thesis.cleaning import clean
from wordweft.models.thesis.embedder_model import next_word_model
from wordweft.models.thesis.embedder_training import train_next_word
from wordweft.models.thesis.reader import SentenceReader
from wordweft.models.thesis.vectors import SentenceVectors, _Saved
from wordweft.replication.engine.cells import Cell
from wordweft.replication.engine.records import Record, Store
from wordweft.replication.engine.worker import attempt
from wordweft.replication.induct.experiments import runs
from wordweft.replication.thesis import experiments
from wordweft.workflows.device_checks import DEVICE_CHECKS

__all__ = ["epochs", "r8_row", "speeds", "start_backend", "thesis_cell", "traces"]

Figures = dict[str, Any]

THESIS_CELL = experiments.classifier("disaster", "GloVe", "ARMAConv+Bi-LSTMs", "cpu")
FEWEST_STEPS = 4
# On a CPU, one message an edge takes 800 bytes an edge, and is far behind CSR on larger graphs.
MOST_EDGES_TO_GATHER = 1_000_000


def clock() -> Callable[[], float]:
    return time.perf_counter if backend.gpus() else time.process_time


def traces() -> tuple[Figures, Figures]:
    """One model's failure does not hide the others' results."""
    backend.use_full_precision()
    found: Figures = {}
    for name in DEVICE_CHECKS:
        try:
            found[name] = first_steps(name)[1]
        except Exception:
            found[name] = traceback.format_exc()[-1500:]
    import torch

    versions = {"python": platform.python_version(), "torch": torch.__version__, "keras": keras.__version__}
    return found, {"device": (backend.gpus() or ["CPU"])[0], **{k: str(v) for k, v in versions.items()}}


def again(cell: Cell, root: Path) -> tuple[Record, Record]:
    """The cell's new record, and its committed one."""
    result, committed = attempt(cell, "auto"), Store(root / "results").read(cell)
    assert result.record and committed, result.traceback or result.error or "the cell has no record"
    return result.record, committed


def r8_row(root: Path) -> Figures:
    new, old = zip(*(again(cell, root) for cell in runs("induct-gcn", "R8", "cpu")), strict=True)
    accuracies = [record.metrics["accuracy"] for record in new]
    return {
        "accuracy": mean(accuracies),
        "deviation": float(np.std(accuracies)),
        "recorded": mean(record.metrics["accuracy"] for record in old),
        "seconds": sum(record.seconds for record in new),
    }


def thesis_cell(root: Path, folder: Path) -> Figures:
    with patch.object(SentenceVectors, "select", lambda *_: SentenceVectors.read(folder / "vectors")):
        new, old = again(THESIS_CELL, root)
    losses = {"first epoch's loss": [record.history["loss"][0] for record in (new, old)]}
    pairs = {name: [new.metrics[name], old.metrics[name]] for name in new.metrics} | losses
    return {name: {"now": now, "recorded": then} for name, (now, then) in pairs.items()} | {
        "seconds": new.seconds
    }


class Enough(BaseException):
    """Ends a training that has been timed for long enough."""


def epochs(graph: str, seconds: float) -> Figures:
    """The median of a training step and a validation pass, on the same graph and widths."""
    corpus, now, starts = load_corpus("R8"), clock(), []
    train = corpus.train if graph == "full" else limited(corpus)[0]
    model = InductGCNClassifier(epochs=10**6, patience=10**6, min_texts=1, random_state=0)
    prepared = model.prepare(train.texts, train.labels)

    def timed(epoch: Callable[..., Any]) -> Callable[..., Any]:
        def noted(*batch: Any) -> Any:
            starts.append(now())
            if len(starts) > FEWEST_STEPS + 1 and starts[-1] - starts[1] > seconds / 2:
                raise Enough
            return epoch(*batch)

        return noted

    def milliseconds(training: Callable[[], Any]) -> float:
        starts.clear()
        with suppress(Enough):
            training()
        return 1000 * median(end - start for start, end in pairwise(starts[1:]))

    loop = prepared.trainer._trainer
    loop.step = timed(loop.step)  # Each epoch ends by reading its losses, so the GPU has finished it.
    ours, theirs = milliseconds(lambda: model.fit_prepared(prepared)), {}
    for path, epoch in peer_epochs(
        CorpusGraphBuilder(min_texts=1).fit(train.texts), prepared.targets
    ).items():
        theirs[path] = milliseconds(lambda epoch=epoch: list(iter(timed(epoch), None)))
    return {"edges": prepared.graph.adjacency_.nnz, "wordweft, ms": ours, "PyTorch Geometric, ms": theirs}


def peer_epochs(graph: CorpusGraphBuilder, labels: Any) -> dict[str, Callable[[], float]]:
    """An epoch of PyTorch Geometric's `GCNConv`, by each of its sparse paths."""
    import torch
    from torch_geometric.nn import GCNConv

    warnings.simplefilter("ignore")  # That CSR is in beta.
    device = "cuda" if backend.gpus() else "cpu"
    features, adjacency = (
        torch.sparse_csr_tensor(a.indptr.astype("int64"), a.indices.astype("int64"), a.data, a.shape).to(
            device
        )
        for a in (graph.features_, graph.adjacency_)
    )
    rows, held_out = np.random.default_rng(0).permutation(len(labels)), len(labels) // 10
    targets, validation, train = (
        torch.tensor(a, device=device) for a in (labels, *np.split(rows, [held_out]))
    )

    def epoch_on(*edges: Any) -> Callable[[], float]:
        first = GCNConv(features.shape[1], 200, normalize=False)
        first.lin = torch.nn.Sequential(first.lin, torch.nn.Dropout(0.5))
        dropout, second = torch.nn.Dropout(0.5), GCNConv(200, int(labels.max()) + 1, normalize=False)
        model = torch.nn.ModuleList([first, dropout, second]).to(device)
        optimizer = torch.optim.Adam(model.parameters(), lr=0.02, fused=True)

        def loss(rows: Any) -> Any:
            logits = second(dropout(first(features, *edges).relu()), *edges)
            return torch.nn.functional.cross_entropy(logits[rows], targets[rows])

        def epoch() -> float:
            model.train()
            optimizer.zero_grad()
            loss(train).backward()
            optimizer.step()
            model.eval()
            with torch.no_grad():
                return loss(validation).item()

        return epoch

    paths = {"CSR": epoch_on(adjacency)}
    if device == "cuda" or graph.adjacency_.nnz <= MOST_EDGES_TO_GATHER:
        listed = adjacency.to_sparse_coo().coalesce()
        paths["edge list"] = epoch_on(listed.indices(), listed.values())
    return paths


def words_a_second(training: Callable[[], Any], seconds: float, barrier: Any) -> float:
    """Of the real loop, which makes its batches as it goes. Those who share `barrier` start together."""
    now, warm_up, compile_step = clock(), 20 if backend.gpus() else 1, backend.compile
    words, started, last = [], 0.0, None

    def timed(step: Callable[..., Any], calls: float) -> Callable[..., Any]:
        compiled = compile_step(step, calls)

        def run(batch: dict[str, Any], *rest: Any) -> Any:
            nonlocal started, last
            if len(words) == warm_up:
                keras.ops.convert_to_numpy(last)  # Wait for the GPU.
                barrier.wait()
                started = now()
            if len(words) >= warm_up + FEWEST_STEPS and now() - started > seconds:
                raise Enough
            words.append(int(batch["mask"].sum()))
            last = compiled(batch, *rest)
            return last

        return run

    with patch.object(backend, "compile", timed), suppress(Enough):
        training()
    keras.ops.convert_to_numpy(last)
    return sum(words[warm_up:]) / (now() - started)


def reader_for(texts: list[list[str]]) -> SentenceReader:
    """With the real parses, and random vectors: their values do not change the cost of a step."""
    words = sorted({word for text in texts for word in text})
    matrix = np.random.default_rng(0).standard_normal((len(words), VECTOR_WIDTH), np.float32)
    return SentenceReader.of(SentenceVectors("random", 1.0, _Saved(words, matrix)), "both", find_parser())


def tweets() -> list[list[str]]:
    return [clean(text).split() for text in load_corpus("disaster").train.texts]


def wikipedia(folder: Path) -> tuple[list[str], dict[str, int]]:
    """One shard's sentences, and an index in which every word of theirs is to be predicted."""
    sentences = (folder / "sentences.txt").read_text("utf-8").splitlines()
    return sentences, {word: row for row, word in enumerate(prefixes.count_vocabulary(sentences, 1))}


def speeds(folder: Path, seconds: float, barrier: Any) -> Figures:
    """Training at the widths, batches and vocabulary of `--scale paper`."""
    rng, settings = np.random.default_rng(0), dict(experiments.CLASSIFIER_SETTINGS["paper"], epochs=10**4)
    texts = reader_for(words := tweets()).encode(words)
    model = sentence_classifier("arma-bilstm", VECTOR_WIDTH, 2, settings.pop("width"))
    train = Labelled(texts, rng.integers(2, size=len(texts)))
    rate = words_a_second(
        lambda: train_classifier(model, train, learning_rate=0.003, rng=rng, **settings), seconds, barrier
    )
    classifier = {"sentences a second": rate / float(texts.lengths.mean())}

    (sentences, index), settings = wikipedia(folder), experiments.EMBEDDER_SETTINGS["paper"]
    shard, size = next(prefixes.shards(sentences, index)), settings["batch_size"]
    rate = words_a_second(
        lambda: train_next_word(
            next_word_model("arma-elmo", VECTOR_WIDTH, VOCABULARY, settings["width"]),
            prefixes.schedule(sentences, index, size, 0),
            reader_for(shard.sentences).encode,
            COUNTS,
            **{name: settings[name] for name in ("steps", "batch_size", "learning_rate")},
            seed=0,
            checkpoint=None,
        ),
        seconds,
        barrier,
    )
    shards_a_second = rate / int(shard.lengths.sum())
    embedder = {
        "sentences a second": shards_a_second * len(list(shard.by_sentence())),
        "steps a second": shards_a_second * len(length_buckets(shard.lengths, size)),
        "peak GB on the host": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
    }
    return {"arma-bilstm": classifier, "arma-elmo": embedder}
