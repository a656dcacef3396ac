"""The Keras models over a corpus graph: TextGCN, InducT-GCN, InducT-SGC and InducT-S²GC."""

from collections.abc import Sequence

import keras
from keras import ops

from wordweft.models.induct.propagation import SGC_POWERS
from wordweft.models.layers import GCNConv, InductiveGCN
from wordweft.models.layers.diffused_gcn_conv import DiffusedGCNConv
from wordweft.models.layers.dropout import ByteDropout
from wordweft.models.layers.sparse import sparse_input


def graph_model(
    input_width: int,
    hidden_units: int,
    classes: int,
    dropout: float,
    activation: str | None = "relu",
    powers: Sequence[int] = SGC_POWERS,
) -> keras.Model:
    """Equations 5 and 6: from `[features, adjacency, document_rows]` to the documents' logits.

    `document_rows` is the rows of the normalised adjacency whose outputs are wanted: the loss needs no
    word's. `powers` counts steps from the input, of which the two layers take two themselves.
    """
    extra_powers = [power - 2 for power in powers]
    first = GCNConv(hidden_units, activation=activation, dropout_rate=dropout, name="first_layer")
    second = (
        DiffusedGCNConv(classes, extra_powers, name="second_layer")
        if any(extra_powers)
        else GCNConv(classes, name="second_layer")
    )

    features = sparse_input((input_width,), name="features")
    adjacency = sparse_input((None,), name="adjacency")
    document_rows = sparse_input((None,), name="document_rows")
    hidden = ByteDropout(dropout, name="dropout")(first([features, adjacency]))
    logits = second([hidden, document_rows, adjacency] if any(extra_powers) else [hidden, document_rows])
    return keras.Model([features, adjacency, document_rows], logits, name="graph_model")


def inductive_model(
    words: int, hidden_units: int, classes: int, activation: str | None, sharpness: float | None = None
) -> keras.Model:
    """Equations 7 to 11: from new documents' `[features, edges]` to their probabilities.

    A `sharpness` multiplies the logits, which are first divided by one plus the length of the edges.
    """
    softmax = "softmax" if sharpness is None else None
    layer = InductiveGCN(hidden_units, classes, activation, softmax, name="inductive")
    features = sparse_input((words,), name="features")
    edges = sparse_input((words,), name="edges")
    output = layer([features, edges])
    if sharpness is not None:
        lengths = ops.sqrt(ops.sum(ops.square(edges), axis=-1, keepdims=True))
        output = ops.softmax(sharpness * output / (lengths + 1.0))
    return keras.Model([features, edges], output, name="inductive_model")
