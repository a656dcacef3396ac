"""A one-against-the-rest support vector machine that sees its features only through a kernel product."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_STEPS = 20
_TINY = np.float32(1e-20)


def fit_svm(
    kernel: Callable[[Floats], Floats], goals: Floats, sides: Floats, weights: Floats, penalty: float
) -> Floats:
    """The dual coefficients `a` that minimise, for each column by itself,

        sum(weights * max(0, sides * (goals - K a)) ** 2) + penalty * a' K a

    where `kernel(a)` is `K a`. A score should reach its goal where `sides` is 1, and stay under it where
    that is -1. The method is conjugate gradients in the kernel's own metric, at one product a step.
    `weights` has one value a row, or the shape of `goals`.
    """
    duals, gaps = np.zeros_like(goals), goals.copy()
    direction, moved, previous = np.zeros_like(goals), np.zeros_like(goals), np.zeros_like(goals)
    previous_size = np.ones(goals.shape[1], np.float32)
    weights = weights.reshape(len(goals), -1)
    for _ in range(_STEPS):
        descent = weights * gaps * (sides * gaps > 0) - penalty * duals
        smoothed = kernel(descent)
        size = _dot(descent, smoothed)
        momentum = np.maximum((size - _dot(previous, smoothed)) / np.maximum(previous_size, _TINY), 0)
        direction, moved = descent + momentum * direction, smoothed + momentum * moved
        previous, previous_size = descent, size

        # Along a line the loss is quadratic in pieces, so a few Newton steps find its lowest point.
        slope, curvature = penalty * _dot(duals, moved), penalty * _dot(direction, moved)
        length, weighted = np.zeros_like(size), weights * moved
        for _ in range(3):
            left = gaps - length * moved
            active = weighted * (sides * left > 0)
            gain = _dot(active, left) - slope - length * curvature
            bend = _dot(active, moved) + curvature
            length += np.divide(gain, bend, out=np.zeros_like(gain), where=bend > 1e-10)
        duals += length * direction
        gaps -= length * moved
    return duals


def _dot(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->j", left, right)
