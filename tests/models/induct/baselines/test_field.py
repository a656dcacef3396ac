"""The field's baselines, against slow versions written from their releases' descriptions."""

from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from sklearn.linear_model import LogisticRegression

from wordweft.datasets.corpora import load_corpus
from wordweft.models.induct.baselines import field_graph, field_mlp
from wordweft.models.induct.baselines.field_graph import ReleasedSGC, ReleasedTextGCN, released_graph
from wordweft.models.induct.baselines.field_mlp import RowAdam, WideMLP

SAMPLE = load_corpus("sample")


def slow_graph(texts, self_pairs):
    words = sorted({word for text in texts for word in text})
    node = {word: len(texts) + place for place, word in enumerate(words)}
    windows = [text[start : start + 20] for text in texts for start in range(max(len(text) - 19, 1))]
    alone = Counter(word for window in windows for word in set(window))
    a = np.eye(len(texts) + len(words))
    for (x, y), count in Counter(pair for window in windows for pair in permutations(window, 2)).items():
        if x != y or self_pairs:
            a[node[x], node[y]] += max(0, np.log(count * len(windows) / alone[x] / alone[y]))
    for row, text in enumerate(texts):
        for word in set(text):
            idf = np.log(len(texts) / sum(word in other for other in texts))
            a[row, node[word]] = a[node[word], row] = text.count(word) * idf
    return a / np.sqrt(np.outer(a.sum(axis=1), a.sum(axis=1)))


@given(st.lists(st.lists(st.sampled_from(["the", *"bcefghjk"]), max_size=30), max_size=5), st.booleans())
def test_the_graph_counts_pairs_by_places(texts, self_pairs):
    texts = [["b", "c", "b"], *texts]
    found = released_graph(texts, 1, self_pairs).toarray()
    np.testing.assert_allclose(found, slow_graph(texts, self_pairs), atol=1e-6)


def test_rare_words_and_stop_words_go_together():
    texts = [["the", "cat", "cat", "dog"], ["the", "the", "cat", "owl", "dog"]]
    assert [released_graph(texts, count, False).shape[0] - 2 for count in (1, 2, 3)] == [4, 2, 1]


def test_textgcn_has_no_biases_and_stops_above_the_mean_of_ten_epochs():
    model = ReleasedTextGCN(min_count=2, hidden_units=64, random_state=0)
    graph = model.joint_graph(SAMPLE.train.texts, SAMPLE.train.labels, SAMPLE.test.texts)
    losses = model.fit_prepared(graph, model.prepare(graph)).history_["validation_loss"]
    assert model.model_.count_params() == 64 * (graph.adjacency.shape[0] + len(graph.classes))
    above = [epoch for epoch in range(11, len(losses)) if losses[epoch] > np.mean(losses[epoch - 10 : epoch])]
    assert above == [len(losses) - 1]
    assert np.mean(model.transduction_ == SAMPLE.test.labels) > 0.7


@pytest.mark.parametrize("classes", [2, 4])
def test_sgc_is_logistic_regression_on_the_scaled_square(classes, monkeypatch):
    monkeypatch.setattr(field_graph, "_ROWS_AT_ONCE", 40)
    labels = np.unique(SAMPLE.train.labels, return_inverse=True)[1] % classes
    model = ReleasedSGC(min_count=2, l2=0.05, random_state=0)
    graph = model.joint_graph(SAMPLE.train.texts, labels, SAMPLE.test.texts)
    model.fit_prepared(graph, None)
    train = np.setdiff1d(np.arange(len(labels)), model.validation_rows_)
    square = (graph.adjacency @ graph.adjacency).toarray()
    square = square[:, np.ptp(square[train], axis=0) > 0]
    scaled = (square - square[train].min(axis=0)) / np.ptp(square[train], axis=0)
    peer = LogisticRegression(C=1 / (0.05 * len(train)), fit_intercept=False, tol=1e-8)
    expected = peer.fit(scaled[train], labels[train]).predict(scaled[graph.unlabeled])
    np.testing.assert_array_equal(model.transduction_, expected)


class DenseAdam:
    def __init__(self, table, steps):
        self.table, self.steps, self.done = table.astype(float), steps, 0
        self.mean, self.square = np.zeros(table.shape), np.zeros(table.shape)

    def update(self, gradient):
        rate = 0.01 * (1 - self.done / self.steps)
        self.done += 1
        self.mean = 0.9 * self.mean + 0.1 * gradient
        self.square = 0.999 * self.square + 0.001 * gradient**2
        rate *= np.sqrt(1 - 0.999**self.done) / (1 - 0.9**self.done)
        self.table -= rate * self.mean / (np.sqrt(self.square) + 1e-8)


@pytest.mark.parametrize("weights_at_once", [1, 12, 2**16])
def test_rows_that_are_seldom_read_end_where_a_dense_adam_puts_them(monkeypatch, weights_at_once):
    monkeypatch.setattr(field_mlp, "_WEIGHTS_AT_ONCE", weights_at_once)
    rng = np.random.default_rng(0)
    table = rng.normal(size=(40, 3)).astype(np.float32)
    lazy, dense = RowAdam(table.copy(), 0.01, 600), DenseAdam(table, 600)
    for _ in range(600):
        rows = np.flatnonzero(rng.random(40) < np.geomspace(1, 0.001, 40))
        gradient = np.zeros(table.shape, np.float32)
        gradient[rows] = rng.normal(size=(len(rows), 3))
        np.testing.assert_allclose(lazy.read(rows), dense.table[rows], atol=1e-5)
        lazy.update(gradient[rows])
        dense.update(gradient)
    np.testing.assert_allclose(lazy.read(np.arange(40)), dense.table, atol=1e-5)
    assert np.abs(dense.table - table).max() > 0.1


def test_the_mlps_gradients_are_those_of_its_loss(monkeypatch):
    from scipy import sparse

    rng = np.random.default_rng(0)
    bags, targets = rng.dirichlet(np.ones(5), 4).astype(np.float32), np.array([0, 1, 2, 1])
    monkeypatch.setattr(WideMLP, "_bags", lambda *_: sparse.csr_array(bags))
    gradients = []
    monkeypatch.setattr(RowAdam, "update", lambda _, gradient: gradients.append(gradient))
    model = WideMLP(hidden_units=6, epochs=1, random_state=0).fit(list("abcd"), targets)

    draws = np.random.default_rng(0)
    draws.normal(size=(5, 6)), draws.uniform(size=(7, 3))
    order, kept = draws.permutation(4), draws.random((4, 6)) < 0.5
    weights = [model.embeddings_.astype(float), model.head_.astype(float)]

    def loss():
        logits = (2 * kept * np.maximum(bags[order] @ weights[0], 0)) @ weights[1][:-1] + weights[1][-1]
        return -special.log_softmax(logits, axis=1)[np.arange(4), targets[order]].mean()

    assert model.history_["loss"] == pytest.approx([loss()], abs=1e-5)
    for table, gradient in zip(weights, gradients, strict=True):
        for place in np.ndindex(table.shape):
            before = loss()
            table[place] += 1e-6
            assert gradient[place] == pytest.approx((loss() - before) / 1e-6, abs=1e-4)
