"""InducT-GCN and its linear relatives: train on one graph, then classify new text without it."""

import os
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from wordweft.models.base import (
    Labels,
    Texts,
    check_training_set,
)
from wordweft.models.induct.builder import CorpusGraphBuilder
from wordweft.models.induct.inductive import FrozenWeights, word_messages
from wordweft.models.induct.pretrained import start_from_vectors
from wordweft.models.induct.propagation import S2GC_POWERS, SGC_POWERS
from wordweft.models.induct.settings import Prepared
from wordweft.models.induct.trained import InductiveClassifier

if TYPE_CHECKING:
    import keras

    from wordweft.models.induct.whole_graph import GraphTrainer
    from wordweft.models.training.callbacks import Callbacks


@dataclass(frozen=True)
class PreparedGraph(Prepared):
    graph: CorpusGraphBuilder
    trainer: "GraphTrainer"
    graph_seconds: float


@dataclass(eq=False, repr=False, kw_only=True)
class InductGCNClassifier(InductiveClassifier):
    """InducT-GCN (Wang, Han and Poon, 2022), with the settings of its section 5.3 as defaults.

    Loading and predicting need only NumPy and SciPy.

    Args:
        hidden_units: The width of the first layer.
        dropout: The rate in each layer.
        learning_rate: Adam's.
        epochs: The most to run.
        patience: Stop once this many epochs in a row miss the best validation loss before them.
        validation_fraction: The share of rows whose labels are held out. They stay in the graph.
        window_size: Words co-occur within windows of this many.
        min_count: Rarer words are dropped.
        min_texts: So are words that fewer texts have, which would give those texts away. The paper has 1.
        group_copies: Near-copies count as one text, and are held out together. The paper does not group them.
        vectors: A name or a file of word vectors to start the first layer from, instead of at random.
        class_weight: "balanced", or a dict from label to its rows' weight in the loss.
        calibrate: Fit the confidence to the validation rows. Otherwise it is equation 11's, which is near 1.
        max_vocabulary: A larger vocabulary is refused.
        max_memory_gb: A graph that would need more is refused. The default is the machine's memory.
        random_state: Decides the first weights, the dropout and the validation rows.

    Attributes:
        classes_: The labels, sorted.
        vocabulary_: The words of the graph.
        history_: The training and validation loss of each epoch.
        sharpness_: The factor that calibration found, or None for a model that is not calibrated.
        word_vectors_: The words' hidden vectors, as gensim's `KeyedVectors`.
        model_: The Keras model of two `GCNConv` layers that was trained.
        inductive_model_: The Keras model around one `InductiveGCN` layer. It is equal to `predict_proba` on
            every text with a known word.
    """

    _powers: ClassVar[tuple[int, ...]] = SGC_POWERS

    vectors: str | os.PathLike[str] | None = None

    def fit(
        self,
        texts: Texts,
        labels: Labels,
        sample_weight: ArrayLike | None = None,
        callbacks: "Callbacks | None" = None,
    ) -> Self:
        """`sample_weight` has one number a text. `callbacks` is a list of Keras callbacks."""
        return self.fit_prepared(self.prepare(texts, labels), sample_weight, callbacks)

    def prepare(self, texts: Texts, labels: Labels) -> PreparedGraph:
        """Build the graph and the training step once, for fits that differ only in their seed."""
        self._check_can_train()
        rows, classes, targets = check_training_set(texts, labels)
        started = perf_counter()
        graph = self._graph(rows)
        seconds = perf_counter() - started

        from wordweft.models.induct.whole_graph import GraphTrainer

        build = partial(self._graph_model, len(graph.vocabulary_), self.hidden_units, len(classes))
        trainer = GraphTrainer(build, graph.features_, graph.adjacency_, len(rows))
        return PreparedGraph(classes, targets, graph.groups_, rows, self._shaping(), graph, trainer, seconds)

    def fit_prepared(
        self,
        prepared: PreparedGraph,
        sample_weight: ArrayLike | None = None,
        callbacks: "Callbacks | None" = None,
    ) -> Self:
        """The same model as `fit` gives on the texts and labels that went into `prepare`."""
        prepared = self._own(prepared, self.prepare)
        run, graph, trainer = self._new_run(prepared, sample_weight), prepared.graph, prepared.trainer
        words = graph.vocabulary_.words
        first, second = (trainer.model.get_layer(name) for name in ("first_layer", "second_layer"))

        def start() -> None:
            if self.vectors is not None:
                first.kernel.assign(start_from_vectors(first.kernel.numpy(), words, self.vectors))

        history = trainer.fit(run, callbacks, start)

        word_hidden = word_messages(graph.adjacency_, trainer.hidden(), len(words), self._powers)
        learned = (weight.numpy() for weight in (first.kernel, first.bias, second.kernel, second.bias))
        return self._keep(FrozenWeights(*[*learned, word_hidden, graph.idf_]), history, graph, run)

    @property
    def model_(self) -> "keras.Model":
        check_is_fitted(self)
        weights = self.weights_
        words, hidden_units = weights.hidden_kernel.shape
        model = self._graph_model(words, hidden_units, len(self.classes_))
        model.set_weights(
            [weights.hidden_kernel, weights.hidden_bias, weights.output_kernel, weights.output_bias]
        )
        return model

    @property
    def inductive_model_(self) -> "keras.Model":
        check_is_fitted(self)
        from wordweft.models.induct.model import inductive_model

        words, hidden_units = self.weights_.hidden_kernel.shape
        model = inductive_model(words, hidden_units, len(self.classes_), self._activation, self.sharpness_)
        model.set_weights([getattr(self.weights_, weight.name) for weight in model.weights])
        return model

    def _graph_model(self, words: int, hidden_units: int, classes: int) -> "keras.Model":
        from wordweft.models.induct.model import graph_model

        return graph_model(words, hidden_units, classes, self.dropout, self._activation, self._powers)


class InductSGCClassifier(InductGCNClassifier):
    """InducT-SGC: InducT-GCN without the ReLU, so two linear steps of propagation. Same parameters."""

    _activation = None


class InductS2GCClassifier(InductSGCClassifier):
    """InducT-S²GC: InducT-SGC averaged over two to five steps of propagation. Same parameters."""

    _powers = S2GC_POWERS
