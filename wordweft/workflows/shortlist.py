"""The rule of `suggest`: which texts are doubtful, typical of the others, and unlike each other."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from scipy.stats import rankdata
from sklearn.feature_extraction.text import TfidfVectorizer

from wordweft.models.words import split_words

_COMPARED = 1_500  # Texts at once: each is compared with every other.


def leads(classifier: Any, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """How far each text is from another answer, in log odds. With several labels, by its closest call."""
    chances = probabilities.clip(1e-12, 1 - 1e-12)
    if classifier.multi_label_:
        return abs(logit(chances) - logit(classifier.thresholds_)).min(axis=1)
    second, first = np.sort(chances)[:, -2:].T
    return np.log(first / second)


def choose(texts: list[str], lead: NDArray[np.float64], count: int) -> list[int]:
    """The indices of up to `count` texts, most useful first. Many texts are dealt into several parts."""
    parts = -(-len(texts) // _COMPARED)
    places = (
        (place, part + parts * index)
        for part in range(parts)
        for place, index in enumerate(
            islice(_cover(texts[part::parts], lead[part::parts]), -(-count // parts))
        )
    )
    return [index for _, index in sorted(places)[:count]]


def _cover(texts: list[str], lead: NDArray[np.float64]) -> Iterator[int]:
    """Greedy facility location: each text is the most like the doubtful ones that none stands for yet."""
    # A rank means the same however a model is calibrated.
    doubt = (rankdata(-lead) / len(texts)).astype(np.float32)
    words = TfidfVectorizer(
        analyzer=lambda text: split_words(text) or [text], sublinear_tf=True, dtype=np.float32
    )
    terms = words.fit_transform(texts)
    alike = np.sqrt((terms @ terms.T).toarray())
    np.fill_diagonal(alike, 1e-6)  # A text must stand for others. Its own doubt only settles ties.
    gains, nearest = doubt * (alike @ doubt), np.zeros_like(doubt)
    while gains[best := int(gains.argmax())] >= 0:
        # A gain can only fall, so only the leader's needs to be brought up to date.
        gains[best] = doubt[best] * (np.maximum(alike[best] - nearest, 0) @ doubt)
        if gains[best] == gains.max():
            nearest = np.maximum(nearest, alike[best])
            gains[best], nearest[best] = -1, 1
            yield best
