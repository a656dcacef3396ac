"""TensorFlow's fused kernels for Adam, dropout, the LSTM and pooling."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf


def adam_update(adam: Any, gradient: Any, variable: Any, mean: Any, square: Any, rate: Any) -> None:
    steps = tf.cast(adam.iterations, tf.float32) + 1
    power_2 = adam.beta_2**steps
    tf.raw_ops.ResourceApplyAdam(
        var=variable.handle,
        m=mean.value.handle,
        v=square.value.handle,
        beta1_power=adam.beta_1**steps,
        beta2_power=power_2,
        lr=tf.convert_to_tensor(rate),
        beta1=adam.beta_1,
        beta2=adam.beta_2,
        # The kernel adds epsilon before the bias correction, and the algorithm after it.
        epsilon=adam.epsilon * tf.sqrt(1 - power_2) if adam.follows_algorithm_1 else adam.epsilon,
        grad=gradient,
    )


def dropout(x: Any, rate: float, stream: keras.random.SeedGenerator) -> Any:
    """One random byte for each value instead of four, where that keeps the rate exact."""
    threshold = float(rate * 256)
    if not threshold.is_integer():
        return keras.random.dropout(x, rate, seed=stream)
    size, seed = tf.size(x), tf.cast(stream.next(), tf.int32)
    words = tf.random.stateless_uniform([(size + 3) // 4], seed, None, None, tf.int32, alg="philox")
    draws = tf.reshape(tf.reshape(tf.bitcast(words, tf.uint8), [-1])[:size], tf.shape(x))
    return x * (tf.cast(draws >= int(threshold), x.dtype) * (1 / (1 - rate)))


def has_lstm() -> bool:
    return not tf.config.list_logical_devices("GPU")  # There Keras picks cuDNN.


def lstm(x: Any, places: Any, state: Sequence[Any], kernel: Any, recurrent_kernel: Any, bias: Any) -> Any:
    batch, steps = tf.unstack(tf.shape(places))
    order = tf.math.invert_permutation(tf.reshape(places, [-1]))
    units = recurrent_kernel.shape[0]
    no_peephole = tf.zeros([units])
    *_, hiddens = tf.raw_ops.BlockLSTM(
        seq_len_max=tf.cast(steps, tf.int64),
        x=tf.gather(tf.reshape(x, [-1, x.shape[-1]]), tf.reshape(order, [steps, batch])),
        h_prev=state[0],
        cs_prev=state[1],
        w=_kernel_order(tf.concat([kernel, recurrent_kernel], axis=0)),
        wci=no_peephole,
        wcf=no_peephole,
        wco=no_peephole,
        b=_kernel_order(bias),
        forget_bias=0.0,
        cell_clip=-1.0,
    )
    return tf.reshape(hiddens, [-1, units])


def _kernel_order(gates: Any) -> Any:
    # BlockLSTMV2 takes the gates in Keras's order, but its registered gradient assumes this one and is wrong.
    input_gate, forget_gate, candidate, output_gate = tf.split(gates, 4, axis=-1)
    return tf.concat([input_gate, candidate, forget_gate, output_gate], axis=-1)


def pool_segments(x: Any, owners: Any, reduction: str) -> Any:
    reduce = {"mean": tf.math.unsorted_segment_mean, "max": tf.math.unsorted_segment_max}[reduction]
    return reduce(x, owners, tf.reduce_max(owners) + 1)


def times_transposed(a: Any, b: Any) -> Any:
    return tf.matmul(a, b, transpose_b=True)
