"""How InducT-GCN's time and peak memory grow, and what the largest graphs need.

    python benchmarks/scale.py [graph] [training] [prediction] [R8] [20NG-textgcn]

Each measurement has a process of its own. Growth is from R8's limited set to ten times its rows, and from
the test set to ten copies of it. Memory is the peak of the whole process unless it is called added.
"""

import gc
import multiprocessing
import resource
import sys
import threading
import timeit
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from time import perf_counter

import psutil

from wordweft import InductGCNClassifier
from wordweft.datasets.corpora import limited, load_corpus
from wordweft.models.backend.devices import start_backend
from wordweft.models.induct.graph import build_graph, normalize
from wordweft.models.induct.tokens import Vocabulary

EPOCHS = 10
Figures = dict[str, float]


@contextmanager
def measured(figures: Figures) -> Iterator[None]:
    gc.collect()
    process, done = psutil.Process(), threading.Event()
    before = peak = process.memory_info().rss

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.002):
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    started = perf_counter()
    try:
        yield
    finally:
        figures["seconds"] = perf_counter() - started
        done.set()
        watcher.join()
        peak = max(peak, process.memory_info().rss)
        figures |= {"peak MB": peak / 1e6, "added MB": (peak - before) / 1e6}


def fastest(work: Callable[[], object], calls: int = 1) -> float:
    return min(timeit.repeat(work, number=calls, repeat=5)) / calls


def graph(times: int) -> Figures:
    corpus, figures = load_corpus("R8"), Figures()
    texts = corpus.train.texts[: times * len(limited(corpus)[0])]

    def build() -> int:
        return normalize(build_graph(Vocabulary.learn_and_encode(texts)[1]).adjacency).nnz

    with measured(figures):
        edges = build()
    return {"edges": edges, "characters": sum(map(len, texts)), **figures, "seconds": fastest(build)}


def training(times: int) -> Figures:
    start_backend("cpu")
    corpus, figures = load_corpus("R8"), Figures()
    train = corpus.train.take(range(times * len(limited(corpus)[0])))
    model = InductGCNClassifier(epochs=EPOCHS, random_state=0)
    # What TensorFlow loads on first use is no part of the growth.
    model.fit(train.texts[:20], train.labels[:20])
    with measured(figures):
        prepared = model.prepare(train.texts, train.labels)
        model.fit_prepared(prepared)
    started = perf_counter()
    model.fit_prepared(prepared)
    return {
        "edges": prepared.graph.adjacency_.nnz,
        **figures,
        "ms an epoch": 1000 * (perf_counter() - started) / EPOCHS,
    }


def prediction(times: int) -> Figures:
    start_backend("cpu")
    corpus = load_corpus("R8")
    train = limited(corpus)[0]
    assert corpus.test
    model = InductGCNClassifier(epochs=EPOCHS, random_state=0).fit(train.texts, train.labels)
    texts = corpus.test.texts * times
    # Both sizes are timed over equally long spans: the best of short ones dodges more of the machine's noise.
    seconds = fastest(lambda: model.predict(texts), calls=10 // times)
    tracemalloc.start()  # It reuses memory that training freed, which the process's size would not show.
    model.predict(texts)
    return {"texts": len(texts), "seconds": seconds, "added MB": tracemalloc.get_traced_memory()[1] / 1e6}


def whole_corpus(name: str) -> Figures:
    start_backend("cpu")
    train = load_corpus(name).train
    model = InductGCNClassifier(epochs=EPOCHS, random_state=0)
    prepared = model.prepare(train.texts, train.labels)
    started = perf_counter()
    model.fit_prepared(prepared)
    return {
        "edges": prepared.graph.adjacency_.nnz,
        "graph seconds": prepared.graph_seconds,
        "seconds an epoch": (perf_counter() - started) / EPOCHS,
        "peak GB": peak_gigabytes(),
    }


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts in KiB.


def alone(measure: Callable[..., Figures], argument: object) -> Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, argument).result()


def shown(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def show_growth(step: Callable[[int], Figures]) -> None:
    small, large = alone(step, 1), alone(step, 10)
    for name, before in small.items():
        after = large[name]
        print(f"{step.__name__}, {name}: {shown(before)} to {shown(after)}, ×{after / before:.1f}")


if __name__ == "__main__":
    steps = {step.__name__: step for step in (graph, training, prediction)}
    for part in sys.argv[1:] or [*steps, "R8", "20NG-textgcn"]:
        if part in steps:
            show_growth(steps[part])
        else:
            found = alone(whole_corpus, part)
            print(f"all of {part}:", ", ".join(f"{shown(value)} {name}" for name, value in found.items()))
