"""The thesis's five sentence classifiers (section 4.1). Their layers are in `classifier_model`."""

import copy
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import TransformerTags
from sklearn.utils.validation import check_is_fitted

from wordweft.errors import UserError, unknown_name
from wordweft.models.backend.devices import float32_layers
from wordweft.models.base import (
    ClassWeight,
    Explanation,
    Labels,
    Scores,
    TextClassifier,
    Texts,
    check_texts,
    check_training_set,
    draw_seed,
    row_weights,
)
from wordweft.models.convolutions import OWN, TakesConvolution
from wordweft.models.copies import Groups, copy_groups
from wordweft.models.drawing.sentence import draw_sentence
from wordweft.models.encoder.files import find_encoder
from wordweft.models.encoder.model import SentenceEncoder
from wordweft.models.parameters import check_sentence_params
from wordweft.models.parsing.parser import Words, find_parser
from wordweft.models.saving import folder as saving
from wordweft.models.saving.keras_files import write_network
from wordweft.models.scores.contributions import ranked
from wordweft.models.scores.temperature import fit_sharpness, sharpened
from wordweft.models.thesis.batches import MAX_WORDS, Encoded, Vectors
from wordweft.models.thesis.cleaning import clean
from wordweft.models.thesis.embedder import ContextualEmbedder
from wordweft.models.thesis.encoder_vectors import EncoderVectors
from wordweft.models.thesis.graph import EDGES, needs_parse, relation_names
from wordweft.models.thesis.inspection import as_seen, deletion_effects, worth_deleting
from wordweft.models.thesis.parser_choice import SentenceEstimator
from wordweft.models.thesis.reader import Place, SentenceReader, first_words, read_model
from wordweft.models.thesis.vectors import INPUT_LENGTH, SentenceVectors
from wordweft.models.training.split import hold_out
from wordweft.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from wordweft.models.training.callbacks import Callbacks

STRUCTURES = ("cnn", "bilstm", "cnn-bilstm", "arma", "arma-bilstm")

DYNAMIC_LENGTH = INPUT_LENGTH / 2
"""The dynamic part of a vector is centred and scaled to this length, below the static part's."""

_LEARNING_RATES = {"arma": 0.01, "cnn-bilstm": 0.001}  # The deeper the stack, the lower it has to be.
_MIN_VALIDATION_ROWS = 50
_MIN_STEPS_AN_EPOCH = 4
_HELD_FROM_THE_TWIN = 0.2
_TEXTS_AT_ONCE = 10_000
_EMBEDDER_FOLDER = "embedder"
_FITTED = ("history_", "best_epoch_", "coverage_", "sharpness_")


class Examples(NamedTuple):
    words: list[list[str]]
    targets: NDArray[np.intp]
    weights: NDArray[np.float64] | None = None

    def where(self, chosen: NDArray[np.bool_]) -> "Examples":
        """The chosen rows. Their weights get a mean of 1, since their scale would affect the clipping."""
        weights = None if self.weights is None else self.weights[chosen] / self.weights[chosen].mean()
        return Examples([self.words[row] for row in np.flatnonzero(chosen)], self.targets[chosen], weights)


@dataclass(eq=False, repr=False)
class SentenceClassifier(TakesConvolution, TextClassifier, SentenceEstimator):
    """A classifier over a text's sequence of words or its dependency graph (Himes, 2024, section 4.1).

    Args:
        structure: `cnn`, `bilstm`, `cnn-bilstm`, `arma` or `arma-bilstm`.
        convolution: What takes ARMAConv's place: `gcn`, `gat`, `sage`, `gin`, `rgcn`, or a Keras layer on
            `[x, a]`, of which an untrained copy is used. `rgcn` and typed edges each imply the other.
        vectors: A name or a file of static word vectors, by default `word2vec`. They stay frozen.
        embedder: A fitted `ContextualEmbedder` or its folder, to use in place of `vectors`. It stays frozen.
        encoder: A pretrained encoder's name or folder, to use in place of `vectors`. It stays frozen.
        encoder_max_tokens: The most tokens that it reads at once. By default its files say.
        parser: A spaCy pipeline's name or folder; by default `WORDWEFT_PARSER`, or else `en_core_web_sm`.
            Only dependency edges need one.
        edges: For the `arma` structures: `both`, `adjacent`, `dependency`, `none` or `typed`.
        epochs: All run unless a callback stops them. The weights of the best by validation accuracy are kept.
        width: Of each layer. A Bi-LSTM has half of it each way.
        batch_size: Texts in a step. A small training set gets smaller batches.
        learning_rate: Adam's. By default 0.01 for `arma`, 0.001 for `cnn-bilstm`, and 0.003 for the rest.
        max_words: A longer text is cut here, with a warning.
        validation_fraction: The rows held out when `fit` is given no validation set. If that is under 50
            rows, too few to choose an epoch by, every row is trained on and the last epoch is kept.
        min_texts: A word beyond the vector file's first 200,000 keeps its vector if this many texts have it.
        group_copies: Count near-copies as one text, and keep them on one side of each split.
        cache_embeddings: Keep the embedder's or encoder's vectors of these texts on disk, for another fit.
        class_weight: `balanced`, or a dict from label to weight. It multiplies `fit`'s `sample_weight`.
        calibrate: Fit the confidence to the validation rows. Without any, a twin that leaves out a fifth of
            the rows is trained for the purpose.

    Attributes:
        model_: The Keras model. Its inputs are `vectors`, `mask` and, with a graph, `adjacency`.
        history_: `loss` and, with a validation set, `validation_accuracy`, one value an epoch.
        best_epoch_: The epoch whose weights were kept, counted from 1.
        sharpness_: The factor on the logits that calibration found, or None.
        coverage_: The share of the training words that have a static vector, or are whole tokens.
    """

    structure: str = "arma-bilstm"
    _: KW_ONLY
    convolution: Any = None
    vectors: Place | None = None
    embedder: ContextualEmbedder | Place | None = None
    encoder: Place | None = None
    encoder_max_tokens: int | None = None
    parser: Place | None = None
    edges: str = "both"
    epochs: int = 50
    width: int = 64
    batch_size: int = 128
    learning_rate: float | None = None
    max_words: int = MAX_WORDS
    validation_fraction: float = 0.1
    min_texts: int = 2
    group_copies: bool = True
    cache_embeddings: bool = False
    class_weight: ClassWeight = None
    calibrate: bool = True
    random_state: int | np.random.RandomState | None = None

    def __sklearn_clone__(self) -> Self:
        bare = copy.copy(self)
        bare.embedder = None  # A clone of it would be unfitted.
        twin: Self = super(SentenceClassifier, bare).__sklearn_clone__()
        twin.embedder = self.embedder
        return twin

    def fit(
        self,
        texts: Texts,
        labels: Labels,
        validation: tuple[Texts, Labels] | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        callbacks: "Callbacks | None" = None,
    ) -> Self:
        """Train, and keep the best epoch on `validation`, or else on rows held out from the training set.

        Rows that are held out keep their weights, and a row of weight zero is left out. Keras `callbacks`
        see `loss` and `accuracy` and, with a validation set, `val_loss` and `val_accuracy`.
        """
        rate = (
            _LEARNING_RATES.get(str(self.structure), 0.003)
            if self.learning_rate is None
            else self.learning_rate
        )
        check_sentence_params(self.get_params(deep=False) | {"learning_rate": rate}, STRUCTURES)
        if self.edges not in EDGES:
            raise unknown_name("choice of edges", str(self.edges), EDGES)
        if self.convolution is not None and "arma" not in self.structure:
            raise UserError(f"{self.structure} has no convolution on a graph. Use arma or arma-bilstm.")
        if self.encoder is not None and self.embedder is not None:
            raise UserError("Both encoder and embedder are set, and each gives the word vectors. Drop one.")
        rows, classes, targets = check_training_set(texts, labels)
        rng = np.random.default_rng(draw_seed(self.random_state))

        from wordweft.models.thesis.classifier_model import seeded_classifier
        from wordweft.models.thesis.classifier_training import Labelled, train_classifier
        from wordweft.models.thesis.convolutions import chosen, encoded_for

        convolution, edges = (
            chosen(self.convolution, self.edges) if "arma" in self.structure else (None, None)
        )
        parser = find_parser(self.parser) if edges and needs_parse(edges) else None

        weights = row_weights(classes, targets, sample_weight, self.class_weight)
        examples = Examples(self._words(rows), targets, weights)
        # Class weights would make the confidence assume another mix of classes.
        worth = np.ones(len(rows)) if sample_weight is None else np.asarray(sample_weight, float)
        if weights is not None:
            used = weights > 0
            examples, rows, worth = examples.where(used), list(compress(rows, used)), worth[used]
        if validation is None:
            groups = copy_groups(rows, self.group_copies)
            aside = hold_out(examples.targets, self.validation_fraction, rng, groups=groups)
            enough = aside.sum() >= _MIN_VALIDATION_ROWS
            parts = [examples.where(~aside), examples.where(aside)] if enough else [examples]
            own_words, held_worth = examples.words, worth[aside]
        else:
            given, answers = _checked_validation(validation, classes)
            parts = [examples, Examples(self._words(given), answers)]
            groups = copy_groups(rows + given, self.group_copies)
            own_words, held_worth = examples.words + parts[1].words, None
        sample = " ".join(rows[:: max(1, len(rows) // 200)])
        if not any(parts[0].words) or 2 * len(clean(sample)) < len(" ".join(sample.split())):
            raise UserError(
                "The texts are empty or mostly numbers, punctuation and symbols, which this model drops. "
                "Give texts with words, or use --model weft (WeftClassifier)."
            )
        embedder = self._fitted_embedder()
        if self.parser and embedder and embedder.reader_.pipeline:
            find_parser(self.parser)  # Only to refuse one that is not there.
        vectors = embedder.reader_.vectors if embedder else self._vectors(own_words, groups)
        reader = SentenceReader.of(vectors, edges, parser)
        coverage = _checker(reader, embedder).check(parts[0].words)
        sizes = (
            vectors.width + (embedder.embedding_model_.output.shape[-1] if embedder else 0),
            len(classes),
            int(self.width),
        )
        relations = len(relation_names(reader.labels)) if edges == "typed" else 0
        new_model = partial(seeded_classifier, self.structure, *sizes, convolution, relations, rng=rng)
        model = new_model()
        encoded, standard = [encoded_for(model, reader, part.words) for part in parts], None
        if embedder:
            embed = embedder._cached_dynamic if self.cache_embeddings else embedder._dynamic
            dynamic = [embed(part.words) for part in parts]
            standard = _standard(dynamic[0])
            encoded = [_with_dynamic(*pair, standard) for pair in zip(encoded, dynamic, strict=True)]

        train, *held = (Labelled(inputs, *part[1:]) for inputs, part in zip(encoded, parts, strict=True))

        size = min(int(self.batch_size), -(-len(train.texts) // _MIN_STEPS_AN_EPOCH))
        learn = partial(train_classifier, batch_size=size, learning_rate=float(rate), rng=rng)
        checked = held[0] if held else None
        history, best_epoch = learn(model, train, validation=checked, epochs=self.epochs, callbacks=callbacks)
        sharpness = None
        if self.calibrate and checked:
            logits = _logits(model, checked.texts)
            sharpness = fit_sharpness(logits, checked.targets, logits, held_worth)
        elif self.calibrate:
            unseen = hold_out(train.targets, _HELD_FROM_THE_TWIN, rng, groups=groups)
            shares = ~unseen * (1.0 if train.weights is None else train.weights)
            learn(twin := new_model(), train._replace(weights=shares / shares.mean()), epochs=best_epoch)
            logits = _logits(twin, train.texts)
            sharpness = fit_sharpness(logits[unseen], train.targets[unseen], logits, worth[unseen])

        if isinstance(vectors, EncoderVectors):
            vectors.cached = False  # Texts to classify would fill the cache without end.
        self.best_epoch_, self.sharpness_ = best_epoch, sharpness
        self.classes_, self.model_, self.history_, self.coverage_ = classes, model, history, coverage
        self.reader_, self.embedder_, self._standard = reader, embedder, standard
        return self

    def _vectors(self, texts: Iterable[Words], groups: Groups) -> SentenceVectors | EncoderVectors:
        if self.encoder is None:
            return SentenceVectors.select(self._static_vectors(), self._shared_words(texts, groups))
        # No text is pooled, so an export need not say how.
        return EncoderVectors(
            find_encoder(self.encoder, "mean", self.encoder_max_tokens), self.cache_embeddings
        )

    def _words(self, texts: list[str]) -> list[list[str]]:
        return first_words(texts, self.max_words)

    def _point_to(self, parser: Place | None) -> None:
        super()._point_to(parser)
        if self.embedder_:
            self.embedder_ = copy.copy(self.embedder_)
            self.embedder_._point_to(parser)

    def _fitted_embedder(self) -> ContextualEmbedder | None:
        if self.embedder is None:
            return None
        given = saving.load(self.embedder) if isinstance(self.embedder, str | os.PathLike) else self.embedder
        if not isinstance(given, ContextualEmbedder) or not hasattr(given, "model_"):
            raise UserError(
                "embedder is not a fitted ContextualEmbedder. Fit one, and pass it or its saved folder."
            )
        frozen = copy.copy(given)  # So that fitting the caller's embedder again leaves this model alone.
        frozen._point_to(self.parser)
        return frozen

    def _encode(self, words: Sequence[Words]) -> Encoded:
        from wordweft.models.thesis.convolutions import encoded_for

        encoded = encoded_for(self.model_, self.reader_, words)
        if self.embedder_ is None or self._standard is None:
            return encoded
        return _with_dynamic(encoded, self.embedder_._dynamic(words), self._standard)

    def _chunks(self, words: Sequence[Words]) -> Iterator[Encoded]:
        _checker(self.reader_, self.embedder_).check(words)
        return (self._encode(words[at : at + _TEXTS_AT_ONCE]) for at in range(0, len(words), _TEXTS_AT_ONCE))

    def _score(self, texts: list[str]) -> Scores:
        words = self._words(texts)
        logits = np.vstack([_logits(self.model_, chunk) for chunk in self._chunks(words)])
        return Scores(sharpened(logits, self.sharpness_), self.reader_.vectors.known_words(words))

    def _logits_of(self, texts: list[Words]) -> NDArray[np.float64]:
        known = self.reader_.vectors.known_words(texts)[:, None] > 0  # Or else the classes are level.
        return (self.sharpness_ or 1.0) * _logits(self.model_, self._encode(texts)) * known

    def _explain(self, texts: list[str], top: int) -> list[Explanation]:
        rows: list[Words] = list(map(tuple, self._words(texts)))
        tried = {words: worth_deleting(words, self._logits_of, top) for words in dict.fromkeys(rows)}
        found = {}
        with progress("Explaining", len(tried)) as advance:
            for words, effects in zip(tried, deletion_effects(tried, self._logits_of), strict=True):
                found[words] = ranked([*effects], range(len(effects)), np.array([*effects.values()]), top)
                advance(1)
        return [found[words].copy() for words in rows]

    def _draw(self, text: str, title: str) -> "Figure":
        words = clean(text).split()
        return draw_sentence(as_seen(self, words[: self.max_words]), (title, text), len(words))

    @float32_layers()
    def transform(self, texts: Texts) -> Vectors:
        """One row a text: the vector from which the last layer gives the classes."""
        check_is_fitted(self)
        from keras import Model

        from wordweft.models.thesis.inference import predict_texts

        body = Model(self.model_.input, self.model_.get_layer("classes").input)
        parts = [predict_texts(body, chunk) for chunk in self._chunks(self._words(check_texts(texts)))]
        return np.vstack([np.zeros((0, body.output.shape[-1]), np.float32), *parts])

    def fit_transform(self, texts: Texts, labels: Labels, **fit_params: Any) -> Vectors:
        rows = check_texts(texts)
        return self.fit(rows, labels, **fit_params).transform(rows)

    def __sklearn_tags__(self) -> Any:
        return replace(super().__sklearn_tags__(), transformer_tags=TransformerTags(preserves_dtype=[]))

    def _export(self, folder: Path) -> dict[str, Any]:
        write_network(self.model_, folder)
        if self.embedder_:
            self.embedder_.save(folder / _EMBEDDER_FOLDER)
        else:
            self.reader_.vectors.write(folder)
        learned = {name[:-1]: getattr(self, name) for name in _FITTED}
        return {**self.reader_.state(), **learned, "dynamic_standard": self._standard}

    def _restore(self, folder: Path, state: dict[str, Any]) -> None:
        self._distrust_parser(folder)
        self.model_, self.embedder_, self._standard = read_model(folder, state), None, None
        self.convolution = next((each for each in self.model_.layers if each.name == OWN), self.convolution)
        self.embedder = None  # The only embedder that a saved model may bring is the one inside it.
        if state["dynamic_standard"] is not None:
            self.embedder = embedder = saving.load(folder / _EMBEDDER_FOLDER)
            if isinstance(embedder, ContextualEmbedder):
                embedder._distrust_parser(folder)
            self.embedder_ = self._fitted_embedder()
            self._standard = np.array(state["dynamic_standard"], np.float32)
        vectors = self.embedder_.reader_.vectors if self.embedder_ else _saved_vectors(folder)
        self.reader_ = SentenceReader.restored(state, vectors, self.parser)
        for name in _FITTED:
            setattr(self, name, state[name[:-1]])


def _logits(model: Any, texts: Encoded) -> NDArray[np.float64]:
    from wordweft.models.thesis.inference import predict_texts

    return np.log(np.maximum(predict_texts(model, texts), np.finfo(np.float32).tiny), dtype=float)


def _checked_validation(validation: Any, classes: NDArray[Any]) -> tuple[list[str], NDArray[np.intp]]:
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise UserError("validation is not a pair. Pass validation=(texts, labels).")
    texts, labels = check_texts(validation[0]), np.asarray(validation[1], object).ravel().tolist()
    if not texts or len(texts) != len(labels):
        raise UserError(
            f"The validation set has {len(texts)} texts and {len(labels)} labels. Give one label a text."
        )
    index = {name: number for number, name in enumerate(classes.tolist())}
    targets = np.array([index.get(label, -1) for label in labels], np.intp)
    if (targets < 0).all():
        raise UserError("No validation label occurs among the training labels. Spell both the same way.")
    return texts, targets


def _saved_vectors(folder: Path) -> SentenceVectors | EncoderVectors:
    encoded = any(folder.glob("*.onnx"))
    return EncoderVectors(SentenceEncoder.read(folder)) if encoded else SentenceVectors.read(folder)


def _checker(reader: SentenceReader[Any], embedder: ContextualEmbedder | None) -> SentenceReader[Any]:
    """The reader whose warnings cover both, for the two share their vectors."""
    return embedder.reader_ if embedder and not reader.pipeline else reader


def _standard(dynamic: Vectors) -> Vectors:
    """Each dynamic feature's mean, and the factor that gives the centred vectors their length."""
    mean = dynamic.mean(axis=0, dtype=np.float64)
    length = np.sqrt(dynamic.var(axis=0, dtype=np.float64).sum())
    return np.stack([mean, np.full_like(mean, DYNAMIC_LENGTH / max(length, 1e-3))]).astype(np.float32)


def _with_dynamic(encoded: Encoded, dynamic: Vectors, standard: Vectors) -> Encoded:
    return replace(encoded, dynamic=(dynamic - standard[0]) * standard[1])
