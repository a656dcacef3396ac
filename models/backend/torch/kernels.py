"""PyTorch's fused kernels for Adam, dropout, the LSTM and pooling."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import torch
from torch.nn.functional import pad

from wordweft.models.backend import plain
from wordweft.models.backend.private_api import adam_moments, mark_seeded
from wordweft.models.backend.torch.private_api import fused_adam

_SHUT = -1e4  # A gate's input at which it is exactly zero.
_LONG_AFTER = 1e9  # A step at which Adam's bias corrections are exactly one.


def updater(optimizer: Any, weights: Sequence[Any]) -> Callable[[Sequence[Any]], None]:
    if not isinstance(optimizer, keras.optimizers.Adam):
        return plain.updater(optimizer, weights)
    states = ((weight, *adam_moments(optimizer, weight)) for weight in weights)
    values, means, squares = ([each.value for each in part] for part in zip(*states, strict=True))
    for value in values:  # The kernel ignores strides, and an orthogonal initialiser lays out by columns.
        value.data = value.data.contiguous()
    done, betas = optimizer.iterations.value, values[0].new_tensor([optimizer.beta_1, optimizer.beta_2])
    settings = {"beta1": optimizer.beta_1, "beta2": optimizer.beta_2, "eps": optimizer.epsilon}
    settings |= {"amsgrad": False, "weight_decay": 0.0, "maximize": False}
    long_after = betas.new_full((), _LONG_AFTER)

    def update(gradients: Sequence[Any]) -> None:
        rate, step = keras.ops.convert_to_tensor(optimizer.learning_rate), done.add_(1).float()
        if not getattr(optimizer, "follows_algorithm_1", False):
            # Keras adds epsilon before the bias correction, so that goes into the rate.
            first, second = (1 - betas**step).unbind()
            rate, step = rate * second.sqrt() / first, long_after
        gradients = [each.contiguous() for each in gradients]
        fused_adam(values, gradients, means, squares, [], [step] * len(values), lr=rate, **settings)
        for weight in weights:
            if weight.constraint:
                weight.assign(weight.constraint(weight))

    return update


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
    if x.is_cpu and float(rate * 256).is_integer():  # There `bernoulli_` draws eight bytes for each value.
        words = torch.empty(-(-x.numel() // 8), dtype=torch.int64, device=x.device)
        draws = words.random_(-(2**63), None, generator=stream.generator).view(torch.uint8)[: x.numel()]
        return x * draws.view(x.shape).ge_(int(rate * 256)).to(x.dtype).div_(1 - rate)
    return x * torch.empty_like(x).bernoulli_(1 - rate, generator=stream.generator).div_(1 - rate)


def has_lstm() -> bool:
    return True


def lstm(x: Any, places: Any, state: Sequence[Any], kernel: Any, recurrent_kernel: Any, bias: Any) -> Any:
    batch, steps = places.shape
    rows = x.flatten(0, 1)
    packed = torch.empty_like(rows).index_copy_(0, places.flatten().long(), rows).view(steps, batch, -1)
    weights = (each.value[None] for each in (kernel, recurrent_kernel, bias))
    return _lstm(packed, [each[None] for each in state], *weights).flatten(0, 1)


def bidirectional_lstm(layer: Any, x: Any, mask: Any) -> Any:
    cells, units = (layer.forward_layer.cell, layer.backward_layer.cell), layer.forward_layer.units
    kernel, recurrent_kernel, bias = (
        torch.stack([getattr(cell, name).value for cell in cells])
        for name in ("kernel", "recurrent_kernel", "bias")
    )
    # The kernel has no mask. So one more feature marks the padding and shuts every gate there, and the
    # backward direction reaches the last word with its state still zero.
    marked, kernel = torch.cat([x, ~mask[..., None]], dim=-1), pad(kernel, (0, 0, 0, 1), value=_SHUT)
    hiddens = _lstm(
        marked.transpose(0, 1), [x.new_zeros(2, len(x), units)] * 2, kernel, recurrent_kernel, bias
    )
    if layer.return_sequences:
        return hiddens.transpose(0, 1)
    ends = pad((mask.sum(1, keepdim=True) - 1).expand(-1, units), (0, units))  # Backwards, that is step 0.
    return hiddens.gather(0, ends[None])[0]


def _lstm(x: Any, state: Sequence[Any], kernel: Any, recurrent_kernel: Any, bias: Any) -> Any:
    """The first axis of `x` is time, and that of the others is the direction."""
    directions, gates = bias.shape
    # cuDNN wants the weights end to end in one buffer: each direction's two kernels, and then all the biases.
    kernels = kernel.mT.flatten(1), recurrent_kernel.mT.flatten(1)
    buffer = torch.cat([torch.cat(kernels, dim=1).flatten(), pad(bias, (0, gates)).flatten()])
    parts = buffer.split([each.shape[1] for each in kernels] * directions + [gates] * 2 * directions)
    matrices, biases = [each.view(gates, -1) for each in parts[: 2 * directions]], parts[2 * directions :]
    weights = [*matrices[:2], *biases[:2], *matrices[2:], *biases[2:]]
    return torch.lstm(x, state, weights, True, 1, 0.0, torch.is_grad_enabled(), directions == 2, False)[0]


def dense_product(a: Any, b: Any) -> Any:
    """Keras takes longer to convert what needs no converting than a small product takes."""
    ready = torch.is_tensor(a) and torch.is_tensor(b) and (a.dtype, a.device) == (b.dtype, b.device)
    return a @ b if ready else plain.dense_product(a, b)


def pool_segments(x: Any, owners: Any, reduction: str) -> Any:
    count = int(getattr(owners, "on_host", owners).max()) + 1
    index, how = owners.long()[:, None].expand_as(x), {"mean": "mean", "max": "amax"}[reduction]
    # The gradient of "amax" would count a starting value among the tied ones.
    start = x.new_full((count, x.shape[1]), -torch.inf if reduction == "max" else 0.0)
    return start.scatter_reduce(0, index, x, how, include_self=False)
