"""The part `host` of gpu.py: what the host spends on a step and on a batch, however fast the device is.

A step is timed on two texts of three words and layers four wide, where the arithmetic takes no time. Batches
are made at the sizes of `--scale paper`. Words, vectors and parses are random, so nothing need be fetched.
This runs in each checkout that is timed, so it uses only what they all have.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from wordweft.models.backend.devices import start_backend
from wordweft.models.parsing.parser import Parser
from wordweft.models.thesis import prefixes
from wordweft.models.thesis.reader import SentenceReader
from wordweft.models.thesis.vectors import SentenceVectors, _Saved

# The thesis's section 3.1, and the Google News vectors.
PREFIXES, VOCABULARY, VECTOR_WIDTH = 137_872_139, 189_010, 300
COUNTS = PREFIXES // (12 * np.arange(1, VOCABULARY + 1))  # By Zipf's law.
STEPS_A_TURN, SHARDS = 25, 2
RNG = np.random.default_rng(0)

Turn = Callable[[], int]
"""Does some work, and returns how many steps or batches that was."""


class RandomParser(Parser):
    def parse(self, texts: list[Any]) -> list[Any]:
        """Each word depends on one of the four before it."""
        return [np.maximum(np.arange(len(text)) - RNG.integers(1, 5, len(text)), 0) for text in texts]


class Caught(BaseException):
    """Ends a training before its first step, with the trainer and its batches."""


def caught(training: Callable[[], Any]) -> tuple[Any, Iterator[Any]]:
    from wordweft.models.training.loop import Trainer

    def stop(trainer: Trainer, batches: Any, *_: Any, **__: Any) -> None:
        raise Caught(trainer, iter(batches))

    try:
        with patch.object(Trainer, "fit", stop):
            training()
    except Caught as found:
        return found.args
    raise AssertionError("The loop was never reached.")


def texts(count: int, mean_length: int) -> list[list[str]]:
    lengths = 2 + RNG.gamma(3, (mean_length - 2) / 3, count).round().astype(int)
    words = RNG.choice(VOCABULARY, lengths.sum(), p=COUNTS / COUNTS.sum()).astype(str)
    return [each.tolist() for each in np.split(words, np.cumsum(lengths)[:-1])]


def reader(sentences: list[list[str]], width: int, graph: bool = True) -> SentenceReader[Any]:
    words = sorted({word for sentence in sentences for word in sentence})
    vectors = SentenceVectors("random", 1.0, _Saved(words, RNG.standard_normal((len(words), width), "f")))
    return SentenceReader(vectors, "both" if graph else None, ("random", "1"), None)


def classifier(structure: str, sentences: list[list[str]], vector_width: int, batch_size: int) -> Any:
    from wordweft.models.thesis.classifier_model import sentence_classifier
    from wordweft.models.thesis.classifier_training import Labelled, train_classifier

    encoded = reader(sentences, vector_width, "arma" in structure).encode(sentences)
    train = Labelled(encoded, np.arange(len(sentences)) % 2)
    model, settings = sentence_classifier(structure, vector_width, 2, 4), {"epochs": 10**6, "rng": RNG}
    return caught(
        partial(train_classifier, model, train, batch_size=batch_size, learning_rate=1e-4, **settings)
    )


def embedder(sentences: list[list[str]], vector_width: int, batch_size: int, counts: Any) -> Any:
    from wordweft.models.thesis.embedder_model import next_word_model
    from wordweft.models.thesis.embedder_training import train_next_word

    index = {str(word): word for word in range(len(counts))}
    schedule = prefixes.schedule(list(map(" ".join, sentences)), index, batch_size, 0)
    model, encode = (
        next_word_model("arma-elmo", vector_width, len(counts), 4),
        reader(sentences, vector_width).encode,
    )
    settings = {
        "steps": 10**6,
        "batch_size": batch_size,
        "learning_rate": 1e-4,
        "seed": 0,
        "checkpoint": None,
    }
    return caught(partial(train_next_word, model, schedule, encode, counts, **settings))


def steps(trainer: Any, batches: Iterator[Any]) -> Turn:
    batch = next(batches)
    return lambda: len([trainer.step(*batch) for _ in range(STEPS_A_TURN)])


def making(batches: Iterator[Any], count: int) -> Turn:
    return lambda: sum(1 for _ in islice(batches, count))


def turns() -> dict[str, Turn]:
    from wordweft.models.thesis.batches import length_buckets

    tiny, found = [["0", "1", "2"], ["2", "1", "0"]], {}
    for structure in ("cnn", "bilstm", "arma", "arma-bilstm"):
        found[f"a step of {structure}"] = steps(*classifier(structure, tiny, 4, 2))
    found["a step of the embedder"] = steps(*embedder(tiny, 4, 2, COUNTS[:3]))
    found["a batch for a classifier"] = making(classifier("arma", texts(6_400, 19), VECTOR_WIDTH, 128)[1], 50)
    # A turn is a pass over whole shards, so it pays for splitting and encoding them.
    sentences = texts(SHARDS * prefixes.SENTENCES_A_SHARD, 22)
    shards = prefixes.shards(list(map(" ".join, sentences)), {str(word): 0 for word in range(VOCABULARY)})
    count = sum(len(length_buckets(shard.lengths, 1024)) for shard in shards)
    found["a batch for an embedder"] = making(embedder(sentences, VECTOR_WIDTH, 1024, COUNTS)[1], count)
    return found


def serve(device: str) -> None:
    """Name the measures. Then answer each name with the milliseconds of processor time that one takes."""
    start_backend(device, threads=1)
    parser = RandomParser(Path(), "random", "1", "en", "random")
    with tempfile.TemporaryDirectory() as cache, patch.object(SentenceReader, "parser", lambda _: parser):
        os.environ["WORDWEFT_CACHE"] = cache
        measures = turns()
        for turn in measures.values():  # Steps are traced, and parses are cached.
            turn()
        sys.stdin.readline()
        print(json.dumps(list(measures)), flush=True)
        for name in sys.stdin:
            started = time.process_time()
            done = measures[name.strip()]()
            print(1000 * (time.process_time() - started) / done, flush=True)
