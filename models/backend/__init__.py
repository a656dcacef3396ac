"""The seam: what differs between Keras's back ends. The models never ask which one is in use.

Only the public layers do, in order to feed `fit`, to export and to serve in a PyTorch module.

`plain.py` lists its functions, each with its meaning. `tensorflow/` and `torch/` have their own versions of
some. `backend.compile`, for one, is the version for the back end that Keras runs on. Keras is imported on
first use, so that `devices.py` can be had before it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wordweft.models.backend.plain import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name.startswith("_") or name in ("csr", "devices", "plain", "private_api", "tensorflow", "torch"):
            raise AttributeError(name)
        import keras

        plain = import_module(f"{__name__}.plain")
        in_use = keras.backend.backend()
        own = import_module(f"{__name__}.{in_use}") if in_use in ("tensorflow", "torch") else plain
        globals()[name] = getattr(own, name, None) or getattr(plain, name)
        return globals()[name]
