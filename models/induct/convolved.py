"""The corpus graph's model with any layer on `[x, a]`: its network, and what the layer may cost."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import spektral
from scipy import sparse

from wordweft.errors import UserError
from wordweft.models import backend
from wordweft.models.convolutions import OWN, copied, named
from wordweft.models.induct.graph import identity, normalize
from wordweft.models.induct.settings import Run
from wordweft.models.induct.whole_graph import FullGraphTrainer
from wordweft.models.layers import GINConv, RGCNConv, sparse_input
from wordweft.models.layers.dropout import ByteDropout
from wordweft.models.layers.projection import GAIN, Projection
from wordweft.models.training.seeding import dropout_streams

LAYERS = (f"first_{OWN}", f"second_{OWN}")

# The nodes of some small graphs, and how many neighbours a node has on either side.
_TRIAL_GRAPHS = ((40, 1), (80, 1), (120, 1), (40, 4))
# What a training step takes, for each byte that its forward pass makes.
_WITH_GRADIENTS = 1.5


@backend.sparse_device()
def convolved_model(
    width: int, hidden_units: int, classes: int, dropout: float, convolution: Any
) -> keras.Model:
    """From `[features, adjacency]` to every node's logits: a projection, the layer twice, and a dense one."""
    if isinstance(convolution, RGCNConv):
        raise UserError("RGCNConv needs edges of several types, and these have weights. Use another layer.")
    if convolution == "gin":  # Its usual sum, over a word's hundreds of neighbours, makes training diverge.
        convolution = GINConv(hidden_units, activation="relu", aggregate="mean")
    features, adjacency = sparse_input((width,), name="features"), sparse_input((None,), name="adjacency")
    x = Projection(hidden_units, use_bias=False, name="projection")(features)
    for name in LAYERS:
        is_named = isinstance(convolution, str)
        layer = (
            named(convolution, hidden_units, "relu", name=name)
            if is_named
            else copied(convolution, name=name)
        )
        x = convolved(layer, ByteDropout(dropout)(x), adjacency)
    return keras.Model([features, adjacency], keras.layers.Dense(classes, name="logits")(x), name="convolved")


def convolved(layer: keras.Layer, x: Any, a: Any) -> Any:
    # Spektral's own layers multiply by the first mask, even if it is None.
    stock = isinstance(layer, spektral.layers.convolutional.conv.Conv) and not _is_ours(layer)
    output = layer([x, a], **({"mask": [1.0]} if stock else {}))
    shape: Any = getattr(output, "shape", ())
    if len(shape) != 2 or shape[1] is None or shape[0] not in (None, x.shape[0]):
        raise UserError(f"The convolution returns {output!s:.200}. Make it return (nodes, channels).")
    return output


def filtered(layer: Any, edges: sparse.csr_array) -> sparse.csr_array:
    """The layer's `a`: equation 5's, or what the user's own `preprocess` makes. `edges` has no loops."""
    preprocess = getattr(layer, "preprocess", None)
    if preprocess is None or _is_ours(preprocess) or preprocess.__module__.startswith("spektral.layers."):
        return normalize(edges + identity(edges.shape[0]))
    if not sparse.issparse(a := preprocess(edges.copy())):
        raise UserError("The convolution's preprocess makes the graph dense. Have it return a SciPy matrix.")
    return sparse.csr_array(a, dtype=np.float32)


def _is_ours(code: Any) -> bool:
    return str(code.__module__).startswith("wordweft.")


class ConvolvedTrainer(FullGraphTrainer):
    """A `convolved_model` bound to one graph. A layer that cannot run on it is refused before any step."""

    @backend.sparse_device()
    def __init__(
        self,
        build: Callable[[], keras.Model],
        features: sparse.csr_array,
        edges: sparse.csr_array,
        limit: float,
    ) -> None:
        try:
            model = build()
            layer = model.get_layer(LAYERS[0])
            costs = _costs(model, layer)
        except UserError:
            raise
        except Exception as error:
            raise UserError(
                "The convolution fails on a dense x of (nodes, features) and a sparse a of (nodes, nodes). "
                f"If it multiplies them, use `propagate(a, x)` of wordweft.models.layers. It raised: {error}"
            ) from error
        nodes = edges.shape[0]
        if costs[-1] > 0.5:
            raise UserError(
                f"{type(layer).__name__} makes the graph dense: it has a value for every two of the "
                f"{nodes:,} nodes. Have it work along the edges, as `propagate(a, x)` does."
            )
        a = filtered(layer, edges)
        if (needed := _WITH_GRADIENTS * costs[:-1] @ [1, nodes, a.nnz]) > limit:
            raise UserError(
                f"{type(layer).__name__} needs about {needed / 1e9:.2g} GB on {a.nnz:,} edges, and the limit "
                f"is {limit / 1e9:.2g} GB. Make it narrower (hidden_units), lower window_size, or raise "
                "--max-memory-gb (max_memory_gb)."
            )
        inputs = [backend.PreparedMatrix(features), backend.PreparedMatrix(a)]
        super().__init__(model, inputs)
        self.build = build

    def _restart(self, run: Run) -> None:
        """A user's layer does not tell its initialisers, so the first weights are those of a new network."""
        state = random.getstate()
        random.seed(int(run.rng.integers(2**31)))  # Keras's initialisers take their seeds from here.
        try:
            self.model.set_weights(self.build().get_weights())
        finally:
            random.setstate(state)
        for stream in dropout_streams(self.model):
            backend.reseed(stream, int(run.rng.integers(2**31)))
        kernel = self.model.get_layer("projection").kernel
        kernel.assign(kernel / GAIN)
        self._trainer.optimizer.restart(run.settings.learning_rate / GAIN)


def _costs(model: keras.Model, layer: keras.Layer) -> Any:
    """The bytes that a pass makes: in any case, for a node, for an edge, and for a pair of nodes."""
    sizes, made = [], []
    for nodes, reach in _TRIAL_GRAPHS:
        ring = sum(np.roll(np.eye(nodes, dtype=np.float32), step + 1, axis=1) for step in range(reach))
        a = filtered(layer, sparse.csr_array(ring + np.transpose(ring)))
        inputs = [
            backend.PreparedMatrix(each) for each in (sparse.eye_array(nodes, model.input_shape[0][1]), a)
        ]
        sizes.append([1, nodes, a.nnz, nodes**2])
        made.append(backend.bytes_made(partial(model, inputs)))
    return np.linalg.lstsq(np.array(sizes, float), np.array(made, float))[0]
