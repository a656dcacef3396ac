"""Import this first, and the process runs on PyTorch with TensorFlow's import blocked.

Spektral imports TensorFlow, but needs none of it to build a layer. So mocks stand in while Spektral loads,
and only then: Keras would take them for the real thing. It also serves as `pytest -p without_tensorflow`.
"""

import os
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

os.environ["KERAS_BACKEND"] = "torch"
sys.modules["tensorflow"] = None

import keras  # noqa: E402

stand_in = MagicMock(__version__="2.22.0", keras=keras)
# Spektral's loaders hand over an adjacency in this form.
stand_in.SparseTensor, stand_in.sparse.reorder = SimpleNamespace, lambda tensor: tensor
_MOCKED = (
    "",
    ".python",
    ".python.framework",
    ".python.ops",
    ".python.ops.linalg",
    ".python.ops.linalg.sparse",
)
_KERAS = ("backend", "datasets", "layers", "models", "utils")
_modules = {
    **{f"tensorflow{name}": stand_in for name in _MOCKED},
    **{f"tensorflow.keras.{name}": getattr(keras, name) for name in _KERAS},
    "tensorflow.keras": keras,
}

sys.modules.update(_modules)
import spektral  # noqa: E402, F401

for _name in _modules:
    del sys.modules[_name]
sys.modules["tensorflow"] = None
stand_in.reset_mock()
