"""PyTorch's fused kernels for Adam, dropout, the LSTM and pooling."""

from collections.abc import Sequence
from typing import Any

import keras
import torch
from torch.optim.adam import adam as adam_kernel

from wordweft.models.backend.private_api import mark_seeded


def adam_update(adam: Any, gradient: Any, variable: Any, mean: Any, square: Any, rate: Any) -> None:
    adam_kernel(
        [variable.value],
        [gradient.contiguous()],
        [mean.value],
        [square.value],
        [],
        [adam.iterations.value.float()],  # A copy, to which the kernel adds one.
        fused=True,
        amsgrad=False,
        beta1=adam.beta_1,
        beta2=adam.beta_2,
        lr=keras.ops.convert_to_tensor(rate),
        weight_decay=0.0,
        eps=adam.epsilon,
        maximize=False,
    )


def reseed(stream: keras.random.SeedGenerator, seed: int) -> None:
    stream.state.assign([seed, 0])
    mark_seeded(stream, seed)
    stream.generator = torch.Generator(stream.state.value.device).manual_seed(seed)


def random_state(stream: keras.random.SeedGenerator) -> list[Any]:
    return [stream.state.numpy(), stream.generator.get_state().numpy()]


def set_random_state(stream: keras.random.SeedGenerator, state: Sequence[Any]) -> None:
    stream.state.assign(state[0])
    if len(state[-1]) == len(stream.generator.get_state()):  # Or else it is another device's.
        stream.generator.set_state(torch.from_numpy(state[-1]))


def dropout(x: Any, rate: float, stream: keras.random.SeedGenerator) -> Any:
    """Keras's own would read the stream's state back from the device at every call."""
    if not hasattr(stream, "generator"):
        return keras.random.dropout(x, rate, seed=stream)
    return x * torch.empty_like(x).bernoulli_(1 - rate, generator=stream.generator).div_(1 - rate)


def has_lstm() -> bool:
    return True


def lstm(x: Any, places: Any, state: Sequence[Any], kernel: Any, recurrent_kernel: Any, bias: Any) -> Any:
    batch, steps = places.shape
    rows = x.flatten(0, 1)
    packed = torch.empty_like(rows).index_copy_(0, places.flatten().long(), rows).view(steps, batch, -1)
    # cuDNN wants the weights end to end in one buffer, in this order.
    parts = kernel.value.T, recurrent_kernel.value.T, bias.value, torch.zeros_like(bias.value)
    buffer = torch.cat([part.flatten() for part in parts]).split([part.numel() for part in parts])
    weights = [piece.view(part.shape) for piece, part in zip(buffer, parts, strict=True)]
    first = [each[None] for each in state]
    return torch.lstm(packed, first, weights, True, 1, 0.0, torch.is_grad_enabled(), False, False)[0].flatten(
        0, 1
    )


def pool_segments(x: Any, owners: Any, reduction: str) -> Any:
    count = int(getattr(owners, "on_host", owners).max()) + 1
    index, how = owners.long()[:, None].expand_as(x), {"mean": "mean", "max": "amax"}[reduction]
    # The gradient of "amax" would count a starting value among the tied ones.
    start = x.new_full((count, x.shape[1]), -torch.inf if reduction == "max" else 0.0)
    return start.scatter_reduce(0, index, x, how, include_self=False)
