"""What the InducT models do once trained: label, embed, explain and save, all from their frozen weights."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import TransformerTags
from sklearn.utils.validation import check_is_fitted

from wordweft.models.base import (
    Explanation,
    Labels,
    Scores,
    TextClassifier,
    Texts,
    check_texts,
)
from wordweft.models.copies import Groups, texts_having
from wordweft.models.induct.builder import CorpusGraphBuilder
from wordweft.models.induct.inductive import FrozenWeights
from wordweft.models.induct.neighbourhood import draw_neighbourhood
from wordweft.models.induct.settings import Run, Settings
from wordweft.models.induct.tokens import Documents, Vocabulary, warn_if_mostly_discarded
from wordweft.models.parameters import MAX_VOCABULARY
from wordweft.models.saving.keras_files import write_network
from wordweft.models.scores.contributions import ranked, ranked_by_class
from wordweft.models.scores.temperature import fit_sharpness, sharpened
from wordweft.models.training.stopping import History

if TYPE_CHECKING:
    import keras
    from gensim.models import KeyedVectors

    from wordweft.models.induct.joined import JoinedNetwork

    Frozen = FrozenWeights | JoinedNetwork

_TEXTS_AT_A_TIME = 1024
_EXPLAINED_AT_A_TIME = 256
_TYPICAL_TEXTS = 200


@dataclass(eq=False, repr=False, kw_only=True)
class GraphSettings(Settings):
    hidden_units: int = 200
    window_size: int = 20
    min_count: int = 2
    min_texts: int = 2
    group_copies: bool = True
    calibrate: bool = True
    max_vocabulary: int = MAX_VOCABULARY
    max_memory_gb: float | None = None

    @property
    def _warm_up(self) -> int:
        """A few rows' loss can rise while the biases learn the classes' shares. Without the words of single
        texts it falls back too slowly for the paper's rule, which would stop a model that knows nothing yet.
        """
        return self.patience if self.min_texts > 1 else 0

    def _graph(self, texts: list[str]) -> CorpusGraphBuilder:
        return CorpusGraphBuilder(
            **{name: getattr(self, name) for name in CorpusGraphBuilder().get_params()}
        ).fit(texts)


class InductiveClassifier(TextClassifier, GraphSettings):
    """A subclass supplies `fit` and `model_`."""

    _draw = draw_neighbourhood
    _activation: ClassVar[str | None] = "relu"
    _keyed: "tuple[Frozen, KeyedVectors] | None" = None

    vocabulary_: Vocabulary
    weights_: "Frozen"
    history_: History
    validation_rows_: NDArray[np.intp]
    sharpness_: float | None

    @property
    def model_(self) -> "keras.Model":
        raise NotImplementedError

    def _keep(
        self, weights: "Frozen", history: History, vocabulary: Vocabulary, documents: Documents, run: Run
    ) -> Self:
        """The last step of a fit."""
        self.classes_, self.vocabulary_ = run.labels.classes, vocabulary
        self.weights_, self.history_ = weights, history
        self.validation_rows_ = np.flatnonzero(run.held_out)
        self.sharpness_ = self._calibrate(documents, run)
        return self

    def _calibrate(self, documents: Documents, run: Run) -> float | None:
        """What is calibrated is the logits over one plus the length of the edges.

        A new document's edges are not normalised, so its logits grow with its length, and equation 11 is all
        but certain of any text.
        """
        if not self.calibrate:
            return None
        held_out, rows, typical = self._judged(documents, run)
        targets, weights = run.labels.targets[rows], run.sample_weight[rows]
        return fit_sharpness(self._scores(held_out), targets, self._scores(typical), weights)

    def _judged(self, documents: Documents, run: Run) -> tuple[Documents, NDArray[np.intp], Documents]:
        """The validation texts as if they were new, their rows, and some typical texts."""
        # A held-out text is judged once, and its copies lend it no words.
        held, groups = self.validation_rows_, run.labels.groups
        kept = np.delete(np.arange(len(documents)), held)
        kept = np.union1d(kept, once := held[np.unique(groups[held], return_index=True)[1]])
        documents, rows = documents.take(kept), np.searchsorted(kept, once)
        held_out = as_if_new(documents, rows, groups[kept], self.min_count, self.min_texts)
        # Without an encoder, a text with no known word gets no confidence in any case.
        readable = np.flatnonzero(self.vocabulary_.count_words(held_out) + (documents.vectors is not None))
        typical = np.flatnonzero(documents.lengths)
        typical = typical[:: max(1, len(typical) // _TYPICAL_TEXTS)]
        return held_out.take(readable), once[readable], documents.take(typical)

    def transform(self, texts: Texts) -> NDArray[np.float32]:
        """One row of `hidden_units` numbers a text: its node after the first layer (equation 9)."""
        check_is_fitted(self)
        rows = check_texts(texts)
        warn_if_mostly_discarded(rows)
        return np.concatenate([self.weights_.hidden(batch, self._relu) for batch in self._encoded(rows)])

    def fit_transform(self, texts: Texts, labels: Labels, **fit_params: Any) -> NDArray[np.float32]:
        rows = check_texts(texts)
        return self.fit(rows, labels, **fit_params).transform(rows)

    def top_words(self, n: int = 10) -> dict[Any, list[tuple[str, float]]]:
        """For each class, up to `n` words that favour it over all others, by how much, strongest first."""
        check_is_fitted(self)
        margins = self.weights_.word_margins()
        margins[~self.vocabulary_.is_word] = 0
        return ranked_by_class(self.classes_, self.vocabulary_.words, margins, n)

    @property
    def word_vectors_(self) -> "KeyedVectors":
        check_is_fitted(self)
        # Kept, since callers look up one word at a time; but only for as long as these weights stand.
        if self._keyed is None or self._keyed[0] is not self.weights_:
            from gensim.models import KeyedVectors

            vectors = KeyedVectors(self.weights_.word_hidden.shape[1])
            vectors.add_vectors(self.vocabulary_.words, self.weights_.word_hidden)
            self._keyed = self.weights_, vectors
        return self._keyed[1]

    @property
    def _relu(self) -> bool:
        return self._activation == "relu"

    def _encoded(self, texts: list[str], size: int = _TEXTS_AT_A_TIME) -> Iterator[Documents]:
        """At least one batch, so that no texts still give an array of the right width."""
        return (self._encode(texts[start : start + size]) for start in range(0, len(texts) or 1, size))

    def _encode(self, texts: list[str]) -> Documents:
        return self.vocabulary_.encode(texts)

    def _scores(self, documents: Documents, calibrated: bool = True) -> NDArray[np.float64]:
        return (self.weights_.scores if calibrated else self.weights_.logits)(documents, self._relu)

    def _contributions(self, documents: Documents) -> sparse.csr_array:
        return self.weights_.contributions(documents, self._relu, self._scores(documents))

    def _score(self, texts: list[str]) -> Scores:
        warn_if_mostly_discarded(texts)
        logits, known = [], []
        for documents in self._encoded(texts):
            logits.append(self._scores(documents, self.sharpness_ is not None))
            known.append(self.vocabulary_.count_words(documents))
        return Scores(sharpened(np.concatenate(logits), self.sharpness_), np.concatenate(known))

    def _explain(self, texts: list[str], top: int) -> list[Explanation]:
        explanations = []
        for contributions in map(self._contributions, self._encoded(texts, _EXPLAINED_AT_A_TIME)):
            for first, last in zip(contributions.indptr[:-1], contributions.indptr[1:], strict=True):
                words, shares = contributions.indices[first:last], contributions.data[first:last]
                explanations.append(ranked(self.vocabulary_.words, words, shares, top))
        return explanations

    def _export(self, folder: Path) -> dict[str, Any]:
        self.vocabulary_.write(folder)
        state = self.weights_.write(folder)
        write_network(self.model_, folder)
        return {**state, "history": self.history_, "sharpness": self.sharpness_}

    def _restore(self, folder: Path, state: dict[str, Any]) -> None:
        self.vocabulary_ = Vocabulary.read(folder)
        self.weights_ = self._weights_class(state).read(folder, state)
        self.history_ = state["history"]
        self.sharpness_ = None if state["sharpness"] is None else float(state["sharpness"])

    def _weights_class(self, state: dict[str, Any]) -> "type[Frozen]":
        return FrozenWeights

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags


def as_if_new(
    documents: Documents, rows: NDArray[np.intp], groups: Groups, min_count: int, min_texts: int
) -> Documents:
    """These training documents, each without the words that are in the vocabulary only thanks to it."""
    taken = documents.take(rows)
    owners = np.repeat(np.arange(len(taken)), taken.lengths)
    _, pairs, own = np.unique(
        owners * documents.vocabulary_size + taken.ids, return_inverse=True, return_counts=True
    )
    uses = np.bincount(documents.ids)[taken.ids] - own[pairs]
    texts = texts_having(documents.counts(), np.unique(groups, return_inverse=True)[1])[taken.ids] - 1
    kept = np.flatnonzero((uses >= min_count) & (texts >= min_texts))
    return replace(taken, ids=taken.ids[kept], starts=np.searchsorted(kept, taken.starts))
