"""The private names of Keras that wordweft uses, each with its reason.

An upgrade may remove any of them. `tests/models/layers/test_private_api.py` then says which.
"""

from typing import Any


def all_layers(model: Any) -> list[Any]:
    """A model and every layer in it. `model.layers` leaves out those inside a layer, such as its dropout."""
    return list(model._flatten_layers())


def own_trainable_variables(layer: Any) -> list[Any]:
    """The variables that a layer made itself. `trainable_variables` adds those of the layers inside it."""
    return list(layer._trainable_variables)


def adam_moments(optimizer: Any, variable: Any) -> tuple[Any, Any]:
    """Adam's two running means for a variable, which a fused kernel updates. Keras has no public lookup."""
    index = optimizer._get_variable_index(variable)
    return optimizer._momentums[index], optimizer._velocities[index]


def restored_epochs(model: Any) -> int:
    """How many epochs `BackupAndRestore` has found to be done. It tells the training loop in no other way."""
    return model._initial_epoch or 0


def only_shapes_are_wanted() -> bool:
    """Whether Keras is calling a layer just to learn its output's shape, as `fit` does on JAX and PyTorch.

    `keras.SymbolicScope` is public, but the way to ask whether one is open is not.
    """
    from keras.src.backend.common.symbolic_scope import in_symbolic_scope

    return in_symbolic_scope()


def is_inside_a_layer() -> bool:
    """Whether a Keras layer or model is being called, and so decides `training` for the layers inside it."""
    from keras.src.backend.common.global_state import get_global_attribute

    return get_global_attribute("current_call_ctx") is not None


def mark_seeded(stream: Any, seed: int) -> None:
    """On PyTorch, Keras's dropout ignores a `SeedGenerator` that was made without a seed."""
    stream._initial_seed = seed
