"""What `Model.fit` shuffles. Keras does not tell a layer, so we read this thread's call stack."""

import inspect

import keras


def shuffled_shapes() -> list[tuple[int, ...]]:
    """The shapes of the arrays whose rows a `Model.fit` further up this thread shuffles."""
    frame, shuffled = inspect.currentframe(), []
    while frame := frame and frame.f_back:
        call = frame.f_locals if frame.f_code.co_name == "fit" else {}
        if isinstance(call.get("self"), keras.Model) and call.get("shuffle"):
            shuffled.append(call.get("x"))
    return [tuple(each.shape) for each in keras.tree.flatten(shuffled) if hasattr(each, "shape")]
