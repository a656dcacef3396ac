"""Spektral's `ARMAConv` for Keras 3."""

from functools import partial
from typing import Any

import keras
import spektral

from wordweft.models.layers import equations
from wordweft.models.layers.graph_layer import Convolution, node_mask
from wordweft.models.layers.sparse import matmul


@keras.saving.register_keras_serializable("wordweft")
class ARMAConv(Convolution, spektral.layers.ARMAConv):
    """A convolution with auto-regressive moving average filters (Bianchi et al., 2021).

    Each of `order` stacks starts from H = X and repeats, `iterations` times,

        H = gcn_activation(A H W + dropout(X V) + b)

    and the layer returns `activation` of the stacks' mean.

    Input: `[x, a]`. `x` is `([batch], nodes, features)` and `a` is `([batch], nodes, nodes)`, already
    normalised. Either may be sparse.

    Output: `([batch], nodes, channels)`. A node that the mask on `x` hides sends nothing and comes out zero.

    It takes Spektral's arguments, with their defaults: `gcn_activation` is ReLU unless you say otherwise.
    """

    _counts = ("channels", "order", "iterations")

    def call(self, inputs: Any, mask: Any = None, training: bool | None = None) -> Any:
        x, a = inputs
        # With `share_weights` a stack has two sets of weights, the first for the input's width.
        stacks = [
            [self._cast(*sets[min(iteration, len(sets) - 1)]) for iteration in range(self.iterations)]
            for sets in self.kernels
        ]
        return equations.arma(
            x,
            a,
            stacks,
            gcn_activation=self.gcn_activation,
            activation=self.activation,
            mask=node_mask(mask),
            dropout=partial(self.dropout, training=training) if self.dropout_rate else equations.identity,
            product=matmul,
        )
