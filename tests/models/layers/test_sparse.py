"""Sparse inputs give what dense ones do on TensorFlow and PyTorch, and JAX says that it cannot take them."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from layer_cases import BACKEND, CASES, CONVOLUTIONS, array, assert_close, cases, on_tensorflow, randomised
from layer_reference import gat
from scipy import sparse

from wordweft.models.layers import (
    ARMAConv,
    GATConv,
    GCNConv,
    GINConv,
    GlobalSumPool,
    PreparedMatrix,
    RGCNConv,
    from_edge_index,
    propagate,
    sparse_input,
    to_sparse_tensor,
    whole_graph,
)

WITH_MATRICES = (*CONVOLUTIONS, "InductiveGCN")

not_on_jax = pytest.mark.skipif(BACKEND == "jax", reason="JAX takes no sparse input")


@on_tensorflow
@cases(*WITH_MATRICES)
@pytest.mark.parametrize("shape", [(6,), (2, 6)])
def test_sparse_tensors_give_what_dense_ones_do(case, shape):
    model, (x, second) = case.model(sparse=True), case.data(*shape)
    expected = case.reference(model.get_weights(), x, second)
    layer, thin = model.layers[-1], tf.sparse.from_dense
    assert not layer.supports_jit
    assert_close(layer([x, thin(second)]), expected)
    assert_close(layer([thin(x), thin(second)]), expected)
    if len(shape) == 2:
        signature = [[tf.TensorSpec(model.inputs[0].shape), tf.SparseTensorSpec(model.inputs[1].shape)]]
        traced = tf.function(model, input_signature=signature, autograph=False)
        assert_close(traced([tf.constant(x), thin(second)]), expected)


@not_on_jax
@cases(*WITH_MATRICES)
def test_scipy_matrices_of_every_format_are_taken(case):
    layer, (x, second) = case.model().layers[-1], case.data(6)
    expected = case.reference(layer.get_weights(), x, second)
    for form in (sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix):
        assert_close(layer((form(x), form(second.astype("float64")))), expected)
    assert_close(layer([x, PreparedMatrix(sparse.csr_array(second))]), expected)


@not_on_jax
@cases(*CONVOLUTIONS)
def test_a_batch_of_masked_signals_may_share_one_sparse_graph(case):
    layer, (x, a) = case.model().layers[-1], case.data(2, 5)
    assert_close(layer([x, sparse.csr_array(a[0])]), case.reference(layer.get_weights(), x, a[0]))
    mask = np.array([[True, False, True, True, False], [False] * 5])
    assert_close(layer([x, sparse.csr_array(a[0])], mask=mask), array(layer([x, a[0]], mask=mask)))


@on_tensorflow
@pytest.mark.parametrize("self_loops", [True, False])
def test_attention_takes_a_stored_zero_for_no_edge(self_loops):
    layer, (x, a) = GATConv(4, 2, add_self_loops=self_loops, activation="tanh"), CASES["GATConv"].data(6)
    a[1] = 0
    every_entry = tf.SparseTensor(list(np.ndindex(6, 6)), a.ravel(), a.shape)
    layer([x, every_entry])
    expected = gat(randomised(layer).get_weights(), x, a, self_loops)
    assert_close(layer([x, every_entry]), expected)


@on_tensorflow
def test_a_subclassed_model_trains_on_a_sparse_graph_under_xla_as_on_a_dense_one():
    """On a GPU that is the default: `compile` chooses before the layers have seen an input."""

    class Network(keras.Model):
        def __init__(self):
            super().__init__()
            self.stack = [GCNConv(3), ARMAConv(3), GATConv(2, dropout_rate=0.0)]

        def call(self, inputs):
            x, a = inputs
            for layer in self.stack:
                x = layer([x, a])
            return x

    (x, a), outputs = CASES["GCNConv"].data(6), []
    for graph, jit in ((a, False), (sparse.csr_array(a), True)):
        keras.utils.set_random_seed(0)
        model = Network()
        model.compile(keras.optimizers.SGD(0.1), "mse", jit_compile=jit, run_eagerly=not jit)
        model.fit(whole_graph([x, graph], np.ones((6, 2))), epochs=2, shuffle=False, verbose=0)
        assert model.jit_compile == jit
        outputs.append(model([x, a]).numpy())
    assert_close(outputs[1], outputs[0])


@pytest.mark.skipif(BACKEND == "tensorflow", reason="the tests above cover it")
@cases(*WITH_MATRICES)
def test_another_back_end_takes_its_own_sparse_tensors_or_says_that_it_cannot(case):
    layer, (x, second) = case.model().layers[-1], case.data(6)
    refused = [tf.sparse.from_dense(second)]
    if BACKEND == "jax":
        from jax.experimental.sparse import BCOO

        refused += [BCOO.fromdense(second), sparse.csr_array(second)]
    else:
        native = keras.ops.convert_to_tensor(second).to_sparse()
        assert_close(layer([x, native]), case.reference(layer.get_weights(), x, second))
    for matrix in refused:
        with pytest.raises(ValueError, match=r"sparse.*ass a dense array"):
            layer([x, matrix])
    if BACKEND == "jax":
        with pytest.raises(ValueError, match="needs Keras's TensorFlow"):
            whole_graph([x, sparse.csr_array(second)])


class Own(keras.layers.Layer):
    def build(self, shapes):
        self.kernel = self.add_weight((shapes[0][-1], 2))

    def call(self, inputs):
        x, a = inputs
        return propagate(a, x @ self.kernel)


@not_on_jax
@pytest.mark.parametrize("form", [PreparedMatrix, to_sparse_tensor])
def test_a_layer_of_ones_own_propagates_over_one_sparse_graph_or_a_dense_batch(form):
    layer, (x, a) = Own(), CASES["GCNConv"].data(2, 5)
    assert_close(layer([x, a]), a @ x @ layer.kernel.numpy())
    inputs = [keras.Input((3,)), sparse_input((None,))]
    model = keras.Model(inputs, layer(inputs))
    found = model([keras.ops.convert_to_tensor(x[0]), form(sparse.csr_array(a[0]))])
    assert_close(found, a[0] @ x[0] @ layer.kernel.numpy())


@not_on_jax
def test_propagate_takes_scipy_and_whole_numbers_and_names_swapped_arguments():
    a, x = sparse.csr_array([[0.5, 0.25], [0, 0]]), np.array([[1], [2]])
    for graph in (a, a.toarray()):
        assert_close(propagate(graph, x), [[1], [0]])
    with pytest.raises(TypeError, match="The adjacency comes first"):
        propagate(np.eye(2), a)


@not_on_jax
def test_propagate_refuses_nodes_that_do_not_fit():
    x = keras.ops.ones((3, 2))
    for a in (sparse.eye_array(2), sparse.csr_array(np.ones((2, 2))), np.ones((2, 2))):
        with pytest.raises(ValueError, match=r"a node for each column of `a`, but `a` is \(2, 2\)"):
            propagate(PreparedMatrix(a) if sparse.issparse(a) else a, x)


def test_pytorch_geometrics_habits_are_refused_wherever_they_would_give_numbers():
    x, edges = np.ones((3, 2), "float32"), np.array([[0, 1, 2], [1, 2, 0]])
    for wrong in (lambda: propagate(edges, x), lambda: GCNConv.preprocess(edges)):
        with pytest.raises(ValueError, match="Convert it with `from_edge_index"):
            wrong()
    with pytest.raises(ValueError, match=r"in one list, as in `\[x, graph_ids\]`"):
        GlobalSumPool()(x, np.array([0, 0, 1]))


@not_on_jax
@cases(*CONVOLUTIONS)
def test_a_batch_of_nothing_but_a_graph_with_no_nodes_gives_no_rows(case):
    layer, (x, a) = case.layer(), case.data(2)
    width = layer([x, a]).shape[-1]
    for empty in (a[:0, :0], sparse.csr_array((0, 0))):
        assert tuple(layer([x[:0], empty], training=True).shape) == (0, width)


def test_training_on_no_nodes_leaves_batch_statistics_finite():
    layer, inputs = GINConv(2, mlp_hidden=[3]), [keras.Input((None, 3)), keras.Input((None, None))]
    model = keras.Model(inputs, GlobalSumPool()(layer(inputs)))
    model.compile("sgd", "mse", jit_compile=False)
    for nodes in (2, 3, 0):  # From the second size on, TensorFlow traces without it.
        model.train_on_batch([np.ones((1, nodes, 3)), np.ones((1, nodes, nodes))], np.ones((1, 2)))
    assert len(layer.non_trainable_weights) == 2
    assert all(np.isfinite(weight).all() for weight in layer.get_weights())


@not_on_jax
def test_repeated_entries_are_arcs_of_their_own():
    layer, x = RGCNConv(1, relations=3, bases=1), np.array([[1.0], [10.0]], "float32")
    inputs = [keras.Input((1,)), sparse_input((None,))]
    model = keras.Model(inputs, layer(inputs))
    model.set_weights([np.array([[1, 1]]), np.array([[2], [5], [100]]), np.zeros(1)])
    a = from_edge_index([[1, 0, 1, 1], [0, 1, 0, 0]], 2, types=[0, 2, 1, 0])
    expected = [[1 + (20 + 50 + 20) / 3], [10 + 100]]
    for form in (a, RGCNConv.preprocess(a), to_sparse_tensor(a), PreparedMatrix(a)):
        assert_close(layer([x, form]), expected)
    assert_close(model.predict(whole_graph([x, a]), verbose=0), expected)


@not_on_jax
@cases(*(name for name in CONVOLUTIONS if name != "RGCNConv"))
def test_other_layers_take_repeated_entries_for_their_sum(case):
    layer, (x, _) = case.model().layers[-1], case.data(4)
    a = from_edge_index(np.random.default_rng(0).integers(4, size=(2, 12)), 4)
    expected = case.reference(layer.get_weights(), x, a.toarray())
    for form in (a, PreparedMatrix(a)):
        assert_close(layer([x, form]), expected, 1e-3)


def test_an_edge_index_by_hand():
    edges = [[0, 0, 2], [1, 1, 0]]
    assert from_edge_index(edges, 3).toarray().tolist() == [[0, 0, 1], [2, 0, 0], [0, 0, 0]]
    assert from_edge_index(edges, 3, [0.5, 1, 4]).toarray().tolist() == [[0, 0, 4], [1.5, 0, 0], [0, 0, 0]]
    assert from_edge_index([[], []], 2).toarray().tolist() == [[0, 0], [0, 0]]
    for arguments, message in [
        ({"edge_index": np.transpose(edges)}, r"must be \(2, edges\) of integers, not \(3, 2\)"),
        ({"nodes": 2}, "must lie in 0 to 1, not 0 to 2"),
        ({"weights": [1, 2]}, r"`weights` must have the shape \(3,\)"),
        ({"types": [0, -1, 0]}, "whole numbers from 0"),
        ({"types": [0, 0, 0], "weights": [1, 1, 1]}, "not both"),
    ]:
        with pytest.raises(ValueError, match=message):
            from_edge_index(**{"edge_index": edges, "nodes": 3, **arguments})
