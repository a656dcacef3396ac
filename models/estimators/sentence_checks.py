"""Checks of the parameters that the thesis's estimators share."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

from wordweft.errors import UserError, unknown_name
from wordweft.models.estimators.checks import check_params


def check_sentence_params(params: dict[str, Any], structures: Sequence[str]) -> None:
    if params["structure"] not in structures:
        raise unknown_name("structure", str(params["structure"]), structures)
    width = params["width"]
    if not isinstance(width, Integral) or int(width) < 2 or width % 2:
        raise UserError(f"width is {width}. Make it even, and 2 or more: a Bi-LSTM runs half of it each way.")
    check_params(params)
