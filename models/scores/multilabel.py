"""Several labels a text: checking them, and setting their probabilities and thresholds."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import expit

from wordweft.errors import UserError
from wordweft.models.base import (
    ClassWeight,
    Labels,
    Texts,
    _column,
    _is_missing,
    check_label_values,
    check_texts,
    check_training_set,
    row_weights,
)
from wordweft.models.scores.calibration import Matrix, Rows, as_rows

Members = NDArray[np.bool_]
"""One row a text and one column a label: whether the text has it."""

_IMAGINED_ROWS = 10


@dataclass(frozen=True)
class Examples:
    """A checked training set. Rows of weight zero are left out, and so is a class that has no others."""

    texts: list[str]
    classes: NDArray[Any]
    targets: NDArray[Any]
    """Each text's index into the classes or, with several labels a text, `Members`."""
    sample_weight: Matrix | None
    weights: Matrix | None
    """The sample weights times the class weights, in the shape of `targets`."""

    @classmethod
    def of(
        cls, texts: Texts, labels: Labels, sample_weight: ArrayLike | None, class_weight: ClassWeight
    ) -> "Examples":
        names = _column(labels, "labels")
        several = any(map(_is_collection, names))
        rows, classes, either = (check_label_sets if several else check_training_set)(texts, names)
        targets = cast(NDArray[Any], either)
        # To check the sample weights by themselves, each row stands for a class.
        own = row_weights(np.arange(len(rows)), np.arange(len(rows)), sample_weight, None)
        if several:
            weights = _label_weights(classes, targets, own, class_weight)
        else:
            weights = row_weights(classes, targets, own, class_weight)
        if weights is None or weights.all():
            return cls(rows, classes, targets, own, weights)
        kept = np.flatnonzero(weights.any(axis=1) if several else weights)
        if several:
            present = (targets * weights).any(axis=0)
            targets, weights = targets[kept][:, present], weights[kept][:, present]
            _check_varied(targets)
        else:
            (present, targets), weights = np.unique(targets[kept], return_inverse=True), weights[kept]
        texts = [rows[row] for row in kept]
        return cls(texts, classes[present], targets, None if own is None else own[kept], weights)

    def sample_weight_of(self, rows: Rows) -> Matrix | None:
        """Held-out rows count by these. Class weights would make the confidence assume another mix."""
        return None if self.sample_weight is None else self.sample_weight[rows]

    @property
    def multi_label(self) -> bool:
        return self.targets.ndim == 2


def _is_collection(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset) or bool(getattr(value, "ndim", 0))


def label_sets(labels: Labels, texts: int) -> list[set[Any]]:
    """Each text's labels. Their order, repeats and spacing say nothing, and a blank is no label."""
    sets = []
    for index, names in enumerate(_column(labels, "labels")):
        if not _is_collection(names):
            raise UserError(
                f"Label {index} is {names!r:.60}, not a list. With several labels a text, "
                "give a list for every text: of one label, or empty, where need be."
            )
        if any(_is_collection(name) or isinstance(name, Mapping) or _is_missing(name) for name in names):
            raise UserError(f"The labels of text {index} are {names!r:.60}. List only strings or numbers.")
        sets.append({" ".join(name.split()) if isinstance(name, str) else name for name in names} - {""})
    if len(sets) != texts:
        raise UserError(f"There are {texts} texts but {len(sets)} lists of labels. Give one list a text.")
    return sets


def check_label_sets(texts: Texts, labels: list[Any]) -> tuple[list[str], NDArray[Any], Members]:
    """The texts, the sorted labels, and which text has which."""
    sets = label_sets(labels, len(rows := check_texts(texts)))
    check_label_values(names := set().union(*sets), len(rows))
    if names <= {0, 1} and len(labels[0]) > 1 and len(set(map(len, labels))) == 1:
        raise UserError(
            "The labels are rows of zeros and ones. List the labels that each text has instead, "
            "as MultiLabelBinarizer.inverse_transform does."
        )
    classes = np.asarray(sorted(names))
    members = members_of(sets, classes.tolist())
    _check_varied(members)
    return rows, classes, members


def _check_varied(members: Members) -> None:
    if (members == members[:1]).all():
        raise UserError("Every row has the same labels, or none. Add rows whose labels differ.")


def members_of(sets: list[set[Any]], labels: Iterable[Any]) -> Members:
    columns = {label: column for column, label in enumerate(labels)}
    members = np.zeros((len(sets), len(columns)), bool)
    for row, names in enumerate(sets):
        members[row, [columns[name] for name in names]] = True
    return members


def _label_weights(
    classes: NDArray[Any], members: Members, sample_weight: Matrix | None, class_weight: ClassWeight
) -> Matrix | None:
    """Each label is a problem of two classes. Its class weight goes to the rows that have it."""
    if sample_weight is None and class_weight is None:
        return None
    weights = np.ones(members.shape) * (1 if sample_weight is None else sample_weight[:, None])
    if isinstance(class_weight, str) and class_weight == "balanced":
        total, having = weights.sum(axis=0), (weights * members).sum(axis=0)
        side = np.where(members, having, total - having)
        return weights * total / 2 / np.where(side > 0, side, 1)
    if class_weight is None:
        return weights
    # One more class, of weight 1, stands for not having a label.
    names = np.array([*classes.tolist(), None], object)
    given = {**class_weight, None: 1} if isinstance(class_weight, Mapping) else class_weight
    each = row_weights(names, np.arange(len(names)), None, given)
    assert each is not None
    return weights * np.where(members, each[:-1], 1)


@dataclass(frozen=True)
class LabelCalibration:
    """A label's probability is `expit(sharpness * (score + offset))`. It is given from its threshold up."""

    sharpness: float
    offsets: Matrix
    thresholds: Matrix
    log_loss: float

    @classmethod
    def of(
        cls, scores: Matrix, members: Members, middle: float, usual: float, weights: Matrix | None = None
    ) -> "LabelCalibration":
        """From held-out `scores`, which are -inf for a label that the fold's training rows lacked.

        Priors hold the sharpness near `usual`, the even odds near the score `middle`, and each label's
        offset near the others', so that a label with three rows borrows from the rest.
        """
        scored = np.isfinite(scores)
        centred, worth = np.where(scored, scores - middle, 0), as_rows(weights, len(scores))
        counted = scored * worth[:, None]

        def loss(parameters: Matrix) -> tuple[float, Matrix]:
            log_ratio, shared, own = parameters[0], parameters[1], parameters[2:]
            sloped = usual * math.exp(log_ratio) * centred
            odds = sloped + shared + own
            errors = (expit(odds) - members) * counted
            value = (np.logaddexp(0, np.where(members, -odds, odds)) * counted).sum()
            first = [(errors * sloped).sum() + 4 * log_ratio, errors.sum() + shared / 4]
            gradient = np.concatenate([first, errors.sum(axis=0) + own])
            return value + 2 * log_ratio**2 + shared**2 / 8 + own @ own / 2, gradient

        bounds = [(-5, 5)] + [(None, None)] * (1 + members.shape[1])
        best = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds)
        sharpness = usual * math.exp(best.x[0])
        offsets = (best.x[1] + best.x[2:]) / sharpness - middle
        held_out = expit(sharpness * (scores + offsets))
        return cls(sharpness, offsets, choose_thresholds(held_out, members & scored, worth), float(best.fun))


def best_f1(chances: Matrix, truth: NDArray[np.bool_], worth: Matrix) -> float:
    """The highest F1 that any threshold gives, where each row counts as `worth` rows."""
    order = np.argsort(-chances, kind="stable")
    found = np.cumsum((truth * worth)[order])
    return float((2 * found / (found[-1] + np.cumsum(worth[order]))).max())


def choose_thresholds(chances: Matrix, members: Members, worth: Matrix) -> Matrix:
    """Half of each label's best held-out F1, drawn toward that of all labels where it has few rows.

    With calibrated probabilities, that threshold is the one that maximises F1 (Lipton, Elkan and
    Naryanaswamy, 2014). It is far steadier than the threshold at which the held-out F1 happened to peak.
    """
    if not members.any():
        return np.full(members.shape[1], 0.5)
    overall, rows = best_f1(chances.ravel(), members.ravel(), worth.repeat(members.shape[1])), worth @ members
    own = np.array([best_f1(*columns, worth) for columns in zip(chances.T, members.T, strict=True)])
    return (rows * own + _IMAGINED_ROWS * overall) / (rows + _IMAGINED_ROWS) / 2
