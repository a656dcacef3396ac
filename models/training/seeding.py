"""A network's first weights and its dropout, from one NumPy generator.

The two papers' records rest on two ways of drawing the weights, so both stay. Only `draw_weights` gives the
same weights on both back ends, and dropout's masks differ by back end and by device. Nothing here sets a
global seed, but Keras draws from Python's `random` as it builds a layer.
"""

from typing import Any

import keras
import numpy as np

from wordweft.models import backend
from wordweft.models.backend.private_api import all_layers, own_trainable_variables


class Reseeder:
    """Draws a new network's trainable weights again, by its layers' own initialisers, and reseeds dropout.

    A weight called `x` or `x_kernel` needs the attribute `x_initializer` on its layer.
    """

    def __init__(self, network: keras.Model) -> None:
        self._network = network
        self._random: list[tuple[Any, Any]] = []
        self._fixed: list[tuple[Any, Any]] = []
        for layer in all_layers(network):
            for variable in own_trainable_variables(layer) if layer.trainable else ():
                initializer = getattr(layer, f"{variable.name.removesuffix('_kernel')}_initializer")
                if "seed" in initializer.get_config():
                    self._random.append((variable, initializer))
                else:
                    self._fixed.append((variable, variable.numpy()))

    def restart(self, rng: np.random.Generator) -> None:
        for variable, value in self._fixed:
            variable.assign(value)
        for variable, initializer in self._random:
            config = {**initializer.get_config(), "seed": int(rng.integers(2**31))}
            with keras.device("cpu"):  # A GPU may draw other numbers.
                value = type(initializer).from_config(config)(variable.shape)
            variable.assign(value)
        _reseed_dropout(self._network, rng)


def draw_weights(network: keras.Model, rng: np.random.Generator) -> None:
    """Glorot's weights, or orthogonal ones if recurrent, whatever a layer's initialiser. Biases stay."""
    for weight in network.trainable_weights:
        if weight.name == "recurrent_kernel":
            basis, triangle = np.linalg.qr(rng.normal(size=weight.shape[::-1]))
            weight.assign((basis * np.sign(np.diag(triangle))).T)
        elif weight.ndim > 1:
            fans = np.prod(weight.shape[:-2]) * sum(weight.shape[-2:])
            weight.assign(rng.uniform(-1, 1, weight.shape) * np.sqrt(6 / fans))
    _reseed_dropout(network, rng.spawn(1)[0])


def dropout_streams(network: keras.Model) -> list[keras.random.SeedGenerator]:
    return [stream for layer in all_layers(network) if (stream := getattr(layer, "seed_generator", None))]


def _reseed_dropout(network: keras.Model, rng: np.random.Generator) -> None:
    for stream in dropout_streams(network):
        backend.reseed(stream, int(rng.integers(2**31)))
