"""A sentence as the thesis's Figure 3.1 draws it: the words in a row, with arcs between them."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordweft.models.drawing.canvas import BLUE, GREEN, GREY, PURPLE, VERMILION, Canvas, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ADJACENT: dict[str, Any] = {"color": BLUE, "linewidth": 2}
DEPENDENCY: dict[str, Any] = {"color": VERMILION, "linewidth": 1.5, "linestyle": "--"}
_TYPED: dict[str, Any] = {"color": VERMILION, "linewidth": 1}  # Dashes would blur into the labels.

# In points.
_MOST_WIDTH, _GAP, _LEAST_CELL, _ARC_STEP, _FULL_ATTENTION = 800, 20, 40, 14, 6
_ABOVE, _BELOW = 9.0, -22.0

Pair = tuple[int, int]
Arcs = Mapping[Pair, tuple[str, dict[str, Any]]]
"""Each one's label and style."""


class Sentence(NamedTuple):
    words: list[str]
    effects: dict[str, float]
    """How far the predicted class's log-odds fall without each word. A long text has only the strong ones."""
    weigh: Callable[[list[str]], dict[str, float]]
    """Gives the effects of more words."""
    adjacent: list[Pair]
    arcs: dict[Pair, str]
    """From a head to its dependant, with a label if the edges are typed."""
    attention: NDArray[np.float32] | None
    """Row i has the attention that word i gives to each word."""


def add_arc(axes: Any, ends: tuple[float, float], base: float, height: float, **style: Any) -> None:
    """Half an ellipse, which hangs below the `base` if its height is negative."""
    from matplotlib.patches import Arc

    angles = {"theta2": 180} if height > 0 else {"theta1": 180}
    axes.add_patch(Arc((sum(ends) / 2, base), abs(ends[1] - ends[0]), 2 * abs(height), **angles, **style))


def draw_sentence(sentence: Sentence, heading: tuple[str, str], words_in_text: int) -> "Figure":
    canvas, words = Canvas(), [shortened(word, 20) for word in sentence.words]
    widths = {word: max(canvas.width(word) + _GAP, _LEAST_CELL) for word in set(words)}
    uses = Counter(sentence.words)  # An effect is that of all a word's uses, so "the" would win.
    known = [sentence.effects.get(word, 0) / uses[word] for word in sentence.words]
    shown = _strongest_stretch([widths[word] for word in words], known)
    found = sentence.effects | sentence.weigh(
        sorted({sentence.words[node] for node in shown} - {*sentence.effects})
    )
    effects = {node: found[sentence.words[node]] for node in shown}
    places, right = {}, -_GAP / 4
    strongest = max([0.5, *map(abs, found.values())])  # Effects that are all slight are all pale.
    for node in shown:
        places[node], right = right + widths[words[node]] / 2, right + widths[words[node]]
        colour = GREEN if effects[node] > 0 else PURPLE
        canvas.node(places[node], 0, words[node], colour, abs(effects[node]) / strongest)
        canvas.number(places[node], -15, f"{effects[node]:+z.2f}")
    if not words:
        return canvas.finish(heading, (0, 0, 0), [], "The text has no word that this model reads.")

    adjacent = [pair for pair in sentence.adjacent if places.keys() >= {*pair}]
    arcs = {pair: label for pair, label in sentence.arcs.items() if places.keys() >= {*pair}}
    key = [canvas.swatch("For the prediction", GREEN), canvas.swatch("Against it", PURPLE)]
    note = "A word's number is how far the prediction's log-odds fall when the text loses that word."
    if sentence.attention is None:
        for pair in adjacent:
            canvas.axes.plot([places[node] for node in pair], (0, 0), **ADJACENT)
        arc_style = _TYPED if (typed := any(arcs.values())) else DEPENDENCY
        styled = {pair: (label, arc_style) for pair, label in arcs.items()}
        bottom, top = _BELOW, _add_arcs(canvas, places, styled, _ABOVE, arrows=typed)
    else:
        arc_style = ADJACENT | {"color": VERMILION}
        kinds = dict.fromkeys(adjacent, ADJACENT) | {(min(pair), max(pair)): arc_style for pair in arcs}
        top, bottom = (
            _add_arcs(canvas, places, _weighted(kinds, sentence.attention, step), base, arrows=True)
            for step, base in ((1, _ABOVE), (-1, _BELOW))
        )
        key.append(("Attention of 0.5", {"color": GREY, "linewidth": _FULL_ATTENTION / 2}))
        note += " An arc's width is the mean attention that the word at its arrow gives to the other."
    key[2:2] = [("Adjacent words", ADJACENT)] * bool(adjacent) + [("Dependency arc", arc_style)] * bool(arcs)
    if len(shown) < words_in_text:
        cut = f"Cut to words {shown.start + 1:,} to {shown.stop:,} of {words_in_text:,}"
        note = f"{cut}, which had most effect, and the edges among them. {note}"
    return canvas.finish(heading, (right - _GAP / 4, bottom, top), key, note)


def _strongest_stretch(widths: list[float], effects: list[float]) -> range:
    """Of the runs of words that fill the figure, the first with the most effect."""
    edges, sums = np.cumsum([0, *widths]), np.cumsum([0, *map(abs, effects)])
    stops = np.searchsorted(edges, edges + _MOST_WIDTH, "right") - 1
    start = int((sums[stops] - sums).argmax())
    return range(start, stops[start])


def _weighted(kinds: Mapping[Pair, dict[str, Any]], attention: NDArray[Any], step: int) -> Arcs:
    """The arcs from sender to receiver that run to the right, or with a `step` of -1 to the left."""
    ends = ((pair[::step], style) for pair, style in kinds.items())
    return {
        (sender, receiver): ("", style | {"linewidth": _FULL_ATTENTION * attention[receiver, sender]})
        for (sender, receiver), style in ends
    }


def _add_arcs(canvas: Canvas, places: Mapping[int, float], arcs: Arcs, base: float, arrows: bool) -> float:
    """Each arc clears those within it. Returns how far from the words they reach."""
    reach: dict[range, float] = {}
    side = 1 if base > 0 else -1
    for pair in sorted(arcs, key=lambda pair: abs(pair[0] - pair[1])):
        span, (label, style) = range(min(pair), max(pair)), arcs[pair]
        reach[span] = _ARC_STEP + max((reach[other] for other in reach if {*other} <= {*span}), default=0)
        (start, end), height, foot = (places[node] for node in pair), side * reach[span], base
        if arrows:  # An arc leaves a word beside the arrow that arrives.
            start, foot = start + (5 if start < end else -5), base + 2.5 * side
            head = {"color": style["color"], "markersize": 3 + style["linewidth"], "markeredgewidth": 0}
            canvas.axes.plot(end, foot, "v" if side > 0 else "^", **head)
        add_arc(canvas.axes, (start, end), foot, height, **style)
        if label:
            canvas.text((start + end) / 2, foot + height, label, 6.5, bbox={"color": "white", "pad": 0})
    return base + side * (max(reach.values(), default=0) + 4)
