"""The defaults and checks of the parameters that the estimators share."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from wordweft.errors import UserError, unknown_name
from wordweft.machine import total_memory

MAX_VOCABULARY = 1_000_000

_LEAST_COUNTS = {
    "batch_size": 1,
    "checkpoint_every": 1,
    "epochs": 1,
    "held_out": 0,
    "hidden_units": 1,
    "max_vocabulary": 1,
    "max_words": 1,
    "min_count": 1,
    "min_texts": 1,
    "patience": 1,
    "steps": 1,
    "width": 1,
    "window_size": 1,
}
_FRACTIONS = {"dropout", "similarity", "validation_fraction"}
_POSITIVE = {"learning_rate", "max_memory_gb"}


def check_params(params: dict[str, Any], least: dict[str, int] = _LEAST_COUNTS) -> None:
    for name, value in params.items():
        number = float(value) if isinstance(value, Real) else float("nan")
        if name in least and not (isinstance(value, Integral) and number >= least[name]):
            wanted = f"a whole number of {least[name]} or more"
        elif name in _FRACTIONS and not 0 <= number < 1:
            wanted = "a number from 0 up to, but not including, 1"
        elif name in _POSITIVE and not number > 0 and (name, value) != ("max_memory_gb", None):
            wanted = "a number above 0"
        else:
            continue
        raise UserError(f"{name} is {value!r}. Set it to {wanted}.")


def check_sentence_params(params: dict[str, Any], structures: Sequence[str]) -> None:
    if params["structure"] not in structures:
        raise unknown_name("structure", str(params["structure"]), structures)
    width = params["width"]
    if not isinstance(width, Integral) or int(width) < 2 or width % 2:
        raise UserError(f"width is {width}. Make it even, and 2 or more: a Bi-LSTM runs half of it each way.")
    check_params(params, _LEAST_COUNTS | {"steps": 0})


def memory_limit(max_memory_gb: float | None) -> float:
    """In bytes. The default is the memory of the machine, or of the container."""
    return max_memory_gb * 1e9 if max_memory_gb else total_memory()
