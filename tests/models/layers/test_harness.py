"""Every public layer goes through the same checks with dense inputs, against NumPy.

CI runs this folder once for each value of KERAS_BACKEND: tensorflow, jax and torch.
"""

import json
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
    array,
    assert_close,
    cases,
    on_tensorflow,
    one,
    randomised,
)
from layer_reference import attention, gat, pool
from scipy import sparse

from wordweft.models.layers import ARMAConv, GATConv, GCNConv, GlobalAttnSumPool

pytestmark = pytest.mark.filterwarnings("error:.*(mask|softmax|jit_compile)")


def train_a_step(model, data):
    """The weights after one step of `fit`'s own code. Run eagerly, JAX would compile each op by itself."""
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
    assert not np.any(found[1])
    assert not (case.second and np.any(found[0, 4:]))
    assert all(np.isfinite(weight).all() for weight in train_a_step(model, data))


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


@cases()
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


@cases(*CONVOLUTIONS)
def test_dropout_applies_only_in_training(case):
    model, data = case.model(), case.data(2, 5)
    assert np.array_equal(array(model(data)), array(model(data)))
    assert not np.allclose(array(model(data, training=True)), array(model(data)))


@on_tensorflow
@cases(*CONVOLUTIONS)
def test_spektrals_own_arithmetic_gives_the_same(case):
    ours, data = case.model().layers[-1], case.data(2, 5)
    stock = getattr(spektral.layers, case.kind.__name__)(**case.arguments)
    assert isinstance(ours, type(stock))
    stock.build([each.shape for each in data])
    stock.set_weights(ours.get_weights())
    assert_close(ours(data), array(stock.call([keras.ops.convert_to_tensor(each) for each in data])))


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


def test_the_pool_takes_graphs_laid_end_to_end():
    layer, (x,) = GlobalAttnSumPool(), CASES["GlobalAttnSumPool"].data(6)
    found = layer([x, np.array([0, 0, 1, 1, 1, 2])], mask=[np.array([1, 1, 1, 0, 1, 0], bool), None])
    weights = layer.get_weights()
    assert_close(found, [pool(weights, x[:2]), pool(weights, x[[2, 4]]), np.zeros(FEATURES)])
