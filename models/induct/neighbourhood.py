"""The picture of a text in an InducT model: its node, its strongest words, and the words nearest those.

A model does not keep its training graph, so a word's neighbours are found by the words' hidden states.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from wordweft.models.drawing import canvas as look
from wordweft.models.drawing.canvas import Canvas, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from wordweft.models.induct.trained import InductiveClassifier

_WORDS, _NEIGHBOURS = 6, 3
_TEXT = -1  # A word's node has its row in the vocabulary.
_COLOURS = (look.BLUE, look.VERMILION, look.GREEN, look.ORANGE, look.PURPLE, look.SKY)
_FOR, _AGAINST = ({"color": colour, "linewidth": 3} for colour in (look.GREY, "#c9ced6"))
# In points.
_ROW, _EDGE, _WIDEST_EDGE = 19, 85, 5


def draw_neighbourhood(model: "InductiveClassifier", text: str, title: str) -> "Figure":
    canvas, vocabulary = Canvas(), model.vocabulary_.words
    row = model._contributions(encoded := model._encode([text]))
    undrawn = " The encoder's vector also counts, and is not drawn." * (encoded.vectors is not None)
    shares = {int(word): share for word, share in zip(row.indices, row.data, strict=True) if share}
    if not shares:
        return canvas.finish((title, text), (0, 0, 0), [], f"The graph has no word of this text.{undrawn}")
    strongest = sorted(
        sorted(shares, key=lambda word: -abs(shares[word]))[:_WORDS], key=lambda word: -shares[word]
    )
    links = _nearest(model, strongest)
    rows: dict[int, list[int]] = {}  # A neighbour goes level with its words, so that few edges cross.
    for place, word in enumerate(strongest):
        for other in links[word]:
            rows.setdefault(other, []).append(place)
    neighbours = sorted(rows, key=lambda other: float(np.mean(rows[other])))

    margins = model.weights_.word_margins()
    classes = {_TEXT: model.predict([text])[0]}
    classes |= {word: model.classes_[margins[word].argmax()] for word in strongest + neighbours}
    colours = dict(zip(dict.fromkeys(classes.values()), _COLOURS, strict=False))
    key = [canvas.swatch(name, colour) for name, colour in colours.items()]
    key += [canvas.swatch("Other classes", look.GREY)] * bool({*classes.values()} - colours.keys())

    height = _ROW * max(len(neighbours), 1.5 * len(strongest))
    ends, left = {}, 0.0  # Where the edges meet each node: its left, its right and its height.
    for column in ([_TEXT], strongest, neighbours):
        names = {word: "The text" if word == _TEXT else shortened(vocabulary[word], 20) for word in column}
        width = max(map(canvas.width, names.values()), default=0) + 8
        for place, (word, name) in enumerate(names.items()):
            y = -height * (place + 0.5) / len(column)
            canvas.node(left + 4, y, name, colours.get(classes[word], look.GREY), ha="left")
            ends[word] = left, left + canvas.width(name) + 6, y
        left += width + _EDGE

    def edge(source: int, target: int, width: float, colour: Any) -> tuple[float, float]:
        (_, x, y), (far_x, _, far_y), along = ends[source], ends[target], np.linspace(0, 1, 40)
        xs, ys = x + (far_x - x) * along, y + (far_y - y) * along**2 * (3 - 2 * along)
        canvas.axes.plot(xs, ys, color=colour, linewidth=width, solid_capstyle="butt")
        return far_x, far_y

    total, most = sum(map(abs, shares.values())), max(map(abs, shares.values()))
    for word in strongest:
        colour = (_FOR if shares[word] > 0 else _AGAINST)["color"]
        x, y = edge(_TEXT, word, 0.5 + _WIDEST_EDGE * abs(shares[word]) / most, colour)
        canvas.number(
            x - 3, y + (8 if y >= ends[_TEXT][2] else -8), f"{shares[word] / total:+z.0%}", ha="right"
        )
        for other in links[word]:
            edge(word, other, 0.7, look.GREY)
    key += [("For the prediction", _FOR), ("Against it", _AGAINST)]
    note = f"Cut to the {_WORDS} strongest of {len(shares):,} known words. " * (len(shares) > _WORDS) + (
        "A percentage is the word's part in the choice between the two likeliest classes. A word has the "
        "colour of the class that it favours. On the right are the words with the nearest hidden states."
    )
    return canvas.finish((title, text), (left - _EDGE, -height, 0), key, note + undrawn)


def _nearest(model: "InductiveClassifier", words: list[int]) -> dict[int, list[int]]:
    """For each of the words, the others with the highest cosine to it."""
    states = model.weights_.word_hidden
    likeness = states[words] @ states.T / np.maximum(np.linalg.norm(states, axis=1), 1e-12)
    likeness[:, words] = likeness[:, ~model.vocabulary_.is_word] = 0
    best = np.argsort(-likeness, axis=1, kind="stable")[:, :_NEIGHBOURS].tolist()
    return {
        word: [other for other in others if row[other] > 0]
        for word, others, row in zip(words, best, likeness, strict=True)
    }
