"""The private names of PyTorch that wordweft uses. `test_on_torch.py` and `test_torch.py` cover them."""

from typing import Any

import torch


def as_subclass(tensor: Any, kind: type) -> Any:
    """The public `Tensor.as_subclass` refuses a CSR tensor."""
    return torch.Tensor._make_subclass(kind, tensor)


def stored_entries(tensor: Any) -> tuple[Any, Any]:
    """A COO tensor's indices and values. The public accessors need its repeated entries to be added up."""
    return tensor._indices(), tensor._values()


# The public wrappers of these sort their tensors by device at every call, which takes longer than the work.
norm_of_each, multiply_each, fused_adam = torch._foreach_norm, torch._foreach_mul, torch._fused_adam_
