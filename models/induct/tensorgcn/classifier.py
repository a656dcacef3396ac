"""The estimator of inductive TensorGCN."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from wordweft.models import backend
from wordweft.models.base import Labels, Texts, check_training_set
from wordweft.models.induct.baselines.cnn_lstm import SequenceBaseline
from wordweft.models.induct.builder import CorpusGraphBuilder
from wordweft.models.induct.graph import join, normalize, tf_idf
from wordweft.models.induct.settings import Run, TrainingLabels
from wordweft.models.induct.tensorgcn.graphs import Pairs, arcs, similar, word_edges
from wordweft.models.induct.tensorgcn.inductive import GRAPHS, ProjectedWeights, TensorWeights
from wordweft.models.induct.tokens import Vocabulary, tokenize
from wordweft.models.induct.trained import InductiveClassifier
from wordweft.models.parsing.parser import Parser, find_parser
from wordweft.models.parsing.trust import Untrusted

if TYPE_CHECKING:
    import keras

    from wordweft.models.training.callbacks import Callbacks

# Each pair of arrays in `TensorWeights`, and the Keras layers whose weights lie side by side in it.
_WITHIN = {
    "hidden": [f"first_{graph}" for graph in GRAPHS],
    "output": [f"second_{graph}" for graph in GRAPHS],
}
_BETWEEN = {"hidden_between": ["first_between"], "output_between": ["second_between"]}
_LSTM_WIDTH = 100


@dataclass(eq=False, repr=False, kw_only=True)
class InductTensorGCNClassifier(InductiveClassifier):
    """TensorGCN (Liu et al., 2020) on InducT-GCN's inputs, so that it labels texts that it never saw.

    It trains on three graphs of the training texts, whose words are joined by PMI, by dependency arcs and by
    an LSTM's states. Unlike Liu et al.'s, the step between the graphs has no weights, which with few labels
    cost accuracy. Training needs Keras and a spaCy pipeline. Predicting needs neither.

    Args:
        hidden_units: The width of the first layer in each graph. `transform` gives the three side by side.
        similarity: The cosine above which the LSTM's states at two words join them.
        parser: A spaCy pipeline's name or folder. The default is `WORDWEFT_PARSER`, or `en_core_web_sm`.

    The other parameters and the attributes are as for `InductGCNClassifier`, less `inductive_model_`,
    `convolution` and `encoder`.
    """

    weights_: TensorWeights = field(init=False)

    similarity: float = 0.95
    parser: str | os.PathLike[str] | None = None

    def fit(
        self,
        texts: Texts,
        labels: Labels,
        sample_weight: ArrayLike | None = None,
        callbacks: "Callbacks | None" = None,
    ) -> Self:
        """`sample_weight` has one number a text. `callbacks` do not see the LSTM's epochs."""
        self._check_can_train()
        rows, classes, targets = check_training_set(texts, labels)
        graph = self._graph(rows)
        run = self._new_run(TrainingLabels(classes, targets, graph.groups_), sample_weight)
        adjacencies = self._adjacencies(rows, graph, self._similar_words(graph, run))

        from keras import ops

        from wordweft.models.induct.tensorgcn.model import first_layer, tensor_model
        from wordweft.models.induct.whole_graph import FullGraphTrainer
        from wordweft.models.layers import PreparedMatrix

        with backend.sparse_device():
            model = tensor_model(len(graph.vocabulary_), self.hidden_units, len(classes), self.dropout)
            whole = [
                PreparedMatrix(graph.features_),
                *(PreparedMatrix(a, symmetric=True) for a in adjacencies),
            ]
            document_rows = [PreparedMatrix(a[: len(rows)]) for a in adjacencies]
            history = FullGraphTrainer(model, whole + document_rows).fit(run, callbacks)
            hidden = ops.convert_to_numpy(first_layer(model)(whole))

        learned = {
            f"{name}_{part}": np.hstack([getattr(model.get_layer(layer), part).numpy() for layer in layers])
            for name, layers in _WITHIN.items()
            for part in ("kernel", "bias")
        }
        word_hidden = hidden[len(rows) :].reshape(len(graph.vocabulary_), -1)
        weights = TensorWeights(**learned, word_hidden=word_hidden, idf=graph.idf_)
        return self._keep(weights, history, graph.vocabulary_, graph.documents_, run)

    @property
    def model_(self) -> "keras.Model":
        check_is_fitted(self)
        from wordweft.models.induct.tensorgcn.model import tensor_model

        words, hidden_units = len(self.vocabulary_), len(self.weights_.output_kernel)
        projected = isinstance(self.weights_, ProjectedWeights)
        model = tensor_model(words, hidden_units, len(self.classes_), self.dropout, projected)
        for name, layers in (_WITHIN | _BETWEEN if projected else _WITHIN).items():
            parts = (
                np.hsplit(getattr(self.weights_, f"{name}_{p}"), len(layers)) for p in ("kernel", "bias")
            )
            for layer, *arrays in zip(layers, *parts, strict=True):
                model.get_layer(layer).set_weights(arrays)
        return model

    def _export(self, folder: Path) -> dict[str, Any]:
        return {**super()._export(folder), "projected": isinstance(self.weights_, ProjectedWeights)}

    def _weights_class(self, state: dict[str, Any]) -> type[TensorWeights]:
        return ProjectedWeights if state["projected"] else TensorWeights

    def _restore(self, folder: Path, state: dict[str, Any]) -> None:
        super()._restore(folder, state)
        if self.parser is not None:  # Fitting again would load it.
            self.parser = Untrusted.of(self.parser, folder)

    def _adjacencies(
        self, texts: list[str], graph: CorpusGraphBuilder, similar_words: Iterator[Pairs]
    ) -> list[sparse.csr_array]:
        """In the order of `GRAPHS`."""
        edges, _ = tf_idf(graph.documents_, graph.idf_)
        related = _arcs(texts, graph.vocabulary_, find_parser(self.parser)), similar_words
        others = (word_edges(pairs, graph.documents_, self.max_memory_gb) for pairs in related)
        return [graph.adjacency_, *(normalize(join(edges, each)) for each in others)]

    def _similar_words(self, graph: CorpusGraphBuilder, run: Run) -> Iterator[Pairs]:
        """With the same seed the LSTM holds out the same rows, so the graph is not fitted to their labels."""
        from wordweft.models.induct.tensorgcn.model import lstm_states

        lstm = SequenceBaseline(
            structure="lstm",
            width=_LSTM_WIDTH,
            dropout=self.dropout,
            epochs=self.epochs,
            patience=self.patience,
            validation_fraction=self.validation_fraction,
            random_state=run.seed,
        )
        prepared = lstm._prepare_encoded([], run.labels, graph.vocabulary_, graph.documents_)
        for ids, states in lstm_states(lstm._train(prepared, run.weights).model_, prepared.documents):
            yield similar(ids, states, self.similarity)


def _arcs(texts: list[str], vocabulary: Vocabulary, parser: Parser) -> Iterator[Pairs]:
    """Stop words and rare words have no node, but the parser needs them."""
    tokens = [words for words in map(tokenize, texts) if words]
    for words, heads in zip(tokens, parser.heads(tokens), strict=True):
        yield arcs(words, heads, vocabulary)
