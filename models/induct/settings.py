"""How every neural model of the InducT-GCN paper is set up to train: section 5.3."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordweft.models.backend.devices import check_not_forked
from wordweft.models.base import ClassWeight, TextEstimator, draw_seed, row_weights
from wordweft.models.copies import Groups
from wordweft.models.parameters import check_params
from wordweft.models.training.split import hold_out

# What `fit_prepared` reads anew. Any other parameter may have shaped what `prepare` made.
_OF_THE_STEPS = {"learning_rate", "epochs", "patience", "batch_size"}
_OF_ONE_RUN = _OF_THE_STEPS | {"validation_fraction", "class_weight", "calibrate", "random_state"}


@dataclass(frozen=True)
class TrainingLabels:
    """Each row's index into the classes, and its group of near-copies."""

    classes: NDArray[Any]
    targets: NDArray[np.intp]
    groups: Groups


@dataclass(frozen=True)
class Prepared(TrainingLabels):
    """All of a fit that does not depend on the seed."""

    texts: list[str]
    made_for: dict[str, Any]


P = TypeVar("P", bound=Prepared)


class Run(NamedTuple):
    """One fit: what its seed and its weights decide."""

    settings: "Settings"
    labels: TrainingLabels
    weights: NDArray[np.float64]
    held_out: NDArray[np.bool_]
    seed: int
    rng: np.random.Generator
    sample_weight: NDArray[np.float64]
    """Without the class weights, under which the confidence would assume another mix of classes."""


@dataclass(eq=False, repr=False, kw_only=True)
class Settings(TextEstimator):
    """`InductGCNClassifier` describes them."""

    dropout: float = 0.5
    learning_rate: float = 0.02
    epochs: int = 200
    patience: int = 10
    validation_fraction: float = 0.1
    class_weight: ClassWeight = None
    random_state: int | np.random.RandomState | None = None

    @property
    def _warm_up(self) -> int:
        """The first epochs, which early stopping ignores."""
        return 0

    def _check_can_train(self) -> None:
        check_not_forked()
        check_params(self.get_params())

    def _shaping(self) -> dict[str, Any]:
        params = self.get_params(deep=False)
        return {"class": type(self), **{name: params[name] for name in params.keys() - _OF_ONE_RUN}}

    def _own(self, prepared: P, prepare: Callable[[list[str], NDArray[Any]], P]) -> P:
        """`prepared`, or its texts prepared again if it was made for another graph or network."""
        self._check_can_train()
        if prepared.made_for == self._shaping():
            return prepared
        return prepare(prepared.texts, prepared.classes[prepared.targets])

    def _new_run(self, labels: TrainingLabels, sample_weight: ArrayLike | None) -> Run:
        targets = labels.targets
        weights = row_weights(labels.classes, targets, sample_weight, self.class_weight)
        rng = np.random.default_rng(seed := draw_seed(self.random_state))
        held_out = hold_out(targets, self.validation_fraction, rng, weights, groups=labels.groups)
        own = np.ones(len(targets)) if sample_weight is None else np.asarray(sample_weight, np.float64)
        return Run(self, labels, own if weights is None else weights, held_out, seed, rng, own)
