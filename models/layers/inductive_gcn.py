"""InducT-GCN's one-directional propagation to documents that were never in the graph."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
from scipy import sparse

from wordweft.models.layers import equations
from wordweft.models.layers.diffused_gcn_conv import DiffusedGCNConv
from wordweft.models.layers.gcn_conv import GCNConv
from wordweft.models.layers.graph_layer import GraphLayer, check_counts, node_mask
from wordweft.models.layers.sparse import differ, matmul


@keras.saving.register_keras_serializable("wordweft")
class InductiveGCN(GraphLayer):
    """Equations 7 to 11 of InducT-GCN (Wang, Han and Poon, 2022).

    With the concatenations multiplied out, for edges E and features X of a batch of new documents:

        H = hidden_activation((E + X) W0 + b0)
        Z = activation((E H_word + H) W1 + b1)

    The edges are not normalised and each self-loop has weight 1, so no document affects another.

    Input: `[features, edges]`, each `([batch], documents, words)`, dense or sparse.

    Output: `([batch], documents, classes)`. A document that the mask on `features` hides comes out zero,
    or uniform under a softmax.

    Weights, in order: `hidden_kernel` W0 `(words, hidden_units)`, `hidden_bias` b0, `output_kernel` W1
    `(hidden_units, classes)`, `output_bias` b1, and the frozen `word_hidden` H_word `(words, hidden_units)`,
    which is the first layer's output at the word nodes of the training graph. `from_layers` fills them.
    """

    def __init__(
        self,
        hidden_units: int,
        classes: int,
        hidden_activation: Any = "relu",
        activation: Any = "softmax",
        **kwargs: Any,
    ) -> None:
        check_counts(self, hidden_units=hidden_units, classes=classes)
        super().__init__(**kwargs)
        self.hidden_units = hidden_units
        self.classes = classes
        self.hidden_activation = keras.activations.get(hidden_activation)
        self.activation = keras.activations.get(activation)
        self.supports_masking = True

    @classmethod
    def from_layers(
        cls, first: GCNConv, second: GCNConv, features: Any, adjacency: Any, **kwargs: Any
    ) -> Self:
        """The built layer that labels new documents as two trained `GCNConv` layers would.

        `features` `(nodes, words)` and the normalised `adjacency` `(nodes, nodes)` are the graph that they
        were trained on, as SciPy matrices or arrays: the documents first, then the words, whose features are
        one-hot. The weights are copied. The activations are the two layers', unless `kwargs` names others.
        """
        hidden_kernel, hidden_bias = _trained_weights("first", first)
        output_kernel, output_bias = _trained_weights("second", second)
        words, hidden_units = hidden_kernel.shape
        if len(output_kernel) != hidden_units:
            raise ValueError(
                f"`second` must take the {hidden_units} channels of `first`, and takes {len(output_kernel)}."
            )
        features, adjacency = _matrix("features", features), _matrix("adjacency", adjacency)
        nodes = features.shape[0]
        if features.shape[1] != words or nodes < words:
            raise ValueError(
                f"`features` must have the shape (documents + {words}, {words}), since `first` was built for "
                f"{words} words, not {features.shape}."
            )
        if adjacency.shape != (nodes, nodes):
            raise ValueError(f"`adjacency` must have the shape {(nodes, nodes)}, not {adjacency.shape}.")
        if (features[-words:] != sparse.eye_array(words)).nnz:
            raise ValueError(
                f"The last {words} rows of `features` must be the words' one-hot vectors, in order."
            )
        totals = adjacency[-words:] @ (features @ hidden_kernel) + hidden_bias
        word_hidden = first.activation(keras.ops.convert_to_tensor(totals, first.variable_dtype))

        activations = {"hidden_activation": first.activation, "activation": second.activation}
        layer = cls(hidden_units, second.channels, **{**activations, **kwargs})
        layer.build([(None, words), (None, words)])
        layer.set_weights([hidden_kernel, hidden_bias, output_kernel, output_bias, word_hidden])
        return layer

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        words, hidden = self._width, self.hidden_units
        self.hidden_kernel = self.add_weight((words, hidden), "glorot_uniform", name="hidden_kernel")
        self.hidden_bias = self.add_weight((hidden,), "zeros", name="hidden_bias")
        self.output_kernel = self.add_weight((hidden, self.classes), "glorot_uniform", name="output_kernel")
        self.output_bias = self.add_weight((self.classes,), "zeros", name="output_bias")
        self.word_hidden = self.add_weight((words, hidden), "zeros", trainable=False, name="word_hidden")

    def call(self, inputs: Any, mask: Any = None) -> Any:
        weights = self._cast(
            self.hidden_kernel, self.hidden_bias, self.output_kernel, self.output_bias, self.word_hidden
        )
        return equations.inductive_gcn(
            *inputs,
            *weights,
            hidden_activation=self.hidden_activation,
            activation=self.activation,
            mask=node_mask(mask),
            product=matmul,
        )

    def _input_names(self, inputs: Any) -> Sequence[str]:
        return "features", "edges"

    def _check(self, *inputs: Any) -> None:
        features, edges = inputs
        self._check_rank("features", features, "documents, words")
        self._check_width("features", features, "words")
        expected, found = tuple(features.shape), tuple(edges.shape)
        if len(found) != len(expected) or any(map(differ, found, expected)):
            raise self._error(f"`edges` must have the shape of `features`, {expected}, not {found}.")

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return node_mask(mask)

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, ...]:
        return (*input_shape[0][:-1], self.classes)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "hidden_units": self.hidden_units,
            "classes": self.classes,
            "hidden_activation": keras.activations.serialize(self.hidden_activation),
            "activation": keras.activations.serialize(self.activation),
        }


def _trained_weights(name: str, layer: Any) -> tuple[Any, Any]:
    if not isinstance(layer, GCNConv) or isinstance(layer, DiffusedGCNConv):
        raise TypeError(f"`{name}` must be wordweft's GCNConv, not {type(layer).__name__}.")
    if not layer.built:
        raise ValueError(f"`{name}` has no weights. Pass the layer of a model that has been trained.")
    kernel = layer.kernel.numpy()
    return kernel, layer.bias.numpy() if layer.use_bias else np.zeros(layer.channels, kernel.dtype)


def _matrix(name: str, value: Any) -> sparse.csr_array:
    if not (sparse.issparse(value) or isinstance(value, np.ndarray)) or value.ndim != 2:
        raise TypeError(f"`{name}` must be a SciPy matrix or a 2-D NumPy array, not {type(value).__name__}.")
    return sparse.csr_array(value)
