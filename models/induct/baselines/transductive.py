"""TextGCN, SGC and S²GC. The texts to classify are nodes of their graph, so they serve replication only."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, sparse, special
from sklearn.base import BaseEstimator

from wordweft.models.base import (
    Labels,
    Texts,
    check_texts,
    check_training_set,
)
from wordweft.models.copies import copy_groups
from wordweft.models.induct.graph import build_graph, identity, normalize
from wordweft.models.induct.propagation import SGC_POWERS, propagate
from wordweft.models.induct.settings import Settings, TrainingLabels
from wordweft.models.induct.tokens import Vocabulary
from wordweft.models.parameters import check_params
from wordweft.models.scores.calibration import Matrix
from wordweft.models.training.split import hold_out
from wordweft.models.training.stopping import History, should_stop

if TYPE_CHECKING:
    import keras

    from wordweft.models.induct.whole_graph import GraphTrainer
    from wordweft.models.training.callbacks import Callbacks

_L2_GRID = tuple(10.0**exponent for exponent in (1, 0, -1, -2, -3, -4, -5))


@dataclass(frozen=True)
class JointGraph(TrainingLabels):
    """The normalised graph of the labelled documents, the unlabelled ones and the words of both."""

    adjacency: sparse.csr_array
    unlabeled: slice
    graph_seconds: float


def joint_graph(texts: Texts, labels: Labels, unlabeled: Texts, group_copies: bool = False) -> JointGraph:
    rows, classes, targets = check_training_set(texts, labels)
    everything = rows + check_texts(unlabeled)
    started = perf_counter()
    adjacency = normalize(build_graph(Vocabulary.learn_and_encode(everything)[1]).adjacency)
    seconds, groups = perf_counter() - started, copy_groups(rows, group_copies)
    return JointGraph(classes, targets, groups, adjacency, slice(len(rows), len(everything)), seconds)


@dataclass(eq=False, repr=False, kw_only=True)
class TextGCN(Settings):
    """TextGCN (Yao, Mao and Luo, 2019): InducT-GCN's two layers, with a one-hot input for every node.

    After fitting, `transduction_` holds the labels of the unlabelled texts.
    """

    _activation: ClassVar[str | None] = "relu"

    hidden_units: int = 200

    def prepare(self, graph: JointGraph) -> "GraphTrainer":
        from wordweft.models.induct.whole_graph import GraphTrainer

        self._check_can_train()
        nodes = graph.adjacency.shape[0]
        build = partial(self._network, nodes, len(graph.classes))
        return GraphTrainer(build, identity(nodes), graph.adjacency, len(graph.targets))

    def _network(self, nodes: int, classes: int) -> "keras.Model":
        from wordweft.models.induct.model import graph_model

        return graph_model(nodes, self.hidden_units, classes, self.dropout, self._activation)

    def fit_prepared(
        self,
        graph: JointGraph,
        trainer: "GraphTrainer",
        sample_weight: ArrayLike | None = None,
        callbacks: "Callbacks | None" = None,
    ) -> Self:
        run = self._new_run(graph, sample_weight)
        self.history_ = trainer.fit(run, callbacks)
        self.model_, self.validation_rows_ = trainer.model, np.flatnonzero(run.held_out)
        self.transduction_ = graph.classes[trainer.logits(graph.adjacency[graph.unlabeled]).argmax(axis=1)]
        return self


class UntunedSGC(TextGCN):
    """SGC as section 5.3 of the InducT-GCN paper trains it: TextGCN without the ReLU, and nothing tuned."""

    _activation = None


@dataclass(eq=False, repr=False, kw_only=True)
class SGC(BaseEstimator):
    """SGC (Wu et al., 2019), or with several `powers` S²GC (Zhu and Koniusz, 2021).

    A document's features are its row of the propagated adjacency, min-max scaled on the training rows. The
    classifier is a softmax regression without bias, fitted by L-BFGS, with its L2 penalty chosen on the
    validation rows. After fitting, `transduction_` holds the labels of the unlabelled texts.
    """

    powers: Sequence[int] = SGC_POWERS
    validation_fraction: float = 0.1
    random_state: int | None = None

    def prepare(self, graph: JointGraph) -> NDArray[np.float32]:
        """The labelled documents' features. The adjacency is symmetric, so its columns serve as rows."""
        check_params(self.get_params())
        one_hot = np.eye(graph.adjacency.shape[0], len(graph.targets), dtype=np.float32)
        return np.ascontiguousarray(propagate(graph.adjacency.__matmul__, one_hot, self.powers).T)

    def fit_prepared(self, graph: JointGraph, features: NDArray[np.float32]) -> Self:
        rng = np.random.default_rng(self.random_state)
        held_out = hold_out(graph.targets, self.validation_fraction, rng, groups=graph.groups)
        low, span = features[~held_out].min(axis=0), np.ptp(features[~held_out], axis=0).astype(np.float64)
        scale = np.divide(1, span, out=np.zeros_like(span), where=span > 0)
        kernel = self._kernel((features - low) * scale, graph, held_out, rng) * scale[:, None]

        # Everything is linear, so propagate the weights and never build the unlabelled documents' features.
        logits = propagate(graph.adjacency.__matmul__, kernel, self.powers)[graph.unlabeled] - low @ kernel
        self.transduction_ = graph.classes[logits.argmax(axis=1)]
        self.validation_rows_ = np.flatnonzero(held_out)
        return self

    def _kernel(
        self, scaled: Matrix, graph: JointGraph, held_out: NDArray[np.bool_], rng: np.random.Generator
    ) -> Matrix:
        # A penalised optimum lies in the span of the training rows: hundreds of directions, not one a node.
        train = scaled[~held_out]
        variances, directions = np.linalg.eigh(train @ train.T)
        kept = variances > 1e-10 * variances[-1]
        basis = train.T @ (directions[:, kept] / np.sqrt(variances[kept]))
        train, validation = train @ basis, scaled[held_out] @ basis

        wanted = graph.targets[held_out]
        weights, candidates = np.zeros((basis.shape[1], len(graph.classes))), []
        for l2 in _L2_GRID:
            weights = softmax_regression(train, graph.targets[~held_out], l2, weights, maxiter=100)
            scores = special.log_softmax(validation @ weights, axis=1)
            merit = np.mean(scores.argmax(axis=1) == wanted), scores[np.arange(len(wanted)), wanted].mean()
            candidates.append((merit, l2, weights))
        _, self.l2_, weights = max(candidates, key=lambda candidate: candidate[0])
        return basis @ weights


class OneLayerSGC(SGC):
    """The other reading of the InducT-GCN paper's SGC: SGC's own features, trained as section 5.3 says.

    That is Adam at 0.02 from Glorot weights, with no penalty, for 200 epochs or until ten bring no gain.
    """

    def _kernel(
        self, scaled: Matrix, graph: JointGraph, held_out: NDArray[np.bool_], rng: np.random.Generator
    ) -> Matrix:
        train, validation = ((scaled[rows], graph.targets[rows]) for rows in (~held_out, held_out))
        shape = scaled.shape[1], len(graph.classes)
        weights = rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape))
        mean, square = np.zeros(shape), np.zeros(shape)
        self.history_: History = {"loss": [], "validation_loss": []}
        for step in range(1, 201):
            loss, gradient = _cross_entropy(*train, weights)
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            weights -= 0.02 * np.sqrt(1 - 0.999**step) / (1 - 0.9**step) * mean / (np.sqrt(square) + 1e-7)
            self.history_["loss"].append(loss)
            self.history_["validation_loss"].append(_cross_entropy(*validation, weights)[0])
            if should_stop(self.history_["validation_loss"], patience=10):
                break
        return weights


def _cross_entropy(features: Any, targets: NDArray[np.intp], weights: Matrix) -> tuple[float, Matrix]:
    """The mean loss of a softmax layer, and its gradient."""
    one_hot = np.eye(weights.shape[1])[targets] / len(targets)
    scores = special.log_softmax(features @ weights, axis=1)
    return float(-np.sum(one_hot * scores)), features.T @ (np.exp(scores) / len(targets) - one_hot)


def softmax_regression(
    features: Any, targets: NDArray[np.intp], l2: float, start: Matrix, **options: float
) -> Matrix:
    """The weights of a softmax layer with an L2 penalty. `options` are those of SciPy's L-BFGS."""

    def objective(flat: Matrix) -> tuple[float, Matrix]:
        loss, gradient = _cross_entropy(features, targets, flat.reshape(start.shape))
        return loss + float(l2 / 2 * flat @ flat), gradient.ravel() + l2 * flat

    found = optimize.minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(start.shape)
