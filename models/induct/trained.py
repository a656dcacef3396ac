"""What the InducT models do once trained: label, embed, explain and save, all from their frozen weights."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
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

    def _graph(self, texts: list[str]) -> CorpusGraphBuilder:
        return CorpusGraphBuilder(
            **{name: getattr(self, name) for name in CorpusGraphBuilder().get_params()}
        ).fit(texts)


class InductiveClassifier(TextClassifier, GraphSettings):
    """A subclass supplies `fit` and `model_`."""

    can_explain = True
    _draw = draw_neighbourhood
    _activation: ClassVar[str | None] = "relu"
    _keyed: "tuple[FrozenWeights, KeyedVectors] | None" = None

    vocabulary_: Vocabulary
    weights_: FrozenWeights
    history_: History
    validation_rows_: NDArray[np.intp]
    sharpness_: float | None

    @property
    def model_(self) -> "keras.Model":
        raise NotImplementedError

    def _keep(self, weights: FrozenWeights, history: History, graph: CorpusGraphBuilder, run: Run) -> Self:
        """The last step of a fit."""
        self.classes_, self.vocabulary_ = run.labels.classes, graph.vocabulary_
        self.weights_, self.history_ = weights, history
        self.validation_rows_ = np.flatnonzero(run.held_out)
        self.sharpness_ = self._fit_sharpness(graph.documents_, run) if self.calibrate else None
        return self

    def _fit_sharpness(self, documents: Documents, run: Run) -> float:
        """What is calibrated is the logits over one plus the length of the edges.

        A new document's edges are not normalised, so its logits grow with its length, and equation 11 is all
        but certain of any text.
        """
        # A held-out text is judged once, and its copies lend it no words.
        held, labels = self.validation_rows_, run.labels
        kept = np.delete(np.arange(len(documents)), held)
        kept = np.union1d(kept, once := held[np.unique(labels.groups[held], return_index=True)[1]])
        documents, targets, rows = documents.take(kept), labels.targets[kept], np.searchsorted(kept, once)
        held_out = as_if_new(documents, rows, labels.groups[kept], self.min_count, self.min_texts)
        readable = self.vocabulary_.count_words(held_out) > 0  # The others get no confidence in any case.
        typical = np.flatnonzero(documents.lengths)
        typical = typical[:: max(1, len(typical) // _TYPICAL_TEXTS)]
        return fit_sharpness(
            self.weights_.scores(held_out, self._relu)[readable],
            targets[rows[readable]],
            self.weights_.scores(documents.take(typical), self._relu),
            run.sample_weight[once[readable]],
        )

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
        return (
            self.vocabulary_.encode(texts[start : start + size]) for start in range(0, len(texts) or 1, size)
        )

    def _score(self, texts: list[str]) -> Scores:
        warn_if_mostly_discarded(texts)
        score = self.weights_.logits if self.sharpness_ is None else self.weights_.scores
        logits, known = [], []
        for documents in self._encoded(texts):
            logits.append(score(documents, self._relu))
            known.append(self.vocabulary_.count_words(documents))
        return Scores(sharpened(np.concatenate(logits), self.sharpness_), np.concatenate(known))

    def _explain(self, texts: list[str], top: int) -> list[Explanation]:
        explanations = []
        for documents in self._encoded(texts, _EXPLAINED_AT_A_TIME):
            contributions = self.weights_.contributions(documents, self._relu)
            for first, last in zip(contributions.indptr[:-1], contributions.indptr[1:], strict=True):
                words, shares = contributions.indices[first:last], contributions.data[first:last]
                explanations.append(ranked(self.vocabulary_.words, words, shares, top))
        return explanations

    def _export(self, folder: Path) -> dict[str, Any]:
        self.vocabulary_.write(folder)
        arrays = {field.name: getattr(self.weights_, field.name) for field in fields(self.weights_)}
        np.savez(folder / "weights.npz", **arrays)
        write_network(self.model_, folder)
        return {"history": self.history_, "sharpness": self.sharpness_}

    def _restore(self, folder: Path, state: dict[str, Any]) -> None:
        self.vocabulary_ = Vocabulary.read(folder)
        with np.load(folder / "weights.npz") as arrays:
            kind = self._weights_class(state)
            self.weights_ = kind(**{field.name: arrays[field.name] for field in fields(kind)})
        self.history_ = state["history"]
        self.sharpness_ = None if state["sharpness"] is None else float(state["sharpness"])

    def _weights_class(self, state: dict[str, Any]) -> type[FrozenWeights]:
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
    return Documents(taken.ids[kept], np.searchsorted(kept, taken.starts), documents.vocabulary_size)
