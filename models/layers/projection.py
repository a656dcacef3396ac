"""The first layer of InducT-GCN with another convolution."""

from typing import Any

import keras

from wordweft.models.layers.sparse import propagate

GAIN = 20
"""Adam's rate is divided by this and the projection multiplied by it, so only the words learn at full rate.

At that rate the layers' dense matrices fit the labels before the words have learned much, and accuracy falls.
"""


@keras.saving.register_keras_serializable("wordweft")
class Projection(keras.layers.Dense):
    """Makes the nodes' sparse features dense, which is all that a user's layer has to take."""

    def call(self, inputs: Any) -> Any:
        return GAIN * propagate(inputs, self.kernel)
