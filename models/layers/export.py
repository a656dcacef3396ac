"""A SavedModel whose inputs stay sparse."""

import os

import keras
import tensorflow as tf


def export_sparse(model: keras.Model, folder: str | os.PathLike[str]) -> None:
    """`model.export(folder)`, except that `serve` takes a `tf.SparseTensor` for each sparse `keras.Input`.

    Keras's own export declares every input dense, and refuses a sparse `input_signature`.
    """
    if keras.backend.backend() != "tensorflow":
        raise ValueError("export_sparse needs Keras's TensorFlow back end. Set KERAS_BACKEND=tensorflow.")
    if not isinstance(model, keras.Model) or not hasattr(model, "input"):
        raise TypeError(f"`model` must be made by keras.Model(inputs, outputs), not {type(model).__name__}.")
    signature = keras.tree.map_structure(
        lambda each: (tf.SparseTensorSpec if each.sparse else tf.TensorSpec)(each.shape, each.dtype),
        model.input,
    )
    serve = tf.function(
        lambda inputs: model(inputs, training=False), input_signature=[signature], autograph=False
    )
    serve.get_concrete_function()
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", serve)
    archive.write_out(os.fspath(folder), verbose=False)
