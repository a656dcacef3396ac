"""The parts of the weft model, against worked examples and dense versions."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import minimize
from scipy.stats import entropy

from wordweft.models.scores.calibration import calibration_error, fit_sharpness, held_out_rows, probabilities
from wordweft.models.scores.familiarity import Familiarity
from wordweft.models.scores.shared_words import SharedWords
from wordweft.models.weft import word_graph
from wordweft.models.weft.features import class_evidence
from wordweft.models.weft.self_training import guess_labels
from wordweft.models.weft.spelling import NgramIndex
from wordweft.models.weft.svm import fit_svm
from wordweft.models.words import Sequences, count_words, ngrams, split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Can't log_in: error 42!", ["can", "t", "log", "in", "error", "42"]),
        ("Cafe\u0301 in ZÜRICH", ["café", "in", "zürich"]),
        ("नमस्ते दुनिया।", ["नमस्ते", "दुनिया"]),
        ("مَرْحَبًا، بك", ["مَرْحَبًا", "بك"]),
        ("ＵＳＢ坏了。好", ["usb", "坏", "坏了", "了", "好"]),
        ("late😡😡", ["late", "😡", "😡"]),
        ("C, C++ and C#; c++17/F#.", ["c", "c++", "and", "c#", "c++", "17", "f#"]),
        ("用Ｃ＃和C♯", ["用", "c#", "和", "c#"]),
        ("a+b, #1, ticket#2, x#tag, A+++ éc#", ["a", "b", "1", "ticket", "2", "x", "tag", "a", "éc"]),
    ],
)
def test_split_words(text, words):
    assert split_words(text) == words


@given(st.text(st.characters(max_codepoint=127)))
def test_the_ascii_short_cut_splits_as_the_general_way(text):
    assert split_words(f"{text} é") == [*split_words(text), "é"]


def test_ngrams():
    assert ngrams("cat") == [" ca", "cat", "at ", " cat", "cat ", " cat "]
    assert len(ngrams("x" * 100_000)) < 200


_words = st.lists(st.text("abé坏😡#", min_size=1, max_size=6) | st.just("ab" * 30), max_size=12)


@given(_words, _words)
def test_the_index_counts_the_ngrams_that_strings_would(trained, words):
    known = list(dict.fromkeys(piece for word in trained for piece in ngrams(word)))
    counts, others = NgramIndex(known).counts(words)
    assert counts.toarray().tolist() == [[ngrams(word).count(piece) for piece in known] for word in words]
    assert others.tolist() == [sum(piece not in known for piece in ngrams(word)) for word in words]


@pytest.mark.parametrize("seed", range(3))
def test_the_solver_reaches_the_minimum_of_the_primal_problem(seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(30, 8)).astype(np.float32) / 3
    goals = np.eye(3, dtype=np.float32)[rng.integers(3, size=30)]
    sides, weights = 2 * goals - 1, rng.uniform(0.2, 1, 30).astype(np.float32)

    def loss(flat):
        shortfall = np.maximum(sides * (goals - features @ flat.reshape(8, 3)), 0)
        return (weights @ shortfall**2).sum() + 0.3 * flat @ flat

    duals = fit_svm(lambda amounts: features @ (features.T @ amounts), goals, sides, weights, 0.3)
    np.testing.assert_allclose((features.T @ duals).ravel(), minimize(loss, np.zeros(24)).x, atol=2e-3)


def test_class_evidence_is_the_root_of_a_divergence():
    uses, shares = np.array([[5, 0, 0], [2, 1, 1], [0, 0, 0], [0, 1, 7]]), np.array([0.5, 0.25, 0.25])
    expected = [entropy(row + 3 * shares, shares) ** 0.5 for row in uses]
    np.testing.assert_allclose(class_evidence(sparse.csr_matrix(uses), shares), expected, atol=1e-6)


def test_positive_pmi():
    edges = word_graph.positive_pmi(sparse.csr_matrix([[3.0, 1.0], [0.0, 2.0]]), np.array([0.5, 0.5]))
    np.testing.assert_allclose(edges.toarray(), [[np.log(1.5), 0], [0, np.log(2)]])


def test_a_long_text_is_cut_into_passages():
    texts = Sequences.of([["a", "b", "a"], [], [str(number) for number in range(400)]])
    assert word_graph.passages(texts).sum(axis=1).ravel().tolist() == [[2, 133, 133, 134]]


@pytest.mark.parametrize("block", [8000, 100])
def test_words_of_one_topic_get_like_vectors(block, monkeypatch):
    monkeypatch.setattr(word_graph, "BLOCK", block)
    rng = np.random.default_rng(0)
    lists = [[f"{topic}{word}" for word in rng.integers(30, size=12)] for topic in "abcd" * 150]
    texts = Sequences.of([*lists, ["once"]])
    vectors = word_graph.word_vectors(texts, np.ones(len(texts.vocabulary), bool), 0)
    assert not vectors[-1].any()
    topic = np.array([word[0] for word in texts.vocabulary[:-1]])
    likeness, same = vectors[:-1] @ vectors[:-1].T, topic[:, None] == topic
    assert likeness[same].mean() > likeness[~same].mean() + 0.5


def test_guesses_lean_toward_the_labelled_shares_but_keep_clear_cases():
    even = np.array([0.5, 0.5])
    unclear = np.column_stack([np.linspace(-0.02, 0.18, 100), np.zeros(100)])
    assert 0.5 < np.mean(guess_labels(unclear, np.ones(100), even).argmax(axis=1) == 0) < 0.75
    clear = np.eye(2)[[0] * 90 + [1] * 10]
    np.testing.assert_allclose(guess_labels(clear, np.ones(100), even), clear, atol=0.01)


def test_the_fitted_sharpness_is_the_one_that_drew_the_labels():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(5000, 4))
    truth = probabilities(scores, 3.0)
    np.testing.assert_array_equal(truth.argmax(axis=1), scores.argmax(axis=1))
    targets = rng.multinomial(1, truth).argmax(axis=1)
    assert fit_sharpness(scores, targets, usual=9.0) == pytest.approx(3.0, rel=0.1)


def test_familiarity_by_hand():
    terms = sparse.csr_matrix([[1.0, 2, 0], [3, 0, 1]])
    # Held out, either text has one word that the other has, and one of its own.
    words, folds = SharedWords(terms, np.arange(terms.shape[0]), 1), [np.array([0]), np.array([1])]
    found = Familiarity.of(words, np.array([2, 1, 1]), folds, np.diag([0.4, 0.8]), None)
    assert found.words == pytest.approx([2 / 3, 0.5, 0.5])
    assert [*found.usual, *found.spread] == pytest.approx([0.25, 0.6, 0.025, 0.2])
    texts = sparse.csr_matrix([[1.0, 0, 0, 0], [0, 1, 0, 0], [0, 1, 0, 0], [0, 1, 1, 1]])
    trust = found.trust(texts, np.array([0, -1, -1, -1]), np.array([[0.6], [0.5], [1.3], [0.6]]))
    # One new word leaves 0.75 / 4, which is 2.5 spreads short. Weighted, the second text is 2 short.
    assert trust.ravel() == pytest.approx([1, 0.5, 1, 0], abs=0.002)


def test_folds():
    assert sorted(np.concatenate(held_out_rows(np.arange(23) % 2, 0))) == list(range(23))
    assert len(held_out_rows(np.arange(100_000) % 2, 0)) == 1
    assert sorted(np.concatenate(held_out_rows(np.array([0, 1, 1, 1]), 0))) == [1, 2, 3]


def test_calibration_error():
    confidence, right = np.array([0.95, 1.0, 0.55, 0.55]), np.array([True, False, True, True])
    assert calibration_error(confidence, right) == pytest.approx((0.95 + 0.9) / 4)


_alike = st.lists(st.sampled_from(["abcdefgh", "a", "b", "é", "C++", " ", "款", "\0"]), max_size=12).map(
    "".join
)


@given(st.lists(st.text() | _alike, min_size=1, max_size=8))
def test_words_counted_in_bulk_are_those_counted_one_by_one(texts):
    words, counts = count_words(map(split_words, texts))
    expected = [Counter(split_words(text)) for text in texts]
    assert words == sorted(set().union(*expected))
    assert counts.toarray().tolist() == [[each[word] for word in words] for each in expected]
