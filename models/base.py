"""What every estimator shares: input checks, scikit-learn's conventions and saving."""

import functools
import inspect
import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from wordweft.errors import UserError
from wordweft.models.backend.devices import check_not_forked, float32_layers
from wordweft.models.drawing.canvas import shortened
from wordweft.models.parameters import check_params
from wordweft.models.saving import folder as saving
from wordweft.models.saving.keras_files import NETWORK_FILE, BeforeNetwork, read_network, write_network
from wordweft.models.saving.origin import Origin

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Texts = Iterable[str]
Labels = Iterable[Any]
ClassWeight = Literal["balanced"] | Mapping[Any, float] | None
Explanation = list[tuple[str, float]]
"""Words of one text with their contribution to its predicted class, strongest first."""

MIN_ROWS = 4

_MAKE_NETWORKS = {"fit", "prepare", "fit_prepared", "_restore", "draw", "model_", "inductive_model_"}
_ARRAYS_FILE = "arrays.npz"
# A compiled step cannot be copied, nothing about single rows may travel, and each pickle gets a new marker.
_LEFT_BEHIND = ("_trainer", "validation_rows_", "_before_network")


class Scores(NamedTuple):
    probabilities: NDArray[np.float64]
    """One row a text and one column a class, in the order of `classes_`."""
    known_words: NDArray[np.int64]
    """How many of each text's words the model knows."""


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ in ("NAType", "NaTType") or value != value


def _column(values: Any, what: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise UserError(f"The {what} are one {type(values).__name__}. Pass a list, with one item a row.")
    if getattr(values, "ndim", 1) != 1:
        table = np.asarray(values, dtype=object)
        if table.shape[1:] != (1,):
            raise UserError(f"The {what} have shape {table.shape}. Pass a single column.")
        return table[:, 0].tolist()
    return list(values)


def check_texts(texts: Texts) -> list[str]:
    """The texts as a list of strings. A missing value keeps its row, as an empty text."""
    rows = _column(texts, "texts")
    for index, text in enumerate(rows):
        if not isinstance(text, str):
            if np.ndim(text) or not _is_missing(text):
                raise UserError(f"Text {index} is of type {type(text).__name__}. Pass raw strings.")
            rows[index] = ""
    return rows


def check_training_set(texts: Texts, labels: Labels) -> tuple[list[str], NDArray[Any], NDArray[np.intp]]:
    """The texts, the sorted classes, and each text's index into the classes."""
    rows, names = check_texts(texts), _column(labels, "labels")
    if len(rows) != len(names):
        raise UserError(f"There are {len(rows)} texts but {len(names)} labels. Give one label a text.")
    for index, name in enumerate(names):
        if isinstance(name, Iterable) and not isinstance(name, str | bytes):
            raise UserError(
                f"Label {index} holds several values. Give one label a text, or use weft or linear, "
                "which take several."
            )
        if _is_missing(name):
            raise UserError(f"Label {index} is missing. Label that row or leave it out.")
    check_label_values(names, len(rows))
    classes, targets = np.unique(np.asarray(names), return_inverse=True)
    if len(classes) < 2:
        raise UserError(f"Every row has the label {str(classes[0])!r}. Add rows of at least one other class.")
    return rows, classes, targets


def check_label_values(names: Collection[Any], rows: int) -> None:
    if len({isinstance(name, str) for name in names}) > 1:
        raise UserError("The labels mix strings and numbers. Convert them to one type.")
    if fractions := [name for name in names if isinstance(name, Real) and name % 1]:
        raise UserError(
            f"The labels are continuous numbers, such as {fractions[0]}, and a classifier needs classes. "
            "Put the values into bins, or pass them as strings if each one is a class."
        )
    if rows < MIN_ROWS:
        raise UserError(f"Training needs at least {MIN_ROWS} labelled rows and got {rows}. Add rows.")


def row_weights(
    classes: NDArray[Any],
    targets: NDArray[np.intp],
    sample_weight: ArrayLike | None,
    class_weight: ClassWeight,
) -> NDArray[np.float64] | None:
    """Each row's weight in the loss: its own times its class's. None if neither kind is given."""
    if sample_weight is None and class_weight is None:
        return None
    weights = np.ones(len(targets)) if sample_weight is None else _weights(sample_weight, "sample_weight")
    if weights.shape != targets.shape:
        raise UserError(
            f"sample_weight has shape {weights.shape}, for {len(targets)} texts. Give one weight a text."
        )
    if isinstance(class_weight, Mapping):
        names = classes.tolist()
        # A fold may lack a rare class. But a spare key beside a class without one is a misspelling.
        if (unknown := [key for key in class_weight if key not in names]) and set(names) - set(class_weight):
            raise UserError(
                f"class_weight names {unknown[0]!r}, which is no label. The labels: {names!r:.300}."
            )
        weights = weights * _weights([class_weight.get(name, 1) for name in names], "class_weight")[targets]
    elif isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(targets, weights)
        weights = weights * (totals.sum() / len(totals) / np.where(totals > 0, totals, 1))[targets]
    elif class_weight is not None:
        raise UserError(f"class_weight is {class_weight!r}. Use 'balanced', or a dict from label to weight.")
    if len(np.unique(targets[weights > 0])) < 2:
        raise UserError("The weights are zero for all classes but one at most. Give two classes some weight.")
    return weights


def _weights(values: ArrayLike, name: str) -> NDArray[np.float64]:
    try:
        weights = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        weights = np.array(np.nan)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise UserError(f"{name} holds a value that is no weight. Use finite numbers of zero or more.")
    return weights


def draw_seed(random_state: int | np.random.RandomState | None) -> int:
    """One integer seed from any of the forms of scikit-learn's `random_state`."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if not isinstance(random_state, int | np.integer) or not 0 <= random_state < 2**32:
        raise UserError(f"The seed is {random_state!r}. Use a whole number from 0 to {2**32 - 1}.")
    return int(random_state)


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_") and name != "classes_"


def _entry_point(method: Callable[..., Any]) -> Callable[..., Any]:
    """Let a method of `(texts, labels)` be called with scikit-learn's keywords `X` and `y` too.

    It also fails at once where TensorFlow would hang.
    """

    @functools.wraps(method)
    def wrapped(self: "TextEstimator", *args: Any, **kwargs: Any) -> Any:
        if self.predicts_with_keras:
            check_not_forked()
        for theirs, ours in (("X", "texts"), ("y", "labels")):
            if theirs in kwargs and ours not in kwargs:
                kwargs[ours] = kwargs.pop(theirs)
        result = method(self, *args, **kwargs)
        if method.__name__.startswith("fit"):  # A loaded model that is fitted again is a new one.
            self.__dict__.pop("_origin", None)
        return result

    return wrapped


class TextEstimator(BaseEstimator):
    """An estimator on raw strings that can be saved as a folder."""

    predicts_with_keras: ClassVar[bool] = False
    _origin = Origin()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        fits = ("fit", "fit_prepared", "fit_transform")
        for name in (*fits, "transform", "classify", "predict", "predict_proba", "explain"):
            method = vars(cls).get(name)
            if inspect.isfunction(method) and {"texts", "prepared"} & {*inspect.signature(method).parameters}:
                setattr(cls, name, _entry_point(method))
        for name in _MAKE_NETWORKS & vars(cls).keys() if cls.__module__.startswith("wordweft.") else ():
            getter, wrap = getattr(vars(cls)[name], "fget", None), float32_layers()
            setattr(cls, name, property(wrap(getter)) if getter else wrap(vars(cls)[name]))
        super().__init_subclass__(**kwargs)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a self-contained folder for `wordweft.load`. It replaces only an earlier model."""
        check_is_fitted(self)
        saving.save(self, Path(folder))

    def _export(self, folder: Path) -> dict[str, Any]:
        """Write the learned arrays into `folder` and return the rest of the learned state, as JSON.

        By default that is every attribute that ends in `_`, where `model_` is a Keras network.
        """
        state = {name: value for name, value in self.__getstate__().items() if _is_learned(name)}
        if "model_" in state:
            write_network(state.pop("model_"), folder)
        arrays = {name: state.pop(name) for name in list(state) if isinstance(state[name], np.ndarray)}
        np.savez(folder / _ARRAYS_FILE, allow_pickle=False, **arrays)
        return json.loads(json.dumps(state))  # What JSON cannot hold fails here, and is not lost in silence.

    def _restore(self, folder: Path, state: dict[str, Any]) -> None:
        """Undo `_export`. The parameters and `classes_` are already set."""
        with np.load(folder / _ARRAYS_FILE) as arrays:
            self.__dict__.update(
                {name: value for name, value in {**state, **arrays}.items() if _is_learned(name)}
            )
        if (folder / NETWORK_FILE).exists():
            self.__dict__["model_"] = read_network(folder)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in super().__getstate__().items() if name not in _LEFT_BEHIND}
        return {"_before_network": BeforeNetwork(), **state} if "model_" in state else state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


class TextClassifier(ClassifierMixin, TextEstimator):
    """A subclass supplies `fit` and `_score`, and `_explain` and `_draw` if it can."""

    classes_: NDArray[Any]
    multi_label_ = False

    def fit(self, texts: Texts, labels: Labels) -> Self:
        raise NotImplementedError

    def _score(self, texts: list[str]) -> Scores:
        """Score one or more texts."""
        raise NotImplementedError

    def _explain(self, texts: list[str], top: int) -> list[Explanation]:
        raise UserError(
            f"{type(self).__name__} cannot explain its predictions. "
            "Use weft, linear, an induct- model, or a sentence model such as arma."
        )

    def _draw(self, text: str, title: str) -> "Figure":
        raise UserError(
            f"{type(self).__name__} cannot draw a text. Use one of the induct- models, or a sentence model "
            "such as arma."
        )

    def classify(self, texts: Texts) -> Scores:
        """Probabilities and known-word counts from one pass over the texts."""
        check_is_fitted(self)
        rows = check_texts(texts)
        if not rows:
            return Scores(np.zeros((0, len(self.classes_))), np.zeros(0, np.int64))
        probabilities, known_words = self._score(rows)
        if not self.multi_label_ and not known_words.all():
            # With no known word the classes are all but level. They keep their order.
            trust = self._origin.trust_in_unknown_text
            doubted = (1 - trust) / len(self.classes_) + trust * probabilities
            probabilities = np.where(known_words[:, None] > 0, probabilities, doubted)
        return Scores(probabilities, known_words)

    def predict_proba(self, texts: Texts) -> NDArray[np.float64]:
        return self.classify(texts).probabilities

    def predict(self, texts: Texts) -> NDArray[Any]:
        best = self.predict_proba(texts).argmax(axis=1)
        return self.classes_[best]

    def explain(self, texts: Texts, top: int = 5) -> list[Explanation]:
        """For each text, up to `top` words that pulled it toward its predicted class."""
        check_params({"top": top}, least={"top": 0})
        check_is_fitted(self)
        rows = check_texts(texts)
        return self._explain(rows, top) if rows else []

    def draw(self, text: str) -> "Figure":
        """A matplotlib figure of the graph that the model sees in the text, titled with its prediction."""
        if not isinstance(text, str):
            raise UserError(f"draw takes one text, and got a {type(text).__name__}. Pass a string.")
        chances = self.predict_proba([text])[0]
        confidence = f"{chances.max():.1%}" if chances.max() <= 0.999 else "over 99.9%"
        return self._draw(text, f"{shortened(self.classes_[chances.argmax()], 40)} (confidence {confidence})")
