"""The confusion matrix of an evaluation, as a picture."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordweft.errors import UserError, warn
from wordweft.files import atomic_file
from wordweft.workflows.evaluation import Evaluation

MOST_CLASSES = 30

_LONGEST_NAME = 24
_WIDER_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Droid Sans Fallback", "Arial Unicode MS"),
    *("Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Noto Sans Devanagari", "Noto Sans Thai"),
)


def check_picture_name(out: Path) -> None:
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"Cannot draw {out.name} in that format. End its name with .png, .svg or .pdf.")


def confusion_matrix(evaluation: Evaluation) -> tuple[list[str], NDArray[np.int64]]:
    """Names, and counts with a row for each true label. Beyond `MOST_CLASSES`, the rarest share the last."""
    names = [score.label for score in evaluation.classes]
    place = {name: min(index, MOST_CLASSES - 1) for index, name in enumerate(names)}
    if len(names) > MOST_CLASSES:
        names[MOST_CLASSES - 1 :] = [f"({len(names) - MOST_CLASSES + 1} others)"]
    counts = np.zeros((len(names), len(names)), np.int64)
    for score in evaluation.classes:
        counts[place[score.label], place[score.label]] += round(score.recall * score.rows)
    for error in evaluation.confusions:
        counts[place[error.label], place[error.prediction]] += error.rows
    return names, counts


def draw_confusion(evaluation: Evaluation, out: Path) -> None:
    import matplotlib
    from matplotlib import font_manager

    if evaluation.micro_f1 is not None:
        raise UserError("A model with several labels a text has no confusion matrix. Leave that option out.")
    installed = {font.name for font in font_manager.fontManager.ttflist}
    style: Any = {
        "font.family": ["DejaVu Sans", *(font for font in _WIDER_FONTS if font in installed)],
        "text.parse_math": False,  # A label such as `$5 to $10` is text.
        "text.usetex": False,
        "svg.fonttype": "none",
    }
    with (
        matplotlib.rc_context(style),
        warnings.catch_warnings(record=True) as caught,
        atomic_file(out) as partial,
    ):
        warnings.simplefilter("always")
        _figure(evaluation).savefig(partial, format=out.suffix[1:].lower(), dpi=150, bbox_inches="tight")
    if out.suffix.lower() != ".svg" and any("Glyph" in str(warning.message) for warning in caught):
        warn("No installed font has every character of the labels. An .svg picture uses the viewer's fonts.")


def _figure(evaluation: Evaluation) -> Any:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    names, counts = confusion_matrix(evaluation)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = max(3.5, len(names) * max(0.36, 0.1 * len(str(counts.max()))))
    figure = Figure(figsize=(side, side))
    axes = figure.add_axes((0, 0, 1, 1))
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*counts.nonzero(), strict=True):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=9)
    ticks = [_short(name) for name in names]
    axes.set_xticks(range(len(names)), ticks, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), ticks)
    axes.set(xlabel="Predicted", ylabel="True label")
    axes.set_title(f"Accuracy {evaluation.accuracy:.1%} on {evaluation.rows:,} rows")
    scale = figure.add_axes((1 + 0.15 / side, 0, 0.15 / side, 1))
    figure.colorbar(image, scale, format=PercentFormatter(1), label="Share of the true label's rows")
    return figure


def _short(name: str) -> str:
    """The middle goes, because long labels often differ only at their ends."""
    name = "".join(character if character.isprintable() else " " for character in name)
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"
