"""Sparse matrices on PyTorch, as CSR tensors that carry their transpose. Keras takes them for dense ones."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import keras
import torch

from wordweft.errors import warn
from wordweft.models.backend.csr import canonical, is_identity
from wordweft.models.backend.torch import private_api

_MOST_BYTES_PINNED = 2**26  # Pinned memory is never given back, and a whole graph is sent only once.
# A product reads one dense row for each non-zero. Beyond the cache, slices of columns are faster.
_CACHE_BYTES, _SLICE = 4_000_000, 32


def device() -> Any:
    """Where Keras puts a new tensor."""
    return keras.ops.zeros(()).device


def send(array: Any, place: Any) -> Any:
    """CUDA copies without waiting only from pinned memory. On Apple's GPU, not waiting is unsafe."""
    tensor = torch.from_numpy(array)
    if place.type == "cuda" and array.nbytes < _MOST_BYTES_PINNED:
        return tensor.pin_memory().to(place, non_blocking=True)
    return tensor.to(place)


@contextmanager
def sparse_device() -> Iterator[None]:
    if (kind := device().type) in ("cpu", "cuda"):
        yield
        return
    warn(f"This model runs on the CPU, since PyTorch has no sparse product for the {kind} device.")
    with keras.device("cpu"):
        yield


class PreparedMatrix(torch.Tensor):
    """A constant CSR tensor, from a SciPy matrix, with the transpose that a product's gradient needs.

    Keras passes nothing but tensors from layer to layer, so it is one. It stays prepared through `detach`,
    pickling and `to` another device. Other operations give a plain tensor, correct but slower. No gradient
    flows to its values.
    """

    __torch_function__ = torch.nn.Parameter.__torch_function__  # Results are not of this class.
    transposed: Any
    is_identity: bool

    def __new__(cls, matrix: Any, symmetric: bool = False) -> Any:
        """`symmetric` is a promise that saves storing the transpose."""
        rows = canonical(matrix)
        return _prepared(_csr(rows), None if symmetric else _csr(canonical(rows.T)), is_identity(rows))

    def detach(self, *_: Any) -> Any:
        return self

    __deepcopy__ = detach

    def to(self, *args: Any, **kwargs: Any) -> Any:
        moved = super().to(*args, **kwargs)
        if moved is self or moved.dtype != self.dtype:
            return moved
        transposed = None if self.transposed is None else self.transposed.to(moved.device)
        return _prepared(moved, transposed, self.is_identity)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _prepared, (super().detach(), self.transposed, self.is_identity)


to_sparse_tensor = PreparedMatrix


def _prepared(tensor: Any, transposed: Any, identity: bool) -> Any:
    prepared = private_api.as_subclass(tensor, PreparedMatrix)
    prepared.transposed, prepared.is_identity = transposed, identity
    return prepared


torch.serialization.add_safe_globals([_prepared])  # For `torch.load` of a module with its graph as a buffer.


def _csr(rows: Any) -> Any:
    parts = rows.indptr, rows.indices, rows.data.astype("float32")
    sent = [send(part, device()) for part in parts]
    with warnings.catch_warnings(action="ignore"):  # That CSR is in beta.
        return torch.sparse_csr_tensor(*sent, size=rows.shape, check_invariants=False)


def is_sparse_tensor(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.layout != torch.strided


def entries(a: Any) -> tuple[Any, Any, Any]:
    listed = a.to_sparse_coo()
    (rows, columns), values = private_api.stored_entries(listed)
    order = slice(None) if listed.is_coalesced() else torch.argsort(rows * a.shape[1] + columns)
    return rows[order], columns[order], values[order]


def ones_at(rows: Any, columns: Any, like: Any) -> Any:
    ones = torch.ones_like(rows, dtype=torch.float32)
    return torch.sparse_coo_tensor(torch.stack([rows, columns]), ones, like.shape, check_invariants=False)


def to_dense(a: Any) -> Any:
    return a.to_dense()


def sparse_product(a: Any, b: Any) -> Any:
    b = keras.ops.convert_to_tensor(b, b.dtype)
    if a.ndim == 3:
        return a.to_dense().to(b.dtype) @ b
    if b.ndim == 3:  # One graph, and a batch of signals on it.
        return sparse_product(a, b.transpose(0, 1).flatten(1)).unflatten(1, b.shape[::2]).transpose(0, 1)
    if not isinstance(a, PreparedMatrix):
        dtype = torch.promote_types(b.dtype, torch.float32)  # Long sums lose too much in half precision.
        return torch.sparse.mm(a.to(dtype), b.to(dtype)).to(b.dtype)
    transposed = a if a.transposed is None else a.transposed
    return b if a.is_identity else _Product.apply(b.float(), a, transposed).to(b.dtype)


class _Product(torch.autograd.Function):
    """PyTorch's own gradient would transpose the matrix again at every step."""

    @staticmethod
    def forward(context: Any, dense: Any, matrix: Any, transposed: Any) -> Any:
        context.swapped = transposed, matrix
        return _times(matrix, dense)

    @staticmethod
    def backward(context: Any, upstream: Any) -> tuple[Any, None, None]:
        return _Product.apply(upstream, *context.swapped), None, None  # So it has a gradient of its own.


def _times(matrix: Any, dense: Any) -> Any:
    """On a CPU, the kernel that sums bags of embeddings is about three times as fast as the CSR product."""
    if not dense.is_cpu or not dense.numel():
        return matrix @ dense.contiguous()
    bags = partial(
        torch.nn.functional.embedding_bag,
        matrix.col_indices(),
        offsets=matrix.crow_indices(),
        mode="sum",
        per_sample_weights=matrix.values(),
        include_last_offset=True,
    )
    if dense.nbytes <= _CACHE_BYTES:
        return bags(dense.detach().contiguous())
    return torch.cat([bags(part.contiguous()) for part in dense.detach().split(_SLICE, dim=1)], dim=1)
