"""Graphs as data for `Model.fit`, `evaluate` and `predict`.

The data is a `tf.data.Dataset` on TensorFlow, and a `keras.utils.PyDataset` on the other back ends.
"""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import keras
import numpy as np
import spektral
from scipy.sparse import coo_array, issparse

from wordweft.models.layers.sparse import is_sparse, to_sparse_tensor

_BACKEND = keras.backend.backend()


def whole_graph(inputs: Any, targets: Any = None, sample_weight: Any = None) -> Any:
    """One graph as one batch. Given the matrices themselves, Keras would cut and shuffle their rows.

    `inputs` is the model's, as a list or a dict of arrays and SciPy matrices. `targets` and `sample_weight`
    have a row for each row of the output. A weight of zero leaves a node out of the loss.
    """
    if targets is None and sample_weight is not None:
        raise ValueError("`sample_weight` needs `targets`.")
    batch = [keras.tree.lists_to_tuples(keras.tree.map_structure(_tensor, inputs))]
    for name, rows in (("targets", targets), ("sample_weight", sample_weight)):
        if isinstance(rows, dict):  # Several outputs.
            batch.append({output: _numbers(name, each) for output, each in rows.items()})
        elif rows is not None:
            batch.append(_numbers(name, rows))
    if len(batch) == 3 and not any(isinstance(part, dict) for part in batch[1:]):
        expected, found = (part.shape[:1] for part in batch[1:])
        if found != expected:
            raise ValueError(f"`sample_weight` must have a row for each target, {expected}, not {found}.")
    if _BACKEND != "tensorflow":
        on_device = keras.tree.map_structure(keras.ops.convert_to_tensor, tuple(batch))
        return _Batches(lambda: [on_device], lambda only: only)
    import tensorflow as tf

    return tf.data.Dataset.from_tensors(tuple(batch))


def from_loader(loader: spektral.data.Loader, shuffle: bool | None = None) -> Any:
    """One pass over a Spektral loader for each of Keras's epochs, so `fit` needs no `steps_per_epoch`.

    The graphs keep the dataset's order, as `predict` needs, even from a loader that shuffles. Set `shuffle`
    for training: then each pass has a new order. A sparse adjacency becomes dense on JAX.
    """
    if not isinstance(loader, spektral.data.Loader):
        raise TypeError(f"`loader` must be one of Spektral's loaders, not {type(loader).__name__}.")
    if not loader.steps_per_epoch:
        raise ValueError("`loader` must have at least one graph.")
    fields = getattr(loader, "signature", None) or loader.dataset.signature
    if shuffle is None and loader.shuffle and "y" in fields:
        advice = "Pass it `shuffle=True` for `fit`, or `shuffle=False` for `predict`."
        warnings.warn(f"`from_loader` keeps the dataset's order. {advice}", stacklevel=2)
    pooled = isinstance(loader, spektral.data.DisjointLoader) and not loader.node_level

    def plan() -> list[Any]:
        # Spektral would shuffle the dataset itself, in place.
        twin, count = copy.copy(loader), len(keras.tree.flatten(loader.dataset)[0])
        order = np.random.permutation(count) if shuffle else np.arange(count)
        twin.dataset, twin.shuffle = keras.tree.map_structure(lambda each: each[order], loader.dataset), False
        return list(islice(twin.generator(), loader.steps_per_epoch))

    def make(graphs: Any) -> tuple[Any, ...]:
        batch = loader.collate(graphs)
        inputs, *rest = batch if "y" in fields else [batch]
        # A pool must be told how many graphs there are if the last has no node, or if `fit` will first check
        # the loss on shapes alone.
        if pooled and (not graphs[-1].n_nodes or (rest and _BACKEND != "tensorflow")):
            inputs = (*inputs[:-1], np.append(inputs[-1], [-1] * len(graphs)))
        return keras.tree.lists_to_tuples(keras.tree.map_structure(_loaded, inputs)), *map(np.asarray, rest)

    return from_batches(plan, make, int("x" in fields) if "a" in fields else None)


def from_batches(plan: Callable[[], Sequence[Any]], make: Callable[[Any], Any], adjacency: int | None) -> Any:
    """Batches of any sizes. For each pass, `make` turns each item of a new `plan()` into a batch.

    `adjacency` is its place among the arrays of a batch. On TensorFlow, Keras would take any size that the
    first two batches share for a fixed one.
    """
    if _BACKEND != "tensorflow":
        return _Batches(plan, make)
    import tensorflow as tf

    def spec(place: int, value: Any) -> Any:
        """Only the last axis, of features or labels, is the same in every batch. An adjacency has none."""
        shape = [None] * len(value.shape)
        if is_sparse(value):
            return tf.SparseTensorSpec(shape, value.dtype)
        fixed = len(shape) > 1 and place != adjacency
        return tf.TensorSpec([*shape[1:], value.shape[-1]] if fixed else shape, value.dtype)

    items = plan()
    first = make(items[0])
    specs = [spec(*each) for each in enumerate(keras.tree.flatten(first))]
    dataset = tf.data.Dataset.from_generator(
        lambda: map(make, plan()), output_signature=keras.tree.pack_sequence_as(first, specs)
    )
    return dataset.apply(tf.data.experimental.assert_cardinality(len(items))).prefetch(2)


class _Batches(keras.utils.PyDataset):
    def __init__(self, plan: Callable[[], Sequence[Any]], make: Callable[[Any], Any]) -> None:
        super().__init__()
        self._plan, self._make, self._items = plan, make, plan()

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> Any:
        return self._make(self._items[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self._make, self._plan())

    def on_epoch_begin(self) -> None:
        self._items = self._plan()


def _numbers(name: str, values: Any) -> Any:
    array = np.asarray(values)
    if array.dtype.kind in "OSUc":
        raise TypeError(f"`{name}` must be a dense array of real numbers, but its dtype is {array.dtype}.")
    return array


def _tensor(value: Any) -> Any:
    if issparse(value):
        return to_sparse_tensor(value)
    return _loaded(value) if is_sparse(value) or keras.ops.is_tensor(value) else np.asarray(value)


def _loaded(value: Any) -> Any:
    """Spektral's loaders make TensorFlow's sparse tensors, whatever the back end."""
    if _BACKEND == "tensorflow" or not hasattr(value, "dense_shape"):
        return value
    values, indices, shape = map(np.asarray, (value.values, value.indices, value.dense_shape))
    matrix = coo_array((values, indices.T), tuple(shape))
    return to_sparse_tensor(matrix) if _BACKEND == "torch" else matrix.toarray()
