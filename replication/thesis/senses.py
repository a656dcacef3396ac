"""Beyond the thesis: its test on the word bank, extended to thirty words."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean, stdev

from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.records import Record, Records
from wordweft.replication.engine.targets import Entry, ResultTable, main
from wordweft.replication.thesis import sense_pairs
from wordweft.replication.thesis.experiments import AVERAGED, EMBEDDERS, cosines

COLUMNS = {
    "Cosine, same sense": "same_sense",
    "Cosine, different senses": "different_sense",
    "Ranked right": "ranked_right",
}


def entries(scale: Scale) -> list[Entry]:
    return [
        Entry(embedding, column, [cosines(embedding, scale)], metric, "number")
        for embedding in ("Word2Vec", *AVERAGED, *EMBEDDERS)
        for column, metric in COLUMNS.items()
    ]


def standard_error(record: Record) -> float:
    """Of the share ranked right, over the words."""
    shares = list(record.details["ranked_right"].values())
    return stdev(shares) / sqrt(len(shares))


def error_note(cells: Sequence[Cell], records: Records) -> list[str]:
    errors = [standard_error(records[cell]) for cell in cells if cell in records and cell.needs]
    if not errors:
        return []
    return [
        f"Over the words, an embedder's share ranked right has a standard error of about {fmean(errors):.2f}."
    ]


TARGET: ResultTable = ResultTable(
    "thesis/senses",
    "Telling a word's senses apart",
    f"{sum(len(sense_pairs.pairs(word)) for word in sense_pairs.SENTENCES)} pairs of sentences over "
    f"{len(sense_pairs.SENTENCES)} ambiguous words, model-written and model-labelled. Ranked right is "
    "how often a pair in one sense has a higher cosine than a pair of that word in two. Chance is 0.5. "
    "The rows with a mean need no training, and show how much the other words give away.",
    entries,
    lambda records, scale: error_note(TARGET.cells(scale), records),
)

if __name__ == "__main__":
    main(TARGET)
