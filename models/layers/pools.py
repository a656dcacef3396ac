"""Spektral's global pools for Keras 3."""

from collections.abc import Sequence
from typing import Any

import keras
import spektral
from keras import ops

from wordweft.models.backend import private_api
from wordweft.models.layers import equations
from wordweft.models.layers.graph_layer import GraphLayer, has_several, node_mask
from wordweft.models.layers.sparse import differ, is_sparse


class Pool(GraphLayer):
    """Turns a graph's nodes into one vector. It goes before Spektral's among the base classes.

    Input: `x`, which is `([batch], nodes, features)`; or `[x, graph_ids]`, for graphs laid end to end.
    No node's id tells of an empty graph at the end. So pass `graphs`, their number, or else follow the
    nodes' ids with a -1 for each graph of the batch, as `from_loader` does.

    Output: `(graphs, features)`, with no mask. A node that the mask on `x` hides plays no part, and a graph
    with no other node gives zeros.
    """

    _how: str

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{**kwargs, "autocast": False})  # Half precision would round the ids.

    def build(self, input_shape: Any) -> None:
        two_inputs = has_several(input_shape)
        super().build(list(input_shape) if two_inputs else tuple(input_shape))  # Spektral goes by the type.
        # With graphs laid end to end, the output's shape depends on the values of the ids.
        self.supports_jit = not two_inputs

    def call(self, inputs: Any, mask: Any = None, graphs: int | None = None) -> Any:
        if not isinstance(inputs, list | tuple):
            pooled = self._pool(*self._cast(inputs), mask=node_mask(mask))
            if len(inputs.shape) == 3:
                return pooled
            return (pooled[0][None], pooled[1]) if isinstance(pooled, tuple) else pooled[None]
        x, ids = inputs[0], ops.cast(ops.reshape(inputs[1], [-1]), "int32")
        nodes = ops.shape(x)[0]
        told = ops.shape(ids)[0] - nodes if graphs is None else graphs
        if private_api.only_shapes_are_wanted():
            ids, count = ids[:nodes], told or nodes
        else:
            ids = ops.take(ids, ops.nonzero(ids >= 0)[0])
            self._check_ids(x, ids, differ(ids.shape[0], x.shape[0]))
            count = ops.max(ops.concatenate([ids + 1, ops.full([1], told, "int32")]))
        return self._pool(*self._cast(x), mask=node_mask(mask), graph_ids=ids, graphs=count)

    def _pool(self, x: Any, **options: Any) -> Any:
        return equations.pool(x, self._how, **options)

    def _input_names(self, inputs: Any) -> Sequence[str]:
        return ("x", "graph_ids") if isinstance(inputs, list | tuple) else ("x",)

    def _check(self, *inputs: Any) -> None:
        x = inputs[0]
        if any(map(is_sparse, inputs)):
            raise self._error("`x` and `graph_ids` must be dense.", TypeError)
        self._check_rank("x", x, "nodes, features")
        self._check_width("x", x, "features")
        if len(inputs) == 2:
            self._check_exact("graph_ids", inputs[1])
            ids = tuple(inputs[1].shape)
            flat = len(x.shape) == 2 and ids and ids[1:] in ((), (1,))
            self._check_ids(x, inputs[1], not flat or (differ(ids[0], x.shape[0]) and ids[0] < x.shape[0]))

    def _check_ids(self, x: Any, ids: Any, wrong: bool) -> None:
        if wrong:
            raise self._error(
                "`graph_ids` must have the shape (nodes,) and `x` (nodes, features), "
                f"but they are {tuple(ids.shape)} and {tuple(x.shape)}."
            )

    def compute_mask(self, inputs: Any, mask: Any = None) -> None:
        return None

    def compute_output_shape(self, input_shape: Any) -> Any:
        if has_several(input_shape):
            return None, input_shape[0][-1]
        return (1 if len(input_shape) == 2 else input_shape[0]), input_shape[-1]


@keras.saving.register_keras_serializable("wordweft")
class GlobalSumPool(Pool, spektral.layers.GlobalSumPool):
    """The sum of a graph's nodes. `Pool` has the shapes."""

    _how = "sum"


@keras.saving.register_keras_serializable("wordweft")
class GlobalAvgPool(Pool, spektral.layers.GlobalAvgPool):
    """The mean of a graph's nodes. `Pool` has the shapes."""

    _how = "mean"


@keras.saving.register_keras_serializable("wordweft")
class GlobalMaxPool(Pool, spektral.layers.GlobalMaxPool):
    """Each feature's largest value over a graph's nodes. `Pool` has the shapes."""

    _how = "max"


@keras.saving.register_keras_serializable("wordweft")
class GlobalAttnSumPool(Pool, spektral.layers.GlobalAttnSumPool):
    """X' = the sum over nodes i of softmax(X a)_i X_i, with Spektral's arguments. `Pool` has the shapes.

    With `return_attn_coef`, a second output is that softmax, `([batch], nodes)`. It is zero at padding.
    """

    def __init__(self, *args: Any, return_attn_coef: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.return_attn_coef = return_attn_coef

    def _pool(self, x: Any, **options: Any) -> Any:
        (kernel,) = self._cast(self.attn_kernel)
        return equations.attention_pool(x, kernel, weights=self.return_attn_coef, **options)

    def compute_output_shape(self, input_shape: Any) -> Any:
        pooled = super().compute_output_shape(input_shape)
        x = input_shape[0] if has_several(input_shape) else input_shape
        return (pooled, tuple(x[:-1])) if self.return_attn_coef else pooled

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "return_attn_coef": self.return_attn_coef,
            "attn_kernel_initializer": keras.initializers.serialize(self.attn_kernel_initializer),
            "attn_kernel_regularizer": keras.regularizers.serialize(self.attn_kernel_regularizer),
            "attn_kernel_constraint": keras.constraints.serialize(self.attn_kernel_constraint),
        }
