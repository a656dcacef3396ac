"""On PyTorch a Keras layer is a `torch.nn.Module`. This makes it behave as one inside a user's own."""

import re
import warnings
from typing import Any

import keras

from wordweft.models.backend import private_api


class LikeAModule(keras.layers.Layer):
    """Inside a Keras layer or model, and on other back ends, it changes nothing."""

    # A module starts in training mode, and a Keras layer does not. So the mode counts only once it is set.
    _set_to_train = False
    _listed_while_unbuilt = False

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        if keras.backend.backend() == "torch":
            self.register_load_state_dict_pre_hook(_rename_to_own)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if private_api.is_inside_a_layer():
            return super().__call__(*args, **kwargs)
        if self._set_to_train:
            kwargs.setdefault("training", True)
        missed = self._listed_while_unbuilt and not self.built
        outputs = super().__call__(*args, **kwargs)
        if missed and self.trainable_weights:
            warnings.warn(
                f"{type(self).__name__} {self.name!r} had no weights yet when its module's parameters were "
                "listed, so an optimiser that was made then will not train it. Call its `build` first.",
                stacklevel=3,
            )
        return outputs

    def train(self, mode: bool = True) -> Any:
        self._set_to_train = mode
        return super().train(mode)

    def named_modules(self, *args: Any, **kwargs: Any) -> Any:
        """A parent's `parameters()` comes through here."""
        self._listed_while_unbuilt = not self.built
        return super().named_modules(*args, **kwargs)


def _rename_to_own(layer: Any, state: dict[str, Any], prefix: str, *_: Any) -> None:
    """Keras numbers its layers, so one instance has the key `dense/kernel` and the next `dense_1/kernel`."""

    def parts(key: str) -> tuple[str, list[int]]:
        return re.sub(r"_\d+/", "/", key), [int(number) for number in re.findall(r"_(\d+)/", key)]

    given = sorted((key for key in state if key.startswith(prefix)), key=parts)
    own = sorted(layer.state_dict(prefix=prefix), key=parts)
    if [parts(key)[0] for key in given] == [parts(key)[0] for key in own]:
        state.update(zip(own, [state.pop(key) for key in given], strict=True))
