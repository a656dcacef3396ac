"""The neural baselines of the InducT-GCN paper, as Keras models from word ids to logits."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops
from numpy.typing import NDArray

from wordweft.models.layers.document_pool import DocumentPool
from wordweft.models.layers.dropout import ByteDropout
from wordweft.models.layers.fused_lstm import FusedLSTM
from wordweft.models.layers.gated_steps import GatedSteps
from wordweft.models.layers.sparse import sparse_input

Embeddings = NDArray[np.float32]


def cnn(words: int, width: int, table: Embeddings | None, classes: int, dropout: float) -> keras.Model:
    """Kim (2014): 100 filters of each of the widths 3, 4 and 5, and the maximum over time.

    A batch is one row, with two places of padding between documents, so no work is spent on more.
    """
    ids = keras.Input((), dtype="int32", name="words")
    owners = keras.Input((), dtype="int32", name="documents")
    present = ops.expand_dims(ops.cast(ids > 0, "float32"), -1)
    row = ops.expand_dims(_embed(ids, words, width, table) * present, 0)
    maps = [layers.Conv1D(100, size, padding="same", activation="relu")(row) for size in (3, 4, 5)]
    pooled = DocumentPool("max")([ops.squeeze(ops.concatenate(maps, axis=-1), 0) * present, owners])
    return keras.Model([ids, owners], layers.Dense(classes)(ByteDropout(dropout)(pooled)), name="cnn")


def lstm(words: int, width: int, table: Embeddings | None, classes: int, dropout: float) -> keras.Model:
    """Liu, Qiu and Huang (2016): the last hidden state of one LSTM."""
    ids = keras.Input((None,), dtype="int32", name="words")
    # cuDNN takes no row that is all padding, so an empty document keeps its first step.
    mask = ops.logical_or(ids > 0, ops.cumsum(ops.ones_like(ids), axis=1) < 2)
    last = FusedLSTM(100)(_embed(ids, words, width, table), mask=mask)
    return keras.Model([ids], layers.Dense(classes)(ByteDropout(dropout)(last)), name="lstm")


def texting(table: Embeddings, hidden_units: int, steps: int, classes: int, dropout: float) -> keras.Model:
    """TextING (Zhang et al., 2020): gated steps over each document's graph, then a gated readout."""
    words = keras.Input((), dtype="int32", name="words")
    adjacency = sparse_input((None,), name="adjacency")
    owners = keras.Input((), dtype="int32", name="documents")
    encoded = layers.Dense(hidden_units, activation="tanh")(ByteDropout(dropout)(_frozen(table)(words)))
    nodes = GatedSteps(hidden_units, steps)([encoded, adjacency])
    gated = layers.Dense(1, activation="sigmoid")(nodes) * layers.Dense(hidden_units, activation="tanh")(
        nodes
    )
    pooled = DocumentPool("mean")([gated, owners]) + DocumentPool("max")([gated, owners])
    logits = layers.Dense(classes)(ByteDropout(dropout)(pooled))
    return keras.Model([words, adjacency, owners], logits, name="texting")


def _frozen(table: Embeddings) -> Any:
    with_padding = np.concatenate([np.zeros_like(table[:1]), table])
    return layers.Embedding(
        *with_padding.shape, embeddings_initializer="zeros", weights=with_padding, trainable=False
    )


def _embed(ids: Any, words: int, width: int, table: Embeddings | None) -> Any:
    """Embeddings that train for the first `words` words, starting from `table` or at random."""
    if table is None:
        return layers.Embedding(words + 1, width, keras.initializers.RandomUniform(-0.25, 0.25))(ids)
    # Training a correction is the same as tuning the table, and spares the optimiser the words never seen.
    seen = ops.logical_and(ids > 0, ids <= words)
    correction = layers.Embedding(words + 1, table.shape[1], "zeros")(ids * ops.cast(seen, "int32"))
    return _frozen(table)(ids) + correction * ops.expand_dims(ops.cast(seen, "float32"), -1)
