"""Accuracy against the share of the labels, with a panel for each corpus."""

import math
from collections.abc import Sequence

from wordweft.display import printable
from wordweft.replication.benchmark.scores import Score
from wordweft.replication.report import style

_ACROSS = 3


def draw(scores: Sequence[Score], measure: str) -> style.Drawing:
    variants = list(dict.fromkeys(score.title for score in scores))
    titles = list(dict.fromkeys(score.column.title for score in scores))
    down, across = math.ceil(len(titles) / _ACROSS), min(len(titles), _ACROSS)
    height = 3 * down + 0.22 * math.ceil(len(variants) / across)
    figure, panels = style.subplots(down, across, width=1.8 + 3.2 * across, height=height, squeeze=False)
    for spare in panels.flat[len(titles) :]:
        spare.remove()
    lines = {}
    for title, panel in zip(titles, panels.flat, strict=False):
        own = sorted((s for s in scores if s.column.title == title), key=lambda score: score.column.share)
        for index, variant in enumerate(variants):
            aside = 1.01 ** (index - (len(variants) - 1) / 2)  # Or the bars of one share hide each other.
            ran = [score for score in own if score.title == variant and score.records]
            if points := [(aside * score.column.share, score.mean(), score.std) for score in ran]:
                # Once the colours have run out, they come round with other markers.
                marker = style.series(index + index // len(style.COLOURS))["marker"]
                look = style.series(index) | {"marker": marker, "capsize": 2}
                lines[variant] = panel.errorbar(*zip(*points, strict=True), **look)
        panel.set(xscale="log", xlabel="Share of the labels", ylabel=measure)
        panel.set_xticks(*zip(*{s.column.share: s.column.percent for s in own}.items(), strict=True))
        panel.minorticks_off()
        panel.grid(axis="y")
        panel.set_title(printable(title), parse_math=False)
    if drawn := [variant for variant in variants if variant in lines]:
        names = [printable(variant).replace("$", r"\$") for variant in drawn]
        figure.legend([lines[each] for each in drawn], names, loc="outside lower center", ncols=across)
    return figure
