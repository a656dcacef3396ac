import copy
import json
import os
import pickle
import subprocess
import sys

import dense_reference
import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from wordweft import TextINGClassifier, load
from wordweft.datasets.corpora import load_corpus
from wordweft.models.induct.baselines.batches import word_graphs
from wordweft.models.induct.baselines.cnn_lstm import SequenceBaseline
from wordweft.models.induct.baselines.transductive import SGC, OneLayerSGC, TextGCN, UntunedSGC, joint_graph
from wordweft.models.induct.tokens import Vocabulary
from wordweft.models.training.split import hold_out
from wordweft.models.vectors.store import load_vectors

SAMPLE = load_corpus("sample")
TRAIN, TEST = SAMPLE.train, SAMPLE.test


@pytest.fixture(scope="module")
def graph():
    return joint_graph(TRAIN.texts, TRAIN.labels, TEST.texts)


@pytest.mark.parametrize(
    "model",
    [
        SequenceBaseline(structure="cnn", width=16, learning_rate=0.01),
        SequenceBaseline(structure="lstm", vectors="sample-vectors", learning_rate=0.01),
        TextINGClassifier(vectors="sample-vectors", hidden_units=16, learning_rate=0.02),
    ],
    ids=["cnn", "lstm", "texting"],
)
def test_batched_models_learn_repeat_and_ignore_their_batch(model):
    prepared = model.set_params(epochs=12).prepare(TRAIN.texts, TRAIN.labels)
    histories = [model.set_params(random_state=seed).fit_prepared(prepared).history_ for seed in (0, 1, 0)]
    assert histories[0] == histories[2] != histories[1]
    assert model.score(TEST.texts, TEST.labels) > 0.55
    texts = [*TEST.texts[:4], "", "invoice", "refund my parcel " * 900]
    alone = [model.predict_proba([text])[0] for text in texts]
    np.testing.assert_allclose(model.predict_proba(texts), alone, atol=1e-5, equal_nan=False)


def test_the_pretrained_cnn_agrees_with_its_equations():
    model = SequenceBaseline(vectors="sample-vectors", epochs=2, random_state=0).fit(
        TRAIN.texts, TRAIN.labels
    )
    layers = [layer for layer in model.model_.layers if layer.weights]
    correction = next(layer for layer in layers[:2] if layer.trainable).get_weights()[0][1:]
    *convolutions, output = (layer.get_weights() for layer in layers[2:])
    table = load_vectors("sample-vectors").lookup(model.vocabulary_.words)
    table[: len(correction)] += correction
    assert correction.any()
    documents = model.vocabulary_.encode(TEST.texts)
    pooled = np.zeros((len(TEST), 3, 100))
    for row in range(len(TEST)):
        for index, (kernel, bias) in enumerate(convolutions):
            size = len(kernel)
            x = np.pad(table[documents[row]], (((size - 1) // 2, size // 2), (0, 0)))
            for start in range(len(documents[row])):
                found = np.einsum("tw,twf->f", x[start : start + size], kernel) + bias
                pooled[row, index] = np.maximum(pooled[row, index], found)
    expected = dense_reference.softmax(pooled.reshape(len(TEST), -1) @ output[0] + output[1])
    np.testing.assert_allclose(model.predict_proba(TEST.texts), expected, atol=1e-5)


def test_texting_agrees_with_its_equations_and_reloads_and_unpickles_elsewhere(tmp_path):
    model = TextINGClassifier(vectors="sample-vectors", hidden_units=5, epochs=2, random_state=0)
    model.set_params(calibrate=False).fit(TRAIN.texts, TRAIN.labels)
    layers = [layer.get_weights() for layer in model.model_.layers if layer.get_weights()]
    (table,), encode, (kernel, recurrent, bias), attend, embed, output = layers
    ids = model.vocabulary_.encode(TEST.texts[:1])
    words, adjacency, _ = word_graphs(ids, 3)

    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    x = np.tanh(table[words] @ encode[0] + encode[1])
    for _ in range(2):
        heard, own = np.split(adjacency @ x @ kernel + bias[0], 3, 1), np.split(x @ recurrent + bias[1], 3, 1)
        keep, reset = sigmoid(heard[0] + own[0]), sigmoid(heard[1] + own[1])
        x = keep * x + (1 - keep) * np.tanh(heard[2] + reset * own[2])
    gated = sigmoid(x @ attend[0] + attend[1]) * np.tanh(x @ embed[0] + embed[1])
    expected = dense_reference.softmax((gated.mean(0) + gated.max(0))[None] @ output[0] + output[1])
    model.save(tmp_path / "model")
    for each in (model, load(tmp_path / "model"), copy.deepcopy(model)):
        np.testing.assert_allclose(each.predict_proba(TEST.texts[:1]), expected, atol=1e-5)

    model.vectors = tmp_path / "gone.txt"
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).predict_proba(sys.argv[1:]).tolist())"
    elsewhere = subprocess.check_output(
        [sys.executable, "-c", code, TEST.texts[0]],
        input=pickle.dumps(model),
        env=os.environ | {"WORDWEFT_CACHE": str(tmp_path / "empty"), "WORDWEFT_DATA": ""},
    )
    np.testing.assert_allclose(json.loads(elsewhere), expected, atol=1e-5)


@given(st.lists(st.lists(st.integers(0, 5), max_size=9), min_size=1, max_size=4), st.integers(1, 4))
def test_word_graphs_agree_with_loops(documents, window_size):
    encoded = Vocabulary(f"w{i}" for i in range(6)).encode([" ".join(f"w{i}" for i in d) for d in documents])
    words, adjacency, owners = word_graphs(encoded, window_size)
    nodes = [(row, word) for row, d in enumerate(documents) for word in sorted(set(d)) or [-1]]
    assert list(zip(owners, words - 1, strict=True)) == nodes
    expected = np.zeros((len(nodes), len(nodes)))
    for row, d in enumerate(documents):
        for i, a in enumerate(d):
            for j, b in enumerate(d):
                if a != b and abs(i - j) < window_size:
                    expected[nodes.index((row, a)), nodes.index((row, b))] = 1
    scale = np.maximum(expected.sum(1), 1) ** -0.5
    np.testing.assert_allclose(adjacency.toarray(), expected * np.outer(scale, scale), atol=1e-6)


@pytest.mark.parametrize("powers", [(2,), (2, 3, 4, 5)])
def test_sgc_agrees_with_logistic_regression_on_dense_features(graph, powers):
    model = SGC(powers=powers, random_state=0)
    model.fit_prepared(graph, model.prepare(graph))
    dense = graph.adjacency.toarray().astype(float)
    features = np.mean([np.linalg.matrix_power(dense, power) for power in powers], axis=0)
    train = np.delete(np.arange(len(TRAIN)), model.validation_rows_)
    features = features[:, np.ptp(features[train], axis=0) > 0]
    features = (features - features[train].min(0)) / np.ptp(features[train], axis=0)
    reference = LogisticRegression(
        C=1 / (model.l2_ * len(train)), fit_intercept=False, tol=1e-9, max_iter=1000
    )
    reference.fit(features[train], np.array(TRAIN.labels)[train])
    assert np.mean(model.transduction_ == reference.predict(features[graph.unlabeled])) > 0.97


def test_one_layer_sgc_follows_keras_from_the_same_start(graph):
    model = OneLayerSGC(random_state=0)
    model.fit_prepared(graph, model.prepare(graph))
    rng = np.random.default_rng(0)
    held = hold_out(graph.targets, 0.1, rng, groups=graph.groups)
    features = np.linalg.matrix_power(graph.adjacency.toarray().astype(float), 2)
    train = features[: len(held)][~held]
    features = (features - train.min(0)) / np.where(np.ptp(train, axis=0), np.ptp(train, axis=0), np.inf)
    layer = keras.layers.Dense(len(graph.classes), use_bias=False)
    reference = keras.Sequential([keras.Input(features.shape[1:]), layer])
    layer.set_weights([rng.uniform(-1, 1, layer.kernel.shape) * np.sqrt(6 / sum(layer.kernel.shape))])
    reference.compile(keras.optimizers.Adam(0.02), keras.losses.SparseCategoricalCrossentropy(True))
    losses = model.history_["validation_loss"]
    train, validation = ((features[: len(held)][rows], graph.targets[rows]) for rows in (~held, held))
    log = reference.fit(*train, len(held), len(losses), 0, validation_data=validation).history
    np.testing.assert_allclose(losses, log["val_loss"], rtol=0.01)
    assert len(losses) == min(200, np.argmin(losses) + 11)
    labels = graph.classes[reference.predict(features[graph.unlabeled], verbose=0).argmax(axis=1)]
    np.testing.assert_array_equal(model.transduction_, labels)


def test_textgcn_has_a_weight_row_for_every_node_and_learns(graph):
    model = TextGCN(random_state=0)
    model.fit_prepared(graph, model.prepare(graph))
    words = len(Vocabulary.learn_and_encode(TRAIN.texts + TEST.texts)[0])
    assert model.model_.get_layer("first_layer").kernel.shape == (len(TRAIN) + len(TEST) + words, 200)
    assert np.mean(model.transduction_ == TEST.labels) > 0.7


def test_untuned_sgc_is_two_steps_and_a_linear_map(graph):
    model = UntunedSGC(random_state=0)
    trainer = model.prepare(graph)
    model.fit_prepared(graph, trainer)
    first, second = (model.model_.get_layer(f"{name}_layer").get_weights() for name in ("first", "second"))
    adjacency = graph.adjacency.toarray()
    wanted = (adjacency @ (adjacency @ first[0] + first[1]) @ second[0] + second[1])[graph.unlabeled]
    np.testing.assert_allclose(trainer.logits(graph.adjacency[graph.unlabeled]), wanted, atol=1e-4)
    assert np.mean(model.transduction_ == TEST.labels) > 0.7
