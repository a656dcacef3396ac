"""Graph layers for any Keras 3 model. Of wordweft, they import only `backend/`.

The public ones but `InductiveGCN` subclass Spektral's, and Spektral imports TensorFlow. So each is imported
on first use, which leaves `equations` free of both. Loading a `.keras` file counts as a use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import keras

if TYPE_CHECKING:
    from wordweft.models.layers.arma_conv import ARMAConv
    from wordweft.models.layers.export import export_sparse
    from wordweft.models.layers.feeding import from_loader, whole_graph
    from wordweft.models.layers.filters import APPNPConv, ChebConv, GCSConv
    from wordweft.models.layers.gat_conv import GATConv
    from wordweft.models.layers.gcn_conv import GCNConv
    from wordweft.models.layers.inductive_gcn import InductiveGCN
    from wordweft.models.layers.message_passing import GINConv, GraphSageConv
    from wordweft.models.layers.pools import GlobalAttnSumPool, GlobalAvgPool, GlobalMaxPool, GlobalSumPool
    from wordweft.models.layers.rgcn_conv import RGCNConv
    from wordweft.models.layers.sparse import (
        PreparedMatrix,
        from_edge_index,
        propagate,
        sparse_input,
        to_sparse_tensor,
    )

__all__ = [
    "APPNPConv",
    "ARMAConv",
    "ChebConv",
    "GATConv",
    "GCNConv",
    "GCSConv",
    "GINConv",
    "GlobalAttnSumPool",
    "GlobalAvgPool",
    "GlobalMaxPool",
    "GlobalSumPool",
    "GraphSageConv",
    "InductiveGCN",
    "PreparedMatrix",
    "RGCNConv",
    "export_sparse",
    "from_edge_index",
    "from_loader",
    "propagate",
    "sparse_input",
    "to_sparse_tensor",
    "whole_graph",
]

# Every layer that a `.keras` file of ours may name, and its module.
_LAYERS = {
    "APPNPConv": "filters",
    "ARMAConv": "arma_conv",
    "BiLSTM": "fused_lstm",
    "ByteDropout": "dropout",
    "ChebConv": "filters",
    "DiffusedGCNConv": "diffused_gcn_conv",
    "DocumentPool": "document_pool",
    "FusedLSTM": "fused_lstm",
    "GATConv": "gat_conv",
    "GCNConv": "gcn_conv",
    "GCSConv": "filters",
    "GINConv": "message_passing",
    "GatedSteps": "gated_steps",
    "GlobalAttnSumPool": "pools",
    "GlobalAvgPool": "pools",
    "GlobalMaxPool": "pools",
    "GlobalSumPool": "pools",
    "GraphSageConv": "message_passing",
    "InductiveGCN": "inductive_gcn",
    "MaskedConv1D": "padding",
    "MaskedMaxPool": "padding",
    "Projection": "projection",
    "RGCNConv": "rgcn_conv",
    "WithMask": "padding",
    "WordSoftmax": "word_softmax",
}
_MODULES = {
    **_LAYERS,
    "PreparedMatrix": "sparse",
    "export_sparse": "export",
    "from_edge_index": "sparse",
    "from_loader": "feeding",
    "propagate": "sparse",
    "sparse_input": "sparse",
    "to_sparse_tensor": "sparse",
    "whole_graph": "feeding",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


class _NotYetImported(keras.layers.Layer):
    """Holds a layer's name in Keras's registry, until its module is imported and registers the real one."""

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return __getattr__(cls.__name__).from_config(config)


for _name in _LAYERS:
    keras.saving.get_custom_objects().setdefault(f"wordweft>{_name}", type(_name, (_NotYetImported,), {}))
