"""Spektral's loaders, and one whole graph, as data for `fit` and `predict`."""

from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest
import spektral
from layer_cases import BACKEND, POOLS, array, assert_close, cases, on_tensorflow, randomised
from layer_reference import gcn, pool
from scipy import sparse
from spektral.data import BatchLoader, DisjointLoader, Graph, MixedLoader, SingleLoader

from wordweft.models.layers import GCNConv, GlobalAttnSumPool, from_loader, sparse_input, whole_graph

SPARSE = BACKEND != "jax"
RNG = np.random.default_rng(0)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:spektral")


class Graphs(spektral.data.Dataset):
    def __init__(self, graphs, a=None):
        self.given = graphs
        super().__init__()
        self.a = a

    def read(self):
        return self.given


def graph(nodes):
    x, a = RNG.normal(size=(nodes, 3)), RNG.random((nodes, nodes)) * (RNG.random((nodes, nodes)) < 0.6)
    return x, sparse.csr_matrix(a)


def node_model(sparse_features=False):
    x, a = keras.Input((3,), sparse=sparse_features), sparse_input((None,))
    return randomised(keras.Model([x, a], GCNConv(2, "tanh")([x, a])))


def assert_it_learns(model, data, steps):
    model.compile(keras.optimizers.SGD(0.1), "mse")
    losses = model.fit(data, epochs=3, shuffle=False, verbose=0).history["loss"]
    assert int(model.optimizer.iterations.numpy()) == 3 * steps
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("mode", ["disjoint", "batch", "masked batch", "mixed"])
def test_a_loader_of_many_graphs_feeds_fit_and_predict(mode):
    # The first two batches have one shape, which Keras would take for that of all.
    graphs = [graph(nodes) for nodes in ((4,) * 5 if mode == "mixed" else (3, 4, 4, 3, 6))]
    shared = graphs[0][1] if mode == "mixed" else None
    if mode == "disjoint":
        inputs = [keras.Input((3,)), sparse_input((None,)), keras.Input((), dtype="int64")]
        kind, options, nodes = DisjointLoader, {}, inputs[0]
    elif mode == "mixed":
        inputs = [keras.Input((4, 3)), sparse_input((4,))]
        kind, options, nodes = MixedLoader, {}, inputs[0]
    else:
        masked = mode == "masked batch"
        inputs = [keras.Input((None, 3 + masked)), keras.Input((None, None))]
        masking = spektral.layers.GraphMasking() if masked else keras.layers.Masking()
        kind, options, nodes = BatchLoader, {"mask": masked}, masking(inputs[0])
    nodes = GCNConv(2, "tanh")([nodes, inputs[1]])
    model = keras.Model(inputs, GlobalAttnSumPool()([nodes, inputs[2]] if mode == "disjoint" else nodes))

    def data(y):
        dataset = Graphs([Graph(x, a if shared is None else None, y=y) for x, a in graphs], shared)
        return from_loader(kind(dataset, batch_size=2, **options), shuffle=y is not None)

    weights = randomised(model).get_weights()
    expected = [pool(weights[2:], gcn(weights[:2], x, a if shared is None else shared)) for x, a in graphs]
    assert_close(model.predict(data(None), verbose=0), expected)
    assert_it_learns(model, data(np.array([0.5, -0.5])), steps=3)


@cases(*POOLS)
def test_a_graph_with_no_nodes_keeps_its_row_wherever_it_lies(case):
    graphs = [graph(nodes) for nodes in (2, 0, 0, 3, 0, 0, 1, 0)]
    inputs = [keras.Input((3,)), sparse_input((None,)), keras.Input((), dtype="int64")]
    model = randomised(keras.Model(inputs, case.layer()([GCNConv(3, "tanh")(inputs[:2]), inputs[2]])))
    weights = model.get_weights()
    expected = [case.reference(weights[2:], gcn(weights[:2], x, a)) if len(x) else [0] * 3 for x, a in graphs]
    loader = DisjointLoader(Graphs([Graph(x, a, y=1) for x, a in graphs]), batch_size=2, shuffle=False)
    assert_close(model.predict(from_loader(loader), verbose=0), expected)
    if case.kind is GlobalAttnSumPool:
        model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(True), metrics=["accuracy"])
        model.fit(from_loader(loader), shuffle=False, verbose=0)
        assert all(np.isfinite(weight).all() for weight in model.get_weights())


@pytest.mark.parametrize("feed", ["loader", "whole graph"])
def test_one_graph_is_one_batch_and_its_weights_choose_the_nodes(feed):
    (x, a), y, chosen, model = graph(40), RNG.normal(size=(40, 2)), np.arange(40) < 10, node_model()
    if feed == "loader":
        data = from_loader(SingleLoader(Graphs([Graph(x, a, y=y)]), sample_weights=chosen))
    else:
        data = whole_graph([x, a if SPARSE else a.toarray()], y, sample_weight=chosen)
    model.compile(loss="mse")
    expected = ((gcn(model.get_weights(), x, a) - y)[:10] ** 2).mean(axis=1).sum() / 40
    assert model.evaluate(data, verbose=0) == pytest.approx(expected, abs=1e-5)
    assert_it_learns(model, data, steps=1)


@on_tensorflow
def test_keras_takes_scipy_matrices_as_one_batch_and_a_cut_graph_is_refused():
    (x, a), model = graph(40), node_model(sparse_features=True)
    inputs = [sparse.csr_array(x), a]
    assert_close(model.predict(inputs, batch_size=40, verbose=0), gcn(model.get_weights(), x, a))
    with pytest.raises(Exception, match=r"`a` must have a column for each node of `x`.*whole_graph"):
        model.predict(inputs, verbose=0)


@pytest.mark.parametrize("kind", [DisjointLoader, BatchLoader, spektral.data.PackedBatchLoader])
def test_a_loader_shuffles_when_asked_and_never_the_dataset(kind):
    graphs = [
        Graph(np.full((1, 1), row), sparse.csr_matrix(np.eye(1)), y=np.ones((1, 1))) for row in range(20)
    ]
    dataset, passes = Graphs(list(graphs)), []
    loader = kind(dataset, batch_size=8, node_level=True)

    def one_pass():
        return np.concatenate([array(x).ravel() for (x, *_), _ in shuffled]).tolist()

    class Meanwhile(keras.callbacks.Callback):
        def on_predict_begin(self, logs=None):
            with ThreadPoolExecutor(1) as thread:
                passes.extend(thread.submit(one_pass).result() for _ in range(2))

    class Features(keras.Model):
        def call(self, inputs):
            return inputs[0]

    shuffled = from_loader(loader, shuffle=True)
    with pytest.warns(UserWarning, match="keeps the dataset's order"):
        ordered = from_loader(loader)
    assert Features().predict(ordered, verbose=0, callbacks=[Meanwhile()]).ravel().tolist() == list(range(20))
    assert passes[0] != passes[1]
    assert sorted(passes[0]) == list(range(20))
    assert dataset.graphs == graphs


def test_fit_may_shuffle_as_many_signals_as_a_fixed_graph_has_nodes():
    a, signals = graph(9)[1].toarray(), RNG.normal(size=(9, 9))

    class Fixed(keras.Model):
        def __init__(self):
            super().__init__()
            self.convolution = GCNConv(1)

        def call(self, inputs):
            return self.convolution([inputs[..., None], a])[..., 0]

    model = Fixed()
    model.compile(keras.optimizers.SGD(0.05), "mse", run_eagerly=True)
    losses = model.fit(signals, 3 * signals @ a.T, epochs=2, verbose=0).history["loss"]
    assert losses[1] < losses[0]


@pytest.mark.skipif(not SPARSE, reason="JAX takes no sparse input")
def test_fit_never_makes_a_large_graph_dense():
    """Not even in Keras's first pass on shapes alone. Dense, it would take 4 TB."""
    nodes = 10**6
    data = whole_graph([np.ones((nodes, 3)), sparse.eye_array(nodes, k=1)], np.ones((nodes, 2)))
    assert_it_learns(node_model(), data, steps=1)


@pytest.mark.parametrize(("nodes", "batch_size"), [(8, None), (32, None), (40, 40)])
def test_fit_refuses_to_shuffle_a_graph_that_fills_one_batch(nodes, batch_size):
    (x, a), y, model = graph(nodes), np.ones((nodes, 2)), node_model()
    model.compile(keras.optimizers.SGD(0.1), "mse", run_eagerly=nodes == 8)
    with pytest.raises(Exception, match=r"(?s)rows of `a` are shuffled.*whole_graph"):
        model.fit([x, a.toarray()], y, batch_size, verbose=0)
    expected = ((gcn(model.get_weights(), x, a) - y) ** 2).mean()
    history = model.fit([x, a.toarray()], y, batch_size, shuffle=False, verbose=0).history
    assert history["loss"] == pytest.approx([expected], abs=1e-5)


def test_wrong_arguments_are_named():
    with pytest.raises(TypeError, match="`loader` must be one of Spektral's loaders, not Graphs"):
        from_loader(Graphs([Graph(*graph(2))]))
    with pytest.raises(ValueError, match="`sample_weight` needs `targets`"):
        whole_graph([np.eye(2), np.eye(2)], sample_weight=[1, 0])
    with pytest.raises(ValueError, match=r"`sample_weight` must have a row for each target, \(2,\), not"):
        whole_graph([np.eye(2), np.eye(2)], [0, 1], sample_weight=[1, 0, 1])
    with pytest.raises(TypeError, match="`targets` must be a dense array of real numbers"):
        whole_graph([np.eye(2), np.eye(2)], ["billing", "delivery"])


@pytest.mark.skipif(not SPARSE, reason="JAX takes no sparse input")
def test_a_sparse_graph_trains_under_kerass_global_mixed_precision():
    (x, a), y = graph(12), RNG.normal(size=(12, 2))
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        model = node_model()
    finally:
        keras.config.set_dtype_policy("float32")
    found = model.predict(whole_graph([x, a]), verbose=0)
    np.testing.assert_allclose(found.astype("float32"), gcn(model.get_weights(), x, a), atol=0.05)
    assert_it_learns(model, whole_graph([x, a], y), steps=1)
