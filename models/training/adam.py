"""The optimiser of the InducT-GCN paper's models."""

from typing import Any

import keras
from keras import ops

from wordweft.models import backend
from wordweft.models.backend.private_api import adam_moments


class FusedAdam(keras.optimizers.Adam):
    """Keras's Adam, updating by a fused kernel where Keras takes a dozen passes over each variable.

    Its epsilon is that of Kingma and Ba's Algorithm 1, as in the authors' PyTorch code.
    """

    follows_algorithm_1 = True

    def __init__(self) -> None:
        super().__init__(epsilon=1e-8)

    def restart(self, learning_rate: float) -> None:
        """Forget a run, so that a step that is already compiled serves the next."""
        for variable in self.variables:
            variable.assign(ops.zeros(variable.shape, variable.dtype))
        self.learning_rate = float(learning_rate)

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        backend.adam_update(self, gradient, variable, *adam_moments(self, variable), learning_rate)
