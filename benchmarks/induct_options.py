"""What InducT-GCN's `min_texts`, `encoder` and `convolution` are worth. No test set is used.

    python benchmarks/induct_options.py [--rows default,sage] [--corpora R8,MR] [--seeds 5]

Each trains on the limited set. This prints its mean accuracy on 1,500 training rows outside that set.
"""

import argparse
from statistics import fmean

from wordweft import InductGCNClassifier
from wordweft.datasets.corpora import limited, load_corpus
from wordweft.models.layers import GCNConv
from wordweft.replication.induct.weft_vectors import CachedEncoder

ROWS = {
    "paper": lambda: {"min_texts": 1, "group_copies": False},
    "default": dict,
    "encoder": lambda: {"encoder": CachedEncoder.find("all-MiniLM-L6-v2")},
    "GCNConv": lambda: {"convolution": GCNConv(200, "relu")},
    **{name: lambda name=name: {"convolution": name} for name in ("arma", "sage", "gin", "gat")},
}


def accuracies(row: str, corpus: str, seeds: int) -> list[float]:
    train, rest = limited(load_corpus(corpus))
    rest, model = rest.take(range(1500)), InductGCNClassifier(**ROWS[row]())
    prepared = model.prepare(train.texts, train.labels)
    fits = (model.set_params(random_state=seed).fit_prepared(prepared) for seed in range(seeds))
    return [100 * fit.score(rest.texts, rest.labels) for fit in fits]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", default=",".join(ROWS))
    parser.add_argument("--corpora", default="R8,R52,Ohsumed,MR")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    for row in options.rows.split(","):
        for corpus in options.corpora.split(","):
            found = accuracies(row, corpus, options.seeds)
            print(
                f"{row}, {corpus}: {fmean(found):.1f}, from {min(found):.1f} to {max(found):.1f}", flush=True
            )
