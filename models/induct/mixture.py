"""BertGCN's idea (Lin et al., 2021) with a frozen encoder: its vectors start the texts' nodes, and its own
prediction is mixed with the graph's."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from wordweft.models.encoder.model import Floats, SentenceEncoder
from wordweft.models.induct.settings import Run
from wordweft.models.scores.calibration import Matrix, Rows, as_rows

_FILE = "mixture.npz"
# A vector reaches the words along edges that normalising has made faint.
_LENGTH = 8
_COST = 0.5 / _LENGTH**2
_SHARES = np.arange(11) / 10
# Minus the log of a prior, which decides where the validation rows are few.
_SHARE_COSTS = ((_SHARES - 0.5) / 0.25) ** 2 / 2
_SHARPNESSES = np.geomspace(0.1, 30, 30)


def centred(vectors: Floats, centre: Floats) -> Floats:
    """Some encoders put all texts close together, and only the differences count."""
    lengths = np.linalg.norm(vectors - centre, axis=1, keepdims=True)
    return _LENGTH * (vectors - centre) / np.maximum(lengths, np.float32(1e-6))


@dataclass(frozen=True)
class Mixture:
    """A linear SVM on the `centred` vectors, and how its scores join the graph's."""

    encoder: SentenceEncoder
    centre: Floats
    kernel: Matrix | None = None
    bias: Matrix | None = None
    graph_scale: float = 1.0
    encoder_scale: float = 1.0
    share: float = 0.5
    """The encoder's."""

    def vectors(self, texts: list[str]) -> Floats:
        return centred(self.encoder.embed(texts), self.centre)

    def scores(self, graph: Matrix, vectors: Floats | None) -> Matrix:
        return (1 - self.share) * self.graph_scale * graph + self.share * self.encoder_scale * self._own(
            vectors
        )

    def trained(self, vectors: Floats, run: Run, rows: NDArray[np.bool_]) -> Self:
        from sklearn.svm import LinearSVC

        rows = rows & (run.weights > 0)
        balance = "balanced" if run.settings.class_weight is None else None
        svm = LinearSVC(C=_COST, class_weight=balance, intercept_scaling=_LENGTH, dual=False)
        svm.fit(vectors[rows], run.labels.targets[rows], run.weights[rows] / run.weights[rows].mean())
        classes, signs = len(run.labels.classes), [-1, 1] if len(svm.classes_) == 2 else 1
        kernel, bias = np.zeros((vectors.shape[1], classes)), -np.ones(classes)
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
        return (
            np.einsum("nd,dc->nc", vectors, self.kernel) + self.bias
        )  # `@` would round by the batch's shape.

    def write(self, folder: Path) -> None:
        self.encoder.write(folder)
        np.savez(folder / _FILE, **{name: value for name, value in vars(self).items() if name != "encoder"})

    @classmethod
    def read(cls, folder: Path) -> Self:
        with np.load(folder / _FILE) as arrays:
            return cls(SentenceEncoder.read(folder), **{name: array[()] for name, array in arrays.items()})
