"""TensorFlow's devices, and a step that is traced once for all sizes of batch, or not if it runs seldom."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf
from scipy.sparse import issparse

from wordweft.models.backend.tensorflow import private_api
from wordweft.models.backend.tensorflow.sparse import sparse_parts, to_sparse_tensor

_CALLS_THAT_REPAY_A_TRACE = 20


def configure(device: str, threads: int | None) -> None:
    tf.get_logger().setLevel("ERROR")
    found = [] if device == "cpu" else tf.config.list_physical_devices("GPU")
    tf.config.set_visible_devices(found, "GPU")
    for gpu in found:
        tf.config.experimental.set_memory_growth(gpu, True)
    if threads:
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.constant(0.0)  # Creating the context logs too.


def gpus() -> list[str]:
    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    return [each.get("device_name", "GPU") for each in details]


def use_full_precision() -> None:
    tf.config.experimental.enable_tensor_float_32_execution(False)


def constant(array: Any) -> Any:
    return tf.identity(array)  # A plain conversion may stay on the host.


def compile(step: Callable[..., Any], calls: float = float("inf")) -> Callable[..., Any]:
    if calls < _CALLS_THAT_REPAY_A_TRACE:
        return lambda *arrays: step(*keras.tree.map_structure(_tensor, arrays))
    trace = None

    def run(*arrays: Any) -> Any:
        nonlocal trace
        if trace is not None:
            leaves = keras.tree.flatten(arrays)
            parts = (part for leaf in leaves for part in (sparse_parts(leaf) if issparse(leaf) else [leaf]))
            return private_api.call_flat(trace, list(map(tf.convert_to_tensor, parts)))
        # No XLA, which would compile again for every shape of batch.
        function = tf.function(step, keras.tree.map_structure(_signature, arrays), autograph=False)
        result = function(*keras.tree.map_structure(_tensor, arrays))
        trace = function.get_concrete_function()
        return result

    return run


def _tensor(array: Any) -> Any:
    return to_sparse_tensor(array) if issparse(array) else tf.convert_to_tensor(array)


def _signature(array: Any) -> Any:
    if issparse(array):
        return tf.SparseTensorSpec([None, None])
    free = [None] * array.ndim
    return tf.TensorSpec([*free[1:], array.shape[-1]] if tf.is_tensor(array) else free, array.dtype)


def gradients(loss: Callable[[], Sequence[Any]], weights: Sequence[Any]) -> tuple[Any, list[Any]]:
    with tf.GradientTape() as tape:
        result = loss()
    found = tape.gradient(result[0], weights, unconnected_gradients="zero")
    return result, [tf.convert_to_tensor(each) for each in found]  # A gather's gradient is sparse.


def clip(gradients: Sequence[Any], length: float) -> list[Any]:
    # The optimiser's `global_clipnorm` rounds differently, and the committed results rest on this one.
    return tf.clip_by_global_norm(gradients, length)[0]
