"""Two of Spektral's message-passing layers for Keras 3, which here also take dense and padded batches."""

from typing import Any

import keras
import spektral
from keras import ops

from wordweft.models import backend
from wordweft.models.layers.equations import activated, pool, zero_padding
from wordweft.models.layers.graph_layer import Convolution, dense, edge_list, node_mask
from wordweft.models.layers.sparse import is_sparse, matmul

_AGGREGATES = ("sum", "mean", "max", "min", "prod")


class MessagePassing(Convolution):
    """As in Spektral, node i sends to node j where `a[i, j]` is not zero. The values play no other part."""

    _how: str

    def _check_arguments(self, given: dict[str, Any]) -> None:
        super()._check_arguments(given)
        self._how = given.get("aggregate", self._how)
        if self._how not in _AGGREGATES:
            raise ValueError(
                f"{type(self).__name__}'s `aggregate` must be one of {_AGGREGATES}, not {self._how!r}."
            )

    def _neighbours(self, x: Any, a: Any, mask: Any, self_loops: bool) -> Any:
        """For each node, the aggregate of the real nodes that send to it."""
        real = zero_padding(ops.ones_like(x[..., :1]), mask)
        adds_up = self._how in ("sum", "mean")  # Then a product serves, and needs no vector for each edge.
        if is_sparse(a) and len(a.shape) == 2:
            senders, receivers = edge_list(a, self_loops)
            if not adds_up:
                sent, real = (ops.take(ops.moveaxis(each, -2, 0), senders, axis=0) for each in (x, real))
                pooled = pool(sent, self._how, mask=real, graph_ids=receivers, graphs=ops.shape(a)[0])
                return ops.moveaxis(pooled, 0, -2)
            joined = backend.ones_at(receivers, senders, a)
        else:
            joined = ops.swapaxes(ops.not_equal(dense(a), 0), -1, -2)
            if self_loops:
                nodes = ops.arange(ops.shape(joined)[-1])
                joined = ops.logical_or(joined, ops.equal(nodes[:, None], nodes))
        if adds_up:
            wide = self.variable_dtype  # A hub's sum and count overflow in half precision.
            count = ops.maximum(matmul(joined, ops.cast(real, wide)), 1) if self._how == "mean" else 1
            return ops.cast(matmul(joined, ops.cast(x, wide)) / count, x.dtype)
        pairs = ops.cast(joined[..., None], x.dtype) * real[..., None, :, :]
        return pool(x[..., None, :, :], self._how, mask=pairs)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "aggregate": self._how}


@keras.saving.register_keras_serializable("wordweft")
class GraphSageConv(MessagePassing, spektral.layers.GraphSageConv):
    """GraphSAGE (Hamilton et al., 2017). It takes Spektral's arguments, and `ARMAConv`'s inputs.

    X'_i = activation([X_i, the aggregate of X_j over i and its neighbours] W + b, scaled to length 1)
    """

    _how = "mean"

    def call(self, inputs: Any, mask: Any = None) -> Any:
        (x, a), mask = inputs, node_mask(mask)
        x, kernel, bias = self._cast(dense(x), self.kernel, self.bias if self.use_bias else 0)
        x, (own, others) = zero_padding(x, mask), ops.split(kernel, 2)
        total = matmul(x, own) + matmul(self._neighbours(x, a, mask, self_loops=True), others) + bias
        wide = ops.cast(total, self.variable_dtype)  # Squares overflow in half precision.
        unit = wide * ops.rsqrt(ops.maximum(ops.sum(wide * wide, axis=-1, keepdims=True), 1e-12))
        return activated(ops.cast(unit, total.dtype), None, self.activation, mask)


@keras.saving.register_keras_serializable("wordweft")
class GINConv(MessagePassing, spektral.layers.GINConv):
    """A graph isomorphism layer (Xu et al., 2019). It takes Spektral's arguments, and `ARMAConv`'s inputs.

    X'_i = activation(MLP((1 + epsilon) X_i + the aggregate of X_j over i's neighbours))
    """

    _how = "sum"

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        self.mlp.layers[-1].activation = None  # `call` applies it, since it has to know of the mask.

    def call(self, inputs: Any, mask: Any = None, training: bool | None = None) -> Any:
        (x, a), mask = inputs, node_mask(mask)
        x, epsilon = self._cast(dense(x), self.eps if self.epsilon is None else self.epsilon)
        x = zero_padding(x, mask)
        total = (1 + epsilon) * x + self._neighbours(x, a, mask, self_loops=False)
        return activated(self._through_mlp(total, mask, training), None, self.activation, mask)

    @property
    def config(self) -> dict[str, Any]:
        return {**super().config, "mlp_activation": keras.activations.serialize(self.mlp_activation)}
