"""Sparse adjacencies: where they come from, and products whose left side may be one."""

from numbers import Integral
from typing import Any

import keras
import numpy as np
from scipy.sparse import coo_array, issparse

from wordweft.models import backend

PreparedMatrix, to_sparse_tensor = backend.PreparedMatrix, backend.to_sparse_tensor

AN_EDGE_INDEX = (
    "`a` looks like an `edge_index`. Convert it with `from_edge_index(edge_index, nodes)`. "
    "If it is two rows of an adjacency, give it a float dtype."
)


def sparse_input(shape: tuple[int | None, ...], **kwargs: Any) -> Any:
    """A `keras.Input` for a sparse matrix. TensorFlow needs `sparse=True` there, and PyTorch refuses it."""
    return keras.Input(shape, sparse=backend.has_sparse_inputs(), **kwargs)


def from_edge_index(edge_index: Any, nodes: int, weights: Any = None, *, types: Any = None) -> coo_array:
    """PyTorch Geometric's `(2, edges)` of senders and receivers as an adjacency, in which row i receives.

    `weights` is its `edge_weight`. `types` is its `edge_type`, from 0, which becomes `RGCNConv`'s, from 1.
    A repeated edge stays a repeated entry. In `GraphSageConv` and `GINConv` row i sends, so give them `a.T`.
    """
    if weights is not None and types is not None:
        raise ValueError("An adjacency holds `weights` or `types`, not both.")
    ends = _array(edge_index)
    if ends.ndim != 2 or len(ends) != 2 or (ends.size and ends.dtype.kind not in "iu"):
        raise ValueError(f"`edge_index` must be (2, edges) of integers, not {ends.shape} of {ends.dtype}.")
    if ends.size and not 0 <= ends.min() <= ends.max() < nodes:
        raise ValueError(f"`edge_index` must lie in 0 to {nodes - 1}, not {ends.min()} to {ends.max()}.")
    name, given = ("weights", weights) if types is None else ("types", types)
    values = np.ones(ends.shape[1]) if given is None else _array(given)
    if values.shape != ends.shape[1:]:
        raise ValueError(f"`{name}` must have the shape {ends.shape[1:]}, one an edge, not {values.shape}.")
    if types is not None and ((values < 0) | (values % 1 != 0)).any():
        raise ValueError("`types` must be whole numbers from 0.")
    values = values.astype(np.float32) if types is None else values.astype(np.int32) + 1
    return coo_array((values, ends[::-1].astype(np.int64)), (nodes, nodes))


def _array(value: Any) -> Any:
    """NumPy cannot read a PyTorch tensor that is on a GPU or has a gradient."""
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def is_sparse(value: Any) -> bool:
    """Whether this is a sparse matrix of any library, or Keras's placeholder for one."""
    return (
        issparse(value)
        or hasattr(value, "dense_shape")  # TensorFlow
        or getattr(value, "sparse", False) is True  # Keras
        or "sparse" in str(getattr(value, "layout", ""))  # PyTorch
        or hasattr(value, "nse")  # JAX: the number of stored elements
    )


def differ(size: Any, other: Any) -> bool:
    """Whether two sizes are known to differ. An unknown one is None or, while JAX exports, a symbol."""
    return isinstance(size, Integral) and isinstance(other, Integral) and size != other


def is_edge_index(a: Any, nodes: int | None) -> bool:
    """Whether `a` is two dense rows of integers, but for the adjacency of a graph of two nodes."""
    listed = len(a.shape) == 2 and a.shape[0] == 2 and "int" in str(a.dtype) and not is_sparse(a)
    return bool(listed and (differ(nodes, 2) or a.shape[1] != 2))


def matmul(a: Any, b: Any) -> Any:
    """`a @ b` in the dtype of `b`. Each has rank 2 or 3, and `b` is dense."""
    return backend.sparse_product(a, b) if backend.is_sparse_tensor(a) else backend.dense_product(a, b)


def propagate(a: Any, x: Any) -> Any:
    """`a @ x`, for the `call` of a layer of your own: each node's sum of what it receives, by edge weight.

    `a` is `([batch], nodes, nodes)`: dense, a SciPy matrix, or a sparse tensor of TensorFlow or PyTorch,
    which stays sparse unless it has a batch axis. `x` is dense and `([batch], nodes, features)`. The result
    has the dtype of `x`, or is float if `x` holds whole numbers. Keras may narrow float64.
    """
    if is_sparse(x):
        raise TypeError("`x` must be dense. The adjacency comes first: `propagate(a, x)`.")
    x = keras.ops.convert_to_tensor(x)
    x = keras.ops.cast(x, keras.backend.result_type(x.dtype, float))
    if len(x.shape) > 1 and is_edge_index(a, x.shape[-2]):
        raise ValueError(AN_EDGE_INDEX)
    if len(x.shape) < 2 or differ(a.shape[-1], x.shape[-2]):  # Not every sparse kernel would notice.
        shapes = f"`a` is {tuple(a.shape)} and `x` is {tuple(x.shape)}"
        raise ValueError(
            f"`x` must be ([batch], nodes, features), a node for each column of `a`, but {shapes}."
        )
    return matmul(to_sparse_tensor(a) if issparse(a) else a, x)
