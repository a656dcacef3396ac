"""Beyond the paper: the table that the field's papers print, with all the labels of the five corpora."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wordweft.datasets.catalogue import resolve
from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.records import Records
from wordweft.replication.engine.significance import Lead, all_ahead, also_over_rows, welch
from wordweft.replication.engine.targets import Entry, ResultTable, main
from wordweft.replication.induct.weft import RECIPE as WEFT_RECIPE
from wordweft.replication.pipeline import with_encoder
from wordweft.replication.report.scores import field_values

CORPORA = ("20NG", "R8", "R52", "Ohsumed", "MR")
# Each row's model, its number of seeds, and about how many seconds a run on R8 takes.
ROWS = {
    "TextGCN": ("released-textgcn", 5, 40),
    "SGC": ("released-sgc", 5, 15),
    "WideMLP": ("wide-mlp", 5, 200),
    "TextING": ("texting", 3, 300),
    "InducT-GCN": ("induct-gcn", 5, 30),
    "InducT-GCN + MiniLM": ("induct-gcn", 5, 40),
    "MiniLM alone": ("encoder-alone", 1, 20),
    "Balanced linear SVM": ("linear", 1, 3),
    "weft": ("weft", 1, 20),
    "weft + MiniLM": ("weft", 5, 30),
}
TRANSDUCTIVE = {"TextGCN", "SGC", "BertGCN", "RoBERTaGCN"}
CLAIMS = {
    "A graph beats a bag of words": ("TextGCN", ("WideMLP", "Balanced linear SVM")),
    "Being transductive helps": ("TextGCN", ("InducT-GCN",)),
    "A graph adds to an encoder": ("InducT-GCN + MiniLM", ("MiniLM alone",)),
}

_COST_AGAINST_R8 = {"20NG": 8, "R52": 2, "Ohsumed": 2, "MR": 0.4}
# As its authors chose them on validation rows.
_SGC_L2 = {"20NG": 1.358e-3, "R8": 5.554e-4, "R52": 3.392e-6, "Ohsumed": 3.911e-3, "MR": 3.133e-3}


def runs(row: str, corpus: str, scale: Scale) -> list[Cell]:
    """The same at `paper` scale as at `cpu`, but for TextING's vectors: TextGCN's 20NG is the field's."""
    model, seeds, seconds = ROWS[row]
    smoke, pretrained = scale == "smoke", "MiniLM" in row or row == "WideMLP"
    if smoke and pretrained:  # A smoke run downloads nothing.
        return []
    params: dict[str, Any] = {"l2": _SGC_L2[corpus]} if row == "SGC" else {}
    if row in TRANSDUCTIVE and (corpus == "MR" or smoke):
        params["min_count"] = 1
    vectors = {"vectors": resolve("glove", scale)} if row == "TextING" else {}
    cell = Cell(
        "induct.field_tasks:classify",
        model,
        resolve(corpus, scale if smoke else "cpu"),
        scale if smoke else "cpu",
        params=params | vectors,
        resources=tuple(vectors.values()),
        recipe=WEFT_RECIPE if model == "weft" else 1,
        tensorflow=model in ("released-textgcn", "texting", "induct-gcn"),
        seconds=1 if smoke else seconds * _COST_AGAINST_R8.get(corpus, 1),
    )
    cell = with_encoder(cell) if pretrained else cell
    return [replace(cell, seed=seed) for seed in range(1 if smoke else seeds)]


def quoted() -> list[str]:
    """The published models that we do not run."""
    return [row for row in field_values() if row not in ROWS]


def entries(scale: Scale) -> list[Entry]:
    published = field_values()
    ours = [
        Entry(row, corpus, cells, published=published.get(row, {}).get(corpus, ""), original=True)
        for row in ROWS
        for corpus in CORPORA
        if (cells := runs(row, corpus, scale))
    ]
    theirs = [Entry(row, name, [], published=published[row][name]) for row in quoted() for name in CORPORA]
    times = [
        Entry(f"Seconds: {each.row}", each.column, each.cells, "processor", "seconds", original=True)
        for each in ours
    ]
    return ours + theirs + times


def _lead(records: Records, scale: Scale, corpus: str, row: str, rival: str) -> Lead | None:
    """Tested over the runs and over the test rows, and the larger p stands. None if a run has no record."""
    cells = [runs(name, corpus, scale) for name in (row, rival)]
    if not all(each and all(cell in records for cell in each) for each in cells):
        return None
    ours, theirs = ([records[cell] for cell in each] for each in cells)
    over_runs = welch(*([run.metrics["accuracy"] for run in each] for each in (ours, theirs)))
    return also_over_rows(over_runs, ours, theirs, "test")


def _judged(claim: str, leads: Mapping[str, Lead | None]) -> str:
    found = {name: lead for name, lead in leads.items() if lead}
    if len(found) < len(leads):
        return f"{claim}: not run."
    return f"{claim}: {all_ahead(found.values())}. " + "; ".join(f"{k}: {v}" for k, v in found.items()) + "."


def notes(records: Records, scale: Scale) -> list[str]:
    claims = [
        _judged(
            f"{claim} ({row})",
            {f"{c}, against {r}": _lead(records, scale, c, row, r) for c in CORPORA for r in rivals},
        )
        for claim, (row, rivals) in CLAIMS.items()
    ]
    return [
        "Compare the seconds only roughly if several processors are listed below.",
        "TextING is the InducT-GCN paper's baseline over frozen vectors, and not its own authors' release.",
        "20NG and Ohsumed are TextGCN's cleaned copies, with no stop words or rare words. The published SGC "
        "and WideMLP read the raw texts.",
        *claims,
    ]


TARGET = ResultTable(
    "induct/field",
    "The field's table",
    "Test accuracy with all the labels. A model with randomness has five seeds, and TextING three. "
    f"Transductive, so trained with the test texts in their graph: {', '.join(sorted(TRANSDUCTIVE))}. "
    "The quoted rows are fine-tuned models, as Lin et al. (2021) report them. "
    "Seconds are one core's, for the graph, the training and the test set, without MiniLM's embedding.",
    entries,
    notes,
    on_request=True,
)

if __name__ == "__main__":
    main(TARGET)
