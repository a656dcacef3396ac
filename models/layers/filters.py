"""Three of Spektral's filters for Keras 3. Each takes Spektral's arguments, and `ARMAConv`'s inputs."""

from functools import partial
from typing import Any

import keras
import numpy as np
import spektral
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import ArpackNoConvergence, eigs, eigsh

from wordweft.models.layers.equations import activated, zero_padding
from wordweft.models.layers.graph_layer import Convolution, dense, node_mask
from wordweft.models.layers.sparse import matmul

_MOST_NODES_AS_DENSE = 200


@keras.saving.register_keras_serializable("wordweft")
class GCSConv(Convolution, spektral.layers.GCSConv):
    """A graph convolution with a skip connection: X' = activation(A X W_1 + X W_2 + b)."""

    def call(self, inputs: Any, mask: Any = None) -> Any:
        (x, a), mask = inputs, node_mask(mask)
        kernel, skip, bias = self._cast(self.kernel_1, self.kernel_2, self.bias if self.use_bias else None)
        total = matmul(a, zero_padding(matmul(x, kernel), mask)) + matmul(x, skip)
        return activated(total, bias, self.activation, mask)


@keras.saving.register_keras_serializable("wordweft")
class ChebConv(Convolution, spektral.layers.ChebConv):
    """A Chebyshev filter (Defferrard et al., 2016). `a` is the scaled Laplacian that `preprocess` gives.

    X' = activation(the sum over k < K of T_k(A) X W_k + b), where T_0 = I, T_1 = A, T_k = 2 A T_k-1 - T_k-2
    """

    _counts = ("channels", "K")

    def call(self, inputs: Any, mask: Any = None) -> Any:
        (x, a), mask = inputs, node_mask(mask)
        kernel, bias = self._cast(self.kernel, self.bias if self.use_bias else None)
        # Clenshaw's recurrence, which propagates the projections and not the wider input.
        total, before = matmul(x, kernel[self.K - 1]), 0
        for k in reversed(range(self.K - 1)):
            spread = matmul(a, zero_padding(total, mask))
            total, before = matmul(x, kernel[k]) + (2 * spread if k else spread) - before, total
        return activated(total, bias, self.activation, mask)

    @classmethod
    def _filter(cls, a: Any) -> Any:
        # Spektral's search for the largest eigenvalue starts at random, and takes any graph for undirected.
        laplacian = spektral.utils.normalized_laplacian(a)
        return spektral.utils.rescale_laplacian(laplacian, _largest_eigenvalue(laplacian) or 2)


def _largest_eigenvalue(laplacian: Any) -> float:
    """Its absolute value, or the upper bound 2 if the search does not settle, as on a long one-way cycle."""
    matrix = coo_array(laplacian, dtype=float, copy=True)
    # An arc that lies on no cycle changes no eigenvalue, but it misleads the search.
    _, component = connected_components(matrix, connection="strong")
    matrix.data[component[matrix.row] != component[matrix.col]] = 0
    if len(component) <= _MOST_NODES_AS_DENSE:
        return float(np.abs(np.linalg.eigvals(matrix.toarray())).max())
    matrix, start = matrix.tocsr(), np.random.default_rng(0).random(len(component))
    undirected = abs(matrix - matrix.T).max() < 1e-6
    search = partial(eigsh, k=1) if undirected else partial(eigs, k=6, maxiter=1000)
    try:
        return float(np.abs(search(matrix, v0=start, ncv=40, tol=1e-7)[0]).max())
    except ArpackNoConvergence:
        return 2.0


@keras.saving.register_keras_serializable("wordweft")
class APPNPConv(Convolution, spektral.layers.APPNPConv):
    """Personalised PageRank of a perceptron's output (Klicpera et al., 2019).

    From Z = H = MLP(X), it repeats Z = (1 - alpha) A Z + alpha H, `propagations` times. X' = activation(Z).
    """

    def call(self, inputs: Any, mask: Any = None, training: bool | None = None) -> Any:
        (x, a), mask = inputs, node_mask(mask)
        ranked = start = self._through_mlp(self._cast(dense(x))[0], mask, training)
        for _ in range(self.propagations):
            ranked = (1 - self.alpha) * matmul(a, zero_padding(ranked, mask)) + self.alpha * start
        return activated(ranked, None, self.activation, mask)
