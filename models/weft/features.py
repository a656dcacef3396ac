"""The weft model's three views of a word: itself, its spelling, and its place in the word graph.

A text's features are the sum of its words'. They are never written out: products go through the words.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import rel_entr
from sklearn.preprocessing import normalize

from wordweft.models.copies import texts_having
from wordweft.models.scores.calibration import Rows
from wordweft.models.scores.contributions import lengths
from wordweft.models.scores.shared_words import SharedWords
from wordweft.models.weft.svm import Floats, fit_svm
from wordweft.models.weft.word_table import Weights
from wordweft.models.words import Sequences, ngrams

CLASSES_AT_ONCE = 32
MAX_NGRAMS = 200_000
BIAS_ENERGY = np.float32(0.1)

_PENALTY = 0.3


@dataclass(frozen=True)
class Recipe:
    """The strength of each part. One recipe serves every corpus; the ablation sets parts to zero."""

    spelling: float = 0.7
    """The n-grams' share of what the graph leaves. The words themselves have the rest."""
    graph: float = 0.4
    """The word graph's share of a text's energy, given plenty of relevant unlabelled text."""
    evidence: float = 2.0
    """How much a feature gains from being uneven across the classes."""
    balance: float = 0.25
    """A class's scores are divided by this power of its size."""
    guesses: float = 3.0
    """The most that the guessed labels weigh together, as a multiple of the real ones."""
    encoder: float | None = None
    """The encoder's share of the scores, where cross-validation is not to choose it."""


@dataclass(frozen=True)
class Views:
    """All that is learned without labels."""

    words: SharedWords
    """With damped counts."""
    labelled: int
    uses: Floats
    """How many texts have each word."""
    ngrams: list[str]
    spelling: sparse.csr_matrix
    """One row a word and one column an n-gram."""
    sizes: Floats
    """How many n-grams each word has, be they in `ngrams` or not."""
    word_rarity: Floats
    ngram_rarity: Floats
    graph: Floats
    """One row a word."""

    @classmethod
    def of(
        cls, names: list[str], words: SharedWords, labelled: int, vectors: Floats, weights: Floats
    ) -> "Views":
        """Each text counts by its weight, so that off-topic ones do not decide which words are rare."""
        frequency, texts = words.terms.sign().T @ weights, float(weights.sum())
        pieces = Sequences.of(map(ngrams, names))
        spelling = pieces.counts()
        ngram_frequency = spelling.T @ frequency
        shared = np.flatnonzero(_shared_ngrams(words, spelling)[1])
        kept = np.sort(shared[np.argsort(-ngram_frequency[shared], kind="stable")[:MAX_NGRAMS]])
        return cls(
            words,
            labelled,
            frequency,
            [pieces.vocabulary[index] for index in kept],
            spelling[:, kept],
            np.diff(pieces.bounds).astype(np.float32),
            _rarity(frequency, texts),
            _rarity(ngram_frequency[kept], texts),
            graph_view(vectors, frequency, texts),
        )

    @property
    def terms(self) -> sparse.csr_matrix:
        return self.words.terms


def _shared_ngrams(
    words: SharedWords, spelling: sparse.csr_matrix, held_out: Rows | None = None
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The words, and the n-grams, that enough texts have. Only the other words' n-grams need counting."""
    kept = words.kept(held_out)
    of_others = replace(words, terms=words.terms[:, ~kept] @ spelling[~kept])
    return kept, of_others.kept(held_out) | (spelling.T @ kept > 0)


def graph_view(vectors: Floats, frequency: Floats, texts: float) -> Floats:
    """The word vectors times their rarity.

    They are centred, or those of any long text would add up to one large vector that all texts share.
    """
    rarity = _rarity(frequency, texts) * vectors.any(axis=1)
    mass = frequency * rarity
    return (vectors - mass @ vectors / max(mass.sum(), 1)) * rarity[:, None]


def _rarity(uses: Floats, texts: float) -> Floats:
    """Inverse document frequency, a little sharpened."""
    return (1 + np.log((1 + texts) / (1 + np.clip(uses, 1, texts)))) ** 1.2


def class_evidence(uses: sparse.csr_matrix, shares: Floats) -> Floats:
    """How far each feature's classes are from the classes' overall `shares`: the root of a KL divergence.

    `uses` has one row a feature and one column a class. Three imagined uses in the overall shares keep a
    rare feature from looking decisive.
    """
    imagined = 3
    entries = uses.tocoo()
    totals = np.bincount(entries.row, entries.data, uses.shape[0]) + imagined
    expected = shares[entries.col]
    seen = rel_entr((entries.data + imagined * expected) / totals[entries.row], expected)
    unseen_share = 1 - np.bincount(entries.row, expected, len(totals))
    divergence = np.bincount(entries.row, seen, len(totals)) + unseen_share * rel_entr(imagined / totals, 1)
    return np.sqrt(np.maximum(divergence, 0)).astype(np.float32)


class Features:
    """The views, weighted for one set of labelled rows."""

    def __init__(self, views: Views, rows: Rows, targets: NDArray[Any], recipe: Recipe) -> None:
        """`targets` is each row's class or, with several labels a text, has one column a label."""
        self.views, terms = views, views.terms[rows]
        self.multi_label = targets.ndim == 2
        if self.multi_label:
            self.members = sparse.csr_matrix(targets, dtype=np.float32)
            self.class_shares = targets.mean(axis=0, dtype=np.float32)
            self._boost = np.ones_like(self.class_shares)
            # As evidence, a row is divided among its labels, and having none is a class too.
            classes = normalize(np.column_stack([targets, ~targets.any(axis=1)]).astype(np.float32), "l1")
            classes, shares = sparse.csr_matrix(classes), classes.mean(axis=0)
        else:
            self.members = sparse.csr_matrix(
                (np.ones(len(rows), np.float32), (np.arange(len(rows)), targets))
            )
            self.class_shares = (np.bincount(targets) / len(rows)).astype(np.float32)
            self._boost = (self.class_shares / self.class_shares.max()) ** -recipe.balance
            classes, shares = self.members, self.class_shares
        self.lone = texts_having(self.members, views.words.groups[rows]) < views.words.min_texts
        """For each label, whether too few texts have it for an encoder to learn it."""

        def energy(rarity: Floats, uses: sparse.csr_matrix) -> Floats:
            return (rarity * (1 + recipe.evidence * class_evidence(uses, shares))) ** 2

        uses = terms.sign().T @ classes
        words, pieces = _shared_ngrams(
            views.words, views.spelling, np.delete(np.arange(views.labelled), rows)
        )
        own = words * energy(views.word_rarity, uses)
        ngram = pieces * energy(views.ngram_rarity, views.spelling.T @ uses)
        # What is left out adds to a text's length and to no score, just as it will in a new text.
        new = views.word_rarity.max() ** 2
        whole = own + new * ~words
        spelled = views.spelling.power(2) @ ngram + new * ~words * (views.sizes - views.spelling @ pieces)
        squares = terms.power(2)
        own_scale = _scale(squares @ whole, 1 - recipe.spelling)
        ngram_scale = _scale(squares @ spelled, recipe.spelling)
        self._own_energy, self._ngram_energy = own_scale * own, ngram_scale * ngram
        self._word_energy = own_scale * whole + ngram_scale * spelled
        self._new_energies = np.asarray(own_scale * new), np.asarray(ngram_scale * new)
        self._graph_scale = _scale(np.square(self._unit_texts(rows) @ views.graph).sum(axis=1), recipe.graph)
        self._sparse_share = 1 - recipe.graph

    def lone_rows(self, goals: sparse.csr_matrix) -> Rows:
        """Those that have a `lone` label, real or guessed, and no other."""
        return np.flatnonzero((goals @ self.lone > 0.5) & (goals @ ~self.lone < 0.5))

    def _unit_texts(self, rows: Rows) -> sparse.csr_matrix:
        terms = self.views.terms[rows]
        return sparse.diags(1 / lengths(terms, self._word_energy)) @ terms

    def _word_kernel(self, words: Rows, ngrams: Rows) -> Callable[[Floats], Floats]:
        """The product with the matrix of how alike each two of these words are."""
        spelling, graph = self.views.spelling[words][:, ngrams], self.views.graph[words]
        own = self._sparse_share * self._own_energy[words, None]
        weighted = spelling @ sparse.diags(self._sparse_share * self._ngram_energy[ngrams])

        def product(amounts: Floats) -> Floats:
            scores = weighted @ (spelling.T @ amounts)
            scores += own * amounts
            if graph.size:
                scores += graph @ (self._graph_scale * (graph.T @ amounts))
            return scores

        return product

    def solve(
        self, kernel: Callable[[Floats], Floats], goals: sparse.csr_matrix, weights: Floats, penalty: float
    ) -> Iterator[tuple[slice, Floats]]:
        """The machines' dual coefficients, a block of classes at a time."""
        classes, best = goals.shape[1], np.asarray(goals.argmax(axis=1))
        for start in range(0, classes, CLASSES_AT_ONCE):
            block = slice(start, start + CLASSES_AT_ONCE)
            wanted = goals[:, block].toarray()
            above = wanted > 0.5 if self.multi_label else best == np.arange(classes)[block]
            sides = np.where(above, np.float32(1), np.float32(-1))
            duals = fit_svm(
                kernel, wanted, sides, weights[:, block] if weights.ndim == 2 else weights, penalty
            )
            duals *= self._boost[block]
            yield block, duals

    def train(self, rows: Rows, goals: sparse.csr_matrix, weights: Floats) -> Weights:
        """Fit the scores of `rows` to `goals`, which has one column a class. `weights` may have too."""
        texts, spelling = self._unit_texts(rows), self.views.spelling
        # The solver's steps touch only the words and n-grams of these rows.
        used = np.flatnonzero(texts.getnnz(axis=0))
        compact = texts[:, used]
        among_used = self._word_kernel(used, np.flatnonzero(spelling[used].getnnz(axis=0)))
        among_all = self._word_kernel(*map(np.arange, spelling.shape))

        def kernel(duals: Floats) -> Floats:
            return compact @ among_used(compact.T @ duals) + BIAS_ENERGY * duals.sum(axis=0)

        classes = goals.shape[1]
        word_scores, ngram_scores = (np.empty((size, classes), np.float32) for size in spelling.shape)
        bias = np.empty(classes, np.float32)
        for block, duals in self.solve(kernel, goals, weights, _PENALTY):
            amounts = texts.T @ duals
            word_scores[:, block] = among_all(amounts)
            ngram_scores[:, block] = self._sparse_share * self._ngram_energy[:, None] * (spelling.T @ amounts)
            bias[block] = BIAS_ENERGY * duals.sum(axis=0)
        return Weights(
            word_scores, self._word_energy, ngram_scores, self._ngram_energy, *self._new_energies, bias
        )


def _scale(energies: Floats, share: float) -> float:
    """The factor that brings a view's mean energy to its share."""
    mean = float(energies.mean())
    return share / mean if mean > 1e-6 else 0.0
