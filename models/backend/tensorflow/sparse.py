"""Sparse tensors on TensorFlow, plain or prepared for reuse, and their products."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import tensorflow as tf

from wordweft.models.backend.csr import canonical, is_identity
from wordweft.models.backend.tensorflow import private_api

# A CPU kernel reads one row of the dense side for each non-zero. Once that side outgrows the cache, it is
# faster in slices of columns, as narrow as the kernel's own cost for each non-zero allows.
_CACHE_BYTES = 4_000_000
_EIGEN_SLICE = 96
_ONEDNN_SLICE = 32


class PreparedMatrix(tf.SparseTensor):
    """A constant `tf.SparseTensor`, from a SciPy matrix, that is converted to CSR once.

    It goes wherever a sparse tensor does. `propagate`, and the layers that multiply by `a`, then use the CSR
    kernel, in float32. That is several times as fast on a CPU, and avoids the plain kernel's limit on a GPU,
    2^31 non-zeros times width. Let a `tf.function` capture it: as an argument, in a dataset or cast by
    mixed precision, it becomes a plain sparse tensor, correct but slower. No gradient flows to its values.
    """

    def __init__(self, matrix: Any, symmetric: bool = False) -> None:
        """`symmetric` is a promise that saves storing the transpose, which the gradient needs."""
        matrix = canonical(matrix)
        # The transpose goes first, so that the memory of its indices serves again for those that are kept.
        transposed = None if symmetric else private_api.csr_matrix(to_sparse_tensor(matrix.T))
        plain = to_sparse_tensor(matrix)
        super().__init__(plain.indices, plain.values, plain.dense_shape)
        self._is_identity = is_identity(matrix)
        self._csr = private_api.csr_matrix(plain)
        self._csr_transposed = self._csr if transposed is None else transposed

    def times(self, dense: Any) -> Any:
        if self._is_identity:  # One-hot node features.
            return dense

        @tf.custom_gradient
        def product(x: Any) -> Any:
            def gradient(upstream: Any) -> Any:
                return _csr_product(self._csr_transposed, tf.convert_to_tensor(upstream), self.shape[::-1])

            return _csr_product(self._csr, x, self.shape), gradient

        return product(dense)


def has_sparse_inputs() -> bool:
    return True


def is_sparse_tensor(value: Any) -> bool:
    return isinstance(value, tf.SparseTensor)


def entries(a: Any) -> tuple[Any, Any, Any]:
    return a.indices[:, 0], a.indices[:, 1], a.values


def ones_at(rows: Any, columns: Any, like: Any) -> Any:
    return tf.SparseTensor(tf.stack([rows, columns], 1), tf.ones_like(rows, tf.float32), like.dense_shape)


def to_dense(a: Any) -> Any:
    return tf.scatter_nd(a.indices, tf.cast(a.values, tf.float32), a.dense_shape)


def require_columns(a: Any, x: Any, problem: str) -> AbstractContextManager[Any]:
    traced = tf.inside_function() and tf.is_tensor(x) and tf.is_tensor(a)
    if not traced or isinstance(a, PreparedMatrix):
        return nullcontext()
    fits = tf.equal(tf.shape(a)[1], tf.shape(x)[0])
    return tf.control_dependencies([tf.raw_ops.Assert(condition=fits, data=[problem])])


def to_sparse_tensor(matrix: Any) -> Any:
    return tf.SparseTensor(*sparse_parts(matrix))


def sparse_parts(matrix: Any) -> tuple[Any, Any, Any]:
    rows = canonical(matrix)
    indices = np.empty((rows.nnz, 2), np.int64)
    indices[:, 0] = np.repeat(np.arange(rows.shape[0], dtype=np.int32), np.diff(rows.indptr))
    indices[:, 1] = rows.indices
    return indices, rows.data.astype(np.float32, copy=False), np.array(rows.shape, np.int64)


def sparse_product(a: Any, b: Any) -> Any:
    if a.shape.rank == 3:
        result = _batch_product(a, b)
    elif b.shape.rank == 3:  # One graph, and a batch of signals on it.
        batch, nodes, width = tf.unstack(tf.shape(b))
        flat = _flat_product(a, tf.reshape(tf.transpose(b, (1, 0, 2)), (nodes, batch * width)))
        result = tf.transpose(tf.reshape(flat, (tf.shape(flat)[0], batch, width)), (1, 0, 2))
    else:
        result = _flat_product(a, b)
    return tf.ensure_shape(result, [None] * (result.shape.rank - 1) + [b.shape[-1]])


def _flat_product(a: Any, b: Any) -> Any:
    # Sums over thousands of neighbours lose too much in half precision.
    dtype = tf.float64 if b.dtype == tf.float64 else tf.float32
    # Keras picks XLA on a GPU, and for a subclassed model does so before its layers have seen a sparse input.
    if private_api.is_compiling_with_xla():
        sent = tf.cast(a.values, dtype)[:, None] * tf.gather(tf.cast(b, dtype), a.indices[:, 1])
        return tf.cast(tf.math.unsorted_segment_sum(sent, a.indices[:, 0], a.dense_shape[0]), b.dtype)
    if isinstance(a, PreparedMatrix):
        return tf.cast(a.times(tf.cast(b, tf.float32)), b.dtype)
    return tf.cast(tf.sparse.sparse_dense_matmul(tf.cast(a, dtype), tf.cast(b, dtype)), b.dtype)


def _batch_product(a: Any, b: Any) -> Any:
    """A batch of sparse matrices, stacked (for one `b`) or laid along a diagonal (for a batch of them)."""
    batch, rows, columns = tf.unstack(a.dense_shape, 3)
    graph, row, column = tf.unstack(a.indices, 3, axis=1)
    width = tf.shape(b, tf.int64)[-1]
    if b.shape.rank == 3:
        column, columns = graph * columns + column, batch * columns
        b = tf.reshape(b, (columns, width))
    flat = tf.SparseTensor(
        tf.stack([graph * rows + row, column], 1), a.values, tf.stack([batch * rows, columns])
    )
    return tf.reshape(_flat_product(flat, b), (batch, rows, width))


def _csr_product(matrix: Any, dense: Any, shape: Any) -> Any:
    width = dense.shape[-1]
    kernel, sizes = _standard_kernel, [width]
    if width and shape[1] * width * 4 > _CACHE_BYTES and not tf.config.list_logical_devices("GPU"):
        size = _EIGEN_SLICE
        if tf.inside_function() and private_api.has_onednn_product():
            kernel, size = private_api.onednn_product, _ONEDNN_SLICE
        sizes = [size] * (width // size - 1)
        sizes.append(width - sum(sizes))
    parts = tf.split(dense, sizes, axis=1) if len(sizes) > 1 else [dense]
    products = [kernel(private_api.csr_handle(matrix), part) for part in parts]
    return tf.ensure_shape(tf.concat(products, axis=1), (shape[0], width))


def _standard_kernel(handle: Any, dense: Any) -> Any:
    return tf.raw_ops.SparseMatrixMatMul(a=handle, b=dense)
