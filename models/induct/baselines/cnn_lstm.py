"""The CNN and LSTM baselines of the InducT-GCN paper, for replication."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from wordweft.models import backend
from wordweft.models.induct.baselines.batched import BatchedClassifier
from wordweft.models.induct.baselines.batches import Collate, packed, padded

if TYPE_CHECKING:
    import keras


@dataclass(eq=False, repr=False, kw_only=True)
class SequenceBaseline(BatchedClassifier):
    """Reads the first 400 known words. Embeddings start from `vectors`, or at random and `width` wide."""

    _max_words = 400

    structure: Literal["cnn", "lstm"] = "cnn"
    width: int = 100
    learning_rate: float = 0.003

    def _build(self, words: int, table: NDArray[np.float32] | None, classes: int) -> "keras.Model":
        from wordweft.models.induct.baselines.networks import cnn, lstm

        return {"cnn": cnn, "lstm": lstm}[self.structure](words, self.width, table, classes, self.dropout)

    def _collator(self) -> Collate:
        if self.structure == "lstm":
            return lambda batch: [padded(batch)]
        return partial(packed, gap=2, few_lengths=bool(backend.gpus()))  # cuDNN tunes itself for each length.
