"""TextGCN and SGC as their own authors released them, for the field's table.

`transductive.py` has the InducT-GCN authors' versions, which differ in their words, edges and training.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator
from sklearn.base import BaseEstimator

from wordweft.models.base import Labels, Texts, check_texts, check_training_set
from wordweft.models.induct.baselines.transductive import JointGraph, TextGCN, softmax_regression
from wordweft.models.induct.graph import join, normalize
from wordweft.models.induct.stop_words import STOP_WORDS
from wordweft.models.induct.tokens import Documents, ranges, tokenize
from wordweft.models.scores.calibration import Matrix
from wordweft.models.training.split import hold_out

if TYPE_CHECKING:
    import keras

    from wordweft.models.induct.whole_graph import GraphTrainer

_WINDOW = 20
_ROWS_AT_ONCE = 500
_SGC_STEPS = 60  # Three calls of PyTorch's L-BFGS.


def released_graph(texts: Sequence[Sequence[str]], min_count: int, self_pairs: bool) -> sparse.csr_array:
    """The normalised graph of these lists of words, less the stop words and the rare ones.

    With a `min_count` of 1, the stop words stay too. The released PMI counts a word once a window, but a pair
    once for every two places. With `self_pairs`, a word that a window repeats is paired with itself as well.
    """
    common = {word for word, count in Counter(chain(*texts)).items() if count >= min_count}
    ids = {word: index for index, word in enumerate(sorted(common - STOP_WORDS if min_count > 1 else common))}
    kept = [[ids[word] for word in text if word in ids] for text in texts]
    documents = _documents(np.fromiter(chain(*kept), np.int32), np.array(list(map(len, kept))), len(ids))

    slides = np.maximum(documents.lengths - _WINDOW + 1, 1)
    sizes = np.repeat(np.minimum(documents.lengths, _WINDOW), slides)
    places = ranges(ranges(documents.starts[:-1], slides), sizes)
    windows = _documents(documents.ids[places], sizes, len(ids)).counts().astype(np.float64)
    alone, pmi = np.bincount(windows.indices), windows.T.tocsr() @ windows
    pmi.setdiag((pmi.diagonal() - windows.sum(axis=0)) * self_pairs)
    expected = np.repeat(alone, np.diff(pmi.indptr)) * alone[pmi.indices] / len(sizes)
    pmi.data = np.log(np.maximum(pmi.data / expected, 1))

    edges = documents.counts().astype(np.float64)
    edges.data *= np.log(len(texts) / np.bincount(edges.indices))[edges.indices]
    return normalize(join(edges, pmi))


def _documents(ids: NDArray[np.int32], lengths: NDArray[np.int64], words: int) -> Documents:
    return Documents(ids, np.concatenate([[0], np.cumsum(lengths)]), words)


def _joint(
    texts: Texts, labels: Labels, unlabeled: Texts, split: Callable[[str], list[str]], *rules: Any
) -> JointGraph:
    rows, classes, targets = check_training_set(texts, labels)
    everything, started = rows + check_texts(unlabeled), perf_counter()
    adjacency = released_graph(list(map(split, everything)), *rules)
    new = slice(len(rows), len(everything))
    return JointGraph(classes, targets, np.arange(len(rows)), adjacency, new, perf_counter() - started)


@dataclass(eq=False, repr=False, kw_only=True)
class ReleasedTextGCN(TextGCN):
    """TextGCN as in `yao8839836/text_gcn`: no biases, and dropout only between the layers.

    It stops when the validation loss is above its mean over the ten epochs before.
    """

    min_count: int = 5
    patience: int = 200

    def joint_graph(self, texts: Texts, labels: Labels, unlabeled: Texts) -> JointGraph:
        return _joint(texts, labels, unlabeled, tokenize, self.min_count, False)

    def _network(self, nodes: int, classes: int) -> "keras.Model":
        import keras

        from wordweft.models.layers import GCNConv
        from wordweft.models.layers.dropout import ByteDropout
        from wordweft.models.layers.sparse import sparse_input

        inputs = [sparse_input((width,)) for width in (nodes, None, None)]
        one_hot, adjacency, document_rows = inputs
        hidden = GCNConv(self.hidden_units, "relu", use_bias=False, name="first_layer")([one_hot, adjacency])
        second = GCNConv(classes, use_bias=False, name="second_layer")
        return keras.Model(inputs, second([ByteDropout(self.dropout)(hidden), document_rows]))

    def fit_prepared(self, graph: JointGraph, trainer: "GraphTrainer") -> Self:  # type: ignore[override]
        from keras.callbacks import LambdaCallback

        losses: list[float] = []

        def stop_above_mean(epoch: int, logs: dict[str, float]) -> None:
            stopping.model.stop_training = epoch > 10 and logs["val_loss"] > np.mean(losses[-10:])
            losses.append(logs["val_loss"])

        # TensorFlow 1 adds epsilon before the bias correction, and the first gradients are about that small.
        trainer._trainer.optimizer.follows_algorithm_1 = False
        stopping = LambdaCallback(on_epoch_end=stop_above_mean)
        return super().fit_prepared(graph, trainer, callbacks=[stopping])


@dataclass(eq=False, repr=False, kw_only=True)
class ReleasedSGC(BaseEstimator):
    """SGC as in `Tiiiger/SGC`: a softmax without bias on the min-max scaled rows of the squared adjacency.

    Its words have no punctuation. A tenth of the labels is held out, and its authors chose `l2` on such rows.
    It takes as many steps of L-BFGS as the release, but with a line search.
    """

    l2: float = 1e-3
    min_count: int = 6
    random_state: int | None = None

    def joint_graph(self, texts: Texts, labels: Labels, unlabeled: Texts) -> JointGraph:
        return _joint(texts, labels, unlabeled, _bare_words, self.min_count, True)

    def prepare(self, graph: JointGraph) -> None:
        """The features would take gigabytes. Each product with them is two with the sparse adjacency."""

    def fit_prepared(self, graph: JointGraph, _: None) -> Self:
        rng, adjacency = np.random.default_rng(self.random_state), graph.adjacency
        held_out = hold_out(graph.targets, 0.1, rng, groups=graph.groups)
        train = adjacency[np.flatnonzero(~held_out)]
        low, high = np.full(train.shape[1], np.inf), np.zeros(train.shape[1])
        for start in range(0, train.shape[0], _ROWS_AT_ONCE):
            block = (train[start : start + _ROWS_AT_ONCE] @ adjacency).toarray()
            low, high = np.minimum(low, block.min(axis=0)), np.maximum(high, block.max(axis=0))
        scale = np.divide(1, high - low, out=np.zeros_like(low), where=high > low)[:, None]

        def features(rows: sparse.csr_array) -> LinearOperator:
            def times(weights: Matrix) -> Matrix:
                return rows @ (adjacency @ (scale * weights)) - low @ (scale * weights)

            def transposed_times(errors: Matrix) -> Matrix:
                return scale * (adjacency @ (rows.T @ errors) - np.outer(low, errors.sum(axis=0)))

            return LinearOperator(rows.shape, None, matmat=times, rmatmat=transposed_times, dtype=float)

        shape, scaled = (len(low), len(graph.classes)), features(train)
        # The release gives two classes one column of weights, which is penalised twice as hard as two are.
        l2 = self.l2 * (2 if shape[1] == 2 else 1)
        first = rng.normal(0, np.sqrt(2 / sum(shape)), shape)
        options = {"maxiter": _SGC_STEPS, "maxcor": _SGC_STEPS, "gtol": 1e-7}
        weights = softmax_regression(scaled, graph.targets[~held_out], l2, first, **options)
        logits = features(adjacency[graph.unlabeled]) @ weights
        self.transduction_, self.validation_rows_ = (
            graph.classes[logits.argmax(axis=1)],
            held_out.nonzero()[0],
        )
        return self


def _bare_words(text: str) -> list[str]:
    return re.sub(r"[^A-Za-z0-9\s]", "", text).lower().split()
