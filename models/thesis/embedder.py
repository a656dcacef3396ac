"""The thesis's contextual word embeddings (section 3.3), learned by predicting the next word."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import chain, compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from wordweft.errors import UserError, warn
from wordweft.models.base import Texts, check_texts, draw_seed
from wordweft.models.cache import cached_embeddings
from wordweft.models.copies import copy_groups
from wordweft.models.parameters import check_sentence_params
from wordweft.models.parsing.parser import Words, find_parser
from wordweft.models.saving.keras_files import write_network
from wordweft.models.thesis import prefixes
from wordweft.models.thesis.batches import MAX_WORDS, Vectors
from wordweft.models.thesis.cleaning import clean
from wordweft.models.thesis.graph import node_counts
from wordweft.models.thesis.parser_choice import SentenceEstimator
from wordweft.models.thesis.prefix_parsing import parse_ahead
from wordweft.models.thesis.reader import STATE_VERSION, Place, SentenceReader, read_model
from wordweft.models.thesis.vectors import SentenceVectors
from wordweft.models.training.checkpoint import Checkpoint

if TYPE_CHECKING:
    from wordweft.models.training.callbacks import Callbacks

STRUCTURES = ("elmo", "arma", "arma-elmo")

_MOST_HELD_OUT = 0.1
_SENTENCES_CHECKED = 5_000
_FITTED = ("vocabulary_", "history_", "coverage_", "perplexity_", "unigram_perplexity_", "sizes_")


@dataclass(eq=False, repr=False)
class ContextualEmbedder(SentenceEstimator):
    """One vector a word, which depends on its sentence (Himes, 2024, section 3.3).

    A vector is the word's static vector, then tanh of the summed outputs of a next-word model's layers.

    Args:
        structure: `elmo` (two Bi-LSTMs), `arma` (ARMAConv on the sentence graph) or `arma-elmo` (both).
        vectors: A name or a file of static word vectors, by default `word2vec`. They stay frozen.
        parser: A spaCy pipeline's name or folder; by default `WORDWEFT_PARSER`, or else `en_core_web_sm`.
            `elmo` needs none.
        steps: Batches to train on. The sentences are gone through as often as that takes. With 0, the
            layers keep their random weights, which makes a control for what training adds.
        width: Of each layer, and so of the dynamic part of a vector.
        batch_size: Prefixes in a step.
        learning_rate: Adam's at the first step. It falls in a straight line to zero.
        min_count: Words seen less often are read but never predicted.
        min_texts: So are words that fewer texts have, and a saved model does not hold them.
        group_copies: Count near-copies as one text, and hold out no copy of a sentence that is trained on.
        held_out: Sentences kept back for the perplexity, at most a tenth.
        checkpoint: A file that training writes every `checkpoint_every` steps, and resumes from if it exists.
            A loaded model has none, whatever it was saved with.

    Attributes:
        model_: The next-word Keras model.
        embedding_model_: Its layers, rewired to give the dynamic vectors.
        vocabulary_: The words that `model_` predicts, in the order of its outputs.
        history_: `loss`, the mean of each hundred steps.
        perplexity_: On the held-out sentences, by the exact softmax. None if they offer nothing to predict.
        unigram_perplexity_: That of the training words' frequencies, on the same words.
        coverage_: The share of the words that have a static vector.
        sizes_: The numbers of `train` and `held_out` sentences, and of training `prefixes`.
    """

    structure: str = "arma-elmo"
    _: KW_ONLY
    vectors: Place | None = None
    parser: Place | None = None
    steps: int = 4_000
    width: int = 64
    batch_size: int = 256
    learning_rate: float = 0.01
    min_count: int = 10
    min_texts: int = 2
    group_copies: bool = True
    held_out: int = 1_000
    checkpoint: Place | None = None
    checkpoint_every: int = 500
    random_state: int | np.random.RandomState | None = None

    def fit(self, texts: Texts, labels: object = None, *, callbacks: "Callbacks | None" = None) -> Self:
        """Learn from raw sentences. One that repeats another counts once. `labels` is ignored.

        To Keras `callbacks`, an epoch is a hundred steps. They see `loss`, and `val_loss` if any sentences
        are held out, which is the logarithm of the perplexity.
        """
        check_sentence_params(self.get_params(), STRUCTURES)
        parser = find_parser(self.parser) if "arma" in self.structure else None
        originals = {sentence: text for text in check_texts(texts) if (sentence := clean(text))}
        sentences = list(originals)
        run = self._describe_run(sentences, parser.fingerprint if parser else "")
        # A run that may be resumed has to draw the same seed again.
        seed = (
            int(run[:7], 16)
            if self.checkpoint and self.random_state is None
            else draw_seed(self.random_state)
        )
        rng = np.random.default_rng(seed)
        sentences = [sentences[row] for row in rng.permutation(len(sentences))]
        kept_back = min(self.held_out, int(_MOST_HELD_OUT * len(sentences)))
        train = sentences[kept_back:]
        groups = copy_groups([originals[each] for each in sentences], self.group_copies)
        held_out = list(compress(sentences, ~np.isin(groups[:kept_back], groups[kept_back:])))

        frequent = prefixes.count_vocabulary(train, self.min_count)
        shared = self._shared_words(map(str.split, train), groups[kept_back:])
        vocabulary = {word: count for word, count in frequent.items() if word in shared}
        index = {word: number for number, word in enumerate(vocabulary)}
        targets = sum(vocabulary.values()) - sum(sentence.partition(" ")[0] in index for sentence in train)
        if len(vocabulary) < 2 or not targets:
            raise UserError(
                f"The sentences have too few words seen {self.min_count} times or more, in at least "
                f"{self.min_texts} texts, to learn from. Give more, or lower min_count or min_texts."
            )
        if long := sum(sentence.count(" ") > prefixes.MAX_PREFIX for sentence in train):
            warn(
                f"{long:,} of the texts are so long that a word is predicted from only the "
                f"{prefixes.MAX_PREFIX} before it. Give one sentence a text."
            )
        vectors = SentenceVectors.select(self._static_vectors(), vocabulary)
        reader = SentenceReader.of(vectors, "both" if parser else None, parser)
        coverage = reader.check([sentence.split() for sentence in train[:_SENTENCES_CHECKED]])

        unseen = list(prefixes.shards(held_out, index))

        def parse() -> None:
            if parser:
                reached = prefixes.shards_reached(train, index, self.batch_size, int(self.steps))
                total = min(targets, int(self.steps) * int(self.batch_size)) + sum(map(len, unseen))
                parse_ahead(parser, chain(unseen, reached), total)

        from wordweft.models.thesis import embedder_model, embedder_training
        from wordweft.models.training.seeding import draw_weights

        counts = np.array(list(vocabulary.values()))
        model = embedder_model.next_word_model(self.structure, vectors.width, len(counts), int(self.width))
        draw_weights(model, rng)
        checkpoint = None
        if self.checkpoint:
            run = f"{run} {seed} {vectors.name} {vectors.width}"
            run += f" {len(vocabulary)}" if len(vocabulary) < len(frequent) else ""
            checkpoint = Checkpoint(Path(self.checkpoint), run, self.checkpoint_every)
        losses = embedder_training.train_next_word(
            model,
            prefixes.schedule(train, index, self.batch_size, seed),
            reader.encode,
            counts,
            steps=int(self.steps),
            batch_size=self.batch_size,
            learning_rate=float(self.learning_rate),
            seed=seed,
            checkpoint=checkpoint,
            prepare=parse,
            held_out=unseen,
            callbacks=callbacks,
        )
        measured = embedder_training.perplexities(model, unseen, reader.encode, counts)

        self.model_, self.embedding_model_, self.reader_ = (
            model,
            embedder_model.embedding_model(model),
            reader,
        )
        self.vocabulary_, self.history_, self.coverage_ = list(vocabulary), {"loss": losses}, coverage
        self.perplexity_ = measured[0] if measured else None
        self.unigram_perplexity_ = measured[1] if measured else None
        self.sizes_ = {"train": len(train), "held_out": len(held_out), "prefixes": targets}
        return self

    def words(self, texts: Texts) -> list[list[str]]:
        """Each text's cleaned words, one for each row that `transform` gives."""
        return [clean(text).split() for text in check_texts(texts)]

    def transform(self, texts: Texts) -> list[Vectors]:
        """For each text, an array with a row a word: its static vector, then its dynamic one."""
        check_is_fitted(self)
        words = self.words(texts)
        if not words:
            return []
        self.reader_.check(words)
        if long := sum(len(text) > MAX_WORDS for text in words):
            warn(
                f"{long:,} of the texts have more than {MAX_WORDS:,} words. Every word gets a vector, "
                f"but its context ends with its own stretch of {MAX_WORDS:,}."
            )
        static = self.reader_.vectors.lookup([word for text in words for word in text or [""]])
        nodes = np.split(np.hstack([static, self._dynamic(words)]), np.cumsum(node_counts(words))[:-1])
        return [rows[: len(text)] for rows, text in zip(nodes, words, strict=True)]

    def fit_transform(
        self, texts: Texts, labels: object = None, *, callbacks: "Callbacks | None" = None
    ) -> list[Vectors]:
        rows = check_texts(texts)
        return self.fit(rows, callbacks=callbacks).transform(rows)

    def _dynamic(self, texts: Sequence[Words]) -> Vectors:
        """The dynamic vector of each node of the texts, end to end."""
        from wordweft.models.thesis.inference import predict_nodes

        stretches = [
            text[at : at + MAX_WORDS] for text in texts for at in range(0, len(text) or 1, MAX_WORDS)
        ]
        return predict_nodes(self.embedding_model_, self.reader_.encode(stretches))

    def _cached_dynamic(self, texts: Sequence[Words]) -> Vectors:
        """`_dynamic`, kept on disk for the next classifier that trains on these texts."""
        parser, vectors = self.reader_.parser(), self.reader_.vectors
        digest = hashlib.sha256(json.dumps([STATE_VERSION, parser and parser.fingerprint, texts]).encode())
        digest.update(vectors.inputs(sorted({word for text in texts for word in text})).tobytes())
        for weight in self.embedding_model_.get_weights():
            digest.update(weight.tobytes())
        return cached_embeddings(digest.hexdigest()[:32], lambda: self._dynamic(texts))

    def _describe_run(self, sentences: list[str], parser: str) -> str:
        names = ("structure", "steps", "width", "batch_size", "learning_rate", "min_count", "held_out")
        settings = [
            parser,
            Path(self.vectors or "word2vec").name,
            *(str(getattr(self, name)) for name in names),
        ]
        digest = hashlib.sha256(json.dumps(settings).encode())
        for sentence in sentences:
            digest.update(f"{sentence}\n".encode())
        return digest.hexdigest()

    def _export(self, folder: Path) -> dict[str, Any]:
        write_network(self.model_, folder)
        self.reader_.vectors.write(folder)
        return {**self.reader_.state(), **{name[:-1]: getattr(self, name) for name in _FITTED}}

    def _restore(self, folder: Path, state: dict[str, Any]) -> None:
        from wordweft.models.thesis.embedder_model import embedding_model

        self.checkpoint = None  # A later `fit` would write there.
        self.model_ = read_model(folder, state)
        self.embedding_model_ = embedding_model(self.model_)
        self.reader_ = SentenceReader.restored(state, SentenceVectors.read(folder), self.parser)
        self._distrust_parser(folder)
        for name in _FITTED:
            setattr(self, name, state[name[:-1]])
