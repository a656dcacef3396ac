"""The layers' equations as plain functions of `keras.ops`. They import neither TensorFlow nor Spektral.

`x` is `([batch], nodes, features)`, and row i of `a` holds the edges along which node i receives. A `mask` is
true at real nodes. `product` multiplies two matrices: the layers pass one that also takes sparse ones.
"""

from collections.abc import Callable, Sequence
from typing import Any

from keras import backend, ops

Function = Callable[[Any], Any]
Product = Callable[[Any, Any], Any]

_ATTENTION_SLOPE = 0.2


def identity(x: Any) -> Any:
    return x


def dense_product(a: Any, b: Any) -> Any:
    """`a @ b` in the dtype of `b`."""
    return ops.matmul(ops.cast(a, b.dtype), b)


def zero_padding(x: Any, mask: Any) -> Any:
    """`x` with the rows of masked nodes set to zero, whatever they held."""
    if mask is None:
        return x
    keep = ops.cast(mask, "bool")
    return ops.where(keep if len(keep.shape) == len(x.shape) else keep[..., None], x, ops.zeros((), x.dtype))


def activated(x: Any, bias: Any, activation: Function, mask: Any) -> Any:
    """activation(x + bias). A masked row is zero, or uniform under a softmax: a loss divides by its sum."""
    x = x if bias is None else x + bias
    return activation(zero_padding(x, mask)) if _is_softmax(activation) else zero_padding(activation(x), mask)


def lowest(x: Any) -> Any:
    """About the lowest finite value of the dtype of `x`. Minus infinity would turn padding into NaN."""
    dtype = backend.standardize_dtype(x.dtype)
    return ops.convert_to_tensor(-65504.0 if dtype == "float16" else -3e38, dtype)


def by_segment(how: str, values: Any, segments: Any, count: Any) -> Any:
    """Keras's `segment_sum` or one of its kin, which on PyTorch fail if there is no segment."""
    none = isinstance(count, int) and count == 0
    return values[:0] if none else getattr(ops, f"segment_{how}")(values, segments, count)


def gcn(
    x: Any,
    a: Any,
    kernel: Any,
    bias: Any = None,
    *,
    activation: Function = identity,
    mask: Any = None,
    dropout: Function = identity,
    diffuse: Function = identity,
    product: Product = dense_product,
) -> Any:
    """X' = activation(A diffuse(dropout(X W)) + b)"""
    messages = zero_padding(dropout(product(x, kernel)), mask)
    return activated(product(a, diffuse(messages)), bias, activation, mask)


def mean_of_powers(x: Any, a: Any, powers: Sequence[int], *, product: Product = dense_product) -> Any:
    """The mean of A^k X over the k in `powers`."""
    total = x if 0 in powers else 0
    for power in range(1, max(powers) + 1):
        x = product(a, x)
        if power in powers:
            total = total + x
    return total / len(powers)


def arma(
    x: Any,
    a: Any,
    stacks: Sequence[Sequence[Sequence[Any]]],
    *,
    gcn_activation: Function = ops.relu,
    activation: Function = identity,
    mask: Any = None,
    dropout: Function = identity,
    product: Product = dense_product,
) -> Any:
    """X' = activation(the mean of the stacks' H)

    A stack starts from H = X, and each of its `(W, V, b)` sets H = gcn_activation(A H W + dropout(X V) + b).
    """
    results, inner_mask = [], mask if _is_softmax(gcn_activation) else None
    for stack in stacks:
        hidden = x
        for kernel, skip_kernel, bias in stack:
            messages = zero_padding(product(hidden, kernel), mask)
            total = product(a, messages) + dropout(product(x, skip_kernel))
            hidden = activated(total, bias, gcn_activation, inner_mask)
        results.append(hidden)
    mean = results[0] if len(results) == 1 else sum(results[1:], results[0]) / len(results)
    return activated(mean, None, activation, mask if inner_mask is None else None)


def gat(
    x: Any,
    a: Any,
    kernel: Any,
    self_kernel: Any,
    neighbour_kernel: Any,
    bias: Any = None,
    *,
    concat_heads: bool = True,
    add_self_loops: bool = True,
    activation: Function = identity,
    mask: Any = None,
    dropout: Function = identity,
    product: Product = dense_product,
) -> tuple[Any, Any]:
    """X' = activation(dropout(α) X W + b) for each head, and α, which is `([batch], nodes, heads, nodes)`.

    α_ij = the softmax over i's neighbours j of LeakyReLU(u · (X W)_i + v · (X W)_j)

    `kernel` W is `(features, heads, channels)`. `self_kernel` u and `neighbour_kernel` v are
    `(channels, heads, 1)`. Only whether an entry of `a` is zero matters.
    """
    messages, own, offered = _gat_messages(x, kernel, self_kernel, neighbour_kernel, mask, product)
    joined = ops.not_equal(a, 0)
    if add_self_loops:
        nodes = ops.arange(ops.shape(a)[-1])
        joined = ops.logical_or(joined, ops.equal(nodes[:, None], nodes))
    if mask is not None:
        real = _node_flags(mask, x)
        joined = ops.logical_and(joined, ops.logical_and(real[..., None], real[..., None, :]))
    joined = joined[..., None, :]
    scores = ops.leaky_relu(own[..., None] + ops.swapaxes(offered, -1, -2)[..., None, :, :], _ATTENTION_SLOPE)
    attention = _softmax(ops.where(joined, scores, lowest(scores))) * ops.cast(joined, scores.dtype)
    heads = ops.einsum("...ihj,...jhc->...ihc", dropout(attention), messages)
    return activated(_join_heads(heads, concat_heads), bias, activation, mask), attention


def gat_on_edges(
    x: Any,
    receivers: Any,
    senders: Any,
    kernel: Any,
    self_kernel: Any,
    neighbour_kernel: Any,
    bias: Any = None,
    *,
    concat_heads: bool = True,
    activation: Function = identity,
    mask: Any = None,
    dropout: Function = identity,
    product: Product = dense_product,
) -> Any:
    """The X' of `gat` for one graph that is given as a list of edges, self-loops included."""
    parts = _gat_messages(x, kernel, self_kernel, neighbour_kernel, mask, product)
    batched = len(x.shape) == 3

    def flip(tensor: Any) -> Any:
        """Gathers and segments work on the first axis, so the nodes go there."""
        return ops.swapaxes(tensor, 0, 1) if batched else tensor

    messages, own, offered = map(flip, parts)
    nodes = ops.shape(messages)[0]
    scores = ops.take(own, receivers, axis=0) + ops.take(offered, senders, axis=0)
    scores = ops.leaky_relu(scores, _ATTENTION_SLOPE)
    if mask is not None:
        real = ops.take(flip(_node_flags(mask, x)), senders, axis=0)
        scores = ops.where(real[..., None], scores, lowest(scores))
    attention = dropout(_segment_softmax(scores, receivers, nodes))
    heads = by_segment("sum", attention[..., None] * ops.take(messages, senders, axis=0), receivers, nodes)
    return activated(_join_heads(flip(heads), concat_heads), bias, activation, mask)


def attention_pool(
    x: Any, kernel: Any, *, mask: Any = None, graph_ids: Any = None, graphs: Any = None, weights: bool = False
) -> Any:
    """X' = the sum over nodes i of softmax(X a)_i X_i. With `weights`, that softmax is a second result.

    For graphs laid end to end, `graph_ids` has each node's graph, and `graphs` is how many there are.
    """
    x = zero_padding(ops.cast(x, kernel.dtype), mask)
    scores = ops.sum(x * kernel[:, 0], axis=-1)
    if mask is not None:
        scores = ops.where(_node_flags(mask, x), scores, lowest(scores))
    if graph_ids is None:
        attention = _softmax(scores)[..., None]
        pooled = ops.sum(x * attention, axis=-2)
    else:
        attention = _segment_softmax(scores, graph_ids, graphs)[:, None]
        pooled = ops.segment_sum(x * attention, graph_ids, graphs)
    return (pooled, zero_padding(attention, mask)[..., 0]) if weights else pooled


def pool(x: Any, how: str, *, mask: Any = None, graph_ids: Any = None, graphs: Any = None) -> Any:
    """The `sum`, `mean`, `max`, `min` or `prod` of each graph's real nodes. See `attention_pool`."""

    def reduce(name: str, values: Any) -> Any:
        if graph_ids is None:
            # PyTorch has no largest of no values.
            return getattr(ops, "sum" if values.shape[-2] == 0 else name)(values, axis=-2)
        return by_segment(name, values, graph_ids, graphs)

    wide = ops.cast(x, backend.result_type(x.dtype, "float32"))  # Half precision cannot count far.
    real = ops.ones_like(wide[..., :1]) if mask is None else ops.cast(mask, wide.dtype)
    real = real if len(real.shape) == len(x.shape) else real[..., None]
    neutral = {"max": lowest(wide), "min": -lowest(wide), "prod": 1.0}.get(how, 0.0)
    wide, count = wide if mask is None else ops.where(real > 0, wide, neutral), reduce("sum", real)
    pooled = reduce("sum", wide) / ops.maximum(count, 1) if how == "mean" else reduce(how, wide)
    return ops.cast(ops.where(count > 0, pooled, float(how == "prod")), x.dtype)


def inductive_gcn(
    features: Any,
    edges: Any,
    hidden_kernel: Any,
    hidden_bias: Any,
    output_kernel: Any,
    output_bias: Any,
    word_hidden: Any,
    *,
    hidden_activation: Function = ops.relu,
    activation: Function = ops.softmax,
    mask: Any = None,
    product: Product = dense_product,
) -> Any:
    """Z = activation((E H_word + H) W1 + b1), where H = hidden_activation((E + X) W0 + b0)

    These are InducT-GCN's equations 7 to 11, with the concatenations multiplied out.
    """
    hidden = hidden_activation(product(edges, hidden_kernel) + product(features, hidden_kernel) + hidden_bias)
    logits = product(product(edges, word_hidden) + hidden, output_kernel)
    return activated(logits, output_bias, activation, mask)


def _is_softmax(activation: Function) -> bool:
    name = getattr(activation, "__name__", type(activation).__name__)
    return name.lower().startswith(("softmax", "sparsemax"))


def _node_flags(mask: Any, x: Any) -> Any:
    """Spektral's masks end in an axis of size 1, and Keras's do not."""
    return ops.cast(mask[..., 0] if len(mask.shape) == len(x.shape) else mask, "bool")


def _gat_messages(
    x: Any, kernel: Any, self_kernel: Any, neighbour_kernel: Any, mask: Any, product: Product
) -> tuple[Any, Any, Any]:
    """X W by head, and each node's part of the score of an edge that it receives along and sends along."""
    features, heads, channels = kernel.shape
    flat = zero_padding(product(x, ops.reshape(kernel, (features, heads * channels))), mask)
    messages = ops.reshape(flat, (*ops.shape(flat)[:-1], heads, channels))
    own, offered = (
        ops.sum(messages * ops.transpose(each[..., 0]), axis=-1) for each in (self_kernel, neighbour_kernel)
    )
    return messages, own, offered


def _join_heads(heads: Any, concatenate: bool) -> Any:
    if not concatenate:
        return ops.mean(heads, axis=-2)
    return ops.reshape(heads, (*ops.shape(heads)[:-2], heads.shape[-2] * heads.shape[-1]))


def _softmax(scores: Any) -> Any:
    # Keras warns of a softmax over one value, but a graph may well have one node.
    return ops.exp(scores - scores) if scores.shape[-1] == 1 else ops.softmax(scores)


def _segment_softmax(scores: Any, segments: Any, count: Any) -> Any:
    weights = ops.exp(scores - ops.take(by_segment("max", scores, segments, count), segments, axis=0))
    return weights / ops.take(by_segment("sum", weights, segments, count), segments, axis=0)
