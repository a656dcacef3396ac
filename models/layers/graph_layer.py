"""What the public layers share: they take SciPy matrices, and name the input that is wrong."""

import inspect
from collections.abc import Sequence, Sized
from contextlib import AbstractContextManager, nullcontext
from numbers import Integral, Real
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy.sparse import issparse

from wordweft.models import backend
from wordweft.models.backend import private_api
from wordweft.models.layers import callers
from wordweft.models.layers.equations import zero_padding
from wordweft.models.layers.sparse import AN_EDGE_INDEX, differ, is_edge_index, is_sparse
from wordweft.models.layers.torch_module import LikeAModule

_CUT_GRAPH = (
    "Keras cuts arrays into batches of 32 rows, and `fit` shuffles them. If this is one graph, pass it "
    "through `whole_graph`, or set `batch_size` to its number of nodes and `shuffle=False`."
)


def check_counts(layer: object, **counts: Any) -> None:
    for name, count in counts.items():
        if not (isinstance(count, Integral) and int(count) >= 1):
            raise ValueError(
                f"{type(layer).__name__}'s `{name}` must be a whole number and at least 1, not {count!r}."
            )


def node_mask(mask: Any) -> Any:
    """The mask on `x`, or None. Keras 3 passes one for each input, as in `[None, None]`."""
    return mask[0] if isinstance(mask, list | tuple) else mask


def has_several(input_shape: Any) -> bool:
    """Whether these are the shapes of several inputs. The type does not say, since a reload changes it."""
    return isinstance(input_shape[0], Sized)


def dense(value: Any) -> Any:
    return backend.to_dense(value) if is_sparse(value) else value


def edge_list(a: Any, self_loops: bool) -> tuple[Any, Any]:
    """A sparse matrix's rows and columns. As if dense, a stored zero is no edge, and an edge counts once."""
    rows, columns, values = backend.entries(a)
    real = ops.not_equal(values, 0)
    # The entries are in row-major order, so a repeat comes right after its edge.
    repeats = ops.equal(rows[1:], rows[:-1]) & ops.equal(columns[1:], columns[:-1]) & real[:-1]
    real = ops.concatenate([real[:1], real[1:] & ~repeats])
    kept = ops.nonzero(real & ops.not_equal(rows, columns) if self_loops else real)[0]
    loops = ops.arange(ops.shape(a)[0] if self_loops else 0, dtype=rows.dtype)
    rows, columns = (ops.concatenate([ops.take(ends, kept, axis=0), loops]) for ends in (rows, columns))
    return rows, columns


class GraphLayer(LikeAModule):
    """Checks the inputs before Keras sees them, since it refuses a SciPy matrix and builds on any shape."""

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        names = self._input_names(inputs)
        given = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
        if len(given) != len(names):
            raise self._error(f"expected [{', '.join(names)}], and got {len(given)} input(s).")
        if args and "int" in str(getattr(args[0], "dtype", "")):  # Keras would read graph ids as a mask.
            raise self._error("the inputs go in one list, as in `[x, graph_ids]`. Name a mask `mask=`.")
        given = [self._accepted(name, value) for name, value in zip(names, given, strict=True)]
        self._check(*given)
        self._check_mask(node_mask(kwargs.get("mask")), given[0])
        if any(map(is_sparse, given)):
            self.supports_jit = False  # XLA has no sparse kernel, and compiles anew for each edge count.
        with self._checks_at_run_time(*given):
            return super().__call__(given if len(given) > 1 else given[0], *args, **kwargs)

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        self._width = (input_shape[0] if has_several(input_shape) else input_shape)[-1]

    def _input_names(self, inputs: Any) -> Sequence[str]:
        raise NotImplementedError

    def _check(self, *inputs: Any) -> None:
        raise NotImplementedError

    def _checks_at_run_time(self, *inputs: Any) -> AbstractContextManager[Any]:
        return nullcontext()

    def _cast(self, *weights: Any) -> list[Any]:
        return [None if weight is None else ops.cast(weight, self.compute_dtype) for weight in weights]

    def _error(self, problem: str, kind: type[Exception] = ValueError) -> Exception:
        return kind(f"{type(self).__name__} {self.name!r}: {problem}")

    def _accepted(self, name: str, value: Any) -> Any:
        if not (hasattr(value, "shape") and hasattr(value, "dtype")) and hasattr(value, "__array__"):
            value = value.__array__()  # A DataFrame.
        if not (hasattr(value, "shape") and hasattr(value, "dtype")):
            kind = type(value).__name__
            raise self._error(f"`{name}` must be a tensor, array or SciPy matrix, not {kind}.", TypeError)
        dtype = str(getattr(value.dtype, "name", value.dtype)).removeprefix("torch.")
        if not dtype.startswith(("float", "bfloat", "int", "uint", "bool")):
            raise self._error(f"`{name}` must hold real numbers, but its dtype is {dtype}.", TypeError)
        if issparse(value):
            return backend.to_sparse_tensor(value)
        # A placeholder passes, so that a model saved with sparse inputs loads and takes dense ones.
        if is_sparse(value) and not (backend.is_sparse_tensor(value) or isinstance(value, keras.KerasTensor)):
            raise self._error(
                f"`{name}` is a sparse tensor that this Keras back end cannot multiply. Pass a dense array."
            )
        return value

    def _check_rank(self, name: str, value: Any, axes: str) -> None:
        if len(value.shape) not in (2, 3):
            raise self._error(f"`{name}` must have the shape ([batch], {axes}), not {tuple(value.shape)}.")

    def _check_width(self, name: str, value: Any, unit: str) -> None:
        if not self.built and value.shape[-1] is None:
            raise self._error(f"`{name}` must have a known number of {unit}, not {tuple(value.shape)}.")
        if self.built and differ(value.shape[-1], width := self._width):
            raise self._error(
                f"`{name}` must have the {width} {unit} that the layer was built for, not {value.shape[-1]}."
            )

    def _check_exact(self, name: str, value: Any) -> None:
        """For an input of whole numbers. A layer that has one turns `autocast` off."""
        if "float16" in str(value.dtype):
            raise self._error(
                f"`{name}` is in half precision, which rounds whole numbers. Give it an integer dtype.",
                TypeError,
            )

    def _check_mask(self, mask: Any, x: Any) -> None:
        if not hasattr(mask, "shape"):
            return
        rows, found = tuple(x.shape)[:-1], tuple(mask.shape)
        shape = found[:-1] if len(found) > len(rows) and found[-1] == 1 else found
        if len(shape) != len(rows) or any(map(differ, shape, rows)):
            raise self._error(f"`mask` must have the shape {rows}, one value a row, not {found}.")


class Convolution(GraphLayer):
    """A layer on `[x, a]`. It goes before Spektral's among the base classes."""

    _needs_square_adjacency = True
    _counts: tuple[str, ...] = ("channels",)
    """The arguments that are whole numbers of at least 1."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Spektral accepts a misspelt keyword and ignores it.
        signatures = [
            inspect.signature(kind.__dict__.get("__init__", lambda: 0)) for kind in type(self).mro()
        ]
        valid = {name for each in signatures for name in each.parameters} - {"self", "args", "kwargs"}
        if unknown := sorted(kwargs.keys() - valid):
            raise TypeError(
                f"{type(self).__name__} has no argument {unknown[0]!r}. It takes: {', '.join(sorted(valid))}."
            )
        given = dict(zip(list(inspect.signature(super().__init__).parameters), args, strict=False)) | kwargs
        self._check_arguments(given)
        super().__init__(*args, **kwargs)
        self.supports_masking = True
        # Spektral wraps `call` to cast an integer `a` with TensorFlow, whatever the back end. We cast it too.
        self.__dict__.pop("call", None)

    def _check_arguments(self, given: dict[str, Any]) -> None:
        check_counts(self, **{name: given[name] for name in self._counts if name in given})
        for name in given.keys() & {"alpha", "dropout_rate"}:
            if not (isinstance(given[name], Real) and 0 <= given[name] <= 1):
                raise ValueError(
                    f"{type(self).__name__}'s `{name}` must be from 0 to 1, not {given[name]!r}."
                )

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        for inner in private_api.all_layers(self)[1:]:  # Spektral gives them the dtype of the weights.
            inner.dtype_policy = self.dtype_policy
        if hasattr(self, "mlp"):  # Spektral leaves it to the first call, which comes too late for a reload.
            self.mlp.build((None, self._width))

    @classmethod
    def preprocess(cls, a: Any) -> Any:
        """The adjacency, or each of a list or batch of them, normalised as this layer expects."""
        if isinstance(a, list) and not (a and np.ndim(a[0]) == 1):  # A list of rows is one matrix.
            return [cls.preprocess(each) for each in a]
        a = a if issparse(a) else np.asarray(a)
        if a.ndim not in (2, 3) or a.shape[-1] != a.shape[-2]:
            hint = " Convert it with `from_edge_index`, if it lists edges." if a.shape[:-1] == (2,) else ""
            raise ValueError(f"`a` must have the shape ([batch], nodes, nodes), not {a.shape}.{hint}")
        if not a.shape[-1]:  # Spektral fails on a graph with no nodes.
            return a
        if a.ndim == 3:  # Spektral writes a batch's results into its own dtype, so integers give zeros.
            return np.array(cls.preprocess(list(a)))
        return cls._filter(a.astype(float) if a.dtype.kind in "biu" else a)

    @classmethod
    def _filter(cls, a: Any) -> Any:
        return super().preprocess(a)

    def _input_names(self, inputs: Any) -> Sequence[str]:
        return "x", "a"

    def _check(self, *inputs: Any) -> None:
        x, a = inputs[:2]
        self._check_rank("x", x, "nodes, features")
        self._check_width("x", x, "features")
        self._check_rank("a", a, "nodes, nodes")
        shapes = f"`a` is {tuple(a.shape)} and `x` is {tuple(x.shape)}."
        single = len(x.shape) == len(a.shape) == 2
        if len(a.shape) == 2:
            self._check_one_graph(x, a)
        if differ(a.shape[-1], x.shape[-2]):
            hint = f" {_CUT_GRAPH}" if single and not differ(a.shape[-2], x.shape[-2]) else ""
            raise self._error(f"`a` must have a column for each node of `x`, but {shapes}{hint}")
        if self._needs_square_adjacency and differ(a.shape[-2], x.shape[-2]):
            raise self._error(f"`a` must have a row for each node of `x`, but {shapes}")
        if len(x.shape) == len(a.shape) == 3 and differ(a.shape[0], x.shape[0]):
            broadcasts = 1 in (a.shape[0], x.shape[0]) and not is_sparse(a)
            if not broadcasts:
                raise self._error(f"`a` must have a graph for each one in `x`, but {shapes}")

    def _check_one_graph(self, x: Any, a: Any) -> None:
        if is_edge_index(a, x.shape[-2]):
            raise self._error(AN_EDGE_INDEX)
        shuffled = callers.shuffled_shapes()
        # With a batch of signals in `x`, the only square array may be the signals, on a graph that is fixed.
        if len(x.shape) == 2 or any(len(shape) == 3 for shape in shuffled):
            for rows, *columns in shuffled:
                if rows > 1 and columns == [rows] and not differ(a.shape[1], rows):
                    raise self._error(
                        f"the rows of `a` are shuffled, which makes another graph. {_CUT_GRAPH}"
                    )

    def _checks_at_run_time(self, *inputs: Any) -> AbstractContextManager[Any]:
        """Inside TensorFlow's `fit` the node count is not known until the step runs."""
        x, a = inputs[:2]
        if not len(x.shape) == len(a.shape) == 2:
            return nullcontext()
        problem = self._error(f"`a` must have a column for each node of `x`. {_CUT_GRAPH}")
        return backend.require_columns(a, x, str(problem))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return node_mask(mask)

    def compute_output_shape(self, input_shape: Any) -> Any:
        x, a = input_shape[:2]
        return (*(x[:-2] or a[:-2]), (x if self._needs_square_adjacency else a)[-2], self.channels)

    def _through_mlp(self, x: Any, mask: Any, training: bool | None) -> Any:
        """Each node through Spektral's `mlp`, whose batch statistics leave out the masked ones."""
        rows = ops.reshape(zero_padding(x, mask), (-1, self._width))
        real = None if mask is None else ops.cast(ops.reshape(mask, (-1,)), "bool")
        count = ops.shape(rows)[0]
        if training and real is None:  # The statistics of no rows would be NaN, and stay in the weights.
            missing = 1 - (ops.minimum(count, 1) if ops.is_tensor(count) else min(count, 1))
            rows = ops.concatenate([rows, ops.zeros((missing, self._width), rows.dtype)])
        for layer in self.mlp.layers:
            normalises = isinstance(layer, keras.layers.BatchNormalization)
            rows = layer(rows, training=training, **({"mask": real} if normalises else {}))
        return ops.reshape(rows[:count], (*ops.shape(x)[:-1], self.channels))
