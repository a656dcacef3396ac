"""Beyond the thesis: the next steps that its section 5.1 names, on static vectors and on an encoder's."""

from dataclasses import replace
from itertools import product
from statistics import fmean
from typing import NamedTuple

from wordweft.models.thesis.graph import needs_parse
from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.records import Records
from wordweft.replication.engine.targets import Entry, ResultTable, main
from wordweft.replication.pipeline import PARSER, with_encoder
from wordweft.replication.thesis.experiments import CORPORA, ablation

NODES = ("Word2Vec", "MiniLM")
LAYERS: dict[str, dict[str, str]] = {
    "ARMAConv": {},
    "GAT": {"convolution": "gat"},
    "typed edges": {"convolution": "rgcn", "edges": "typed"},
    "ARMAConv with no parse": {"edges": "adjacent"},
}
THESIS_BEST = {"emotion": 94.10, "disaster": 81.68}


class Row(NamedTuple):
    nodes: str
    layer: str
    bilstm: bool = False

    def __str__(self) -> str:
        return f"{self.nodes}: {self.layer}{' then Bi-LSTMs' * self.bilstm}"


# The thesis's best has Bi-LSTMs on emotion, and none on the tweets.
ROWS = [Row(nodes, layer, bilstm) for bilstm, nodes, layer in product((False, True), NODES, LAYERS)]


def runs(corpus: str, row: Row, scale: Scale) -> list[Cell]:
    """Three seeds of one of the thesis's two graph structures. Only the nodes and the layer change."""
    if scale == "smoke":  # Nothing is downloaded. Each layer runs once, and the entries share those runs.
        row = Row("Word2Vec", row.layer)
    settings = {"edges": "both"} | LAYERS[row.layer]
    requires = PARSER if needs_parse(settings["edges"]) else ()
    cells = [
        replace(cell, params={**cell.params, **settings}, requires=requires)
        for cell in ablation(corpus, "ARMAConv+Bi-LSTMs" if row.bilstm else "ARMAConv", "adjacent", scale)
    ]
    return cells if row.nodes == "Word2Vec" else list(map(with_encoder, cells))


def entries(scale: Scale) -> list[Entry]:
    columns = [(CORPORA[corpus], corpus, "best_accuracy", "validation") for corpus in THESIS_BEST]
    columns.append(("Emotion test", "emotion", "test_accuracy", "test"))
    return [
        Entry(str(row), column, runs(corpus, row, scale), metric, "percent", split)
        for row in ROWS
        for column, corpus, metric, split in columns
    ]


def notes(records: Records, scale: Scale) -> list[str]:
    lines = []
    for corpus, published in THESIS_BEST.items():
        cells = {row: runs(corpus, row, scale) for row in ROWS}
        if scale != "smoke" and all(cell in records for each in cells.values() for cell in each):
            means = {
                row: 100 * fmean(records[cell].metrics["best_accuracy"] for cell in cells[row])
                for row in cells
            }
            above, best = sum(mean > published for mean in means.values()), max(means, key=means.__getitem__)
            lines.append(
                f"{CORPORA[corpus]}: the thesis's best is {published:.2f}, and {above} of these {len(means)} "
                f"means are above it. The highest is {means[best]:.2f} ({best})."
            )
    return lines


TARGET = ResultTable(
    "thesis/future-work",
    "Attention, typed edges and a contextual encoder",
    "Best validation accuracy in percent, over three seeds, and emotion's test accuracy at that epoch. "
    "One graph layer is followed by the attention pool or by Bi-LSTMs. Every row keeps the settings chosen "
    "for ARMAConv, and nothing was tuned anew. With no parse, only adjacent words are joined.",
    entries,
    notes,
)

if __name__ == "__main__":
    main(TARGET)
