"""InducT-GCN and its linear relatives: train on one graph, then classify new text without it."""

import os
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from wordweft.errors import UserError
from wordweft.models.base import Labels, Scores, Texts, check_training_set
from wordweft.models.convolutions import NAMES, TakesConvolution, check_convolution
from wordweft.models.encoder.choice import EncoderSettings
from wordweft.models.induct.builder import CorpusGraphBuilder
from wordweft.models.induct.graph import edges_of, with_vectors
from wordweft.models.induct.inductive import FrozenWeights, word_messages
from wordweft.models.induct.mixture import Mixture
from wordweft.models.induct.pretrained import start_from_vectors
from wordweft.models.induct.propagation import S2GC_POWERS, SGC_POWERS
from wordweft.models.induct.settings import Prepared, Run, TrainingLabels
from wordweft.models.induct.tokens import Documents
from wordweft.models.induct.trained import InductiveClassifier
from wordweft.models.parameters import memory_limit
from wordweft.models.words import split_words

if TYPE_CHECKING:
    import keras

    from wordweft.models.induct.trained import Frozen
    from wordweft.models.training.callbacks import Callbacks


@dataclass(frozen=True)
class PreparedGraph(Prepared):
    graph: CorpusGraphBuilder
    documents: Documents
    features: sparse.csr_array
    mixture: Mixture | None
    trainer: Any
    """A `GraphTrainer`, or for another convolution a `ConvolvedTrainer`."""
    graph_seconds: float


@dataclass(eq=False, repr=False, kw_only=True)
class InductGCNClassifier(TakesConvolution, InductiveClassifier, EncoderSettings):
    """InducT-GCN (Wang, Han and Poon, 2022), with the settings of its section 5.3 as defaults.

    Loading and predicting need no Keras, unless there is a `convolution`.

    Args:
        convolution: "arma", "gat", "sage", "gin", or a Keras layer on `[x, a]`. Two copies of it then stand
            between a projection of the features and a dense layer. None and "gcn" are the paper's model.
        encoder: A sentence encoder, as for `WeftClassifier`, with `encoder_pooling` and `encoder_max_tokens`.
            Its vectors start the texts' nodes, and its own prediction is mixed in.
        hidden_units: The width of the first layer.
        dropout: The rate in each layer.
        learning_rate: Adam's.
        epochs: The most to run.
        patience: Stop once this many epochs in a row miss the best validation loss before them. Unless
            `min_texts` is 1, as many epochs at the start do not count.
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
        encoder_share_: The encoder's share of the scores, which the validation rows set. 0 without one.
        word_vectors_: The words' hidden vectors, as gensim's `KeyedVectors`.
        model_: The Keras model that was trained, which by default is two `GCNConv` layers.
        inductive_model_: The Keras model around one `InductiveGCN` layer. It is equal to `predict_proba` on
            every text with a known word. A model with a `convolution` or an `encoder` has none.
    """

    _powers: ClassVar[tuple[int, ...]] = SGC_POWERS
    _mixture: Mixture | None = field(default=None, init=False)

    convolution: "str | keras.Layer | None" = None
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
        if self._has_convolution:
            check_convolution(self.convolution, [name for name in NAMES if name != "rgcn"])
            if not self._relu:
                raise UserError(
                    f"{type(self).__name__} is linear. For a convolution, use InductGCNClassifier."
                )
        encoder, started = self._find_encoder(), perf_counter()
        graph = self._graph(rows)
        seconds, documents, mixture = perf_counter() - started, graph.documents_, None
        if encoder:
            known = TrainingLabels(classes, targets, graph.groups_)
            mixture, vectors = Mixture.of(encoder, rows, known, self.min_texts)
            documents = replace(documents, vectors=vectors)
        features = with_vectors(graph.features_, documents.vectors)
        trainer = self._trainer_for(graph, features, len(classes))
        common = classes, targets, graph.groups_, rows, self._shaping()
        return PreparedGraph(*common, graph, documents, features, mixture, trainer, seconds)

    def fit_prepared(
        self,
        prepared: PreparedGraph,
        sample_weight: ArrayLike | None = None,
        callbacks: "Callbacks | None" = None,
    ) -> Self:
        """The same model as `fit` gives on the texts and labels that went into `prepare`."""
        prepared = self._own(prepared, self.prepare)
        run, vocabulary = self._new_run(prepared, sample_weight), prepared.graph.vocabulary_
        kernel = prepared.trainer.model.trainable_weights[0]

        def start() -> None:
            if self.vectors is not None:
                kernel.assign(start_from_vectors(kernel.numpy(), vocabulary.words, self.vectors))

        history = prepared.trainer.fit(run, callbacks, start)
        weights, self._mixture = self._frozen(prepared), prepared.mixture
        return self._keep(weights, history, vocabulary, prepared.documents, run)

    @property
    def encoder_share_(self) -> float:
        check_is_fitted(self)
        return float(self._mixture.share) if self._mixture else 0.0

    @property
    def model_(self) -> "keras.Model":
        check_is_fitted(self)
        if not isinstance(weights := self.weights_, FrozenWeights):
            return weights.network
        width, hidden_units = weights.hidden_kernel.shape
        model = self._graph_model(width, hidden_units, len(self.classes_))
        model.set_weights(
            [weights.hidden_kernel, weights.hidden_bias, weights.output_kernel, weights.output_bias]
        )
        return model

    @property
    def inductive_model_(self) -> "keras.Model":
        check_is_fitted(self)
        if self._mixture or not isinstance(self.weights_, FrozenWeights):
            raise UserError("InductiveGCN has no other convolution and no encoder. Use predict_proba.")
        from wordweft.models.induct.model import inductive_model

        words, hidden_units = self.weights_.hidden_kernel.shape
        model = inductive_model(words, hidden_units, len(self.classes_), self._activation, self.sharpness_)
        model.set_weights([getattr(self.weights_, weight.name) for weight in model.weights])
        return model

    @property
    def _has_convolution(self) -> bool:
        return self.convolution not in (None, "gcn")

    def _trainer_for(self, graph: CorpusGraphBuilder, features: sparse.csr_array, classes: int) -> Any:
        from wordweft.models.induct.convolved import ConvolvedTrainer, convolved_model
        from wordweft.models.induct.whole_graph import GraphTrainer

        sizes, adjacency = (features.shape[1], self.hidden_units, classes), graph.adjacency_
        if not self._has_convolution:
            return GraphTrainer(partial(self._graph_model, *sizes), features, adjacency, len(graph.groups_))
        build = partial(convolved_model, *sizes, self.dropout, self.convolution)
        return ConvolvedTrainer(build, features, edges_of(adjacency), memory_limit(self.max_memory_gb))

    def _graph_model(self, width: int, hidden_units: int, classes: int) -> "keras.Model":
        from wordweft.models.induct.model import graph_model

        return graph_model(width, hidden_units, classes, self.dropout, self._activation, self._powers)

    def _frozen(self, prepared: PreparedGraph) -> "Frozen":
        """What predicting needs, copied out of the prepared network, which the next fit trains again."""
        graph, learned = prepared.graph, prepared.trainer.model.get_weights()
        if not self._has_convolution:
            hidden = word_messages(graph.adjacency_, prepared.trainer.hidden(), len(graph.idf_), self._powers)
            return FrozenWeights(*[*learned, hidden, graph.idf_])
        from wordweft.models.induct.joined import JoinedNetwork

        network, edges = prepared.trainer.build(), edges_of(graph.adjacency_)
        network.set_weights(learned)
        return JoinedNetwork.of(network, prepared.features, edges, graph.idf_, prepared.documents)

    def _calibrate(self, documents: Documents, run: Run) -> float | None:
        """The share and the confidence are set before the encoder's SVM has seen the validation rows."""
        if not self._mixture or documents.vectors is None:
            return super()._calibrate(documents, run)
        held_out, rows, typical = self._judged(documents, run)
        mixture = self._mixture.trained(documents.vectors, run, ~run.held_out)
        sample = held_out if len(held_out) else typical
        graph = self.weights_.scores(sample, self._relu)
        self._mixture = mixture.scaled(graph, sample.vectors)
        if len(held_out):
            known = run.labels.targets[rows], run.sample_weight[rows]
            self._mixture = self._mixture.shared(graph, held_out.vectors, *known)
        sharpness = super()._calibrate(documents, run)
        self._mixture = self._mixture.trained(documents.vectors, run, np.ones(len(documents), bool))
        return sharpness

    def _encode(self, texts: list[str]) -> Documents:
        return replace(
            super()._encode(texts), vectors=self._mixture.vectors(texts) if self._mixture else None
        )

    def _scores(self, documents: Documents, calibrated: bool = True) -> NDArray[np.float64]:
        if not self._mixture:
            return super()._scores(documents, calibrated)
        return self._mixture.scores(super()._scores(documents), documents.vectors)

    def _score(self, texts: list[str]) -> Scores:
        scores = super()._score(texts)
        if self._mixture and self._mixture.share:
            for row in np.flatnonzero(scores.known_words == 0):
                scores.known_words[row] = sum(map(self._mixture.encoder.knows, split_words(texts[row])))
        return scores

    def _export(self, folder: Path) -> dict[str, Any]:
        state = super()._export(folder)
        if self._mixture:
            self._mixture.write(folder)
        return {**state, "mixture": bool(self._mixture)}

    def _weights_class(self, state: dict[str, Any]) -> "type[Frozen]":
        if not state.get("predicts_with_keras"):
            return FrozenWeights
        from wordweft.models.induct.joined import JoinedNetwork

        return JoinedNetwork

    def _restore(self, folder: Path, state: dict[str, Any]) -> None:
        super()._restore(folder, state)
        self._mixture = Mixture.read(folder) if state.get("mixture") else None
        self._use_saved(self._mixture.encoder if self._mixture else None)
        if self.convolution is None and not isinstance(self.weights_, FrozenWeights):
            self.convolution = self.weights_.layer  # A manifest cannot hold a layer.


class InductSGCClassifier(InductGCNClassifier):
    """InducT-SGC: InducT-GCN without the ReLU, so two linear steps of propagation. Same parameters."""

    _activation = None


class InductS2GCClassifier(InductSGCClassifier):
    """InducT-S²GC: InducT-SGC averaged over two to five steps of propagation. Same parameters."""

    _powers = S2GC_POWERS
