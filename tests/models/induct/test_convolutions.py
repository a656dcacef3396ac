"""Any layer in the corpus graph, against `InductiveGCN` and against dense NumPy."""

import json
import pickle

import dense_reference
import keras
import numpy as np
import pytest
import spektral
from keras import ops
from scipy import sparse
from sklearn.base import clone

from wordweft import CorpusGraphBuilder, InductGCNClassifier, InductSGCClassifier, UserError, load
from wordweft.datasets.corpora import load_corpus
from wordweft.models import backend
from wordweft.models.convolutions import copied
from wordweft.models.layers import GATConv, GCNConv, InductiveGCN, RGCNConv, propagate

SAMPLE = load_corpus("sample")
TRAIN, TEST = SAMPLE.train.take(range(0, len(SAMPLE.train), 2)), SAMPLE.test
GRAPH = CorpusGraphBuilder().fit(TRAIN.texts)
KNOWN = [text for text in TEST.texts if GRAPH.vocabulary_.count_words(GRAPH.vocabulary_.encode([text]))[0]]
NEW = [*KNOWN[:3], KNOWN[0], "refund my parcel " * 300]
WORDS = len(GRAPH.vocabulary_)


@keras.saving.register_keras_serializable("tests")
class Hops(keras.layers.Layer):
    def __init__(self, hops=1, centre=False, **kwargs):
        super().__init__(**kwargs)
        self.hops, self.centre = hops, centre

    def build(self, shapes):
        self.kernel = self.add_weight((shapes[0][-1], 6), "glorot_uniform")

    def call(self, inputs):
        x, a = inputs
        own = message = x @ self.kernel
        for _ in range(self.hops):
            message = propagate(a, message)
        return ops.tanh(own + message - (ops.mean(message, axis=0) if self.centre else 0))


@keras.saving.register_keras_serializable("tests")
class MeanOfNeighbours(Hops):
    @staticmethod
    def preprocess(a):
        return sparse.diags_array(1 / np.maximum(a.sum(axis=1), 1e-9)) @ a


@keras.saving.register_keras_serializable("tests")
class ByColumns(Hops):
    """Each new text adds to its words' column sums."""

    @staticmethod
    def preprocess(a):
        return a @ sparse.diags_array(1 / np.maximum(a.sum(axis=0), 1e-9))


class WithMaximum(Hops):
    def call(self, inputs):
        return super().call(inputs) + ops.max(inputs[0] @ self.kernel, axis=0)


def fitted(convolution, **params):
    settings = {"hidden_units": 8, "epochs": 5, "calibrate": False, "random_state": 0} | params
    return InductGCNClassifier(convolution=convolution, **settings).fit(TRAIN.texts, TRAIN.labels)


def by_numpy(model, text, layer, normalise=dense_reference.normalize):
    """One text in the whole graph, with a row and an empty column. `layer(weights, x, a)` is the equation."""
    documents = [GRAPH.documents_[row].tolist() for row in range(len(TRAIN))]
    trained, features, idf = dense_reference.graph(documents, WORDS, 20)
    edges, new = dense_reference.tf_idf([GRAPH.vocabulary_.encode([text])[0].tolist()], idf)
    joined = np.eye(len(trained) + 1)
    joined[:-1, :-1], joined[-1, -WORDS - 1 : -1] = trained, edges[0]
    weights = {each.name: each.get_weights() for each in model.model_.layers}
    states = [20 * np.vstack([features, new]) @ weights["projection"][0]]
    for name in ("first_convolution", "second_convolution"):
        states.append(layer(weights[name], states[-1], normalise(joined)))
    return dense_reference.softmax(states[-1][-1:] @ weights["logits"][0] + weights["logits"][1])[0]


def hops(count):
    return lambda weights, x, a: np.tanh((np.eye(len(a)) + np.linalg.matrix_power(a, count)) @ x @ weights[0])


def sage(weights, x, a):
    total = np.hstack([x, (a > 0) @ x / (a > 0).sum(axis=1, keepdims=True)]) @ weights[0] + weights[1]
    return np.maximum(total / np.linalg.norm(total, axis=1, keepdims=True), 0)


def mean_without_loops(a):
    a = a - np.eye(len(a))
    return a / np.maximum(a.sum(axis=1, keepdims=True), 1e-9)


def test_two_gcn_convs_give_the_result_of_inductive_gcn():
    model = fitted(GCNConv(6, "relu"))
    projection, first, first_bias, second, second_bias, output, output_bias = model.model_.get_weights()
    layers = GCNConv(6, "relu"), GCNConv(6, "relu")
    for layer, weights in zip(
        layers, ([20 * projection @ first, first_bias], [second, second_bias]), strict=True
    ):
        layer.build([(None, len(weights[0])), (None, None)])
        layer.set_weights(weights)
    inductive = InductiveGCN.from_layers(*layers, GRAPH.features_, GRAPH.adjacency_)
    logits = ops.convert_to_numpy(inductive(list(GRAPH.transform(NEW)))) @ output + output_bias
    np.testing.assert_allclose(model.predict_proba(NEW), dense_reference.softmax(logits), atol=1e-4)


@pytest.mark.parametrize(
    ("convolution", "equations"),
    [
        (Hops(), [hops(1)]),
        ("sage", [sage]),
        (MeanOfNeighbours(), [hops(1), mean_without_loops]),
        (ByColumns(), [hops(1), lambda a: mean_without_loops(a.T).T]),
    ],
    ids=["own", "rows that send", "own preprocess", "by columns"],
)
def test_a_one_step_layer_agrees_with_numpy_and_is_saved_without_its_graph(convolution, equations, tmp_path):
    model = fitted(convolution)
    expected = [by_numpy(model, text, *equations) for text in NEW]
    model.save(tmp_path / "model")
    for each in (model, loaded := load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(each.predict_proba(NEW), expected, atol=1e-4)
    assert {len(array) for array in np.load(tmp_path / "model/weights.npz").values()} == {WORDS}
    assert json.loads((tmp_path / "model/manifest.json").read_text())["state"]["predicts_with_keras"]
    assert type(clone(loaded).convolution) is type(convolution)
    assert len(model.transform([])) == 0
    np.testing.assert_allclose(model.predict_proba([""]), 0.25, atol=0.001)
    for asked in (lambda: model.explain(NEW), model.top_words, lambda: model.draw(NEW[0])):
        with pytest.raises(UserError, match="no explain, top_words or draw"):
            asked()


def test_a_layer_that_reads_further_predicts_and_is_not_saved(tmp_path):
    model = InductGCNClassifier(convolution=Hops(), hidden_units=8, epochs=5, calibrate=False)
    model = clone(model).set_params(convolution__hops=2).fit(TRAIN.texts, TRAIN.labels)
    expected = [by_numpy(model, text, hops(2)) for text in NEW]
    np.testing.assert_allclose(model.predict_proba(NEW), expected, atol=1e-4)
    for share in (lambda: model.save(tmp_path / "model"), lambda: pickle.dumps(model)):
        with pytest.raises(UserError, match="further than one step"):
            share()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "convolution",
    ["arma", "gat", "gin", Hops(centre=True), WithMaximum(), spektral.layers.GCNConv(4)],
    ids=str,
)
def test_no_text_depends_on_the_other_new_texts(convolution):
    if isinstance(convolution, spektral.layers.GCNConv) and keras.backend.backend() != "tensorflow":
        pytest.skip("Spektral's own layers need TensorFlow.")
    model = fitted(convolution, epochs=2, calibrate=True)
    texts = [*NEW, "parcel", "refund"]
    together = model.predict_proba(texts)
    np.testing.assert_allclose(together, [model.predict_proba([text])[0] for text in texts], atol=1e-5)
    assert np.ptp(together, axis=0).max() > 0.001


def test_gin_learns_where_a_word_has_hundreds_of_neighbours():
    by_class = sorted(zip(SAMPLE.train.labels, SAMPLE.train.texts, strict=True))
    labels, texts = zip(*by_class, strict=True)
    long = [" ".join(texts[row : row + 8]) for row in range(len(texts))]
    model = InductGCNClassifier(convolution="gin", epochs=12, random_state=0, group_copies=False)
    first, *later = model.fit(long, labels).history_["loss"]
    assert max(later) < 1.05 * first and later[-1] < 0.9 * np.log(len(model.classes_))


def test_fits_on_one_prepared_graph_learn_repeat_and_leave_each_other_alone():
    model = InductGCNClassifier(convolution="arma", hidden_units=32, epochs=40)
    prepared = model.prepare(SAMPLE.train.texts, SAMPLE.train.labels)
    fits = [clone(model).set_params(random_state=seed).fit_prepared(prepared) for seed in (0, 0, 1)]
    first, again, other = (each.predict_proba(TEST.texts) for each in fits)
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert fits[0].score(TEST.texts, TEST.labels) > 0.6


class Gated(keras.layers.Layer):
    def build(self, shapes):
        self.kernel = self.add_weight((8, 8), "identity")
        self.gate = self.add_weight((8,), "random_normal")

    def call(self, inputs):
        return self.gate * propagate(inputs[1], inputs[0] @ self.kernel)


def test_a_layer_starts_from_its_own_initialisers_under_the_seed():
    models = (fitted(Gated(), epochs=1, learning_rate=1e-9, random_state=seed) for seed in (0, 0, 1))
    (kernel, gate), (_, again), (_, other) = (each.weights_.layer.get_weights() for each in models)
    np.testing.assert_allclose(kernel, np.eye(8), atol=1e-6)
    np.testing.assert_array_equal(gate, again)
    assert not np.allclose(gate, other)


def test_a_layers_penalty_is_in_the_loss():
    model = fitted(GCNConv(4, kernel_regularizer=keras.regularizers.L2(100)), epochs=1)
    assert model.history_["loss"][0] > 100 > model.history_["validation_loss"][0]


def test_a_layer_in_half_precision_is_copied_in_float32():
    assert copied(GCNConv(4, dtype="mixed_float16")).compute_dtype == "float32"


def test_gcn_is_the_papers_model():
    np.testing.assert_array_equal(fitted("gcn").predict_proba(NEW), fitted(None).predict_proba(NEW))


class AllPairs(keras.layers.Layer):
    def call(self, inputs):
        return ops.softmax(inputs[0] @ ops.transpose(inputs[0])) @ inputs[0]


class ByDenseMatrix(keras.layers.Layer):
    def compute_output_shape(self, shapes):
        return shapes[0]

    def call(self, inputs):
        return backend.to_dense(inputs[1]) @ inputs[0]


class DensePreprocess(Hops):
    preprocess = staticmethod(lambda a: a.toarray())


class ForBatches(keras.layers.Layer):
    def call(self, inputs):
        return ops.einsum("bij,bjf->bif", *inputs[::-1])


@pytest.mark.parametrize(
    ("convolution", "params", "message"),
    [
        (AllPairs(), {}, "makes the graph dense"),
        (ByDenseMatrix(), {}, "makes the graph dense"),
        (DensePreprocess(), {}, "preprocess makes the graph dense"),
        (GATConv(4, return_attn_coef=True), {}, r"return \(nodes, channels\)"),
        (ForBatches(), {}, r"propagate\(a, x\)"),
        ("gat", {"hidden_units": 200, "max_memory_gb": 0.002}, "GATConv needs about"),
        ("rgcn", {}, "rgcn"),
        (RGCNConv(4, 2), {}, "edges of several types"),
        (3, {}, "instance of a Keras layer"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_cannot_work_is_refused_before_training(convolution, params, message):
    with pytest.raises(UserError, match=message):
        InductGCNClassifier(convolution=convolution, **params).prepare(TRAIN.texts, TRAIN.labels)


def test_the_linear_models_take_no_convolution():
    with pytest.raises(UserError, match="use InductGCNClassifier"):
        InductSGCClassifier(convolution="sage").fit(TRAIN.texts, TRAIN.labels)
