"""BertGCN's idea (Lin et al., 2021) with a frozen encoder: its vectors start the texts' nodes, and its own
prediction is mixed with the graph's."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from wordweft.models.encoder.model import Floats, SentenceEncoder
from wordweft.models.encoder.vectors import centred
from wordweft.models.induct.settings import Run, TrainingLabels
from wordweft.models.scores.calibration import Matrix, Rows, as_rows

_FILE = "mixture.npz"
# A vector reaches the words along edges that normalising has made faint.
_LENGTH = 8
_COST = 0.5 / _LENGTH**2
_SHARES = np.arange(11) / 10
# Minus the log of a prior, which decides where the validation rows are few.
_SHARE_COSTS = ((_SHARES - 0.5) / 0.25) ** 2 / 2
_SHARPNESSES = np.geomspace(0.1, 30, 30)


def _in_shared_classes(labels: TrainingLabels, rows: NDArray[np.bool_], min_texts: int) -> NDArray[np.bool_]:
    """Of these rows, those whose class enough texts have. The weights of a one-text class are its vector."""
    pairs = np.unique([labels.targets[rows], labels.groups[rows]], axis=1)
    return rows & (np.bincount(pairs[0], minlength=len(labels.classes)) >= min_texts)[labels.targets]


@dataclass(frozen=True)
class Mixture:
    """A linear SVM on the centred vectors, and how its scores join the graph's."""

    encoder: SentenceEncoder
    centre: Floats
    min_texts: int
    kernel: Matrix | None = None
    bias: Matrix | None = None
    graph_scale: float = 1.0
    encoder_scale: float = 1.0
    share: float = 0.5
    """The encoder's."""

    @classmethod
    def of(
        cls, encoder: SentenceEncoder, texts: list[str], labels: TrainingLabels, min_texts: int
    ) -> tuple[Self, Floats]:
        """An untrained mixture, and the texts' vectors. Those that it may not learn from are zero."""
        vectors = encoder.embed(texts)
        safe = _in_shared_classes(labels, np.ones(len(texts), bool), min_texts)
        centre = vectors[safe].sum(axis=0) / max(int(safe.sum()), 1)
        return cls(encoder, centre, min_texts), _LENGTH * centred(vectors, centre) * safe[:, None]

    def vectors(self, texts: list[str]) -> Floats:
        return _LENGTH * centred(self.encoder.embed(texts), self.centre)

    def scores(self, graph: Matrix, vectors: Floats | None) -> Matrix:
        """The graph's, moved toward the encoder's among the classes that it has learned."""
        assert self.kernel is not None
        graph, learned = self.graph_scale * graph, self.kernel.any(axis=0)
        change = (self.encoder_scale * self._own(vectors) - graph) * learned
        change -= learned * change.sum(axis=1, keepdims=True) / max(learned.sum(), 1)
        return graph + self.share * change

    def trained(self, vectors: Floats, run: Run, rows: NDArray[np.bool_]) -> Self:
        from sklearn.svm import LinearSVC

        rows = _in_shared_classes(run.labels, rows & (run.weights > 0), self.min_texts)
        classes = len(run.labels.classes)
        kernel, bias = np.zeros((vectors.shape[1], classes)), -np.ones(classes)
        if len(np.unique(run.labels.targets[rows])) < 2:
            return replace(self, kernel=kernel, bias=bias, share=0.0)
        balance = "balanced" if run.settings.class_weight is None else None
        svm = LinearSVC(C=_COST, class_weight=balance, intercept_scaling=_LENGTH, dual=False)
        svm.fit(vectors[rows], run.labels.targets[rows], run.weights[rows] / run.weights[rows].mean())
        signs = [-1, 1] if len(svm.classes_) == 2 else 1
        kernel[:, svm.classes_], bias[svm.classes_] = svm.coef_.T * signs, svm.intercept_ * signs
        return replace(self, kernel=kernel, bias=bias)

    def scaled(self, graph: Matrix, vectors: Floats | None) -> Self:
        """So that on these texts each side's best class leads its mean by one, on average."""
        leads = [
            float(np.mean(each.max(axis=1) - each.mean(axis=1))) or 1 for each in (graph, self._own(vectors))
        ]
        return replace(self, graph_scale=1 / leads[0], encoder_scale=1 / leads[1])

    def shared(self, graph: Matrix, vectors: Floats | None, targets: Rows, weights: Matrix) -> Self:
        """With the share that makes these held-out labels likeliest, at the sharpness that suits it."""
        worth, losses = as_rows(weights, len(targets)), []
        for share in _SHARES:
            scores = np.multiply.outer(_SHARPNESSES, replace(self, share=share).scores(graph, vectors))
            losses.append(
                -(special.log_softmax(scores, axis=2)[:, range(len(targets)), targets] @ worth).max()
            )
        return replace(self, share=float(_SHARES[np.argmin(losses + _SHARE_COSTS)]))

    def _own(self, vectors: Floats | None) -> Matrix:
        assert vectors is not None and self.kernel is not None
        # `@` would round by the batch's shape.
        return np.einsum("nd,dc->nc", vectors, self.kernel) + self.bias

    def write(self, folder: Path) -> None:
        self.encoder.write(folder)
        np.savez(folder / _FILE, **{name: value for name, value in vars(self).items() if name != "encoder"})

    @classmethod
    def read(cls, folder: Path) -> Self:
        with np.load(folder / _FILE) as arrays:
            return cls(SentenceEncoder.read(folder), **{name: array[()] for name, array in arrays.items()})
