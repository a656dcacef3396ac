import math
import re

import dense_reference
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from requirements import missing

from wordweft import UserError
from wordweft.datasets.corpora import limited, load_corpus
from wordweft.models.induct import co_occurrence
from wordweft.models.induct.graph import build_graph, normalize
from wordweft.models.induct.stop_words import STOP_WORDS
from wordweft.models.induct.tokens import Vocabulary, tokenize

WORDS = Vocabulary(f"w{i}" for i in range(7))
corpora = st.lists(st.lists(st.integers(0, 6), max_size=12), min_size=1, max_size=7)


def encode(documents):
    return WORDS.encode([" ".join(f"w{i}" for i in document) for document in documents])


def test_tokens_by_hand():
    assert tokenize("Don't (re)use it's café, OK?! We've 2-3") == (
        ["do", "n't", "(", "re", ")", "use", "it", "'s", "caf", ",", "ok", "?", "!", "we", "'ve", "2", "3"]
    )


@given(
    st.lists(st.sampled_from(["n't", "'s", "'ll", "'", "A", "b", "(", "?", "é", " ", "\n", "-", "\ud800"]))
)
def test_tokens_agree_with_regular_expressions(pieces):
    text = re.sub(r"[^A-Za-z0-9(),!?'`]", " ", "".join(pieces))
    text = re.sub(r"([(),!?])", r" \1 ", re.sub(r"('s|'ve|n't|'re|'d|'ll)", r" \1", text))
    assert tokenize("".join(pieces)) == text.lower().split()


def test_stop_list_has_the_papers_length():
    assert len(STOP_WORDS) == 179


@pytest.mark.parametrize(
    ("name", "words", "length"),
    [("R8", 1878, "62.22"), ("R52", 2327, "66.98"), ("Ohsumed", 2667, "123.70"), ("MR", 605, "7.25")],
)
def test_published_word_counts_and_lengths(name, words, length):
    try:
        texts = limited(load_corpus(name))[0].texts
    except UserError as error:
        missing(str(error))
    vocabulary = Vocabulary.learn_and_encode(texts)[0]
    assert (len(vocabulary), f"{vocabulary.encode(texts).lengths.mean():.2f}") == (words, length)


def test_figure_1_by_hand():
    graph = build_graph(Vocabulary(["w1", "w2", "w3", "w4"]).encode(["w1 w1 w2 w3", "w3 w4"]))
    a = math.log(2)
    expected = [
        [1, 0, 2 * a, a, 0, 0],
        [0, 1, 0, 0, 0, a],
        [2 * a, 0, 1, a, 0, 0],
        [a, 0, a, 1, 0, 0],
        [0, 0, 0, 0, 1, 0],
        [0, a, 0, 0, 0, 1],
    ]
    np.testing.assert_allclose(graph.adjacency.toarray(), expected, rtol=1e-6)
    features = np.vstack([[a / 2, a / 4, 0, 0], [0, 0, 0, a / 2], np.eye(4)])
    np.testing.assert_allclose(graph.features.toarray(), features, rtol=1e-6)


@given(corpora, st.integers(1, 6) | st.just(2**70), st.sampled_from([5, 10**6]))
def test_graph_agrees_with_the_dense_version(documents, window_size, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(co_occurrence, "_CHUNK", chunk)
        graph = build_graph(encode(documents), window_size)
    adjacency, features, _ = dense_reference.graph(documents, len(WORDS), window_size)
    np.testing.assert_allclose(graph.adjacency.toarray(), adjacency, atol=1e-5)
    np.testing.assert_allclose(graph.features.toarray(), features, atol=1e-5)
    np.testing.assert_allclose(
        normalize(graph.adjacency).toarray(), dense_reference.normalize(adjacency), atol=1e-5
    )
    assert graph.adjacency.nnz == np.count_nonzero(adjacency)


def test_a_window_counts_a_repeated_word_once():
    # The windows are 010, 100 and 002, and the empty document.
    windows, alone, together = co_occurrence.count_windows(encode([[0, 1, 0, 0, 2], []]), 3)
    assert (windows, alone[:3].tolist()) == (4, [3, 2, 1])
    assert together.toarray()[:3, :3].tolist() == [[0, 2, 1], [2, 0, 0], [1, 0, 0]]


@given(st.lists(st.lists(st.sampled_from(["cat", "dog", "the", "?", "eel"])).map(" ".join)))
def test_learning_encodes_as_encode_does(texts):
    texts = [*texts, "owl owl"]
    vocabulary, documents = Vocabulary.learn_and_encode(texts)
    again = vocabulary.encode(texts)
    assert (documents.ids.tolist(), documents.starts.tolist()) == (again.ids.tolist(), again.starts.tolist())


def test_vocabulary_drops_stop_words_and_words_seen_once():
    assert Vocabulary.learn_and_encode(["the cat the dog", "a cat a bird"])[0].words == ["cat"]


def test_punctuation_is_no_known_word():
    vocabulary = Vocabulary(["?", "!", "cat"])
    assert vocabulary.count_words(vocabulary.encode(["?!", "cat cat dog?", ""])).tolist() == [0, 2, 0]


def test_other_scripts_point_to_weft():
    with pytest.raises(UserError, match=r"would lose about 100%.*weft"):
        Vocabulary.learn_and_encode(["привет, мир", "привет, друг"])
    with pytest.raises(UserError, match=r"would lose.*weft"):
        Vocabulary.learn_and_encode(["привет мир iphone", "привет дорогой друг iphone"])


def test_limits_name_their_options():
    with pytest.raises(UserError, match="--max-vocabulary"):
        Vocabulary.learn_and_encode(["cat dog cat dog"], max_size=1)
    with pytest.raises(UserError, match="--max-memory-gb"):
        build_graph(encode([[0, 1, 2, 3]]), max_memory_gb=1e-7)


def test_the_memory_limit_counts_self_loops():
    documents = encode([[0, 1, 2, 3]])  # Twelve edges and four self-loops, at 100 bytes each.
    with pytest.raises(UserError, match="16 edges"):
        build_graph(documents, max_memory_gb=1.55e-6)
    assert build_graph(documents, max_memory_gb=1.65e-6).features.shape[1] == len(WORDS)
