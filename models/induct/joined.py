"""Equations 7 to 11 for any layer: a new text joins the trained graph by edges along which it only receives.

The graph's own states then stay as they were, so each layer runs on those states and the new texts' together.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn, Self

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray
from scipy import sparse

from wordweft.errors import UserError
from wordweft.models import backend
from wordweft.models.backend.devices import check_not_forked
from wordweft.models.induct.convolved import LAYERS, convolved, filtered
from wordweft.models.induct.graph import identity, tf_idf, with_vectors
from wordweft.models.induct.inductive import Weights, per_length
from wordweft.models.induct.tokens import Documents
from wordweft.models.layers import GCNConv
from wordweft.models.layers.projection import GAIN
from wordweft.models.saving.keras_files import read_network

_TRIAL_TEXTS, _SINGLE_TEXTS = 200, 5
_ROUNDING = 1e-4


@dataclass(frozen=True)
class JoinedNetwork:
    """A trained `convolved_model`, and what it keeps of its graph. It stands where `FrozenWeights` does."""

    network: keras.Model
    idf: Weights
    states: list[Weights]
    """Each layer's input at the nodes that are kept. The words come last."""
    edges: sparse.csr_array
    """Among those nodes. Where only the words are kept, each has one loop, as heavy as its edges."""
    rows_send: bool = False
    """Whether the layer reads row i of `a` as the edges along which node i sends, as `GraphSageConv` does."""
    one_at_a_time: bool = False
    """Whether new texts would reach each other, as through a word's column sum or a mean over all nodes."""

    @classmethod
    @backend.sparse_device()
    def of(
        cls,
        network: keras.Model,
        features: sparse.csr_array,
        edges: sparse.csr_array,
        idf: Weights,
        texts: Documents,
    ) -> Self:
        """A layer does not say what it reads, so it is tried on some of the training `texts`."""
        layer, words = network.get_layer(LAYERS[0]), slice(-len(idf), None)
        states = [features @ _projection(network)]
        states.append(_run(layer, states[0], backend.PreparedMatrix(filtered(layer, edges))))
        loops = sparse.diags_array(edges.sum(axis=1)[words], format="csr")
        alone = cls(network, idf, [each[words].copy() for each in states], loops)

        texts = texts.take(np.flatnonzero(texts.lengths)[:_TRIAL_TEXTS])
        deaf = replace(alone, states=[np.zeros_like(each) for each in alone.states])
        alone = replace(alone, rows_send=_same(alone.logits(texts), deaf.logits(texts)))
        whole = replace(alone, states=states, edges=edges)
        # These texts are in the graph already, so only made louder would they move a maximum over its nodes.
        loud, half = replace(whole, idf=10 * idf), np.arange((len(texts) + 1) // 2)
        if not _same(loud.logits(texts)[half], loud.logits(texts.take(half)), _ROUNDING / 10):
            alone, whole = (replace(each, one_at_a_time=True) for each in (alone, whole))
            texts = texts.take(half[:_SINGLE_TEXTS])
        return alone if _same(whole.logits(texts), alone.logits(texts)) else whole

    @property
    def layer(self) -> keras.Layer:
        return self.network.get_layer(LAYERS[0])

    @property
    def word_hidden(self) -> Weights:
        return self.states[1][-len(self.idf) :]

    def hidden(self, documents: Documents, relu: bool = True) -> Weights:
        return self._through(documents, LAYERS[:1])

    def logits(self, documents: Documents, relu: bool = True) -> NDArray[np.float64]:
        kernel, bias = self.network.get_layer("logits").get_weights()
        return self._through(documents, LAYERS).astype(np.float64) @ kernel + bias

    def scores(self, documents: Documents, relu: bool = True) -> NDArray[np.float64]:
        logits = self.logits(documents)
        return per_length(logits, tf_idf(documents, self.idf)[0]) if self._as_equation_7 else logits

    def word_margins(self, *_: Any) -> NoReturn:
        raise UserError(
            "A model with a convolution of its own cannot tell what each word adds, so it has no explain, "
            "top_words or draw. Train one without `convolution` for those."
        )

    contributions = word_margins

    @property
    def _as_equation_7(self) -> bool:
        """The paper leaves a new text's edges unnormalised. That wrecks a layer with a skip, such as ARMA."""
        return type(self.layer) is GCNConv

    @property
    def _has_texts(self) -> bool:
        return bool(self.edges.shape[0] > len(self.idf))

    @backend.sparse_device()
    def _through(self, documents: Documents, names: tuple[str, ...]) -> Weights:
        check_not_forked()
        if self.one_at_a_time and len(documents) > 1:
            return np.vstack([self._through(documents.take(row), names) for row in np.c_[: len(documents)]])
        edges, features = tf_idf(documents, self.idf)
        nodes = self.edges.shape[0]
        edges = sparse.hstack(
            [sparse.csr_array((len(documents), nodes - len(self.idf))), edges], format="csr"
        )
        edges.eliminate_zeros()
        read = np.arange(nodes) if self._has_texts else np.union1d(edges.indices, [0])
        a = sparse.vstack([self.edges[read][:, read], edges[:, read]], format="csr", dtype=np.float32)
        a.resize(a.shape[0], a.shape[0])
        a = a + identity(a.shape[0]) if self._as_equation_7 else filtered(self.layer, a)
        a = backend.PreparedMatrix(a.T if self.rows_send else a)
        x = with_vectors(features, documents.vectors) @ _projection(self.network)
        for layer, state in zip(map(self.network.get_layer, names), self.states, strict=False):
            x = _run(layer, np.vstack([state[read], x]), a)[len(read) :]
        return x

    def write(self, folder: Path) -> dict[str, Any]:
        self._check_can_share()
        np.savez(
            folder / "weights.npz", idf=self.idf, word_hidden=self.word_hidden, degrees=self.edges.diagonal()
        )
        return {"predicts_with_keras": True, "rows_send": self.rows_send, "one_at_a_time": self.one_at_a_time}

    @classmethod
    @backend.sparse_device()
    def read(cls, folder: Path, state: dict[str, Any]) -> Self:
        network = read_network(folder, "features", "adjacency")
        with np.load(folder / "weights.npz") as arrays:
            idf, loops = arrays["idf"], sparse.diags_array(arrays["degrees"], format="csr")
            states = [_projection(network)[: len(idf)], arrays["word_hidden"]]
        return cls(network, idf, states, loops, bool(state["rows_send"]), bool(state["one_at_a_time"]))

    def __getstate__(self) -> dict[str, Any]:
        self._check_can_share()
        return vars(self)

    def _check_can_share(self) -> None:
        if self._has_texts:
            raise UserError(
                f"{type(self.layer).__name__} reads further than one step, so this model "
                "needs its training graph, which would give the texts away. It can predict and be "
                "benchmarked, but not be saved. To save one, use a layer that reads only neighbours."
            )


def _projection(network: keras.Model) -> Weights:
    return GAIN * network.get_layer("projection").kernel.numpy()


def _run(layer: keras.Layer, x: Weights, a: Any) -> Weights:
    return ops.convert_to_numpy(convolved(layer, ops.convert_to_tensor(x, "float32"), a))


def _same(expected: NDArray[np.float64], found: NDArray[np.float64], within: float = _ROUNDING) -> bool:
    return bool(np.abs(found - expected).max() <= within * np.abs(expected).max())
