"""The thesis's five sentence classifiers (section 4.1, Figure 4.1), as functional Keras models."""

import random
from typing import Any

import keras
import numpy as np

from wordweft.models.convolutions import OWN
from wordweft.models.layers import GlobalAttnSumPool
from wordweft.models.layers.fused_lstm import BiLSTM, FusedLSTM
from wordweft.models.layers.padding import MaskedConv1D, MaskedMaxPool, WithMask
from wordweft.models.thesis.convolutions import convolved
from wordweft.models.training.seeding import draw_weights

CNN_WINDOW = 3


def sentence_inputs(vector_width: int, graph: bool, typed: bool = False) -> tuple[dict[str, Any], Any]:
    """The named inputs of a batch padded on the right, and its word vectors with their mask attached."""
    inputs = {
        "vectors": keras.Input((None, vector_width), name="vectors"),
        "mask": keras.Input((None,), dtype="bool", name="mask"),
    }
    if graph:
        inputs["adjacency"] = keras.Input((None, None), dtype="int32" if typed else None, name="adjacency")
    return inputs, WithMask(name="masked")([inputs["vectors"], inputs["mask"]])


def bilstm(width: int, name: str, every_word: bool) -> keras.layers.Layer:
    """Half of the width runs each way. The LSTM keeps the defaults that cuDNN asks for, tanh among them."""
    return BiLSTM(FusedLSTM(width // 2, return_sequences=every_word, name="lstm"), name=name)


def sentence_classifier(
    structure: str, vector_width: int, classes: int, width: int, convolution: Any = "arma", relations: int = 0
) -> keras.Model:
    """`structure` is `cnn`, `bilstm`, `cnn-bilstm`, `arma` or `arma-bilstm`. Each layer is `width` wide.

    `relations` is the number of types, if the edges have them.
    """
    parts = structure.split("-")
    inputs, words = sentence_inputs(vector_width, graph="arma" in parts, typed=bool(relations))

    if "cnn" in parts:
        for depth in (1, 2, 3):
            words = MaskedConv1D(width, CNN_WINDOW, activation="tanh", name=f"cnn_{depth}")(words)
    if "arma" in parts:
        words = convolved(convolution, inputs, words, width, relations)

    if "bilstm" in parts:
        words = bilstm(width, "bilstm_1", every_word=True)(words)
        sentence = bilstm(width, "bilstm_2", every_word=False)(words)
    elif "arma" in parts:
        sentence = GlobalAttnSumPool(name="attention_pool")(words)
    else:
        sentence = MaskedMaxPool(name="max_pool")(words)

    probabilities = keras.layers.Dense(classes, activation="softmax", name="classes")(sentence)
    return keras.Model(inputs, probabilities, name=structure.replace("-", "_"))


def seeded_classifier(*arguments: Any, rng: np.random.Generator) -> keras.Model:
    """A `sentence_classifier` with its first weights. A user's layer keeps those of its own initialisers."""
    state = random.getstate()
    random.seed(int(rng.spawn(1)[0].integers(2**31)))  # Keras's initialisers take their seeds from here.
    try:
        model = sentence_classifier(*arguments)
    finally:
        random.setstate(state)
    kept = [(layer, layer.get_weights()) for layer in model.layers if layer.name == OWN]
    draw_weights(model, rng)
    for layer, weights in kept:
        layer.set_weights(weights)
    return model
