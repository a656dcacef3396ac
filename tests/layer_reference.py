"""The public layers' equations in NumPy. `weights` is a list, in the order of the layer's own."""

import numpy as np
from scipy.special import softmax


def gcn(weights, x, a):
    kernel, bias = weights
    return np.tanh(a @ x @ kernel + bias)


def arma(weights, x, a):
    """Two stacks of three iterations, of which the last two share their weights."""
    sets = [weights[start : start + 3] for start in range(0, 12, 3)]
    stacks = []
    for first, rest in (sets[:2], sets[2:]):
        hidden = x
        for kernel, skip, bias in (first, rest, rest):
            hidden = np.tanh(a @ hidden @ kernel + x @ skip + bias)
        stacks.append(hidden)
    return 1 / (1 + np.exp(-np.mean(stacks, axis=0)))


def attention(weights, x, a, self_loops=True):
    """One graph's coefficients, as (node, head, neighbour), a node at a time."""
    kernel, own, other = weights[:3]
    found = np.zeros((len(x), kernel.shape[1], len(x)))
    for i, head in np.ndindex(found.shape[:2]):
        messages = x @ kernel[:, head]
        if neighbours := [j for j in range(len(x)) if a[i, j] or (self_loops and i == j)]:
            scores = messages[i] @ own[:, head, 0] + messages[neighbours] @ other[:, head, 0]
            found[i, head, neighbours] = softmax(np.where(scores > 0, scores, 0.2 * scores))
    return found


def gat(weights, x, a, self_loops=True, join=np.hstack):
    if x.ndim == 3:
        graphs = zip(x, np.broadcast_to(a, (len(x), *a.shape[-2:])), strict=True)
        return np.array([gat(weights, *graph, self_loops, join) for graph in graphs])
    found = attention(weights, x, a, self_loops)
    return np.tanh(join([found[:, h] @ x @ weights[0][:, h] for h in range(found.shape[1])]) + weights[3])


def pool(weights, x):
    return (softmax(x @ weights[0], axis=-2) * x).sum(axis=-2)


def inductive(weights, x, edges):
    first, first_bias, second, second_bias, words = weights
    hidden = np.maximum((edges + x) @ first + first_bias, 0)
    return softmax((edges @ words + hidden) @ second + second_bias, axis=-1)
