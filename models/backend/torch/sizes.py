"""How much memory a computation takes on PyTorch."""

from collections.abc import Callable
from typing import Any

import torch


def bytes_made(work: Callable[[], Any]) -> int:
    made = {}  # By address, so that a view counts once. Holding each keeps its address from being reused.

    class Watcher(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            result = function(*args, **kwargs or {})
            if isinstance(result, torch.Tensor) and result.layout == torch.strided:
                made[result.untyped_storage().data_ptr()] = result.untyped_storage()
            return result

    with Watcher():
        work()
    return sum(storage.nbytes() for storage in made.values())
