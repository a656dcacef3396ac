"""Why our inductive TensorGCN has no weights between its graphs. No test set is used.

    python benchmarks/tensorgcn.py [--corpora R8,Ohsumed] [--seeds 5]

Each variant trains on the limited set with InducT-GCN's settings. This prints its mean accuracy on 1,500
training rows outside that set. The variants of one seed share their graphs and their validation rows.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean, stdev

import keras
import numpy as np
from keras import ops
from scipy import sparse

from wordweft import CorpusGraphBuilder, InductGCNClassifier, InductTensorGCNClassifier
from wordweft.datasets.corpora import limited, load_corpus
from wordweft.models.induct.graph import tf_idf
from wordweft.models.induct.settings import TrainingLabels
from wordweft.models.induct.tensorgcn.model import tensor_model
from wordweft.models.induct.whole_graph import FullGraphTrainer
from wordweft.models.layers import GCNConv, PreparedMatrix
from wordweft.models.layers.dropout import ByteDropout
from wordweft.replication.papers_rules import as_published


@dataclass(frozen=True)
class Released:
    """Liu et al.'s code: no biases, a matrix for each graph between the graphs, and whole inputs dropped."""

    own_state: bool = False
    linear_logits: bool = False
    dropout: float = 0.5

    def model(self, words: int, classes: int) -> keras.Model:
        inputs = [keras.Input((width,), sparse=True) for width in (words, *[None] * 6)]
        copies = inputs[:1] * 3
        for units, matrices in ((200, inputs[1:4]), (classes, inputs[4:])):
            first = matrices[0] is inputs[1]
            activation = "leaky_relu" if first or not self.linear_logits else None
            sent = []
            for copy, matrix in zip(copies, matrices, strict=True):
                within = GCNConv(units, activation, use_bias=False)
                if first:
                    within.dropout = keras.layers.Dropout(self.dropout, noise_shape=(None, 1))
                state = within([copy if first else ByteDropout(self.dropout)(copy), matrix])
                sent.append(keras.layers.Dense(units, use_bias=False)(state))
            total = sent[0] + sent[1] + sent[2]
            copies = [
                keras.layers.Activation(activation)(total if self.own_state else total - own) for own in sent
            ]
        return keras.Model(inputs, (copies[0] + copies[1] + copies[2]) / 3)


VARIANTS = {
    "As released": Released().model,
    "As released, with its dropout of 0.9": Released(dropout=0.9).model,
    "As released, keeping a node's own state": Released(own_state=True).model,
    "As released, with no activation on the logits": Released(linear_logits=True).model,
    "Ours, with one matrix between the graphs": lambda words, n: tensor_model(words, 200, n, 0.5, True),
    "Ours": lambda words, n: tensor_model(words, 200, n, 0.5),
}


def accuracies(corpus: str, seeds: int) -> dict[str, list[float]]:
    train, rest = limited(load_corpus(corpus))
    rest = rest.take(range(1500))
    classes, targets = np.unique(train.labels, return_inverse=True)
    graph = as_published(CorpusGraphBuilder()).fit(train.texts)
    labels = TrainingLabels(classes, targets, graph.groups_)
    # The new texts join each graph as nodes that read from their words and send nothing.
    edges, features = tf_idf(graph.vocabulary_.encode(rest.texts), graph.idf_)
    new = sparse.hstack([sparse.csr_array((len(rest), len(train))), edges, sparse.eye_array(len(rest))])
    unread = sparse.csr_array((graph.adjacency_.shape[0], len(rest)))

    found = defaultdict(list)
    for seed in range(seeds):
        reference = as_published(InductGCNClassifier(calibrate=False, random_state=seed))
        reference.fit(train.texts, train.labels)
        found["InducT-GCN"].append(reference.score(rest.texts, rest.labels))
        settings = InductTensorGCNClassifier(random_state=seed)
        similar = settings._similar_words(graph, settings._new_run(labels, None))
        graphs = settings._adjacencies(train.texts, graph, similar)
        known = [graph.features_, *graphs, *(each[: len(train)] for each in graphs)]
        joined = [sparse.vstack([sparse.hstack([each, unread]), new]) for each in graphs]
        unseen = [sparse.vstack([graph.features_, features]), *joined, new, new, new]
        known, unseen = ([PreparedMatrix(each.tocsr()) for each in inputs] for inputs in (known, unseen))
        for name, build in VARIANTS.items():
            model = build(len(graph.vocabulary_), len(classes))
            FullGraphTrainer(model, known).fit(settings._new_run(labels, None))
            predicted = classes[ops.convert_to_numpy(model(unseen)).argmax(axis=1)]
            found[name].append(fmean(predicted == rest.labels))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", default="R8,Ohsumed")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    for corpus in options.corpora.split(","):
        for name, values in accuracies(corpus, options.seeds).items():
            print(f"{corpus}, {name}: {100 * fmean(values):.1f} ± {100 * stdev(values):.1f}", flush=True)
