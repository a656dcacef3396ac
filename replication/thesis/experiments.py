"""The cells of the thesis: which embedding and structure run on what, and at which sizes."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from wordweft.datasets.catalogue import resolve
from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.targets import Entry
from wordweft.replication.pipeline import PARSER, PIPELINE
from wordweft.replication.thesis import sense_pairs

CORPORA = {"emotion": "Emotion", "disaster": "Disaster tweets", "imdb": "IMDB genres"}
STATIC = {"Word2Vec": "word2vec", "GloVe": "glove"}
EMBEDDERS = {"ELMo-Like Baseline": "elmo", "ARMAConv": "arma", "ARMAConv+ELMo": "arma-elmo"}
EMBEDDINGS = (*STATIC, *EMBEDDERS)
CONTROLLED = "ARMAConv+ELMo"
UNTRAINED = f"{CONTROLLED}, untrained"
"""The control, whose layers keep their random weights."""
STRUCTURES = {
    "CNNs": "cnn",
    "Bi-LSTMs": "bilstm",
    "CNNs+Bi-LSTMs": "cnn-bilstm",
    "ARMAConv": "arma",
    "ARMAConv+Bi-LSTMs": "arma-bilstm",
}
EDGES = {"Both": "both", "Adjacent only": "adjacent", "Dependency only": "dependency", "No edges": "none"}

# The inputs of section 4.2. A digit after a word says which sentence it is taken from.
SENTENCES = (
    "He walked to the river bank.",
    "She got money from the bank.",
    "The fish swam in the shore's bank.",
    "The city had a good school district.",
    "Universities teach students.",
)
WORD_PAIRS = ("bank1-bank2", "bank1-bank3", "school4-universities5", "district4-universities5")
RAN = "He ran down the street"
# Controls for the test of senses: a word's vector, then the mean of those within `reach` words of it.
SENTENCE_MEAN = "Word2Vec and its sentence's mean"
AVERAGED: dict[str, dict[str, Any]] = {
    "Word2Vec and its neighbours' mean": {"reach": 1},
    SENTENCE_MEAN: {"reach": 100},
}

CLASSIFIER_SETTINGS: dict[Scale, dict[str, Any]] = {
    "smoke": {"epochs": 2, "width": 8, "batch_size": 128},
    "cpu": {"epochs": 50, "width": 64, "batch_size": 128},
    "paper": {"epochs": 50, "width": 128, "batch_size": 128},
}
_LEARNING_RATES = {"cnn": 0.003, "bilstm": 0.003, "cnn-bilstm": 0.001, "arma": 0.01, "arma-bilstm": 0.003}
# `sentences` is the size of a seeded sample, or None for all. The steps make `PASSES` passes over them.
EMBEDDER_SETTINGS: dict[Scale, dict[str, Any]] = {
    "smoke": {"sentences": 40, "steps": 3, "width": 8, "batch_size": 64, "min_count": 2},
    "cpu": {"sentences": None, "steps": 54_236, "width": 64, "batch_size": 256, "learning_rate": 0.003},
    "paper": {"sentences": None, "steps": 135_000, "width": 256, "batch_size": 1024, "learning_rate": 0.003},
}
PASSES: dict[Scale, int] = {"smoke": 1, "cpu": 2, "paper": 1}

# Raise a recipe when a change to the code alters its results.
_CLASSIFIER_RECIPE = 1
_EMBEDDER_RECIPE = 1

# One core's seconds for 50 epochs of emotion with Word2Vec, at cpu scale, and other costs against that.
_SECONDS = {"cnn": 130, "bilstm": 250, "cnn-bilstm": 260, "arma": 90, "arma-bilstm": 220}
_CORPUS_COST = {"emotion": 1.0, "disaster": 0.36, "imdb": 1.7}
_EMBEDDING_COST = {"Word2Vec": 1.0, "GloVe": 0.7}
# `arma` pays for the parses. The costs at paper scale are scaled up from a few steps at its sizes.
_EMBEDDER_SECONDS: dict[Scale, dict[str, float]] = {
    "smoke": {"elmo": 1.3, "arma": 3, "arma-elmo": 1.3},
    "cpu": {"elmo": 3_800, "arma": 7_900, "arma-elmo": 3_800},
    "paper": {"elmo": 525_000, "arma": 370_000, "arma-elmo": 530_000},
}


def embedder(embedding: str, scale: Scale, *, percent: int | None = None) -> Cell:
    """Training one of `EMBEDDERS`, or `UNTRAINED`. All get the same sentences, in the same batches.

    With `percent`, it takes only the steps that read so much of the text once. Its vocabulary and held-out
    sentences are still those of the whole text, so that perplexities can be compared.
    """
    if embedding == UNTRAINED:
        embedding, percent = CONTROLLED, 0
    vectors, settings = resolve("word2vec", scale), EMBEDDER_SETTINGS[scale]
    if scale == "smoke" and (embedding, percent) != (CONTROLLED, 0):
        percent = None  # The entries share four runs.
    share = 1 if percent is None else percent / 100 / PASSES[scale]
    return Cell(
        "thesis.tasks:train_embedder",
        EMBEDDERS[embedding],
        resolve("wikipedia", scale),
        scale,
        params={
            "vectors": vectors,
            "parser": PIPELINE,
            **settings,
            "steps": round(share * settings["steps"]),
        },
        resources=(vectors,),
        recipe=_EMBEDDER_RECIPE,
        has_artifact=True,
        seconds=max(share, 0.01) * _EMBEDDER_SECONDS[scale][EMBEDDERS[embedding]],
        requires=PARSER if "arma" in EMBEDDERS[embedding] else (),
    )


def classifier(
    corpus: str,
    embedding: str,
    structure: str,
    scale: Scale,
    *,
    edges: str = "both",
    seed: int = 0,
    split: int = 0,
) -> Cell:
    """One run, which gives both the best and the last epoch's accuracy. Names are those of the tables.

    `split`, from 0 to 4, says which fifth of the rows validates. The tables of the thesis use 0.
    """
    if scale == "smoke":
        # Each structure, embedding and kind of edge runs once, and the entries share those runs.
        seed, split, structure = 0, 0, structure if edges == "both" else "ARMAConv"
        embedding = EMBEDDINGS[list(STRUCTURES).index(structure)] if edges == "both" else "Word2Vec"
    model = STRUCTURES[structure]
    graph = {"edges": edges, "parser": PIPELINE} if "arma" in model else {}
    own = {"learning_rate": _LEARNING_RATES[model]} | ({"split": split} if split else {})
    seconds = _SECONDS.get(model, 200) * _CORPUS_COST.get(corpus, 1) * _EMBEDDING_COST.get(embedding, 1.1)
    return Cell(
        "thesis.tasks:classify",
        model,
        resolve(corpus, scale),
        scale,
        seed,
        CLASSIFIER_SETTINGS[scale] | graph | own,
        resources=(resolve(STATIC[embedding], scale),) if embedding in STATIC else (),
        needs=() if embedding in STATIC else (embedder(embedding, scale),),
        recipe=_CLASSIFIER_RECIPE,
        seconds={"smoke": 1, "cpu": seconds, "paper": 3 * seconds}[scale],
        requires=PARSER if graph and edges in ("both", "dependency") else (),
    )


def repeats(corpus: str, embedding: str, structure: str, scale: Scale, edges: str = "both") -> list[Cell]:
    """The runs behind one value of a table: three seeds, except on IMDB."""
    seeds = range(1 if corpus == "imdb" or scale == "smoke" else 3)
    return [classifier(corpus, embedding, structure, scale, edges=edges, seed=seed) for seed in seeds]


def accuracy_grid(
    corpus: str, metric: str, scale: Scale, split: str = "validation", embeddings: Sequence[str] = EMBEDDINGS
) -> list[Entry]:
    """The embeddings by the five structures."""
    return [
        Entry(embedding, structure, repeats(corpus, embedding, structure, scale), metric, "percent", split)
        for embedding in embeddings
        for structure in STRUCTURES
    ]


def ablation(corpus: str, structure: str, edges: str, scale: Scale) -> list[Cell]:
    """Three seeds with Word2Vec. Seed 0 with both kinds of edge is the thesis's own cell."""
    return repeats(corpus, "Word2Vec", structure, scale, edges)


def yardstick(corpus: str, scale: Scale) -> Cell:
    return Cell(
        "thesis.tasks:yardstick", "linear", resolve(corpus, scale), scale, tensorflow=False, seconds=5
    )


def class_counts(corpus: str, scale: Scale) -> Cell:
    task = "thesis.inspections:class_counts"
    return Cell(task, "statistics", resolve(corpus, scale), scale, tensorflow=False, seconds=1)


def parses(scale: Scale) -> Cell:
    params = {"parser": PIPELINE, "sentences": [SENTENCES[0], SENTENCES[2], SENTENCES[3]]}
    task = "thesis.inspections:parses"
    return Cell(task, "graph", "sample", scale, 0, params, tensorflow=False, seconds=3, requires=PARSER)


def classifier_layers(scale: Scale) -> Cell:
    return Cell(
        "thesis.inspections:classifier_layers",
        "structures",
        resolve("emotion", scale),
        scale,
        params={"width": CLASSIFIER_SETTINGS[scale]["width"]},
        resources=(resolve("word2vec", scale),),
        recipe=_CLASSIFIER_RECIPE,
        seconds=2,
    )


def embedder_layers(embedding: str, scale: Scale) -> Cell:
    trained = embedder(embedding, scale)
    task = "thesis.inspections:embedder_layers"
    return Cell(task, trained.model, trained.corpus, scale, needs=(trained,), seconds=2)


def cosines(embedding: str, scale: Scale, *, percent: int | None = None) -> Cell:
    """`embedding` is Word2Vec, one of `AVERAGED` or an embedder. `percent` is as for `embedder`."""
    texts = json.dumps([SENTENCES, WORD_PAIRS, RAN, sense_pairs.SENTENCES])
    static = embedding in ("Word2Vec", *AVERAGED)
    trained = () if static else (embedder(embedding, scale, percent=percent),)
    return Cell(
        "thesis.inspections:cosines",
        trained[0].model if trained else "static",
        resolve("word2vec", scale),
        scale,
        params={"texts": hashlib.sha256(texts.encode()).hexdigest()[:16]} | AVERAGED.get(embedding, {}),
        needs=trained,
        tensorflow=bool(trained),
        seconds=3,
    )
