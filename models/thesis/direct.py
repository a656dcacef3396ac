"""A sentence model's layers, run for training without `Layer.__call__`.

Its checks are of things that never change between steps, and on PyTorch they take half of a small step.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import keras

from wordweft.models import backend
from wordweft.models.layers.fused_lstm import BiLSTM
from wordweft.models.layers.padding import WithMask
from wordweft.models.thesis.inference import looked_up


def chained(layers: Sequence[keras.Layer]) -> Callable[[dict[str, Any], bool], Any]:
    """From a batch and `training`, the last layer's output. Each is ours, and reads the one before it."""
    links = [
        (
            layer,
            isinstance(layer.input, list),
            {"mask", "training"} & {*inspect.signature(layer.call).parameters},
        )
        for layer in layers
        if not isinstance(layer, keras.layers.InputLayer | WithMask)
    ]

    def run(batch: dict[str, Any], training: bool) -> Any:
        x, options = looked_up(batch)["vectors"], {"mask": batch["mask"], "training": training}
        for layer, reads_graph, names in links:
            if isinstance(layer, BiLSTM):
                x = backend.bidirectional_lstm(layer, x, batch["mask"])
            else:
                x = layer.call(
                    [x, batch["adjacency"]] if reads_graph else x, **{n: options[n] for n in names}
                )
        return x

    return run
