"""The private names of PyTorch that wordweft uses. `tests/models/layers/test_on_torch.py` covers them."""

from typing import Any

import torch


def as_subclass(tensor: Any, kind: type) -> Any:
    """The public `Tensor.as_subclass` refuses a CSR tensor."""
    return torch.Tensor._make_subclass(kind, tensor)


def stored_entries(tensor: Any) -> tuple[Any, Any]:
    """A COO tensor's indices and values. The public accessors need its repeated entries to be added up."""
    return tensor._indices(), tensor._values()
