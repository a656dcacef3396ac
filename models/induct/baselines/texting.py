"""TextING: one small graph a document, over frozen word vectors."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from wordweft.models import backend
from wordweft.models.induct.baselines.batched import BatchedClassifier
from wordweft.models.induct.baselines.batches import Collate, word_graphs
from wordweft.models.induct.tokens import Vocabulary
from wordweft.models.parameters import MAX_VOCABULARY
from wordweft.models.saving.keras_files import read_network, write_network
from wordweft.models.vectors.store import default_vectors

if TYPE_CHECKING:
    import keras


@dataclass(eq=False, repr=False, kw_only=True)
class TextINGClassifier(BatchedClassifier):
    """TextING (Zhang et al., 2020), with that paper's settings and InducT-GCN's tokens and stopping rule.

    A saved model carries the vectors of its training words and of the file's 100,000 commonest.

    Args:
        vectors: A name or a file of word vectors. They stay frozen. The default is GloVe.
        hidden_units: The width of a node's state.
        steps: Gated updates of the nodes.
        window_size: Words are joined within windows of this many.

    The other parameters, `fit`, `classes_`, `vocabulary_` and `history_` are as for `InductGCNClassifier`.
    """

    _is_sparse = True

    hidden_units: int = 96
    steps: int = 2
    window_size: int = 3
    learning_rate: float = 0.005
    max_vocabulary: int = MAX_VOCABULARY
    calibrate: bool = True

    def _vector_source(self) -> str | os.PathLike[str]:
        return default_vectors("glove") if self.vectors is None else self.vectors

    def _build(self, words: int, table: NDArray[np.float32] | None, classes: int) -> "keras.Model":
        assert table is not None
        from wordweft.models.induct.baselines.networks import texting

        return texting(table, self.hidden_units, self.steps, classes, self.dropout)

    def _collator(self) -> Collate:
        return partial(word_graphs, window_size=self.window_size)

    def _export(self, folder: Path) -> dict[str, Any]:
        self.vocabulary_.write(folder)
        write_network(self.model_, folder)
        return {"history": self.history_, "sharpness": self.sharpness_}

    def _restore(self, folder: Path, state: dict[str, Any]) -> None:
        with backend.sparse_device():
            self.model_ = read_network(folder, "adjacency")
        self.vocabulary_ = Vocabulary.read(folder)
        self.history_, self.sharpness_ = state["history"], state["sharpness"]
