"""Scores that are a sum over a text's words divided by its length, and what deleting a word does to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.models.base import Explanation
from wordweft.models.parameters import check_params
from wordweft.models.scores.calibration import Matrix, Rows, logits
from wordweft.models.words import damped

Values = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Batch:
    """Some texts, and a model's view of each of their distinct words."""

    words: list[str]
    counts: sparse.csr_matrix
    rows: Rows
    """Each word's place in the model's vocabulary, or else -1."""
    known: NDArray[np.bool_]
    scores: Values
    energy: Values
    bias: Values
    """One value a class, or a row of them for each text."""


def lengths(terms: sparse.csr_matrix, energy: Values) -> Values:
    """Each text's divisor. It is 1 for a text with nothing known, whose sum is 0."""
    squares = terms.power(2) @ energy
    return np.sqrt(np.where(squares > 0, squares, 1))


def text_scores(terms: sparse.csr_matrix, scores: Values, energy: Values, bias: Values) -> Matrix:
    return ((terms @ scores) / lengths(terms, energy)[:, None] + bias).astype(np.float64)


def strongest_words(batch: Batch, sharpness: float, top: int, independent: bool) -> list[Explanation]:
    """For each text, the words whose deletion lowers the best class's log-odds most, and by how much.

    If the classes are `independent` labels, each one's log-odds are `sharpness` times its score.
    """
    terms, words, scores, energy = damped(batch.counts), batch.words, batch.scores, batch.energy
    explanations = []
    biases = np.broadcast_to(batch.bias, (terms.shape[0], scores.shape[1]))
    for start, end, own_bias in zip(terms.indptr, terms.indptr[1:], biases, strict=False):
        columns, amounts = terms.indices[start:end], terms.data[start:end].astype(np.float64)
        # A row of zeros comes first: the text with nothing deleted.
        parts = np.vstack([np.zeros(len(own_bias)), amounts[:, None] * scores[columns]])
        squares = np.concatenate([[0], amounts**2 * energy[columns]])
        left = squares.sum() - squares
        without = (parts.sum(axis=0) - parts) / np.sqrt(np.where(left > 0, left, 1))[:, None] + own_bias
        best = without[0].argmax()
        if independent:
            log_odds = sharpness * without[:, best]
        else:
            without = logits(without, sharpness)
            log_odds = without[:, best] - np.logaddexp.reduce(np.delete(without, best, axis=1), axis=1)
        explanations.append(ranked(words, columns, log_odds[0] - log_odds[1:], top))
    return explanations


def ranked(words: list[str], ids: Sequence[int] | Rows, weights: Values, top: int) -> Explanation:
    """Up to `top` words of positive weight, strongest first. `ids` says which word each weight is for."""
    strongest = np.argsort(-weights, kind="stable")[:top]
    return [(words[ids[i]], float(weights[i])) for i in strongest if weights[i] > 0]


def ranked_by_class(
    classes: NDArray[Any], words: list[str], weights: Values, n: int
) -> dict[Any, Explanation]:
    """`weights` has one row a word and one column a class."""
    check_params({"n": n}, least={"n": 0})
    columns = zip(classes.tolist(), weights.T, strict=True)
    return {label: ranked(words, range(len(words)), column, n) for label, column in columns}
