"""Can weft with a frozen MiniLM pass BertGCN on the field's four long corpora?

    python benchmarks/field_heads.py [--corpora R8,R52]

Each variant mixes a score from the words with one from the encoder. Three-fold cross-validation of the
training rows sets each corpus's share, and chooses one variant for all. Only that one meets the test sets.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd
from scipy import linalg
from sklearn.model_selection import KFold

from wordweft import WeftClassifier
from wordweft.datasets.catalogue import resolve
from wordweft.datasets.corpora import Split, load_corpus
from wordweft.models.encoder.vectors import centred
from wordweft.models.scores.calibration import Matrix
from wordweft.replication.induct.weft_tasks import encoder_alone
from wordweft.replication.induct.weft_vectors import CachedEncoder
from wordweft.replication.pipeline import ENCODER
from wordweft.replication.report.scores import field_values

SHARES = np.arange(10) / 10
RIDGE, WIDTH, NEIGHBOURS, PULL = 0.3, 2.0, 10, 0.25

Variant = tuple[str, str, str]


def weft_scores(model: WeftClassifier, train: Split, new: list[str]) -> Matrix:
    """Its margins, with a mean of zero in each row."""
    model._calibrates = False
    logs = np.log(model.set_params(random_state=0).fit(train.texts, train.labels).predict_proba(new))
    return (logs - logs.mean(axis=1, keepdims=True)) / model.sharpness_


def kernel_scores(known: Matrix, goals: Matrix, new: Matrix) -> Matrix:
    """Ridge regression with a Gaussian kernel on unit vectors."""
    kernel = np.exp(WIDTH * (known @ known.T - 1))
    kernel[np.diag_indices(len(known))] += RIDGE
    duals = linalg.cho_solve(linalg.cho_factor(kernel, overwrite_a=True), goals)
    return np.exp(WIDTH * (new @ known.T - 1)) @ duals


def right(encoder: CachedEncoder, train: Split, new: Split) -> dict[Variant, Matrix]:
    """For each variant, how many of the new texts it gets right at each share."""
    classes, targets = np.unique(train.labels, return_inverse=True)
    goals, vectors = np.eye(len(classes), dtype=np.float32)[targets], encoder.embed(train.texts + new.texts)
    known, unknown = np.split(centred(vectors, vectors[: len(train)].mean(axis=0)), [len(train)])
    words = {f"min_texts={n}": weft_scores(WeftClassifier(min_texts=n), train, new.texts) for n in (2, 1)}
    heads = {
        "linear": weft_scores(encoder_alone().set_params(encoder=encoder), train, new.texts),
        "kernel": kernel_scores(known, goals, unknown),
    }
    alike = unknown @ np.vstack([known, unknown]).T
    nearest = np.argpartition(-alike, NEIGHBOURS, axis=1)[:, : NEIGHBOURS + 1]  # A text is its own nearest.
    graphs = {
        "inductive": lambda scores: scores,
        "transductive": lambda scores: (
            (1 - PULL) * scores + PULL * np.vstack([goals, scores])[nearest].mean(1)
        ),
    }
    found = {}
    for word, head, graph in product(words, heads, graphs):
        mixed = (graphs[graph]((1 - share) * words[word] + share * heads[head]) for share in SHARES)
        found[word, head, graph] = np.array([np.sum(classes[each.argmax(1)] == new.labels) for each in mixed])
    return found


def cross_validated(encoder: CachedEncoder, train: Split) -> dict[Variant, Matrix]:
    splits = KFold(3, shuffle=True, random_state=0).split(train.texts)
    folds = [right(encoder, train.take(rows), train.take(held_out)) for rows, held_out in splits]
    return {variant: 100 * sum(fold[variant] for fold in folds) / len(train) for variant in folds[0]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", default="20NG,R8,R52,Ohsumed")
    names, encoder = parser.parse_args().corpora.split(","), CachedEncoder.find(ENCODER)
    corpora = {name: load_corpus(resolve(name, "cpu")) for name in names}
    by_share = pd.DataFrame({name: cross_validated(encoder, each.train) for name, each in corpora.items()})
    table = by_share.map(np.max)
    chosen, tested = table.mean(axis=1).idxmax(), {}
    for name, corpus in corpora.items():
        counts = right(encoder, corpus.train, corpus.test)[chosen]
        tested[name] = 100 * counts[by_share[name][chosen].argmax()] / len(corpus.test)
    published = {name: 100 * float(field_values()["BertGCN"][name]) for name in names}
    tests = pd.DataFrame([tested, published], [", ".join(chosen), "BertGCN, quoted"])
    for title, each in ("Cross-validated", table), ("Test", tests):
        print(title, each.assign(mean=each.mean(axis=1)).round(2).to_string(), sep="\n")
