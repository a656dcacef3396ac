"""What wordweft raises and warns about."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A mistake that the user can put right. Its message names the cause and the remedy.

    The command line prints the message alone and exits with 2.
    """


class WordweftWarning(UserWarning):
    """The work goes on, but the user should know."""


def warn(message: str) -> None:
    warnings.warn(message, WordweftWarning, stacklevel=3)


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> UserError:
    """The error for a name that is not one of `valid`, listing those that are."""
    names = list(valid)
    close = get_close_matches(name, names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return UserError(f"There is no {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")
