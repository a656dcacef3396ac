"""Running a sentence model a batch at a time. A batch has word ids, and the device has their vectors."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from wordweft.models import backend
from wordweft.models.thesis.batches import Encoded, Rows

MAX_GRADIENT = 1.0


def looked_up(batch: dict[str, Any]) -> dict[str, Any]:
    """A model's inputs, from `Encoded.with_tables`."""
    inputs = dict(batch)
    parts = [
        ops.take(table, ids, axis=0)
        for table, ids in zip(inputs.pop("tables"), inputs.pop("ids"), strict=True)
    ]
    return inputs | {"vectors": ops.concatenate(parts, axis=-1) if len(parts) > 1 else parts[0]}


def _outputs(model: keras.Model, texts: Encoded) -> Iterator[tuple[Rows, NDArray[Any]]]:
    batches = texts.prediction_batches()
    step = backend.compile(lambda batch: model(looked_up(batch), training=False), len(batches))
    for rows in batches:
        yield rows, ops.convert_to_numpy(step(texts.with_tables(rows)))


def predict_texts(model: keras.Model, texts: Encoded) -> NDArray[np.float32]:
    """A model's one vector for each text, in order."""
    result = np.empty((len(texts), model.output.shape[-1]), np.float32)
    for rows, outputs in _outputs(model, texts):
        result[rows] = outputs
    return result


def predict_nodes(model: keras.Model, texts: Encoded) -> NDArray[np.float32]:
    """A model's vector for each node, in order."""
    result = np.empty((len(texts.word_ids), model.output.shape[-1]), np.float32)
    for rows, outputs in _outputs(model, texts):
        text, position = np.nonzero(np.arange(outputs.shape[1]) < texts.lengths[rows, None])
        result[texts.starts[rows][text] + position] = outputs[text, position]
    return result
