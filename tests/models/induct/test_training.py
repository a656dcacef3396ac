import dense_reference
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from wordweft.models.backend.tensorflow import sparse as products
from wordweft.models.induct import whole_graph
from wordweft.models.induct.model import graph_model
from wordweft.models.induct.settings import Run, Settings, TrainingLabels
from wordweft.models.induct.whole_graph import GraphTrainer
from wordweft.models.layers.dropout import ByteDropout
from wordweft.models.training.split import hold_out


def test_training_follows_a_dense_version_with_textbook_adam():
    rng = np.random.default_rng(0)
    documents = [rng.integers(9, size=rng.integers(8)).tolist() for _ in range(8)]
    adjacency, features, _ = dense_reference.graph(documents, 9, 3)
    adjacency = dense_reference.normalize(adjacency)
    targets, held_out = np.arange(8) % 3, np.arange(8) >= 6
    trainer = GraphTrainer(
        lambda: graph_model(9, 5, 3, 0.0), sparse.csr_array(features), sparse.csr_array(adjacency), 8
    )
    weights, settings = [], Settings(learning_rate=0.02, epochs=5, patience=5)

    def note_first_weights():
        weights.extend(w.numpy().astype(float) for w in trainer.model.trainable_weights)

    labels = TrainingLabels(np.arange(3), targets, np.arange(8))
    history = trainer.fit(
        Run(settings, labels, np.ones(8), held_out, 0, rng, np.ones(8)), prepare=note_first_weights
    )
    means, squares = [0] * 4, [0] * 4

    def run():
        hidden, logits = dense_reference.forward(adjacency, features, weights, lambda x: np.maximum(x, 0))
        probabilities = dense_reference.softmax(logits)
        return hidden, probabilities, -np.log(probabilities[np.arange(8), targets])

    for step in range(1, 6):
        hidden, probabilities, losses = run()
        error = np.zeros_like(probabilities)
        error[:6] = (probabilities[:6] - np.eye(3)[targets[:6]]) / 6
        back = adjacency @ error @ weights[2].T * (hidden > 0)
        gradients = [features.T @ adjacency @ back, back.sum(0), hidden.T @ adjacency @ error, error.sum(0)]
        for i, gradient in enumerate(gradients):
            means[i] = 0.9 * means[i] + 0.1 * gradient
            squares[i] = 0.999 * squares[i] + 0.001 * gradient**2
            weights[i] -= 0.02 * means[i] / (1 - 0.9**step) / (np.sqrt(squares[i] / (1 - 0.999**step)) + 1e-8)
        found = [history[name][step - 1] for name in ("loss", "validation_loss")]
        np.testing.assert_allclose(found, [losses[:6].mean(), run()[2][6:].mean()], rtol=1e-4)


def test_pruning_to_the_labelled_documents_neighbours_changes_no_loss(monkeypatch):
    rng = np.random.default_rng(1)
    documents = [rng.integers(60, size=3).tolist() for _ in range(40)]
    adjacency = sparse.csr_array(dense_reference.normalize(dense_reference.graph(documents, 60, 3)[0]))
    labels, runs = TrainingLabels(np.arange(2), np.arange(6) % 2, np.arange(6)), []
    for worth_tracing in (10**9, 0):
        monkeypatch.setattr(whole_graph, "_EDGES_WORTH_TRACING", worth_tracing)
        trainer = GraphTrainer(lambda: graph_model(100, 5, 2, 0.0), sparse.eye_array(100), adjacency, 6)
        settings = Settings(learning_rate=0.02, epochs=4, patience=4)
        history = trainer.fit(
            Run(settings, labels, np.ones(6), np.arange(6) == 3, 0, np.random.default_rng(0), np.ones(6))
        )
        runs.append(list(history.values()))
    assert trainer._inputs[1].shape[0] < 30 and trainer._cheaper_inputs(np.array([3]))
    np.testing.assert_allclose(*runs, rtol=1e-5)


@pytest.mark.parametrize("width", [3, 105, 200])
@pytest.mark.parametrize("wrap", [lambda run: run, tf.function], ids=["eager", "traced"])
def test_prepared_product_and_gradient_in_column_slices(width, wrap, monkeypatch):
    monkeypatch.setattr(products, "_CACHE_BYTES", 0)
    rng = np.random.default_rng(width)
    # Unsorted and repeated entries, which TensorFlow's CSR conversion would silently get wrong.
    matrix = sparse.coo_array(
        (rng.random(40), (rng.integers(1, 5, size=40), rng.integers(9, size=40))), (6, 9)
    )
    x, upstream = tf.constant(rng.random((9, width)), tf.float32), rng.random((6, width)).astype("float32")
    prepared = products.PreparedMatrix(matrix)

    def run(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = products.sparse_product(prepared, x)
        return y, tape.gradient(y, x, tf.constant(upstream))

    y, gradient = wrap(run)(x)
    np.testing.assert_allclose(y, matrix.toarray() @ x.numpy(), rtol=1e-5)
    np.testing.assert_allclose(gradient, matrix.T @ upstream, rtol=1e-5)


@pytest.mark.parametrize(
    "matrix", [np.eye(3), 2 * np.eye(3), np.eye(3)[::-1], np.eye(3, 4), np.zeros((3, 3))]
)
def test_only_the_identity_is_skipped(matrix):
    x = np.arange(2 * matrix.shape[1], dtype="float32").reshape(-1, 2)
    product = products.sparse_product(products.PreparedMatrix(sparse.csr_array(matrix)), tf.constant(x))
    np.testing.assert_array_equal(product, matrix @ x)


@pytest.mark.parametrize("rate", [0.5, 0.25, 0.3])
def test_dropout_has_its_rate_and_keeps_the_mean(rate):
    layer, ones = ByteDropout(rate, seed=1), tf.ones((333, 301))
    first, second = (layer(ones, training=True).numpy() for _ in range(2))
    assert np.mean(first == 0) == pytest.approx(rate, abs=0.005)
    assert np.mean((first == 0) & (second == 0)) == pytest.approx(rate**2, abs=0.005)
    assert first.max() == pytest.approx(1 / (1 - rate))
    np.testing.assert_array_equal(layer(ones), ones)


@given(st.lists(st.integers(0, 5), min_size=2, max_size=60), st.integers(0, 99))
def test_holding_out_leaves_every_class_an_example(targets, seed):
    targets = np.array(targets)
    held = hold_out(targets, 0.1, np.random.default_rng(seed), groups=np.arange(len(targets)))
    assert set(targets[~held]) == set(targets)
    assert held.sum() == min(max(1, len(targets) // 10), len(targets) - len(set(targets)))
