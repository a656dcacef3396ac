"""A failure here means that an upgrade has removed or changed a private name of TensorFlow or Keras."""

import ast
import platform
import re
from contextlib import contextmanager
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from layer_cases import on_tensorflow

from wordweft.models.backend import private_api
from wordweft.models.backend.tensorflow import private_api as tf_private_api

MATRIX = np.array([[0, 2], [3, 4]], "float32")


@contextmanager
def relying_on(name):
    try:
        yield
    except Exception as error:
        pytest.fail(
            f"The private {name} is gone or has changed in TensorFlow {tf.__version__} or Keras "
            f"{keras.__version__} ({error!r}). Mend its one use, under models/backend/."
        )


def test_a_csr_matrix_keeps_its_shape_inside_a_traced_function():
    with relying_on("CSRSparseMatrix, or its _matrix,"):
        matrix = tf_private_api.csr_matrix(tf.sparse.from_dense(MATRIX))

        def product():
            result = tf.raw_ops.SparseMatrixMatMul(a=tf_private_api.csr_handle(matrix), b=MATRIX)
            assert result.shape == (2, 2)
            return result

        assert np.array_equal(tf.function(product, autograph=False)(), MATRIX @ MATRIX)


def test_a_trace_takes_its_arguments_flattened_in_kerass_order():
    arguments = ({"b": tf.constant(5.0), "a": tf.constant(3.0)},)
    trace = tf.function(lambda x: x["b"] - x["a"], autograph=False).get_concrete_function(*arguments)
    with relying_on("ConcreteFunction._call_flat"):
        assert tf_private_api.call_flat(trace, keras.tree.flatten(arguments)) == 2


def test_an_ops_kernels_are_listed():
    with relying_on("kernels.get_registered_kernels_for_op"):
        assert "CPU" in {kernel.device_type for kernel in tf_private_api.registered_kernels("MatMul")}


@pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="only x86 builds have oneDNN's"
)
def test_onednns_sparse_product_can_be_asked_for():
    with relying_on("op _MklNativeSparseMatrixMatMul"):
        assert tf_private_api.has_onednn_product()
        matrix, dense = tf_private_api.csr_matrix(tf.sparse.from_dense(MATRIX)), tf.constant(MATRIX)
        product = tf.function(
            lambda x: tf_private_api.onednn_product(tf_private_api.csr_handle(matrix), x), autograph=False
        )
        assert np.array_equal(product(dense), MATRIX @ MATRIX)


@on_tensorflow
def test_a_function_knows_whether_xla_compiles_it():
    def ask():
        return tf.constant(tf_private_api.is_compiling_with_xla())

    with relying_on("get_enclosing_xla_context"):
        assert tf.function(ask, jit_compile=True, autograph=False)()
        assert not tf.function(ask, autograph=False)()
        assert not ask()


def test_layers_inside_layers_are_found_with_their_own_variables():
    layer = keras.layers.LSTM(2)
    model = keras.Sequential([keras.Input((1, 2)), layer])
    with relying_on("Layer._flatten_layers"):
        assert {model, layer, layer.cell} <= set(private_api.all_layers(model))
    with relying_on("Layer._trainable_variables"):
        assert private_api.own_trainable_variables(layer) == []
        names = [variable.name for variable in private_api.own_trainable_variables(layer.cell)]
        assert names == ["kernel", "recurrent_kernel", "bias"]


def test_adams_moments_are_found_for_each_variable():
    variables, optimizer = [keras.Variable(0.0), keras.Variable(0.0)], keras.optimizers.Adam()
    optimizer.apply([keras.ops.ones(()), 2 * keras.ops.ones(())], variables)
    with relying_on("Adam._get_variable_index, _momentums or _velocities"):
        moments = [moment.numpy() for moment in private_api.adam_moments(optimizer, variables[1])]
        np.testing.assert_allclose(moments, [0.1 * 2, 0.001 * 2**2], rtol=1e-4)


def test_a_new_model_has_no_restored_epochs():
    with relying_on("Model._initial_epoch"):
        assert private_api.restored_epochs(keras.Sequential()) == 0


def test_keras_says_when_it_wants_only_shapes():
    with relying_on("in_symbolic_scope"):
        assert not private_api.only_shapes_are_wanted()
        with keras.SymbolicScope():
            assert private_api.only_shapes_are_wanted()


def test_a_layer_knows_whether_another_is_calling_it():
    with relying_on("current_call_ctx"):
        inside = keras.layers.Lambda(lambda x: x + int(private_api.is_inside_a_layer()))(keras.ops.zeros(1))
        assert keras.ops.convert_to_numpy(inside).tolist() == [1]
        assert not private_api.is_inside_a_layer()


def test_no_other_module_uses_a_private_name():
    root = Path(__file__).parents[3]
    sources = {
        path: path.read_text("utf-8")
        for top in ("datasets", "models", "replication", "wordweft")
        for path in (root / top).rglob("*.py")
    }
    private = re.compile(r"(from|import) (tensorflow\.python|keras\.src)|tf\.__internal__")
    assert [path.name for path in sources if private.search(sources[path])] == ["private_api.py"] * 2

    # Where Keras or TensorFlow is imported, an attribute that we neither define nor assign is theirs.
    nodes = {path: list(ast.walk(ast.parse(source))) for path, source in sources.items()}
    python = {"_asdict", "_fields", "_replace"}  # Python documents these.
    ours = {*re.findall(r"(?:def|class) (_\w+)", "\n".join(sources.values())), *python} | {
        getattr(node, "attr", None) or getattr(node, "id", None)
        for each in nodes.values()
        for node in each
        if isinstance(getattr(node, "ctx", None), ast.Store)
    }
    users = {
        path.name
        for path, source in sources.items()
        if re.search(r"(from|import) (keras|tensorflow)", source)
        for node in nodes[path]
        if isinstance(node, ast.Attribute) and re.fullmatch(r"_[a-z]\w*", node.attr) and node.attr not in ours
    }
    assert users == {"private_api.py"}
