"""A model's `convolution` parameter: a graph layer by its name, or a user's own.

Keras is imported only where a layer is made or checked, for some models predict without it.
"""

import copy
import math
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, Self

from sklearn.base import BaseEstimator

from wordweft.errors import UserError, unknown_name

if TYPE_CHECKING:
    import keras

NAMES = ("arma", "gcn", "gat", "sage", "gin", "rgcn")
OWN = "convolution"
"""The name of a user's layer in a model."""

_MOST_HEADS = 4
_NESTED = "convolution__"


def named(kind: str, width: int, activation: str | None, relations: int = 0, name: str = "") -> "keras.Layer":
    """A new layer of one of the `NAMES`, with no dropout. Only `rgcn` reads `relations`."""
    from wordweft.models import layers

    name, heads = name or kind, math.gcd(width, _MOST_HEADS)
    if kind == "arma":
        return layers.ARMAConv(width, gcn_activation=activation, name=name)
    if kind == "gat":
        return layers.GATConv(width // heads, heads, dropout_rate=0.0, activation=activation, name=name)
    if kind == "rgcn":
        return layers.RGCNConv(width, relations, activation=activation, name=name)
    plain = {"gcn": layers.GCNConv, "sage": layers.GraphSageConv, "gin": layers.GINConv}
    return plain[kind](width, activation=activation, name=name)


def check_convolution(convolution: Any, names: Collection[str] = NAMES) -> None:
    import keras

    if isinstance(convolution, str) and convolution not in names:
        raise unknown_name("convolution", convolution, names)
    if not isinstance(convolution, str | keras.Layer):
        raise UserError(
            f"convolution is {convolution!r:.80}. Use one of {', '.join(names)}, or an instance of a Keras "
            "layer on [x, a]."
        )


def copied(layer: "keras.Layer", **changes: Any) -> "keras.Layer":
    """An untrained layer of the same class and config, but for `changes`. The user's own is never trained."""
    try:
        config = layer.get_config()  # Its dtype is the program's policy, and our loop trains in float32.
        return type(layer).from_config(config | ({"dtype": "float32"} if "dtype" in config else {}) | changes)
    except Exception as error:
        raise UserError(
            f"The convolution {type(layer).__name__} cannot be copied by its get_config: {error}"
        ) from error


class TakesConvolution(BaseEstimator):
    """Lets `clone` and grids work on an estimator whose `convolution` may be a Keras layer.

    `convolution__hops=2` replaces the layer by a copy with that entry of its config changed.
    """

    convolution: Any

    def __sklearn_clone__(self) -> Self:
        bare = copy.copy(self)
        bare.convolution = None  # Keras deep-copies only a registered layer.
        twin: Self = super(TakesConvolution, bare).__sklearn_clone__()
        twin.convolution = self.convolution
        return twin

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        config = _config(self.convolution) if deep else {}
        return {**super().get_params(deep), **{_NESTED + name: value for name, value in config.items()}}

    def set_params(self, **params: Any) -> Self:
        changes = {key.removeprefix(_NESTED): params.pop(key) for key in [*params] if key.startswith(_NESTED)}
        super().set_params(**params)
        if not changes:
            return self
        if not (config := _config(self.convolution)):
            raise UserError(
                f"{_NESTED}{min(changes)} changes a layer's config, and convolution is "
                f"{self.convolution!r:.80}. Give an instance of a Keras layer that has a get_config."
            )
        if unknown := changes.keys() - config.keys():
            raise unknown_name(f"parameter of {type(self.convolution).__name__}", min(unknown), config)
        self.convolution = copied(self.convolution, **changes)
        return self


def _config(convolution: Any) -> dict[str, Any]:
    try:
        config = convolution.get_config()
    except (AttributeError, TypeError, NotImplementedError):  # A name, or what `fit` will refuse.
        return {}
    return {key: value for key, value in config.items() if key not in ("name", "dtype")}
