"""How much memory a computation takes on TensorFlow."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

_VIEWS = {"EnsureShape", "ExpandDims", "Identity", "IdentityN", "ReadVariableOp", "Reshape", "Squeeze"}


def bytes_made(work: Callable[[], Any]) -> int:
    def measured() -> Any:
        work()
        made = (
            op.outputs for op in tf.compat.v1.get_default_graph().get_operations() if op.type not in _VIEWS
        )
        return [
            tf.size(each) * each.dtype.size for outputs in made for each in outputs if each.dtype.is_numeric
        ]

    return sum(map(int, tf.function(measured, autograph=False).get_concrete_function()()))
