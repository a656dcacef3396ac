"""An encoder's vectors as the classifiers read them."""

import numpy as np

from wordweft.models.encoder.model import Floats


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-6))


def centred(vectors: Floats, centre: Floats) -> Floats:
    """At unit length. Some encoders put all texts close together, and only the differences count."""
    return unit(vectors - centre)
