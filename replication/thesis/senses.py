"""Beyond the thesis: its test on the word bank, extended to a dozen words."""

from wordweft.replication.engine.cells import Scale
from wordweft.replication.engine.targets import Entry, ResultTable, main
from wordweft.replication.thesis import sense_pairs
from wordweft.replication.thesis.experiments import EMBEDDERS, cosines

COLUMNS = {
    "Cosine, same sense": "same_sense",
    "Cosine, different senses": "different_sense",
    "Ranked right": "ranked_right",
}


def entries(scale: Scale) -> list[Entry]:
    return [
        Entry(embedding, column, [cosines(embedding, scale)], metric, "number")
        for embedding in ("Word2Vec", *EMBEDDERS)
        for column, metric in COLUMNS.items()
    ]


TARGET = ResultTable(
    "thesis/senses",
    "Telling a word's senses apart",
    f"{sum(len(sense_pairs.pairs(word)) for word in sense_pairs.SENTENCES)} pairs of sentences over "
    f"{len(sense_pairs.SENTENCES)} ambiguous words, model-written and model-labelled. Ranked right is "
    "how often a pair in one sense has a higher cosine than a pair of that word in two. Chance is 0.5.",
    entries,
)

if __name__ == "__main__":
    main(TARGET)
