"""PyTorch's devices, and a step that reads nothing back from the device, unless a user's layer does.

On CUDA it is meant only to queue work, which no card has confirmed. Elsewhere, sending a batch waits.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from scipy.sparse import issparse

from wordweft.models.backend.torch.private_api import multiply_each, norm_of_each
from wordweft.models.backend.torch.sparse import device, send, to_sparse_tensor


def configure(device: str, threads: int | None) -> None:
    if threads:
        torch.set_num_threads(threads)


def gpus() -> list[str]:
    kind = device().type
    if kind == "cuda":
        return [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    return [] if kind == "cpu" else ["Apple GPU" if kind == "mps" else kind]


def use_full_precision() -> None:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False


def compile(step: Callable[..., Any], calls: float = float("inf")) -> Callable[..., Any]:
    """It runs as it is, since `torch.compile` needs a C compiler, and longer than most of these runs."""

    def run(*arrays: Any) -> Any:
        with torch.no_grad():
            return step(*_tensors(arrays, device()))

    return run


def _tensors(array: Any, place: Any) -> Any:
    """`keras.tree` would take longer over this than the smallest models do over their arithmetic."""
    if isinstance(array, dict):
        return {name: _tensors(each, place) for name, each in array.items()}
    if isinstance(array, list | tuple):
        return [_tensors(each, place) for each in array]
    if torch.is_tensor(array):
        return array
    if issparse(array):
        return to_sparse_tensor(array)
    tensor = send(array, place)
    tensor.on_host = array  # For `pool_segments`, whose result's size depends on the values.
    return tensor


def gradients(loss: Callable[[], Sequence[Any]], weights: Sequence[Any]) -> tuple[Any, list[Any]]:
    with torch.enable_grad():
        result = loss()
    found = torch.autograd.grad(result[0], weights, materialize_grads=True)
    return result, list(found)


def vector(scalars: Sequence[Any]) -> Any:
    return torch.stack([each if torch.is_tensor(each) else scalars[0].new_full((), each) for each in scalars])


def clip(gradients: Sequence[Any], length: float) -> list[Any]:
    total = torch.linalg.vector_norm(torch.stack(norm_of_each(gradients)))
    return list(multiply_each(gradients, length / total.clamp(min=length)))
