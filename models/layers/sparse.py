"""Matrix products whose left side may be dense or sparse."""

from typing import Any

import keras
from scipy.sparse import issparse

from wordweft.models import backend
from wordweft.models.layers.equations import dense_product

PreparedMatrix, to_sparse_tensor = backend.PreparedMatrix, backend.to_sparse_tensor


def is_sparse(value: Any) -> bool:
    """Whether this is a sparse matrix of any library, or Keras's placeholder for one."""
    return (
        issparse(value)
        or hasattr(value, "dense_shape")  # TensorFlow
        or getattr(value, "sparse", False) is True  # Keras
        or "sparse" in str(getattr(value, "layout", ""))  # PyTorch
        or hasattr(value, "nse")  # JAX: the number of stored elements
    )


def matmul(a: Any, b: Any) -> Any:
    """`a @ b` in the dtype of `b`. Each has rank 2 or 3, and `b` is dense."""
    return backend.sparse_product(a, b) if backend.is_sparse_tensor(a) else dense_product(a, b)


def propagate(a: Any, x: Any) -> Any:
    """`a @ x`, for the `call` of a layer of your own: each node's sum of what it receives, by edge weight.

    `a` is `([batch], nodes, nodes)`: dense, a SciPy matrix, or a sparse tensor of TensorFlow or PyTorch,
    which stays sparse unless it has a batch axis. `x` is dense and `([batch], nodes, features)`. The result
    has the dtype of `x`, or is float if `x` holds whole numbers.
    """
    if is_sparse(x):
        raise TypeError("`x` must be dense. The adjacency comes first: `propagate(a, x)`.")
    x = keras.ops.convert_to_tensor(x)
    x = keras.ops.cast(x, keras.backend.result_type(x.dtype, float))
    return matmul(to_sparse_tensor(a) if issparse(a) else a, x)
