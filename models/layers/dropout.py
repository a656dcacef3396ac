"""Dropout that is cheap enough to apply to every node of a large graph."""

from typing import Any

import keras

from wordweft.models import backend


@keras.saving.register_keras_serializable("wordweft")
class ByteDropout(keras.layers.Dropout):
    """Keras's `Dropout`, by the back end's cheapest draws. The rate is not rounded to suit them."""

    def call(self, inputs: Any, training: bool = False) -> Any:
        if training and 0 < self.rate < 1 and not self.noise_shape:
            return backend.dropout(inputs, self.rate, self.seed_generator)
        return super().call(inputs, training=training)
