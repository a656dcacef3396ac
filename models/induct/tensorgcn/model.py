"""TensorGCN's Keras model, and the LSTM states that its semantic graph is made from."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from wordweft.models.induct.baselines.batches import padded, scoring_batches
from wordweft.models.induct.tensorgcn.inductive import GRAPHS
from wordweft.models.induct.tokens import Documents
from wordweft.models.layers import GCNConv
from wordweft.models.layers.dropout import ByteDropout
from wordweft.models.layers.fused_lstm import FusedLSTM
from wordweft.models.layers.sparse import sparse_input


def tensor_model(
    words: int, hidden_units: int, classes: int, dropout: float, projected: bool = False
) -> keras.Model:
    """From `[features, 3 adjacencies, their 3 document_rows]` to the documents' logits. See `graph_model`.

    `projected` adds Liu et al.'s learned matrix to each step between the graphs, as models saved by release
    0.2 have it. With few labels it costs accuracy: see benchmarks/tensorgcn.py.
    """
    features = sparse_input((words,), name="features")
    adjacencies, document_rows = (
        [sparse_input((None,), name=f"{graph}_{part}") for graph in GRAPHS]
        for part in ("adjacency", "document_rows")
    )
    hidden = _layer("first", [features] * len(GRAPHS), adjacencies, hidden_units, projected, dropout)
    copies = ops.unstack(ByteDropout(dropout, name="dropout")(hidden), len(GRAPHS), axis=1)
    logits = ops.mean(_layer("second", copies, document_rows, classes, projected), axis=1)
    return keras.Model([features, *adjacencies, *document_rows], logits, name="tensor_model")


def _layer(
    name: str,
    copies: Sequence[Any],
    adjacencies: Sequence[Any],
    units: int,
    projected: bool,
    dropout: float = 0,
) -> Any:
    """Propagate within each graph, and then between each node's copies. Gives `(nodes, graphs, units)`."""
    within = [
        GCNConv(units, "leaky_relu", dropout_rate=dropout, name=f"{name}_{graph}")([x, a])
        for graph, x, a in zip(GRAPHS, copies, adjacencies, strict=True)
    ]
    # The copies form a graph of their own, in which each is joined to the other two and not to itself.
    others = ops.stack([sum(within[1:], within[0]) - own for own in within], axis=1)
    between = partial(keras.layers.Dense, units) if projected else keras.layers.Activation
    return between("leaky_relu", name=f"{name}_between")(others)


def first_layer(model: keras.Model) -> keras.Model:
    """The part of a `tensor_model` that gives the hidden states, from `[features, 3 adjacencies]`."""
    return keras.Model(model.inputs[: 1 + len(GRAPHS)], model.get_layer("first_between").output)


def lstm_states(
    model: keras.Model, documents: Documents
) -> Iterator[tuple[NDArray[np.int32], NDArray[np.float32]]]:
    """Each document's words, and the state of a trained `networks.lstm` after each. The longest is first."""
    embedding, lstm, _ = (layer for layer in model.layers if layer.trainable_weights)
    reader = FusedLSTM(lstm.units, return_sequences=True)
    reader.build((None, None, embedding.output_dim))
    reader.set_weights(lstm.get_weights())
    for rows in scoring_batches(documents.lengths):
        states = ops.convert_to_numpy(reader(embedding(padded(documents.take(rows)))))
        for row, each in zip(rows, states, strict=True):
            yield documents[row], each[: len(documents[row])]
