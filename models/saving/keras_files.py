"""The Keras network in a model's folder, which may have come from someone else.

Keras builds whatever classes a file names, and some of its own read files, write them or load code. So the
file may name only what our models are made of, and layers that the running program has registered.
"""

import json
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from wordweft.errors import UserError
from wordweft.models import backend
from wordweft.models.backend.devices import check_not_forked

NETWORK_FILE = "model.keras"

_MEMBERS = ["config.json", "metadata.json", "model.weights.h5"]
_KERAS_CLASSES = {
    None: {"__keras_tensor__", "__tuple__"},
    "keras": {"DTypePolicy"},
    "keras.layers": {"Activation", "Dense", "Embedding", "InputLayer"},
}
# These have no public name, so a file has the path that they had in the Keras that wrote it.
_INNER_CLASSES = {
    "Functional",
    "Add",
    "Cast",
    "ExpandDims",
    "Mean",
    "Multiply",
    "Stack",
    "Subtract",
    "Unstack",
}
_ARITHMETIC = ("keras.constraints", "keras.initializers", "keras.regularizers")


def write_network(network: Any, folder: Path) -> None:
    """Refuse a network that no program could load, even having registered the user's layers in it."""
    import keras

    network.save(path := folder / NETWORK_FILE)
    kinds = (type(layer) for layer in network.layers if not type(layer).__module__.startswith("keras."))
    with keras.saving.custom_object_scope({keras.saving.get_registered_name(kind): kind for kind in kinds}):
        _checked_config(
            path,
            "The network's config holds",
            "which `load` would refuse. Give a layer of your own plain values, and create any layers inside "
            "it. If you have none, install the Keras that constraints.txt names.",
        )


def read_network(folder: Path, *sparse_inputs: str) -> Any:
    """Back ends declare a sparse input in different ways, so the file is not asked which ones are."""
    _register_layers()
    path = folder / NETWORK_FILE
    config = _checked_config(
        path,
        f"{path} holds",
        "which no wordweft model has, so it is not opened. If that is a layer of your own, register it with "
        "Keras under that name first. If not, get the model again from its owner, or train your own.",
    )
    import keras

    for layer in config["config"]["layers"]:
        if layer["name"] in sparse_inputs:
            layer["config"]["sparse"] = backend.has_sparse_inputs()
    network = keras.saving.deserialize_keras_object(config, safe_mode=True)
    network.load_weights(path)
    return network


class BeforeNetwork:
    """Goes into a pickle ahead of a network, which Keras can rebuild only once our layers are registered."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _register_layers, ()


def _register_layers() -> None:
    check_not_forked()
    import wordweft.models.layers  # noqa: F401


def _checked_config(path: Path, subject: str, remedy: str) -> dict[str, Any]:
    """A `.keras` file's config, or an error that names the first thing that may not be in the file."""
    with zipfile.ZipFile(path) as archive:
        if sorted(archive.namelist()) != _MEMBERS:
            raise UserError(f"{subject} the files {archive.namelist()!r:.200}, {remedy}")
        config: dict[str, Any] = json.loads(archive.read("config.json"), object_hook=_relocated)
    config.pop("compile_config", None)
    if stranger := next(_strangers(config), None):
        raise UserError(f"{subject} {stranger!r:.200}, {remedy}")
    return config


@cache
def _inner_modules() -> dict[str, str]:
    """Where the running Keras keeps each of the `_INNER_CLASSES`."""
    import keras

    kinds = [keras.Operation]
    for kind in kinds:
        kinds += kind.__subclasses__()
    return {
        kind.__name__: kind.__module__
        for kind in kinds
        if kind.__name__ in _INNER_CLASSES
        and kind.__module__.startswith("keras.")
        # A layer may have an operation's name.
        and issubclass(kind, keras.Layer) == issubclass(kind, keras.Model)
    }


def _relocated(config: dict[str, Any]) -> dict[str, Any]:
    if (
        str(config.get("module")).startswith("keras.src.")
        and str(config.get("class_name")) in _inner_modules()
    ):
        config["module"] = _inner_modules()[config["class_name"]]
    return config


def _strangers(config: Any) -> Iterator[str]:
    if isinstance(config, str) and ">" in config:  # Keras looks such a name up among registered functions.
        yield config
    elif isinstance(config, list):
        for item in config:
            yield from _strangers(item)
    elif isinstance(config, dict):
        if "class_name" in config and not _is_allowed(config):
            yield config.get("registered_name") or f"{config.get('module')}.{config['class_name']}"
        for key, value in config.items():
            if key != "registered_name":
                yield from _strangers(value)


def _is_allowed(config: dict[str, Any]) -> bool:
    module, name, registered = config.get("module"), config["class_name"], config.get("registered_name")
    if str(module).startswith("wordweft."):
        return bool(registered == f"wordweft>{name}") and name[:1].isupper()
    inner = (name, module) in _inner_modules().items()
    if inner or name in _KERAS_CLASSES.get(module, ()) or (module in _ARITHMETIC and name[:1].isupper()):
        return registered in (None, name)
    import keras

    # Keras takes what is registered under this name before it looks at the module.
    kind = keras.saving.get_registered_object(registered)
    return isinstance(kind, type) and issubclass(kind, keras.layers.Layer) and kind.__name__ == name
