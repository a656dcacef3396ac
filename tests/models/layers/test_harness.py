"""Every public layer goes through the same checks with dense inputs, against NumPy.

CI runs this folder once for each value of KERAS_BACKEND: tensorflow, jax and torch.
"""

import json
from dataclasses import replace
from functools import partial

import keras
import numpy as np
import pytest
import spektral
from hypothesis import given, settings
from hypothesis import strategies as st
from layer_cases import (
    BACKEND,
    CASES,
    CONVOLUTIONS,
    FEATURES,
    PADDING,
    POOLS,
    array,
    assert_close,
    cases,
    on_tensorflow,
    one,
    randomised,
)
from layer_reference import attention, gat, sage
from scipy import sparse

from wordweft.models.layers import (
    ARMAConv,
    ChebConv,
    GATConv,
    GCNConv,
    GINConv,
    GlobalAttnSumPool,
    GraphSageConv,
    RGCNConv,
)

pytestmark = pytest.mark.filterwarnings("error:.*(mask|softmax|jit_compile)")


def train_a_step(model, data):
    """The weights after one step of `fit`'s own code. Run eagerly, JAX would compile each op by itself."""
    if not model.weights:
        return []
    jit = BACKEND == "jax"
    model.compile("sgd", "mse", run_eagerly=not jit, jit_compile=jit, auto_scale_loss=False)
    model.train_on_batch(one(data), np.ones(model(one(data)).shape, "float32"))
    return model.get_weights()


@cases()
def test_one_model_follows_the_equations_for_any_batch_and_node_count(case):
    model = run = case.model()
    if BACKEND == "tensorflow":
        import tensorflow as tf

        signature = [one([tf.TensorSpec(each.shape) for each in model.inputs])]
        run = tf.function(model, input_signature=signature, autograph=False)

    @settings(max_examples=3 if BACKEND == "jax" else 10)  # JAX compiles each op for each shape.
    @given(batch=st.integers(1, 4), nodes=st.integers(1, 7), seed=st.integers(0, 99))
    def check(batch, nodes, seed):
        data = case.data(batch, nodes, seed=seed)
        expected = case.reference(model.get_weights(), *data)
        assert_close(run(one(data)), expected)
        assert all(
            size in (None, found) for size, found in zip(model.output.shape, expected.shape, strict=True)
        )

    check()


@cases()
def test_a_single_graph_needs_no_batch_axis(case):
    layer, data = case.layer(), case.data(6)
    layer(one(data))
    expected = case.reference(randomised(layer).get_weights(), *data)
    assert_close(layer(one(data)), np.atleast_2d(expected))


@cases(*CONVOLUTIONS)
def test_a_batch_of_signals_may_share_one_graph_of_any_dtype(case):
    layer, (x, a) = case.model().layers[-1], case.data(2, 5)
    for graph in (a[0], (a[0] > 0).astype("int64"), a[0] > 0):
        assert_close(layer([x, graph]), case.reference(layer.get_weights(), x, graph))


@cases()
def test_padding_changes_nothing_and_an_empty_row_is_zero(case):
    model, data = case.model(masked=True), case.data(2, 5)  # The edges to the padding stay in.
    data[0][0, 4:] = data[0][1] = PADDING
    real = [data[0][:1, :4], *(each[:1, :4, :4] for each in data[1:])]
    expected, found = case.reference(model.get_weights(), *real), array(model(one(data)))
    assert_close(found[:1, :4] if case.second else found[:1], expected)
    blank = 1 / 4 if case.second == "edges" else 0  # That layer ends in a softmax.
    assert np.allclose(found[1], blank, atol=0)
    assert not case.second or np.allclose(found[0, 4:], blank, atol=0)
    assert all(np.isfinite(weight).all() for weight in train_a_step(model, data))


@cases(*CONVOLUTIONS, "InductiveGCN")
def test_a_masked_softmax_has_the_loss_of_the_real_nodes_on_one_hot_labels(case):
    check_softmax_loss(replace(case, arguments={**case.arguments, "activation": "softmax"}))


def test_so_has_a_softmax_inside_arma():
    check_softmax_loss(replace(CASES["ARMAConv"], arguments={"channels": 4, "gcn_activation": "softmax"}))


def check_softmax_loss(case):
    model, data = case.model(masked=True), case.data(2, 5)
    data[0][0, 3:] = PADDING
    output, real = model(data), data[0][..., 0] != PADDING
    labels = np.eye(output.shape[-1], dtype="float32")[np.zeros((2, 5), int)]
    loss = keras.losses.CategoricalCrossentropy()(labels, output)
    assert_close(loss, -np.log(array(output)[real][:, 0]).mean(), 1e-4)


@cases()
def test_whatever_the_padding_holds_stays_out(case):
    layer, data = case.model().layers[-1], case.data(2, 5)
    mask = np.array([[True, False, True, True, False]] * 2)
    expected = array(layer(one(data), mask=mask))
    data[0][~mask] = np.nan
    assert_close(layer(one(data), mask=mask), expected)
    assert_close(layer(one(data), mask=mask[..., None].astype("float32")), expected)  # Spektral's form.


@cases()
def test_the_mask_goes_on_for_as_long_as_there_are_nodes(case):
    class Masks(keras.layers.Layer):
        def call(self, inputs, mask=None):
            seen.append(mask)
            return inputs

        def compute_mask(self, inputs, previous_mask):
            return None

    seen, data = [], case.data(2, 5)
    data[0][0, 2] = PADDING
    Masks()(case.layer()(one([keras.layers.Masking(PADDING)(data[0]), *data[1:]])))
    assert np.array_equal(array(seen[-1]), data[0][..., 0] != PADDING) if case.second else seen[-1] is None


@cases(*CONVOLUTIONS, "GlobalAttnSumPool", "InductiveGCN")
def test_fit_lowers_the_loss_when_compiled(case):
    model, data = case.model(masked=True), case.data(8, 4)
    data[0][0, 2:] = PADDING
    targets = case.reference([-weight for weight in model.get_weights()], *case.data(8, 4))
    before = [weight.numpy() for weight in model.trainable_weights]
    jit = BACKEND != "torch"  # `torch.compile` needs a C++ compiler, and minutes.
    model.compile(keras.optimizers.SGD(0.2), "mse", jit_compile=jit)
    losses = model.fit(one(data), targets, epochs=8, verbose=0).history["loss"]
    assert model.jit_compile == jit
    assert losses[-1] < losses[0]
    assert not any(map(np.array_equal, before, [weight.numpy() for weight in model.trainable_weights]))


@cases()
@pytest.mark.parametrize(("policy", "tolerance"), [("mixed_float16", 0.01), ("mixed_bfloat16", 0.05)])
def test_mixed_precision(case, policy, tolerance):
    model, data = case.model(masked=True, dtype=policy), case.data(2, 5)
    found = model(one(data))
    assert keras.backend.standardize_dtype(found.dtype) == policy.removeprefix("mixed_")
    assert_close(found, case.reference(model.get_weights(), *data), tolerance)
    if policy == "mixed_float16":  # The one that overflows.
        data[0][1] = PADDING
        for weight in train_a_step(model, data):
            assert weight.dtype == "float32"
            assert np.isfinite(weight).all()


@cases()
def test_the_config_is_json_and_rebuilds_the_layer(case):
    layer = case.layer(name="named", dtype="mixed_float16", trainable=False)
    config = json.loads(json.dumps(layer.get_config()))
    assert set(case.arguments) <= set(config)
    rebuilt = case.kind.from_config(config)
    assert rebuilt.get_config() == layer.get_config()
    assert (rebuilt.name, rebuilt.compute_dtype, rebuilt.trainable) == ("named", "float16", False)


@cases()
def test_a_misspelt_argument_is_refused(case):
    with pytest.raises((TypeError, ValueError), match="activaton"):
        case.layer(activaton="relu")


@cases("GCNConv", "ARMAConv", "GATConv", "APPNPConv")
def test_dropout_applies_only_in_training(case):
    model, data = case.model(), case.data(2, 5)
    assert np.array_equal(array(model(data)), array(model(data)))
    assert not np.allclose(array(model(data, training=True)), array(model(data)))


@on_tensorflow
@cases(*(name for name in (*CONVOLUTIONS, *POOLS) if name != "RGCNConv"))
def test_spektrals_own_arithmetic_gives_the_same(case):
    import tensorflow as tf

    ours, data = case.model().layers[-1], case.data(2, 5)
    stock = getattr(spektral.layers, case.kind.__name__)(**case.arguments)
    assert isinstance(ours, type(stock))
    tensors = [tf.constant(each) for each in data]
    if isinstance(stock, spektral.layers.MessagePassing):  # These take only one sparse graph.
        data[1] = data[1][0]
        tensors[1] = tf.sparse.from_dense(data[1])
    stock.build(one([each.shape for each in data]))
    stock.call(one(tensors))  # It builds the layers inside.
    stock.set_weights(ours.get_weights())
    assert_close(ours(one(data)), array(stock.call(one(tensors))))


@pytest.mark.parametrize("how", ["sum", "max", "min", "prod"])
def test_every_aggregate_leaves_out_the_padding(how):
    layer, (x, a) = GraphSageConv(4, how, "tanh"), CASES["GraphSageConv"].data(2, 6)
    layer([x, a])
    expected = sage(randomised(layer).get_weights(), x[:, :5], a[0, :5, :5], aggregate=getattr(np, how))
    for graph in (a[0], *[sparse.csr_array(a[0])] * (BACKEND != "jax")):
        assert_close(layer([x, graph], mask=np.tile(np.arange(6) < 5, (2, 1)))[:, :5], expected)
    assert GraphSageConv.from_config(layer.get_config()).get_config()["aggregate"] == how
    with pytest.raises(ValueError, match=r"`aggregate` must be one of .*'mean'.* not 'avg'"):
        GraphSageConv(4, "avg")


def test_gins_batch_statistics_leave_out_the_padding():
    layer, (x, a) = GINConv(4, epsilon=0.5, mlp_hidden=[5]), CASES["GINConv"].data(2, 6)
    padded = layer([x, a], mask=np.tile(np.arange(6) < 4, (2, 1)), training=True)
    assert_close(padded[:, :4], array(layer([x[:, :4], a[:, :4, :4]], training=True)), 1e-4)
    assert not np.allclose(array(padded[:, :4]), array(layer([x[:, :4], a[:, :4, :4]])), atol=0.01)


def test_typed_arcs_by_hand_and_a_value_that_is_no_type():
    layer, x = RGCNConv(1, relations=2, bases=1), np.array([[1.0], [10.0], [100.0]])
    a = np.array([[0, 1 + 3 * 2, 2], [1, 0, 0], [0, 0, 0]])
    layer([x, a])
    layer.set_weights([np.array([[1, 1]]), np.array([[2], [5]]), np.zeros(1)])
    assert_close(layer([x, a]), [[1 + (20 + 50 + 500) / 3], [10 + 2], [100]], 1e-4)
    for wrong in (0.5, -1, 9):
        assert np.isnan(array(layer([x, np.diag([wrong, 0, 0])]))).ravel().tolist() == [True, False, False]


def test_half_precision_does_not_round_the_types():
    case = replace(CASES["RGCNConv"], arguments={"channels": 4, "relations": 90, "activation": "tanh"})
    model, (x, a) = case.model(dtype="mixed_float16"), case.data(2, 5)
    a[a > 0] += 91 * 90
    assert_close(model([x, a]), case.reference(model.get_weights(), x, a), 0.01)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("nodes", [1, 2, 5])
def test_chebyshevs_matrix_for_a_complete_graph(form, nodes):
    """The Laplacian's largest eigenvalue is n / (n - 1), so the result is I - 2 J / n."""
    found = sparse.csr_array(ChebConv.preprocess(form(1 - np.eye(nodes)))).toarray()
    np.testing.assert_allclose(found, np.eye(nodes) - 2 / nodes if nodes > 1 else [[1]], atol=1e-6)


@pytest.mark.parametrize("nodes", [6, 250])
@pytest.mark.parametrize("shape", ["directed", "undirected", "acyclic", "cycle"])
def test_chebyshevs_matrix_is_right_and_repeats_on_any_sparse_graph(shape, nodes):
    a = 1.0 * (np.random.default_rng(0).random((nodes, nodes)) < 3 / nodes) * (1 - np.eye(nodes))
    a = {"undirected": a + a.T, "acyclic": np.triu(a), "cycle": np.roll(np.eye(nodes), 1, 0)}.get(shape, a)
    scale = np.array([degree**-0.5 if degree else 0 for degree in a.sum(axis=1)])
    laplacian = np.eye(nodes) - scale[:, None] * a * scale
    expected = 2 * laplacian / np.abs(np.linalg.eigvals(laplacian)).max() - np.eye(nodes)
    first, second = (ChebConv.preprocess(sparse.csr_array(a)).toarray() for _ in range(2))
    np.testing.assert_allclose([first, ChebConv.preprocess(a)], [expected] * 2, atol=1e-6)
    np.testing.assert_allclose(first, second, atol=1e-12)


def test_chebyshevs_matrix_where_the_largest_eigenvalues_lie_close():
    """On a ring whose nodes reach two steps each way, they are 1 - (cos t + cos 2t) / 2, up to 25 / 16."""
    ring = sum(sparse.eye_array(2000, k=k) for k in (1, 2, 1998, 1999))
    np.testing.assert_allclose(
        ChebConv.preprocess((ring + ring.T).tocsr()).diagonal(), 32 / 25 - 1, atol=1e-4
    )


@pytest.mark.parametrize("dtype", [bool, int, "float32"])
def test_preprocess_normalises_any_dtype_alone_or_in_a_batch(dtype):
    path, edge = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], dtype), 6**-0.5
    looped = [[1 / 2, edge, 0], [edge, 1 / 3, edge], [0, edge, 1 / 2]]
    for kind, expected in ((GCNConv, looped), (ARMAConv, path / 2**0.5), (GATConv, path)):
        found = [kind.preprocess(path), kind.preprocess(sparse.csr_array(path)).toarray()]
        found += [*kind.preprocess(np.array([path, path])), *kind.preprocess([path])]
        found += [kind.preprocess(path.tolist()), *kind.preprocess([path.tolist()])]
        np.testing.assert_allclose(found, [expected] * 7, atol=1e-6)
    with pytest.raises(ValueError, match=r"`a` must have the shape .* not \(2, 3\)"):
        GCNConv.preprocess(path[:2])
    assert GCNConv.preprocess(sparse.csr_array(path[:0, :0])).shape == (0, 0)


def test_attention_without_self_loops_with_its_heads_averaged_and_its_coefficients():
    x, a = keras.Input((None, FEATURES)), keras.Input((None, None))
    layer = GATConv(4, 2, concat_heads=False, return_attn_coef=True, add_self_loops=False, activation="tanh")
    model = randomised(keras.Model([x, a], layer([keras.layers.Masking(PADDING)(x), a])))
    assert [each.shape for each in model.outputs] == [(None, None, 4), (None, None, 2, None)]
    (x, a), weights = CASES["GATConv"].data(2, 5), model.get_weights()
    a[0, 1] = 0  # A node with no neighbour.
    x[1, 4] = PADDING
    output, coefficients = map(array, model([x, a]))
    assert_close(output[0], gat(weights, x[0], a[0], False, partial(np.mean, axis=0)))
    assert_close(coefficients[0], attention(weights, x[0], a[0], False))
    padded = np.pad(attention(weights, x[1, :4], a[1, :4, :4], False), [(0, 1), (0, 0), (0, 1)])
    assert_close(coefficients[1], padded)
    assert GATConv.from_config(layer.get_config()).add_self_loops is False


@cases(*POOLS)
def test_a_pool_takes_graphs_laid_end_to_end(case):
    layer, (x,) = case.layer(), case.data(6)
    found = layer([x, np.array([0, 0, 1, 1, 1, 2])], mask=[np.array([1, 1, 1, 0, 1, 0], bool), None])
    expected = [case.reference(layer.get_weights(), nodes) for nodes in (x[:2], x[[2, 4]])]
    assert_close(found, [*expected, np.zeros(FEATURES)])


@cases(*POOLS)
def test_graphs_do_not_merge_when_their_ids_are_floats_under_mixed_precision(case):
    inputs, (x,) = [keras.Input((FEATURES,)), keras.Input(())], case.data(300)
    layer, ids = case.layer(dtype="mixed_bfloat16"), np.arange(300, dtype="float32")
    assert_close(keras.Model(inputs, layer(inputs))([x, ids]), x, 0.02)
    with pytest.raises(TypeError, match=r"`graph_ids` is in half precision.*integer dtype"):
        layer([x, ids.astype("float16")])


@cases(*POOLS)
def test_graphs_with_no_nodes_give_zeros(case):
    layer, (x,), ids = case.layer(), case.data(2), np.array([0, 0])
    found = [layer([x, ids], graphs=3), layer([x, np.append(ids, [-1] * 3)])]
    for each in found:
        assert_close(each, [case.reference(layer.get_weights(), x), *np.zeros((2, FEATURES))])
    assert_close(layer(np.zeros((2, 0, FEATURES))), np.zeros((2, FEATURES)))
    assert_close(layer(np.zeros((0, FEATURES))), np.zeros((1, FEATURES)))


def test_the_attention_pool_returns_its_weights():
    layer, (x,) = GlobalAttnSumPool(return_attn_coef=True), CASES["GlobalAttnSumPool"].data(2, 4)
    nodes = keras.Input((None, FEATURES))
    model = randomised(keras.Model(nodes, layer(keras.layers.Masking(PADDING)(nodes))))
    assert [each.shape for each in model.outputs] == [(None, FEATURES), (None, None)]
    assert GlobalAttnSumPool.from_config(layer.get_config()).return_attn_coef
    x[0, 3:] = x[1] = PADDING
    scores = np.exp(x[0, :3] @ model.get_weights()[0][:, 0])
    expected = scores / scores.sum()
    assert_close(model(x)[1], [[*expected, 0], [0] * 4])
    for inputs in (x[0, :3], [x[0, :3], np.zeros(3, int)]):
        pooled, weights = layer(inputs)
        assert_close(pooled, [expected @ x[0, :3]])
        assert_close(weights, expected)
