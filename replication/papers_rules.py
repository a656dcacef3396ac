"""Where the papers' cells depart from the defaults that protect a user's texts and scores."""

from typing import Any, TypeVar

Model = TypeVar("Model", bound=Any)

_RULES = {"group_copies": False, "min_texts": 1}


def as_published(model: Model) -> Model:
    """Hold rows out at random, though R8 has copies, and keep the words that only one text has.

    weft is in neither paper, so its rows describe its defaults.
    """
    params = () if type(model).__name__ == "WeftClassifier" else model.get_params()
    return model.set_params(**{name: value for name, value in _RULES.items() if name in params})
