"""The cells of the InducT-GCN paper: which model runs on what, with which seeds."""

from collections.abc import Iterable
from typing import Any

from wordweft.datasets.catalogue import resolve
from wordweft.replication.engine.cells import Cell, Scale
from wordweft.replication.engine.records import Records
from wordweft.replication.engine.targets import Entry

CORPORA = ("R8", "R52", "Ohsumed", "20NG", "MR")
TEST_SIZES = (1, 2, 3, 4, 5)
DRAWS = (1, 2, 3, 4, 5)
MODELS = {  # By their names in the tables.
    "TF-IDF+SVM": "tfidf-svm",
    "TF-IDF+LR": "tfidf-lr",
    "CNN-rand": "cnn",
    "CNN-non-static": "cnn",
    "LSTM": "lstm",
    "LSTM-pretrained": "lstm",
    "TextGCN": "textgcn",
    "SGC": "sgc-untuned",
    "SGC (one layer)": "sgc-one-layer",
    "TextING": "texting",
    "InducT-GCN": "induct-gcn",
    "SGC (tuned)": "sgc",
    "Balanced linear SVM": "linear",
    "InducT-SGC": "induct-sgc",
    "S2GC": "s2gc",
    "InducT-S2GC": "induct-s2gc",
    "weft": "weft",
}
WITH_GLOVE = ("CNN-non-static", "LSTM-pretrained", "TextING")
SGC_READINGS = ("SGC", "SGC (one layer)")
SGC_NOTE = (
    "The paper does not say what its SGC consists of, so two rows read it, both trained as section 5.3 says. "
    "SGC is TextGCN's two layers without the ReLU. SGC (one layer) puts a softmax on the scaled features of "
    "SGC's own paper, and its values can be set against the same published ones. SGC (tuned) is our "
    "addition: those features with L-BFGS, and a penalty chosen on the validation rows."
)

# Raise a model's recipe when a change alters its results.
_RECIPES = {"textgcn": 3, "induct-tensorgcn": 2, "weft": 2}
# On R8's limited set and one core. The models without TensorFlow take a second.
_SECONDS = {"cnn": 5, "lstm": 6, "texting": 6, "textgcn": 8, "sgc-untuned": 8, "induct-tensorgcn": 10}
_SECONDS |= dict.fromkeys(("induct-gcn", "induct-sgc", "induct-s2gc"), 2)
_COST_AGAINST_R8 = {"R52": 1.3, "Ohsumed": 2, "20NG": 3, "MR": 0.3}
_DETERMINISTIC = {"tfidf-svm", "tfidf-lr", "linear", "weft"}  # weft's seed moves only its confidence here.
_WITHOUT_KERAS = {*_DETERMINISTIC, "sgc-one-layer", "sgc", "s2gc"}


def runs(
    model: str,
    corpus: str,
    scale: Scale,
    *,
    vectors: str | None = None,
    full: bool = False,
    percent: int = 0,
    draw: int = 0,
    test_size: int = 1,
    seeds: Iterable[int] = range(10),
    timed: bool = False,
) -> list[Cell]:
    """Ten runs on a corpus's limited set, or one for a model with no randomness.

    Args:
        vectors: The pretrained vectors that the model starts from.
        full: Train on the whole training split.
        percent: Train on this much of it, from its start.
        draw: Train on this random draw of the limited set, where 0 is the paper's.
        test_size: Enlarge R8A's test set this many times.
        timed: Run alone, from nothing, to measure time.
    """
    if scale == "smoke":
        seeds, draw, test_size = [0], min(draw, 1), min(test_size, 2)
    options = {"full": full, "percent": percent, "draw": draw, "timed": timed}
    params: dict[str, Any] = {name: value for name, value in options.items() if value}
    inputs = {"vectors": vectors} if vectors else {}
    if corpus == "R8A":
        params["test_size"] = test_size
        if scale != "paper":
            inputs |= {"neighbours": "word2vec", "synonyms": "wordnet"}
    resources = {role: resolve(name, scale) for role, name in inputs.items()}
    if model in ("cnn", "lstm") and not vectors:
        params["width"] = 300 if scale == "paper" else 100  # As wide as the GloVe vectors of that scale.
    growth = 15 if full else max(1, 0.15 * percent)
    seconds = _SECONDS.get(model, 1) * _COST_AGAINST_R8.get(corpus, 1) * growth
    return [
        Cell(
            "induct.tasks:classify",
            model,
            resolve(corpus, scale),
            scale,
            seed,
            params | resources,
            tuple(resources.values()),
            recipe=_RECIPES.get(model, 1),
            timed=timed,
            tensorflow=model not in _WITHOUT_KERAS,
            seconds=1 if scale == "smoke" else seconds,
        )
        for seed in ([0] if model in _DETERMINISTIC else seeds)
    ]


def row_runs(row: str, corpus: str, scale: Scale, **options: Any) -> list[Cell]:
    """`runs` of the model that has this name in the tables."""
    return runs(MODELS[row], corpus, scale, vectors="glove" if row in WITH_GLOVE else None, **options)


def accuracy_grid(rows: Iterable[str], scale: Scale) -> list[Entry]:
    """These models on the limited set of each corpus."""
    return [Entry(row, corpus, row_runs(row, corpus, scale)) for row in rows for corpus in CORPORA]


def corpus_statistics(corpus: str, scale: Scale) -> Cell:
    return Cell(
        "induct.tasks:describe", "statistics", resolve(corpus, scale), scale, tensorflow=False, seconds=1
    )


def accuracies(records: Records, cells: Iterable[Cell]) -> list[float]:
    """Those of the cells that have been run."""
    return [records[cell].metrics["accuracy"] for cell in cells if cell in records]
