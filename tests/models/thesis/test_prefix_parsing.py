"""Parsing an embedder's prefixes before it trains."""

import threading
from itertools import islice

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st
from sentence_fixtures import VECTORS, real_parser

from wordweft import ContextualEmbedder
from wordweft.datasets.corpora import load_corpus
from wordweft.models.cache import ParseStore
from wordweft.models.parsing.parser import Parser
from wordweft.models.thesis import prefix_parsing, prefixes
from wordweft.models.thesis.cleaning import clean
from wordweft.models.thesis.prefix_parsing import parse_ahead, prefix_heads
from wordweft.models.thesis.reader import SentenceReader
from wordweft.models.thesis.vectors import SentenceVectors
from wordweft.progress import show_progress

SENTENCES = list(map(clean, load_corpus("sample").train.texts[:20]))
INDEX = dict.fromkeys(prefixes.count_vocabulary(SENTENCES, 2), 0)
SHARD = prefixes.shard_of(SENTENCES, INDEX)


@pytest.fixture
def parser(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path))
    monkeypatch.setattr(prefix_parsing, "_PREFIXES_A_TASK", 20)
    return real_parser()


def test_a_shard_is_encoded_as_the_list_of_its_prefixes_is(parser, monkeypatch):
    monkeypatch.setattr(prefixes, "MAX_PREFIX", 6)
    monkeypatch.setattr(prefixes, "PREFIXES_A_SHARD", 50)
    reader = SentenceReader.of(SentenceVectors.select(VECTORS, []), "both", parser)
    for shard in prefixes.shards([*SENTENCES, "unheard", SENTENCES[-1]], INDEX):
        rows = np.arange(len(shard))
        found, expected = reader.encode(shard).batch(rows), reader.encode(list(shard)).batch(rows)
        np.testing.assert_equal(found, expected)


def test_two_processes_wait_their_turn_and_parse_as_one_does(parser, monkeypatch, capsys):
    expected = np.concatenate(parser.parse(list(SHARD)))
    monkeypatch.setattr(prefix_parsing, "_process_count", lambda *arguments: 2)
    monkeypatch.setattr("wordweft.progress._SECONDS_BETWEEN_LINES", 0)
    monkeypatch.delattr(Parser, "parse")  # So only other processes can.
    other_run = FileLock(ParseStore().path.with_suffix(".lock"), thread_local=False)
    other_run.acquire()
    threading.Timer(1.5, other_run.release).start()
    with show_progress():
        parse_ahead(parser, [SHARD], len(SHARD))
    np.testing.assert_array_equal(prefix_heads(parser, SHARD), expected)
    lines = capsys.readouterr().err.splitlines()
    assert "waiting for another run" in lines[0]
    assert lines[-1].startswith(f"Parsing prefixes: {len(SHARD)} of {len(SHARD)}")


def test_an_interrupted_run_goes_on_where_it_stopped(parser, monkeypatch):
    tasks, parse = [], prefix_parsing._parse

    def interrupted_once(parser, task):
        tasks.append(task)
        if len(tasks) == 3:
            raise KeyboardInterrupt
        return parse(parser, task)

    monkeypatch.setattr(prefix_parsing, "_parse", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        parse_ahead(parser, [SHARD], len(SHARD))
    parse_ahead(parser, [SHARD], len(SHARD))
    del tasks[2]
    assert sum(map(prefix_parsing._size, tasks)) == len(SHARD)


@pytest.mark.parametrize(
    ("cores", "gigabytes", "count", "expected"),
    [(8, 100, 10**6, 8), (64, 5, 10**6, 4), (8, 0.1, 10**6, 1), (8, 100, 9_000, 2), (8, 100, 50, 1)],
)
def test_the_processes_fit_the_cores_the_memory_and_the_work(
    parser, monkeypatch, cores, gigabytes, count, expected
):
    monkeypatch.setattr(prefix_parsing, "cores", lambda: cores)
    monkeypatch.setattr(prefix_parsing, "available_memory", lambda: int(gigabytes * 1e9))
    assert prefix_parsing._process_count(parser, count) == expected


@given(st.integers(1, 60), st.integers(1, 30))
def test_the_shards_reached_are_those_that_training_uses(monkeypatch, steps, batch_size):
    monkeypatch.setattr(prefixes, "SENTENCES_A_SHARD", 3)
    used = dict.fromkeys(
        str(shard.sentences) for shard, _ in islice(prefixes.schedule(SENTENCES, INDEX, batch_size, 0), steps)
    )
    reached = prefixes.shards_reached(SENTENCES, INDEX, batch_size, steps)
    assert [str(shard.sentences) for shard in reached] == list(used)


def test_nothing_is_parsed_once_training_has_begun(parser, monkeypatch):
    import keras

    monkeypatch.setattr(prefixes, "SENTENCES_A_SHARD", 3)
    forbid = keras.callbacks.LambdaCallback(on_train_begin=lambda _: monkeypatch.delattr(Parser, "parse"))
    model = ContextualEmbedder("arma", vectors=VECTORS, steps=3, width=2, min_count=2, random_state=0)
    assert model.fit(SENTENCES, callbacks=[forbid]).perplexity_ > 1
