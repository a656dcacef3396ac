"""A convolution over edges that have types."""

from functools import partial
from typing import Any

import keras
import spektral
from keras import ops

from wordweft.models import backend
from wordweft.models.layers.equations import activated, by_segment, zero_padding
from wordweft.models.layers.graph_layer import Convolution, check_counts, dense, node_mask
from wordweft.models.layers.sparse import is_sparse, matmul


@keras.saving.register_keras_serializable("wordweft")
class RGCNConv(Convolution, spektral.layers.convolutional.conv.Conv):
    """A relational graph convolution with basis decomposition (Schlichtkrull et al., 2018).

        X'_i = activation(X_i W_0 + the mean of X_j W_r over the arcs (j, r) that reach i + b)
        W_r = the sum over k of c_rk V_k

    That is one mean over all of a node's arcs. PyTorch Geometric's `RGCNConv` takes a mean for each relation
    and adds those up, so equal weights give other results there.

    Input: `[x, a]`. `x` is `([batch], nodes, features)` and `a` is `([batch], nodes, nodes)`. Either may be
    sparse. `a[i, j]` is the type r of the arc from j to i, from 1 to `relations`, or 0 for none. Two arcs
    between one pair are written r + (relations + 1) s. Any other value makes node i's output NaN. One
    sparse graph may instead repeat an entry for each arc, as `from_edge_index` does. Pass that to the layer
    or to `whole_graph` as it is: `toarray`, `tocsr` and Spektral's loaders add repeated entries up.

    Output: `([batch], nodes, channels)`. A node masked in `x` sends nothing and comes out zero.

    Weights, in order: `kernel` `(features, (1 + bases) * channels)`, which is W_0 and then each V_k;
    `coefficients` c `(relations, bases)`; and `bias`.
    """

    def __init__(
        self,
        channels: int,
        relations: int,
        bases: int = 4,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        check_counts(self, channels=channels, relations=relations, bases=bases)
        kwargs |= {"kernel_initializer": kernel_initializer, "kernel_regularizer": kernel_regularizer}
        kwargs["autocast"] = False  # Half precision would round the types.
        super().__init__(activation=activation, use_bias=use_bias, **kwargs)
        self.channels, self.relations, self.bases = channels, relations, bases

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        weight = partial(
            self.add_weight, initializer=self.kernel_initializer, regularizer=self.kernel_regularizer
        )
        self.kernel = weight((self._width, (1 + self.bases) * self.channels), name="kernel")
        self.coefficients = weight((self.relations, self.bases), name="coefficients")
        self.bias = self.add_weight((self.channels,), "zeros", name="bias") if self.use_bias else None

    def call(self, inputs: Any, mask: Any = None) -> Any:
        (x, a), mask = inputs, node_mask(mask)
        kernel, coefficients, bias = self._cast(self.kernel, self.coefficients, self.bias)
        own, sent = (matmul(x, part) for part in ops.split(kernel, [self.channels], axis=1))
        real, sent = zero_padding(ops.ones_like(own[..., :1]), mask), zero_padding(sent, mask)
        if is_sparse(a) and len(a.shape) == 2:
            total, count = self._along_arcs(a, coefficients, sent, real)
        else:  # One product serves all the bases.
            a = dense(a)
            weights, arcs = self._decoded(a, coefficients)
            senders = ops.shape(a)[-1] * self.bases
            weights = ops.reshape(weights, (*ops.shape(a)[:-1], senders))
            total = matmul(weights, ops.reshape(sent, (*ops.shape(sent)[:-2], senders, self.channels)))
            count = matmul(arcs, real)
        mean = total / (count + ops.cast(ops.equal(count, 0), count.dtype))
        return activated(own + mean, bias, self.activation, mask)

    def _along_arcs(self, a: Any, coefficients: Any, sent: Any, real: Any) -> list[Any]:
        """Each node's sum of messages, and how many arcs reach it."""
        receivers, senders, values = backend.entries(a)
        weights, arcs = self._decoded(values, coefficients)
        by_basis = ops.reshape(sent, (*ops.shape(sent)[:-1], self.bases, self.channels))
        messages = ops.sum(ops.take(by_basis, senders, axis=-3) * weights[..., None], axis=-2)
        parts = messages, ops.take(real, senders, axis=-2) * arcs[:, None]
        sums = (by_segment("sum", ops.moveaxis(each, -2, 0), receivers, ops.shape(a)[0]) for each in parts)
        return [ops.moveaxis(each, 0, -2) for each in sums]

    def _decoded(self, values: Any, coefficients: Any) -> tuple[Any, Any]:
        """For each entry of `a`, the sum of its arcs' coefficients, and how many arcs it has."""
        radix = self.relations + 1
        codes = ops.clip(ops.cast(values, "int32"), 0, radix**2 - 1)
        second = codes // radix
        first = codes - second * radix
        table = ops.pad(coefficients, ((1, 0), (0, 0)))
        arcs = ops.cast(ops.minimum(first, 1) + ops.minimum(second, 1), table.dtype)
        arcs = ops.where(ops.equal(ops.cast(codes, values.dtype), values), arcs, float("nan"))
        return ops.take(table, first, axis=0) + ops.take(table, second, axis=0), arcs

    @classmethod
    def preprocess(cls, a: Any) -> Any:
        """Types need no normalising, and a cast would add up repeated entries."""
        return a if is_sparse(a) else super().preprocess(a)

    def _check(self, *inputs: Any) -> None:
        super()._check(*inputs)
        self._check_exact("a", inputs[1])

    @property
    def config(self) -> dict[str, Any]:
        return {"channels": self.channels, "relations": self.relations, "bases": self.bases}
