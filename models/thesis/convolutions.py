"""What may stand in ARMAConv's place in the sentence classifier: a layer by its name, or a user's own."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras
import spektral
from keras.layers import Layer

from wordweft.errors import UserError
from wordweft.models import layers
from wordweft.models.convolutions import NAMES, OWN, check_convolution, copied, named
from wordweft.models.layers.padding import WithMask
from wordweft.models.parsing.parser import Words
from wordweft.models.thesis.batches import Encoded
from wordweft.models.thesis.reader import SentenceReader


def arma(width: int) -> Layer:
    return named("arma", width, "tanh")


def chosen(convolution: Any, edges: str) -> tuple[Any, str]:
    """The convolution and the edges that the two parameters ask for. Typed edges and `rgcn` go together."""
    if convolution is None:
        convolution = "rgcn" if edges == "typed" else "arma"
    check_convolution(convolution)
    if convolution == "rgcn" or isinstance(convolution, layers.RGCNConv):
        if edges not in ("both", "typed"):
            raise UserError(f"rgcn reads typed edges, and edges is {edges!r}. Set it to 'typed'.")
        return convolution, "typed"
    if edges == "typed" and (isinstance(convolution, str) or ignores_padding(convolution)):
        raise UserError("This convolution cannot read typed edges. Use 'rgcn', or set edges to 'both'.")
    return convolution, edges


def convolved(convolution: Any, inputs: dict[str, Any], words: Any, width: int, relations: int) -> Any:
    """The masked `words` after a new layer of this name, or after a copy of this layer."""
    if isinstance(convolution, str):
        return named(convolution, width, "tanh", relations)([words, inputs["adjacency"]])
    if isinstance(convolution, layers.RGCNConv) and convolution.relations != relations:
        raise UserError(f"The parser gives {relations} types of arc. Give RGCNConv relations={relations}.")
    layer, options = copied(convolution, name=OWN), {}
    try:
        if isinstance(layer, spektral.layers.convolutional.conv.Conv) and not ignores_padding(layer):
            options["mask"] = [keras.ops.cast(keras.ops.expand_dims(inputs["mask"], -1), layer.compute_dtype)]
        # Keras warns when a mask reaches a layer that has no use for it.
        masked = layer.supports_masking or "mask" in inspect.signature(layer.call).parameters
        output = layer([words if masked else inputs["vectors"], inputs["adjacency"]], **options)
    except Exception as error:
        raise UserError(
            f"The convolution {type(convolution).__name__} cannot be called "
            "on a dense [x, a], of (texts, words, features) and (texts, words, words)"
            f"{', where typed edges make `a` integers' if relations else ''}: {error}"
        ) from error
    shape: Sequence[int | None] = getattr(output, "shape", ())
    if len(shape) != 3 or shape[-1] is None:
        raise UserError(f"The convolution returns {output}. Make it return (texts, words, channels).")
    return WithMask(name="masked_again")([output, inputs["mask"]])


def ignores_padding(layer: Layer) -> bool:
    """Whether it is known to. Any other layer gets only batches that have none."""
    return type(layer).__module__.startswith(layers.__name__)


def convolution_of(model: keras.Model) -> Layer | None:
    """The layer that took the place of the thesis's, if one did."""
    return next((each for each in model.layers if each.name in {OWN, *NAMES} - {"arma"}), None)


def encoded_for(model: keras.Model, reader: SentenceReader[Any], texts: Sequence[Words]) -> Encoded:
    """The texts, with the graphs and the batches that the model's convolution needs."""
    layer = convolution_of(model)
    encoded = reader.encode(texts, getattr(layer, "preprocess", None))
    heavy = layer and layer.name in ("gat", "rgcn", OWN)
    floats = 2 * max(4, getattr(layer, "attn_heads", 0), getattr(layer, "bases", 0)) if heavy else 1
    return replace(encoded, may_pad=layer is None or ignores_padding(layer), floats_a_pair=floats)
