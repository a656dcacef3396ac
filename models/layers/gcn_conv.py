"""Spektral's `GCNConv` for Keras 3."""

from functools import partial
from typing import Any

import keras
import spektral

from wordweft.models.layers import equations
from wordweft.models.layers.dropout import ByteDropout
from wordweft.models.layers.graph_layer import Convolution, node_mask
from wordweft.models.layers.sparse import differ, matmul


@keras.saving.register_keras_serializable("wordweft")
class GCNConv(Convolution, spektral.layers.GCNConv):
    """A graph convolution (Kipf and Welling, 2017).

        X' = activation(A dropout(X W) + b)

    Input: `[x, a]`. `x` is `([batch], nodes, features)` and `a` is `([batch], nodes, nodes)`, already
    normalised, as by `GCNConv.preprocess`. Either may be sparse. Without a mask, `a` may hold only the rows
    that are wanted.

    Output: `([batch], rows of a, channels)`. A node masked in `x` sends nothing and comes out zero.

    It takes Spektral's arguments, and `dropout_rate`, which applies after the projection.
    """

    _needs_square_adjacency = False

    def __init__(self, channels: int, *args: Any, dropout_rate: float = 0.0, **kwargs: Any) -> None:
        self._check_arguments({"dropout_rate": dropout_rate})
        super().__init__(channels, *args, **kwargs)
        self.dropout_rate = dropout_rate
        self.dropout: Any = ByteDropout(dropout_rate, dtype=self.dtype_policy) if dropout_rate else None

    def call(self, inputs: Any, mask: Any = None, training: bool | None = None) -> Any:
        x, a, *more = inputs
        mask = node_mask(mask)
        if mask is not None and differ(a.shape[-2], x.shape[-2]):
            raise self._error(f"with a mask, `a` must have a row for each node, not {a.shape[-2]} rows.")
        return equations.gcn(
            x,
            a,
            *self._cast(self.kernel, self.bias if self.use_bias else None),
            activation=self.activation,
            mask=mask,
            dropout=equations.identity if self.dropout is None else partial(self.dropout, training=training),
            diffuse=lambda messages: self._diffuse(messages, *more),
            product=matmul,
        )

    def _diffuse(self, messages: Any, *more: Any) -> Any:
        return messages

    @property
    def config(self) -> dict[str, Any]:
        return {**super().config, "dropout_rate": self.dropout_rate}
