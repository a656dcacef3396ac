"""The seam's functions, for a back end without its own: each uses `keras.ops`, does nothing or refuses."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NoReturn

import keras
from keras import ops


def _refuse(subject: str, remedy: str = "") -> NoReturn:
    raise ValueError(
        f"{subject} needs Keras's TensorFlow or PyTorch back end, and this is {keras.backend.backend()!r}. "
        f"Set KERAS_BACKEND=tensorflow{remedy}."
    )


# Devices


def configure(device: str, threads: int | None) -> None:
    """Set up a process that wordweft owns, before anything has run in it."""
    _refuse("wordweft")


def gpus() -> list[str]:
    """The names of the GPUs that TensorFlow or PyTorch may use. Another back end reports none."""
    return []


def use_full_precision() -> None:
    """Turn off TF32 for the whole process. With it, a recent GPU keeps ten bits of each factor."""


@contextmanager
def sparse_device() -> Iterator[None]:
    """Work inside this block goes to a device that has the sparse product."""
    yield


# A step


def constant(array: Any) -> Any:
    """An array that is sent to the device once, to be part of many batches."""
    return ops.convert_to_tensor(array)


def compile(step: Callable[..., Any], calls: float = float("inf")) -> Callable[..., Any]:
    """`step`, taking nests of arrays and SciPy matrices. TensorFlow traces it if so many calls repay that.

    Their sizes may change from call to call, but not their ranks or dtypes. A `constant` among them keeps
    the size of its last axis.
    """
    _refuse("A wordweft model")


def gradients(loss: Callable[[], Sequence[Any]], weights: Sequence[Any]) -> tuple[Any, list[Any]]:
    """What `loss` returns, and its first item's gradients by these `Variable.value`s, in a compiled step."""
    _refuse("Training")


def bytes_made(work: Callable[[], Any]) -> int:
    """Run `work`, and add up the sizes of the dense tensors that it makes on the way."""
    _refuse("Training")


def clip(gradients: Sequence[Any], length: float) -> list[Any]:
    """The gradients, scaled down together so that they are at most this long."""
    _refuse("Training")


def updater(optimizer: keras.optimizers.Optimizer, weights: Sequence[Any]) -> Callable[[Sequence[Any]], None]:
    """A function that applies these weights' gradients. PyTorch's ignores Adam's rarer options."""
    return lambda gradients: optimizer.apply(gradients, weights)


def adam_update(adam: Any, gradient: Any, variable: Any, mean: Any, square: Any, rate: Any) -> None:
    """Algorithm 1 of Kingma and Ba in one kernel, with the settings and step count of Keras's `adam`."""
    raise NotImplementedError("Outside TensorFlow, this optimiser works only through `updater`.")


def vector(scalars: Sequence[Any]) -> Any:
    """A tensor of float32, from tensors and numbers. The first is a tensor."""
    return ops.stack([ops.cast(each, "float32") for each in scalars])


def reseed(stream: keras.random.SeedGenerator, seed: int) -> None:
    """Start a layer's random numbers again."""
    stream.state.assign([seed, 0])


def random_state(stream: keras.random.SeedGenerator) -> list[Any]:
    """The arrays from which `set_random_state` makes a reseeded stream go on."""
    return [stream.state.numpy()]


def set_random_state(stream: keras.random.SeedGenerator, state: Sequence[Any]) -> None:
    stream.state.assign(state[0])


# Sparse matrices


def has_sparse_inputs() -> bool:
    """Whether a `keras.Input` has to be declared sparse in order to take a sparse tensor."""
    return False


def to_sparse_tensor(matrix: Any) -> Any:
    """A SciPy matrix as a sparse tensor of float32."""
    _refuse("A sparse matrix", ", or pass a dense array")


class PreparedMatrix:
    """A constant sparse tensor, in CSR form with its transpose, unless it is promised to be `symmetric`."""

    def __init__(self, matrix: Any, symmetric: bool = False) -> None:
        _refuse("A sparse matrix", ", or pass a dense array")


def is_sparse_tensor(value: Any) -> bool:
    """Whether this is one of the back end's own."""
    return False


def sparse_product(a: Any, b: Any) -> Any:
    """`a @ b` in the dtype of `b`, which is dense. Each has rank 2 or 3."""
    _refuse("A sparse matrix")


def entries(a: Any) -> tuple[Any, Any, Any]:
    """The rows, columns and values that a sparse tensor of rank 2 stores."""
    _refuse("A sparse matrix")


def ones_at(rows: Any, columns: Any, like: Any) -> Any:
    """A sparse tensor of the shape of `like`, with a one at each of these places."""
    _refuse("A sparse matrix")


def to_dense(a: Any) -> Any:
    _refuse("A sparse matrix")


# Kernels


def dropout(x: Any, rate: float, stream: keras.random.SeedGenerator) -> Any:
    return keras.random.dropout(x, rate, seed=stream)


def has_lstm() -> bool:
    """Whether to run `lstm` here in place of Keras's own code."""
    return False


def lstm(x: Any, places: Any, state: Sequence[Any], kernel: Any, recurrent_kernel: Any, bias: Any) -> Any:
    """An LSTM's hidden states, `(steps * batch, units)` with time first, from Keras's weights.

    `x` is `(batch, steps, features)`. `places` has, for each of its steps, the row of the result at which it
    is read.
    """
    _refuse("The fused LSTM")


def bidirectional_lstm(layer: Any, x: Any, mask: Any) -> Any:
    """What a `Bidirectional` of default LSTMs gives, where each row has real steps and then any padding."""
    return layer(x, mask=mask)


def pool_segments(x: Any, owners: Any, reduction: str) -> Any:
    """The "mean" or the "max" of each owner's rows."""
    _refuse("Pooling by document")


def require_columns(a: Any, x: Any, problem: str) -> AbstractContextManager[Any]:
    """Work inside this block fails if `a` lacks a column for each row of `x`, where only running tells."""
    return nullcontext()


def dense_product(a: Any, b: Any) -> Any:
    """`a @ b` in the dtype of `b`."""
    return ops.matmul(ops.cast(a, b.dtype), b)


def times_transposed(a: Any, b: Any) -> Any:
    """`a @ b.T`, with no copy of `b`."""
    return ops.matmul(a, ops.transpose(b))
