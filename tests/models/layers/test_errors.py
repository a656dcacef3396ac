"""A wrong input gets an error that names it, and says what was expected."""

import keras
import numpy as np
import pytest
from layer_cases import CASES, CONVOLUTIONS, cases, one
from scipy import sparse

from wordweft.models.layers import (
    ARMAConv,
    GATConv,
    GCNConv,
    GlobalAttnSumPool,
    InductiveGCN,
    PreparedMatrix,
    to_sparse_tensor,
)


def ones(*shapes):
    return [np.ones(shape, "float32") for shape in shapes]


@cases(*CONVOLUTIONS)
@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (np.ones((2, 3)), r"expected \[x, a\], and got 1"),
        (ones((4, 3), (4, 4), (4,)), r"expected \[x, a\], and got 3"),
        (ones((4,), (4, 4)), r"`x` must have the shape \(\[batch\], nodes, features\), not \(4,\)"),
        (ones((4, 3), (1, 1, 4, 4)), r"`a` must have the shape \(\[batch\], nodes, nodes\)"),
        (ones((4, 3), (5, 5)), r"`a` must have a column for each node of `x`.*\(5, 5\).*\(4, 3\)"),
        (ones((32, 3), (32, 40)), "whole_graph"),
        ([np.ones((4, 3)), np.array([[0, 1, 2, 3], [1, 2, 3, 0]])], "from_edge_index"),
        ([np.ones((2, 3)), np.array([[0], [1]])], "from_edge_index"),
        (ones((2, 4, 3), (3, 4, 4)), "`a` must have a graph for each one in `x`"),
        ([np.full((4, 3), "word"), np.eye(4)], "`x` must hold real numbers, but its dtype is str"),
        ([np.ones((4, 3)), np.eye(4, dtype=complex)], "`a` must hold real numbers"),
        ([np.ones((4, 3)), None], "`a` must be a tensor, array or SciPy matrix, not NoneType"),
        ([keras.Input((4, None)), keras.Input((4, 4))], "`x` must have a known number of features"),
    ],
)
def test_a_convolution_names_the_input(case, inputs, message):
    with pytest.raises((TypeError, ValueError), match=f"{case.kind.__name__} 'mine': .*{message}"):
        case.layer(name="mine")(inputs)


@pytest.mark.parametrize(
    ("layer", "inputs", "message"),
    [
        (ARMAConv(2), ones((4, 3), (1, 4)), "`a` must have a row for each node"),
        (GATConv(2), ones((4, 3), (1, 4)), "`a` must have a row for each node"),
        (GlobalAttnSumPool(), ones((4, 3), (4, 4)), r"`graph_ids` must have the shape \(nodes,\)"),
        (GlobalAttnSumPool(), ones((4, 3), (5,)), r"`graph_ids` must have the shape \(nodes,\)"),
        (GlobalAttnSumPool(), np.ones(4), "`x` must have the shape"),
        (InductiveGCN(2, 2), ones((4, 3), (4, 4)), r"`edges` must have the shape of `features`, \(4, 3\)"),
        (InductiveGCN(2, 2), np.ones((4, 3)), r"expected \[features, edges\]"),
    ],
)
def test_each_layer_has_shapes_of_its_own(layer, inputs, message):
    with pytest.raises(ValueError, match=message):
        layer(inputs)


@cases()
def test_the_width_and_the_mask_must_fit(case):
    layer, data = case.model().layers[-1], case.data(2, 5)
    with pytest.raises(ValueError, match=r"`mask` must have the shape \(2, 5\).*not \(2, 4\)"):
        layer(one(data), mask=np.ones((2, 4), bool))
    with pytest.raises(
        ValueError, match=r"must have the 3 (features|words) that the layer was built for, not 2"
    ):
        layer(one([data[0][..., :2], *data[1:]]))


def test_only_some_rows_of_the_adjacency_may_be_given_but_not_with_a_mask():
    layer, (x, a) = GCNConv(2), CASES["GCNConv"].data(5)
    assert tuple(layer([x, a[:1]]).shape) == (1, 2)
    with pytest.raises(ValueError, match="with a mask, `a` must have a row for each node"):
        layer([x, a[:1]], mask=np.ones(5, bool))


@cases(*CONVOLUTIONS, "InductiveGCN")
def test_a_wrong_size_or_rate_is_named(case):
    counts = {
        "channels",
        "order",
        "iterations",
        "attn_heads",
        "hidden_units",
        "classes",
        "K",
        "relations",
        "bases",
    }
    for name in case.arguments.keys() & counts:
        for value in (0, 2.5, "2"):
            with pytest.raises(ValueError, match=f"{case.kind.__name__}'s `{name}` must be a whole number"):
                case.kind(**{**case.arguments, name: value})
    if case.kind is GATConv or "dropout_rate" in case.arguments:
        with pytest.raises(ValueError, match="`dropout_rate` must be from 0 to 1, not 50"):
            case.kind(np.int64(2), dropout_rate=50)


@pytest.mark.skipif(keras.backend.backend() == "jax", reason="JAX is given no sparse matrix at all")
@pytest.mark.parametrize("convert", [PreparedMatrix, to_sparse_tensor])
def test_only_a_real_scipy_matrix_is_converted(convert):
    with pytest.raises(TypeError, match="`matrix` must be a SciPy sparse matrix, not ndarray"):
        convert(np.eye(2))
    with pytest.raises(ValueError, match=r"`matrix` must be 2-D and real, not .* complex128"):
        convert(sparse.csr_array(np.eye(2) * 1j))
