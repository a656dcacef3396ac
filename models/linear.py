"""The baseline to beat: TF-IDF and a linear support vector machine with balanced classes."""

import json
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from wordweft.errors import UserError, warn
from wordweft.models.base import ClassWeight, Labels, Texts, draw_seed
from wordweft.models.copies import copy_groups
from wordweft.models.parameters import MAX_VOCABULARY, check_params
from wordweft.models.scores.calibration import Matrix, Rows, folds_with_copies
from wordweft.models.scores.contributions import Batch
from wordweft.models.scores.margins import MarginClassifier
from wordweft.models.scores.multilabel import Examples, Members
from wordweft.models.scores.shared_words import SharedWords
from wordweft.models.words import UNSPACED, check_vocabulary, count_words, look_up, rows_of
from wordweft.progress import progress

_TOKEN = re.compile(r"\b\w\w+\b")


@dataclass(eq=False, repr=False, kw_only=True)
class LinearClassifier(MarginClassifier):
    """Predicts as `TfidfVectorizer(sublinear_tf=True, min_df=2)` and `LinearSVC(class_weight="balanced")` do.

    `min_texts` is that `min_df`, but with `group_copies` near-copies count as one text, and share a fold.
    Probabilities follow the order of the margins, and cross-validation sets how sharp they are.
    Training refuses texts with more than `max_vocabulary` distinct words.
    `class_weight` and `sample_weight` mean what they do in `LinearSVC`.
    """

    _usual_sharpness, _middle = 4.0, 0.0

    class_weight: ClassWeight = "balanced"
    min_texts: int = 2
    group_copies: bool = True
    max_vocabulary: int = MAX_VOCABULARY
    random_state: int | np.random.RandomState | None = None

    def fit(self, texts: Texts, labels: Labels, sample_weight: ArrayLike | None = None) -> Self:
        """`labels` holds one label for each text, or a list of labels for each."""
        check_params(self.get_params())
        examples = Examples.of(texts, labels, sample_weight, self.class_weight)
        rows, targets, seed = examples.texts, examples.targets, draw_seed(self.random_state)
        _check_tokeniser(rows)
        groups = copy_groups(rows, self.group_copies)
        folds = folds_with_copies(groups, targets, seed, examples.sample_weight)
        with progress("Training", 2 + len(folds)) as advance:
            vectorizer = TfidfVectorizer(sublinear_tf=True)
            words = SharedWords(vectorizer.fit_transform(rows), groups, self.min_texts)
            check_vocabulary(words.terms.shape[1], self.max_vocabulary)
            words.warn_if_few(len(rows))
            advance(1)
            weights, bias = self._train(_features(words), examples, np.arange(len(rows)), seed)
            advance(1)

            def score(train: Rows, train_targets: NDArray[Any], test: Rows) -> Matrix:
                features = _features(words, test)
                weights, bias = self._train(features, examples, train, seed)
                advance(1)
                return features[test] @ weights + bias

            bias = bias + self._calibrate(score, examples, folds, words, words.terms.getnnz(axis=0))
        kept = words.kept()
        self.vocabulary_ = {word: row for row, word in enumerate(vectorizer.get_feature_names_out()[kept])}
        self.idf_, self.weights_, self.bias_ = vectorizer.idf_[kept], weights[kept], bias
        return self

    def _train(
        self, features: sparse.csr_matrix, examples: Examples, rows: Rows, seed: int
    ) -> tuple[Matrix, Matrix]:
        """Weights and biases, with one column for each class that these rows have."""
        features, targets = features[rows], examples.targets[rows]
        if examples.multi_label:
            weights = np.ones(targets.shape) if examples.weights is None else examples.weights[rows]
            return _train_labels(features, targets, weights, seed)
        class_weight = self.class_weight
        if isinstance(class_weight, Mapping):
            names = examples.classes.tolist()
            class_weight = {index: class_weight.get(names[index], 1) for index in np.unique(targets)}
        return _train_classes(features, targets, examples.sample_weight_of(rows), class_weight, seed)

    def _batch(self, texts: list[str]) -> Batch:
        words, counts = count_words(_TOKEN.findall(text.lower()) for text in texts)
        rows = look_up(words, self.vocabulary_)
        idf = rows_of(self.idf_, rows)
        scores = rows_of(self.weights_, rows) * idf[:, None]
        return Batch(words, counts.astype(np.float64), rows, rows >= 0, scores, idf**2, self.bias_)

    def _word_weights(self) -> tuple[list[str], Matrix]:
        return list(self.vocabulary_), self.weights_

    def _export(self, folder: Path) -> dict[str, Any]:
        (folder / "vocabulary.json").write_text(json.dumps(list(self.vocabulary_)), "utf-8")
        np.savez_compressed(folder / "weights.npz", idf=self.idf_, weights=self.weights_, bias=self.bias_)
        return super()._export(folder)

    def _restore(self, folder: Path, state: dict[str, Any]) -> None:
        words = json.loads((folder / "vocabulary.json").read_bytes())
        self.vocabulary_ = {word: index for index, word in enumerate(words)}
        with np.load(folder / "weights.npz", allow_pickle=False) as arrays:
            self.idf_, self.weights_, self.bias_ = arrays["idf"], arrays["weights"], arrays["bias"]
        super()._restore(folder, state)


def _features(words: SharedWords, held_out: Rows | None = None) -> sparse.csr_matrix:
    """TF-IDF at unit length, with zeros for the words that are not kept."""
    return (
        words.terms
        if words.min_texts == 1
        else normalize(words.terms @ sparse.diags(1.0 * words.kept(held_out)))
    )


def _train_labels(
    features: sparse.csr_matrix, members: Members, row_weights: Matrix, seed: int
) -> tuple[Matrix, Matrix]:
    # A label that all of the rows have, or none, keeps a constant score.
    weights, bias = np.zeros((features.shape[1], members.shape[1])), np.where(members[0], 1.0, -1.0)
    for label in np.flatnonzero(members.any(axis=0) & ~members.all(axis=0)):
        machine = LinearSVC(random_state=seed).fit(features, members[:, label], row_weights[:, label])
        weights[:, label], bias[label] = machine.coef_[0], machine.intercept_[0]
    return weights, bias


def _train_classes(
    features: sparse.csr_matrix,
    targets: Rows,
    sample_weight: Matrix | None,
    class_weight: ClassWeight,
    seed: int,
) -> tuple[Matrix, Matrix]:
    with warnings.catch_warnings():
        # It takes one or two rows a class for a sign of a regression problem. Here they are ordinary.
        warnings.filterwarnings("ignore", "The number of unique classes")
        machine = LinearSVC(class_weight=class_weight, random_state=seed).fit(
            features, targets, sample_weight
        )
    weights, bias = machine.coef_.T, machine.intercept_
    if len(machine.classes_) == 2:
        weights, bias = np.hstack([-weights, weights]), np.hstack([-bias, bias])
    return np.ascontiguousarray(weights), bias


def _check_tokeniser(texts: list[str]) -> None:
    sample = " ".join(text[:1000] for text in texts[:: len(texts) // 1000 + 1])
    total, remedy = _content(sample), "use the weft model, which reads every script."
    if not any(map(_TOKEN.search, texts)) or _content("".join(_TOKEN.findall(sample))) < total / 2:
        raise UserError(
            "The linear model reads only runs of two or more letters or digits, and finds no word in most of "
            f"this text. Check the text column, or {remedy}"
        )
    if len(re.findall(f"[{UNSPACED}]", sample)) > total / 3:
        warn(f"The linear model splits words at spaces, and much of this text has none. Better {remedy}")


def _content(text: str) -> int:
    """How many of the characters are letters, marks, digits or pictographs."""
    kinds = ((unicodedata.category(character), count) for character, count in Counter(text).items())
    return sum(count for kind, count in kinds if kind[0] in "LMN" or kind == "So")
