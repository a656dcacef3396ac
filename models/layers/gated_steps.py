"""TextING's gated graph steps (Zhang et al., 2020)."""

from typing import Any

import keras
from keras import layers

from wordweft.models.layers.sparse import matmul


@keras.saving.register_keras_serializable("wordweft")
class GatedSteps(layers.Layer):
    """On `[x, a]`, `steps` updates of each node by one GRU cell whose input is its neighbours' sum."""

    def __init__(self, units: int, steps: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.steps = units, steps
        self.cell = layers.GRUCell(units, recurrent_initializer="glorot_uniform", dtype=self.dtype_policy)
        self.supports_jit = False  # XLA has no sparse product.

    def build(self, input_shape: Any) -> None:
        self.cell.build(input_shape[0])

    def call(self, inputs: Any) -> Any:
        x, a = inputs
        for _ in range(self.steps):
            x, _ = self.cell(matmul(a, x), [x])
        return x

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape[0]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "steps": self.steps}
