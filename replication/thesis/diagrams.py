"""The thesis's diagrams: sentence graphs, and models as boxes and arrows."""

from collections.abc import Mapping, Sequence
from typing import Any

from wordweft.models.drawing.canvas import box
from wordweft.models.drawing.sentence import ADJACENT, DEPENDENCY, add_arc
from wordweft.replication.engine.cells import Scale
from wordweft.replication.engine.records import Records
from wordweft.replication.engine.targets import Figure
from wordweft.replication.report import style
from wordweft.replication.thesis.charts import mark_stand_ins
from wordweft.replication.thesis.experiments import EMBEDDERS, embedder_layers

Layers = Sequence[Mapping[str, Any]]

_INPUTS = {"vectors": "Word\nvectors", "adjacency": "Sentence\ngraph"}
_KINDS = {
    "MaskedConv1D": ("CNN", style.BLUE),
    "BiLSTM": ("Bi-LSTM", style.VERMILION),
    "ARMAConv": ("ARMAConv", style.ORANGE),
    "GlobalAttnSumPool": ("Attention sum pool", style.GREY),
    "MaskedMaxPool": ("Max pool", style.GREY),
    "Dense": ("Dense, softmax", style.GREY),
    "WordSoftmax": ("Dense, softmax", style.GREY),
    "Add": ("Sum", style.GREY),
    "Activation": ("tanh", style.GREY),
}
_HALF_HEIGHT = 0.32


def sentence_graphs(graphs: Sequence[Mapping[str, Any]]) -> style.Drawing:
    figure, panels = style.subplots(len(graphs), height=0.4 + 1.45 * len(graphs), sharex=True)
    for axes, graph in zip(panels, graphs, strict=True):
        for pair in graph["adjacent"]:
            axes.plot(pair, (0, 0), **ADJACENT)
        for left, right in graph["dependency"]:
            add_arc(axes, (left, right), 0, (right - left) ** 0.7, **DEPENDENCY)
        for place, word in enumerate(graph["words"]):
            axes.text(place, 0, word, ha="center", va="center", bbox=box())
        tallest = max((right - left for left, right in graph["dependency"]), default=1) ** 0.7
        axes.set(
            xlim=(-0.5, max(len(each["words"]) for each in graphs) - 0.5),
            ylim=(-0.3 * tallest, 1.1 * tallest),
        )
        axes.set_title(graph["sentence"], loc="left", style="italic")
        axes.set_axis_off()
    panels[0].plot([], [], label="Adjacent words", **ADJACENT)
    panels[0].plot([], [], label="Dependency arc", **DEPENDENCY)
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def embedder_figure(name: str, title: str, description: str, model: str) -> Figure:
    """`model` is `next_word` or `embedding`."""

    def draw(records: Records, scale: Scale) -> style.Drawing:
        found = {each: records.get(embedder_layers(each, scale)) for each in EMBEDDERS}
        figure = structures({each: run.details[model] if run else [] for each, run in found.items()})
        return mark_stand_ins(figure, (each for run in found.values() if run for each in run.stand_ins))

    return Figure(
        name, title, description, lambda scale: [embedder_layers(e, scale) for e in EMBEDDERS], draw
    )


def structures(models: Mapping[str, Layers]) -> style.Drawing:
    """A column for each model, read from the top."""
    deepest = max(sum(layer["kind"] in _KINDS for layer in layers) for layers in models.values())
    width = max(7.0, 1.6 * len(models))
    figure, panels = style.subplots(1, len(models), width=width, height=0.9 + 0.6 * deepest)
    for axes, (title, layers) in zip(panels, models.items(), strict=True):
        weights = sum(layer["weights"] for layer in layers)
        axes.set_title(f"{title}\n{f'{weights:,} weights' if layers else 'not run'}", fontsize=9)
        axes.set(xlim=(-1.05, 1.05), ylim=(deepest + 0.4, -0.5))
        axes.set_axis_off()
        _column(axes, layers)
    return figure


def _column(axes: Any, layers: Layers) -> None:
    inputs = [layer for name in _INPUTS for layer in layers if layer["name"] == name]
    stack = [layer for layer in layers if layer["kind"] in _KINDS]
    places = {layer["name"]: (index - (len(inputs) - 1) / 2, 0.0) for index, layer in enumerate(inputs)}
    places |= {layer["name"]: (0.0, depth + 1.0) for depth, layer in enumerate(stack)}
    # The mask is plumbing, so the layer that attaches it stands for the vectors.
    places |= {layer["name"]: places["vectors"] for layer in layers if layer["kind"] == "WithMask"}
    skips = any(after[1] - before[1] > 1 for layer in stack for before, after in _links(layer, places))
    half_width = 0.55 if skips else 0.8

    for layer in inputs:
        _box(axes, places[layer["name"]], (0.46, 0.42), _INPUTS[layer["name"]], layer, "white")
    for layer in stack:
        title, colour = _KINDS[layer["kind"]]
        _box(axes, places[layer["name"]], (half_width, _HALF_HEIGHT), title, layer, (colour, 0.22))
        for (x, y), (_, depth) in _links(layer, places):
            if depth - y > 1:
                ends, bend = ((half_width, y), (half_width, depth)), -0.45
            else:
                ends, bend = ((x, y + (_HALF_HEIGHT if y else 0.42)), (x, depth - _HALF_HEIGHT)), 0.0
            arrow = {"arrowstyle": "-|>", "color": style.INK, "shrinkA": 0, "shrinkB": 0, "linewidth": 0.9}
            axes.annotate("", ends[1], ends[0], arrowprops={**arrow, "connectionstyle": f"arc3,rad={bend}"})


def _links(layer: Mapping[str, Any], places: Mapping[str, tuple[float, float]]) -> list[tuple[Any, Any]]:
    return [(places[name], places[layer["name"]]) for name in layer["inputs"]]


def _box(
    axes: Any,
    centre: tuple[float, float],
    half: tuple[float, float],
    title: str,
    layer: Mapping[str, Any],
    colour: Any,
) -> None:
    from matplotlib.patches import Rectangle

    corner = centre[0] - half[0], centre[1] - half[1]
    axes.add_patch(
        Rectangle(corner, 2 * half[0], 2 * half[1], facecolor=colour, edgecolor=style.INK, linewidth=0.7)
    )
    shape = " × ".join("n" if size is None else f"{size:,}" for size in layer["shape"])
    axes.text(*centre, f"{title}\n{shape}", ha="center", va="center", fontsize=8)
