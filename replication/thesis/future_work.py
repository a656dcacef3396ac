"""Beyond the thesis: the next steps that its section 5.1 names, on static vectors and on an encoder's."""

from dataclasses import replace
from statistics import fmean

from wordweft.models.encoder.model import check_extra
from wordweft.models.thesis.graph import needs_parse
from wordweft.replication.engine.cells import Cell, Requirement, Scale
from wordweft.replication.engine.records import Records
from wordweft.replication.engine.targets import Entry, ResultTable, main
from wordweft.replication.pipeline import PARSER
from wordweft.replication.thesis.experiments import CORPORA, ablation

ENCODER = "all-MiniLM-L6-v2"
LAYERS: dict[str, dict[str, str]] = {
    "ARMAConv": {},
    "GAT": {"convolution": "gat"},
    "typed edges": {"convolution": "rgcn", "edges": "typed"},
    "ARMAConv, no parse": {"edges": "adjacent"},
}
ROWS = [(nodes, layer) for nodes in ("Word2Vec", "MiniLM") for layer in LAYERS]
THESIS_BEST = {"emotion": 94.10, "disaster": 81.68}


def runs(corpus: str, nodes: str, layer: str, scale: Scale) -> list[Cell]:
    """Three seeds of the thesis's ARMAConv structure. Only the nodes and the layer change."""
    if scale == "smoke":  # Each layer runs once, and the entries share those runs.
        nodes = "MiniLM" if layer == "GAT" else "Word2Vec"
    settings = {"edges": "both"} | LAYERS[layer]
    cells = [
        replace(
            cell,
            params={**cell.params, **settings},
            requires=PARSER if needs_parse(settings["edges"]) else (),
        )
        for cell in ablation(corpus, "ARMAConv", "adjacent", scale)
    ]
    if nodes == "Word2Vec":
        return cells
    extra = Requirement("the encoder extra", check_extra)
    return [
        replace(
            cell,
            params={**cell.params, "encoder": ENCODER},
            resources=(ENCODER,),
            requires=(*cell.requires, extra),
            optional=True,
        )
        for cell in cells
    ]


def entries(scale: Scale) -> list[Entry]:
    columns = [(CORPORA[corpus], corpus, "best_accuracy", "validation") for corpus in THESIS_BEST]
    columns.append(("Emotion, test", "emotion", "test_accuracy", "test"))
    return [
        Entry(", ".join(row), column, runs(corpus, *row, scale), metric, "percent", split)
        for row in ROWS
        for column, corpus, metric, split in columns
    ]


def notes(records: Records, scale: Scale) -> list[str]:
    lines = []
    for corpus, published in THESIS_BEST.items():
        cells = {", ".join(row): runs(corpus, *row, scale) for row in ROWS}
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
    "Each row is one graph layer and the attention pool, with the settings of the ARMAConv structure. "
    "Nothing was tuned. With no parse, only adjacent words are joined.",
    entries,
    notes,
)

if __name__ == "__main__":
    main(TARGET)
