"""A panel for each corpus: accuracy by share of the labels, or with one share a dot for each model."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from wordweft.display import printable
from wordweft.replication.benchmark.score_tables import Tables
from wordweft.replication.benchmark.scores import Score
from wordweft.replication.report import style

_ACROSS = 3
_LETTERS = 32  # On a line of a model's name.
_INCHES_A_LETTER = 0.09


def draw(scores: Sequence[Score], measure: str) -> style.Drawing:
    tables, scores = Tables(scores, paper=True), [each for each in scores if each.records or each.quoted]
    titles = dict.fromkeys(s.title for s in sorted(scores, key=lambda s: (bool(s.quoted), s.committed)))
    labels = {each: textwrap.fill(printable(each), _LETTERS).replace("$", r"\$") for each in titles}
    corpora = {c.title: name + " (stand-in)" * c.stand_in for c, name in tables.names.items()}
    down, across = math.ceil(len(corpora) / _ACROSS), min(len(corpora), _ACROSS)
    label = _INCHES_A_LETTER * min(_LETTERS, max(map(len, titles), default=0))
    lines = len(labels) * max((each.count("\n") + 1 for each in labels.values()), default=1)
    width = 1.8 + 3.2 * across if tables.sweep else label + 0.3 + 2.4 * across
    abreast = max(1, int(width / (label + 0.8)))
    height = 3 * down + 0.22 * math.ceil(lines / abreast) if tables.sweep else down * (0.9 + 0.22 * lines)
    figure, panels = style.subplots(
        down, across, width=width, height=height, squeeze=False, sharey=not tables.sweep
    )
    for spare in panels.flat[len(corpora) :]:
        spare.remove()
    drawn: dict[str, Any] = {}
    for (title, name), panel in zip(corpora.items(), panels.flat, strict=False):
        own = sorted((s for s in scores if s.column.title == title), key=lambda score: score.column.share)
        drawn |= (_curves if tables.sweep else _dots)(panel, own, labels, f"{measure} (%)")
        panel.set_title(printable(name), parse_math=False)
    if shown := {labels[title]: drawn[title] for title in labels if title in drawn}:
        figure.legend([*shown.values()], [*shown], loc="outside lower center", ncols=abreast)
    return figure


def _curves(panel: Any, scores: Sequence[Score], labels: dict[str, str], measure: str) -> dict[str, Any]:
    """Returns the lines for the legend, by title."""
    lines = {}
    for index, title in enumerate(labels):
        aside = 1.01 ** (index - (len(labels) - 1) / 2)  # Or the bars of one share hide each other.
        if points := [
            (aside * s.column.share, 100 * s.mean(), 100 * s.std) for s in scores if s.title == title
        ]:
            # Once the colours have run out, they come round with other markers.
            marker = style.series(index + index // len(style.COLOURS))["marker"]
            look = style.series(index) | {"marker": marker, "capsize": 2}
            lines[title] = panel.errorbar(*zip(*points, strict=True), **look)
    panel.set(xscale="log", xlabel="Share of the labels", ylabel=measure)
    shares = {s.column.share: s.column.percent for s in scores}
    panel.set_xticks(list(shares), list(shares.values()))
    panel.minorticks_off()
    panel.grid(axis="y")
    return lines


def _dots(panel: Any, scores: Sequence[Score], labels: dict[str, str], measure: str) -> dict[str, Any]:
    """The user's models are blue, and a quoted value is hollow. They need no legend."""
    for s in scores:
        look = {"color": style.GREY if s.committed else style.BLUE, "mfc": "white" if s.quoted else None}
        panel.errorbar(
            100 * s.mean(), list(labels).index(s.title), xerr=100 * s.std, fmt="o", capsize=2, **look
        )
    panel.set_yticks(range(len(labels)), list(labels.values()))
    panel.set(xlabel=measure, ylim=(max(len(labels), 1) - 0.5, -0.5))
    panel.margins(x=0.1)
    panel.grid()
    return {}
