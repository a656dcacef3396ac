"""Checks of the parameters that the thesis's estimators share."""

from collections.abc import Sequence
from typing import Any

from wordweft.errors import UserError, unknown_name
from wordweft.models.estimators.checks import check_params


def check_sentence_params(params: dict[str, Any], structures: Sequence[str]) -> None:
    if params["structure"] not in structures:
        raise unknown_name("structure", str(params["structure"]), structures)
    check_params(params)
    if params["width"] % 2:
        raise UserError(f"width is {params['width']}. Make it even: a Bi-LSTM runs half of it each way.")
