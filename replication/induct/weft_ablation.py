"""Beyond the paper: what each part of the weft model is worth. No test set is used."""

from dataclasses import replace
from typing import Any

from wordweft.datasets.catalogue import resolve
from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.records import Records
from wordweft.replication.engine.targets import Entry, ResultTable, main
from wordweft.replication.induct.experiments import CORPORA
from wordweft.replication.induct.weft import BASELINE, over_draws, row_means

COLUMNS = (*CORPORA, "emotion", "disaster", "imdb")
ROWS: dict[str, dict[str, Any]] = {
    BASELINE: {},
    f"{BASELINE}, min_texts=2": {"min_texts": 2},
    "Labelled only": {},
    "Labelled only, min_texts=1": {"min_texts": 1},
    "Labelled only, no character n-grams": {"without": "spelling"},
    "Labelled only, no class evidence": {"without": "evidence"},
    "Labelled only, no class balance": {"without": "balance"},
    "With unlabelled": {"unlabeled": True},
    "With unlabelled, min_texts=1": {"unlabeled": True, "min_texts": 1},
    "With unlabelled, no word graph": {"unlabeled": True, "without": "graph"},
    "With unlabelled, no guessed labels": {"unlabeled": True, "without": "guesses"},
    "With off-topic unlabelled": {"off_topic": True},
}


def runs(row: str, corpus: str, scale: Scale) -> list[Cell]:
    # Film reviews are off the topic of all but the two film corpora, which get Reuters' news.
    other = resolve("R8" if corpus in ("MR", "imdb") else "MR", scale)
    cells = over_draws("on_held_out_rows", "linear" if BASELINE in row else "weft", corpus, scale, ROWS[row])
    return [replace(cell, resources=(other,) * ("off_topic" in ROWS[row])) for cell in cells[:3]]


def entries(scale: Scale) -> list[Entry]:
    return [
        Entry(row, corpus, runs(row, corpus, scale), split="validation") for row in ROWS for corpus in COLUMNS
    ]


def notes(records: Records, scale: Scale) -> list[str]:
    means = row_means(entries(scale), records)
    listed = "; ".join(f"{row}: {accuracy:.4f}" for row, accuracy in means.items())
    return [
        *([f"Means over the corpora. {listed}."] if means else []),
        "Where a row does not say, the linear SVM has min_texts=1, and weft has its default of 2.",
        "The settings were chosen on other draws from these same training splits.",
    ]


TARGET = ResultTable(
    "induct/weft-ablation",
    "The weft model without each of its parts",
    "Accuracy on up to 1,500 held-out training rows, on three random draws of the limited set. "
    "Up to 5,000 of the other training rows are the unlabelled texts.",
    entries,
    notes,
)

if __name__ == "__main__":
    main(TARGET)
