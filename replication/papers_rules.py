"""Where the papers' cells depart from the defaults that protect a user's texts and scores."""

from collections.abc import Container
from typing import Any, TypeVar

Model = TypeVar("Model", bound=Any)

_RULES = {"group_copies": (True, False), "min_texts": (2, 1)}
"""The default, and what the papers do."""


def as_published(model: Model, kept: Container[str] = ()) -> Model:
    """Hold rows out at random, though R8 has copies, and keep the words that only one text has.

    Only defaults change, and not those in `kept`. weft is in neither paper, so its rows keep its defaults.
    """
    if all(kind.__name__ != "WeftClassifier" for kind in type(model).__mro__):
        for name, (default, published) in _RULES.items():
            if name not in kept and getattr(model, name, None) == default:
                setattr(model, name, published)
    return model
