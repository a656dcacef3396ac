"""Beyond the thesis: the table `thesis/amount` as curves."""

from typing import TYPE_CHECKING

from wordweft.replication.engine.cells import Scale
from wordweft.replication.engine.records import Records
from wordweft.replication.engine.targets import Figure, main
from wordweft.replication.report import style
from wordweft.replication.thesis import amount
from wordweft.replication.thesis.experiments import EMBEDDERS

if TYPE_CHECKING:
    import matplotlib.figure

_PANELS = {"Perplexity": amount.perplexity, "Senses ranked right": amount.senses}


def draw(records: Records, scale: Scale) -> "matplotlib.figure.Figure":
    figure, panels = style.subplots(1, len(_PANELS), height=3.4)
    for axes, (title, measure) in zip(panels, _PANELS.items(), strict=True):
        for number, name in enumerate(EMBEDDERS):
            entries = [measure(name, each, scale) for each in amount.AMOUNTS]
            values = [
                records[entry.cells[0]].metrics[entry.metric] if entry.cells[0] in records else float("nan")
                for entry in entries
            ]
            axes.plot(values, label=name, **style.series(number))
        axes.set(xlabel="Share of the text", ylabel=title)
        axes.set_xticks(range(len(amount.AMOUNTS)), list(amount.AMOUNTS))
        axes.grid(axis="y")
    panels[0].set_ylim(bottom=0)
    panels[1].axhline(0.5, color=style.GREY, linewidth=0.8, linestyle=":", label="Chance")
    figure.legend(
        *panels[1].get_legend_handles_labels(), loc="outside lower center", ncols=len(EMBEDDERS) + 1
    )
    return figure


TARGET = Figure(
    "thesis/amount-curve",
    "Perplexity and senses as the text grows",
    "The table thesis/amount as curves. Each point is one run.",
    amount.TARGET.cells,
    draw,
)

if __name__ == "__main__":
    main(TARGET)
