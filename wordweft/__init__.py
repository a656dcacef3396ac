"""Text classification with graph neural networks.

The public names load on first use, so importing this package does not import TensorFlow.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from wordweft.errors import UserError, WordweftWarning
from wordweft.packages import LastFinder

if TYPE_CHECKING:
    from wordweft.models.induct.baselines.texting import TextINGClassifier
    from wordweft.models.induct.builder import CorpusGraphBuilder
    from wordweft.models.induct.classifier import (
        InductGCNClassifier,
        InductS2GCClassifier,
        InductSGCClassifier,
    )
    from wordweft.models.induct.tensorgcn.classifier import InductTensorGCNClassifier
    from wordweft.models.linear import LinearClassifier
    from wordweft.models.saving.folder import load
    from wordweft.models.thesis.builder import SentenceGraphBuilder
    from wordweft.models.thesis.classifier import SentenceClassifier
    from wordweft.models.thesis.embedder import ContextualEmbedder
    from wordweft.models.weft.classifier import WeftClassifier
    from wordweft.replication.benchmark.run import benchmark

__version__ = "0.4.0"

sys.meta_path.append(LastFinder())

__all__ = [
    "ContextualEmbedder",
    "CorpusGraphBuilder",
    "InductGCNClassifier",
    "InductS2GCClassifier",
    "InductSGCClassifier",
    "InductTensorGCNClassifier",
    "LinearClassifier",
    "SentenceClassifier",
    "SentenceGraphBuilder",
    "TextINGClassifier",
    "UserError",
    "WeftClassifier",
    "WordweftWarning",
    "benchmark",
    "load",
]

# The names that are no estimator of the registry.
_MODULES = {
    "SentenceGraphBuilder": "models.thesis.builder",
    "CorpusGraphBuilder": "models.induct.builder",
    "benchmark": "replication.benchmark.run",
    "load": "models.saving.folder",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"wordweft.{_MODULES[name]}"), name)
    if name in __all__:
        return import_module("wordweft.models.registry").estimator_class(name)
    raise AttributeError(f"module 'wordweft' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
