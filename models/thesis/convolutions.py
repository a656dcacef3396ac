"""What may stand in ARMAConv's place in the sentence classifier: a layer by its name, or a user's own."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import spektral
from keras.layers import Layer

from wordweft.errors import UserError, unknown_name
from wordweft.models import layers
from wordweft.models.layers.padding import WithMask
from wordweft.models.parsing.parser import Words
from wordweft.models.saving.keras_files import NETWORK_FILE, checked_config
from wordweft.models.thesis.batches import Encoded
from wordweft.models.thesis.reader import SentenceReader

OWN = "convolution"
"""The name of a user's layer in the model."""

_MOST_HEADS = 4


def arma(width: int) -> Layer:
    return layers.ARMAConv(width, gcn_activation="tanh", name="arma")


def _gat(width: int) -> Layer:
    heads = math.gcd(width, _MOST_HEADS)
    return layers.GATConv(width // heads, heads, dropout_rate=0.0, activation="tanh", name="gat")


# Like the thesis's layer, each ends in tanh and has no dropout.
_NAMED: dict[str, Callable[[int, int], Layer]] = {
    "arma": lambda width, _: arma(width),
    "gcn": lambda width, _: layers.GCNConv(width, activation="tanh", name="gcn"),
    "gat": lambda width, _: _gat(width),
    "sage": lambda width, _: layers.GraphSageConv(width, activation="tanh", name="sage"),
    "gin": lambda width, _: layers.GINConv(width, activation="tanh", name="gin"),
    "rgcn": lambda width, relations: layers.RGCNConv(width, relations, activation="tanh", name="rgcn"),
}


def chosen(convolution: Any, edges: str) -> tuple[Any, str]:
    """The convolution and the edges that the two parameters ask for. Typed edges and `rgcn` go together."""
    if convolution is None:
        convolution = "rgcn" if edges == "typed" else "arma"
    if isinstance(convolution, str) and convolution not in _NAMED:
        raise unknown_name("convolution", convolution, _NAMED)
    if not isinstance(convolution, str | Layer):
        raise UserError(
            f"convolution is {convolution!r:.80}. Use one of {', '.join(_NAMED)}, or an instance of a Keras "
            "layer on [x, a]."
        )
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
        return _NAMED[convolution](width, relations)([words, inputs["adjacency"]])
    if isinstance(convolution, layers.RGCNConv) and convolution.relations != relations:
        raise UserError(f"The parser gives {relations} types of arc. Give RGCNConv relations={relations}.")
    try:
        layer, options = type(convolution).from_config({**convolution.get_config(), "name": OWN}), {}
        if isinstance(layer, spektral.layers.convolutional.conv.Conv) and not ignores_padding(layer):
            options["mask"] = [keras.ops.cast(keras.ops.expand_dims(inputs["mask"], -1), layer.compute_dtype)]
        # Keras warns when a mask reaches a layer that has no use for it.
        masked = layer.supports_masking or "mask" in inspect.signature(layer.call).parameters
        output = layer([words if masked else inputs["vectors"], inputs["adjacency"]], **options)
    except Exception as error:
        raise UserError(
            f"The convolution {type(convolution).__name__} cannot be copied by its get_config and called "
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
    return next((each for each in model.layers if each.name in {OWN, *_NAMED} - {"arma"}), None)


def encoded_for(model: keras.Model, reader: SentenceReader[Any], texts: Sequence[Words]) -> Encoded:
    """The texts, with the graphs and the batches that the model's convolution needs."""
    layer = convolution_of(model)
    encoded = reader.encode(texts, getattr(layer, "preprocess", None))
    return replace(encoded, may_pad=layer is None or ignores_padding(layer))


def check_reloadable(model: keras.Model, folder: Path) -> None:
    """Refuse a user's layer that no program could load from the model's file, even having registered it."""
    for kind in (type(each) for each in model.layers if each.name == OWN):
        with keras.saving.custom_object_scope({keras.saving.get_registered_name(kind): kind}):
            remedy = "which `load` would refuse. Give it plain values, and create any layers inside it."
            checked_config(folder / NETWORK_FILE, "The convolution's config holds", remedy)
