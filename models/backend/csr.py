"""SciPy matrices in the form that both frameworks' sparse kernels assume, and never check."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse


def canonical(matrix: Any) -> Any:
    """In CSR form, with each row's columns in order.

    Repeated entries are added up, but for whole numbers in a square matrix, which may be the types of arcs.
    Those stay apart, and a product adds them up all the same.
    """
    if not issparse(matrix):
        raise TypeError(f"`matrix` must be a SciPy sparse matrix, not {type(matrix).__name__}.")
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(f"`matrix` must be 2-D and real, not {matrix.shape} and {matrix.dtype}.")
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    square = rows.shape[0] == rows.shape[1]
    if rows.nnz == matrix.nnz or not square or rows.dtype == bool or (rows.data % 1).any():
        return rows
    listed = matrix.tocoo()
    order = np.lexsort((listed.col, listed.row))
    starts = np.searchsorted(listed.row[order], np.arange(rows.shape[0] + 1))
    return csr_array((listed.data[order], listed.col[order], starts), rows.shape)


def is_identity(matrix: Any) -> bool:
    """TextGCN's one-hot features are, and a product with them can be skipped."""
    return bool(matrix.shape[0] == matrix.shape[1] == matrix.nnz and np.all(matrix.diagonal() == 1))
