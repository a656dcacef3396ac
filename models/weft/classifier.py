"""The classifier for few labels: words, their spelling, a word graph, and an encoder if given."""

from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordweft.errors import UserError
from wordweft.models.base import ClassWeight, Labels, Texts, check_texts, draw_seed
from wordweft.models.copies import copy_groups
from wordweft.models.encoder.choice import EncoderSettings
from wordweft.models.encoder.vectors import centred
from wordweft.models.parameters import MAX_VOCABULARY, check_params, memory_limit
from wordweft.models.scores.calibration import Matrix, Rows, folds_with_copies
from wordweft.models.scores.contributions import Batch
from wordweft.models.scores.margins import MarginClassifier
from wordweft.models.scores.multilabel import Examples
from wordweft.models.scores.shared_words import SharedWords
from wordweft.models.weft import word_graph
from wordweft.models.weft.encoder_half import EncoderHalf
from wordweft.models.weft.features import CLASSES_AT_ONCE, MAX_NGRAMS, Recipe, Views
from wordweft.models.weft.fitting import MIDDLE, USUAL_SHARPNESS, Trainer
from wordweft.models.weft.self_training import MAX_GUESSES, Pool, relevance
from wordweft.models.weft.word_table import WordTable
from wordweft.models.words import Sequences, damped, split_words
from wordweft.progress import progress

# For a small encoder, with the copies that training makes of each vector.
_ENCODER_BYTES, _VECTOR_BYTES = 300_000_000, 8000


@dataclass(eq=False, repr=False, kw_only=True)
class WeftClassifier(EncoderSettings, MarginClassifier):
    """A linear model over words, character n-grams and a word graph, which also learns from unlabelled text.

    It reads every script, and needs neither a pretrained resource nor Keras.

    Args:
        encoder: A pretrained sentence encoder in ONNX form, to use beside the words: a folder, or a Hugging
            Face name such as "Xenova/all-MiniLM-L6-v2". It needs the `encoder` extra.
        encoder_pooling: How its tokens' vectors become a text's, such as "mean" or "cls".
        encoder_max_tokens: The most tokens of a text that it reads. By default its files say both.
        min_texts: No word or n-gram is kept unless this many texts have it, be they labelled or not. With 1
            the model is a little more accurate, and gives away which rare words a text had. An encoder
            learns only the labels that this many texts have, and the words alone decide on the others.
        group_copies: Whether near-copies count as one text, and share a fold.
        max_vocabulary: Texts with more distinct words are refused.
        max_memory_gb: Training that would need more is refused. The default is the machine's memory.
        random_state: Decides the word graph's factorisation and the folds that set the confidence.

    Attributes:
        classes_: The labels, sorted.
        encoder_share_: The encoder's share of the scores, which cross-validation sets. 0 without one.
        table_: What each word and n-gram adds to each class's score.
        sharpness_: How fast a class's probability falls as its score lags. Cross-validation sets it.
    """

    _usual_sharpness, _middle = USUAL_SHARPNESS, MIDDLE
    _recipe, _calibrates = Recipe(), True
    _half: EncoderHalf | None = field(default=None, init=False)

    class_weight: ClassWeight = None
    min_texts: int = 2
    group_copies: bool = True
    max_vocabulary: int = MAX_VOCABULARY
    max_memory_gb: float | None = None
    random_state: int | np.random.RandomState | None = None

    def fit(
        self,
        texts: Texts,
        labels: Labels,
        unlabeled: Texts | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """`unlabeled` is more text of the same kind. The more there is, the more it helps."""
        check_params(self.get_params())
        examples = Examples.of(texts, labels, sample_weight, self.class_weight)
        rows, classes, targets = examples.texts, examples.classes, examples.targets
        own = np.ones(targets.shape) if examples.weights is None else examples.weights
        own = (own / own.mean()).astype(np.float32)
        seen, given = set(rows), [] if unlabeled is None else check_texts(unlabeled)
        extra = [text for text in dict.fromkeys(given) if text not in seen]  # Copies teach the graph nothing.
        seed = draw_seed(self.random_state)
        words = Sequences.of(map(split_words, rows + extra), self.max_vocabulary).alphabetical()
        if not words.bounds[len(rows)]:
            raise UserError("The labelled texts hold no words. Check the text column.")
        self._check_memory(words, len(classes), len(extra))
        encoder = self._find_encoder()
        with progress("Reading the words", 1):
            groups = copy_groups(rows + extra, self.group_copies)
            shared = SharedWords(damped(words.counts()), groups, self.min_texts)
            shared.warn_if_few(len(rows))
            views, pool = _read_unlabelled(words, shared, len(rows), seed)
        folds = folds_with_copies(groups[: len(rows)], targets, seed, examples.sample_weight)
        folds = folds if self._calibrates else []
        trainer = Trainer(views, pool, replace(self._recipe, graph=self._recipe.graph * pool.trust), own)
        if encoder:
            # Only the unlabelled texts that will get a guessed label are worth embedding.
            vectors = encoder.embed(rows + [extra[row - len(rows)] for row in pool.rows])
            centre = trainer.centre_of(vectors, targets)
            trainer = replace(trainer, vectors=centred(vectors, centre))
        with progress("Training", 2 + len(folds)) as advance:
            trainer = trainer.weighed(examples, folds)
            advance(1)

            def score(train: Rows, train_targets: Rows, test: Rows) -> Matrix:
                scores = trainer.scores(trainer.train(train, train_targets), test, test)
                advance(1)
                return scores

            fitted = trainer.train(np.arange(len(rows)), targets)
            offsets = self._calibrate(score, examples, folds, shared, views.uses)
            advance(1)
        weights = replace(fitted.words, bias=(fitted.words.bias + offsets).astype(np.float32))
        kept = shared.kept()
        names = list(compress(words.vocabulary, kept))
        self.table_ = WordTable(names, views.ngrams, weights.of_words(kept)).alphabetical()
        self.encoder_share_ = trainer.share if fitted.head and fitted.head.weights.any() else 0.0
        self._half = EncoderHalf(encoder, centre, fitted.head) if encoder and fitted.head else None
        return self

    def _check_memory(self, words: Sequences, classes: int, unlabelled: int) -> None:
        texts, vocabulary = len(words.bounds) - 1, len(words.vocabulary)
        embedded = texts - max(unlabelled - MAX_GUESSES, 0)
        features = vocabulary + min(MAX_NGRAMS, 10 * vocabulary)
        table = 4 * classes * (features + 12 * min(unlabelled, MAX_GUESSES))
        solver = 4 * min(classes, CLASSES_AT_ONCE) * (14 * texts + 4 * features)
        graph = 24 * min(vocabulary, word_graph.BLOCK) * min(vocabulary, word_graph.CONTEXTS)
        graph += 12 * word_graph.WIDTH * (vocabulary + texts)
        copies = 30 * len(words.indices)
        needed = 40 * len(words.indices) + 1500 * vocabulary
        needed += max(copies, table + solver, graph if unlabelled else 0)
        needed += 0 if self.encoder is None else _ENCODER_BYTES + _VECTOR_BYTES * embedded
        limit = memory_limit(self.max_memory_gb)
        if needed > limit:
            raise UserError(
                f"Training on {texts:,} texts with {vocabulary:,} distinct words and {classes:,} classes "
                f"needs about {needed / 1e9:.2g} GB, and the limit is {limit / 1e9:.2g} GB. "
                "Use fewer texts or classes, or raise --max-memory-gb (max_memory_gb in Python)."
            )

    def _batch(self, texts: list[str]) -> Batch:
        batch = self.table_.batch(texts)
        if not (self._half and self.encoder_share_):
            return batch
        unseen = np.flatnonzero(~batch.known)
        batch.known[unseen] = [self._half.encoder.knows(batch.words[index]) for index in unseen]
        return replace(batch, bias=batch.bias + self._half.scores(texts))

    def _word_weights(self) -> tuple[list[str], NDArray[np.floating[Any]]]:
        weights = self.table_.weights
        return self.table_.words, weights.word_scores / np.sqrt(weights.word_energy)[:, None]

    def _export(self, folder: Path) -> dict[str, Any]:
        self.table_.alphabetical().write(folder)  # A table from release 0.2 is not in order yet.
        if not self._half:
            return super()._export(folder)
        self._half.write(folder)
        return {**super()._export(folder), "encoder_share": self.encoder_share_}

    def _restore(self, folder: Path, state: dict[str, Any]) -> None:
        self.table_ = WordTable.read(folder)
        super()._restore(folder, state)
        self.encoder_share_ = float(state.get("encoder_share", 0))
        self._half = EncoderHalf.read(folder, state.get("arrays")) if "encoder_share" in state else None
        self._use_saved(self._half.encoder if self._half else None)


def _read_unlabelled(words: Sequences, shared: SharedWords, labelled: int, seed: int) -> tuple[Views, Pool]:
    # The labelled texts stay out of the graph, as new texts will. Inside it they would score higher than
    # new texts do, and the confidence would be set too low.
    terms, vectors = shared.terms, word_graph.word_vectors(words.since(labelled), shared.kept(), seed)
    weights = relevance(terms, vectors, labelled)
    views = Views.of(words.vocabulary, shared, labelled, vectors, weights)
    return views, Pool.of(terms, weights, labelled, seed)
