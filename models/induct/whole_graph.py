"""Training over a corpus graph, where the whole graph is the one batch of an epoch."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import repeat
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray
from scipy import sparse

from wordweft.models import backend
from wordweft.models.induct.settings import Run
from wordweft.models.layers.diffused_gcn_conv import DiffusedGCNConv
from wordweft.models.training.adam import FusedAdam
from wordweft.models.training.callbacks import Callbacks
from wordweft.models.training.loop import Loss, Trainer, evaluator
from wordweft.models.training.seeding import Reseeder
from wordweft.models.training.stopping import History

# Tracing a pass takes about as long as it then saves in a run, when it spares this many edges.
_EDGES_WORTH_TRACING = 500_000


class FullGraphTrainer:
    """A model bound to inputs that are converted, and a step that is compiled, once for every seed."""

    def __init__(self, model: keras.Model, inputs: list[Any]) -> None:
        """On `inputs`, which are `PreparedMatrix`es, the model gives logits, labelled documents first."""
        self.model, self._inputs = model, inputs
        self._trainer = Trainer(model, FusedAdam(), partial(_loss, model, inputs))
        self._evaluate = evaluator(partial(_loss, model, inputs))

    @backend.sparse_device()
    def fit(
        self, run: Run, callbacks: Callbacks | None = None, prepare: Callable[[], None] = lambda: None
    ) -> History:
        """Train from a new start. `prepare` may change the first weights.

        With no row held out, the validation loss is that of the training rows.
        """
        settings, targets, weights, held_out = run.settings, run.labels.targets, run.weights, run.held_out
        self._restart(run)
        prepare()

        def labels(rows: NDArray[np.bool_]) -> NDArray[np.float32]:
            """One-hot, and scaled so that their product with the log-probabilities sums to the mean loss."""
            one_hot = np.zeros((self._inputs[-1].shape[0], self.model.output_shape[-1]), np.float32)
            one_hot[np.flatnonzero(rows), targets[rows]] = weights[rows] / weights[rows].sum()
            return one_hot

        validation = held_out if held_out.any() else ~held_out
        evaluate, wanted = self._evaluate, labels(validation)
        if inputs := self._cheaper_inputs(np.flatnonzero(validation)):
            evaluate, wanted = evaluator(partial(_loss, self.model, inputs)), wanted[validation]
        logs = self._trainer.fit(
            repeat((backend.constant(labels(~held_out)),)),
            range(settings.epochs),
            steps_an_epoch=1,
            validate=partial(evaluate, [(backend.constant(wanted),)]),
            patience=settings.patience,
            warm_up=settings._warm_up,
            callbacks=callbacks,
        )
        return {"loss": logs["loss"], "validation_loss": logs["val_loss"]}

    @cached_property
    def _reseeder(self) -> Reseeder:
        return Reseeder(self.model)

    def _restart(self, run: Run) -> None:
        self._reseeder.restart(run.rng)
        self._trainer.optimizer.restart(run.settings.learning_rate)

    def _cheaper_inputs(self, documents: NDArray[np.intp]) -> list[Any] | None:
        """Inputs that give these documents' logits alone, if that saves time."""
        return None


class GraphTrainer(FullGraphTrainer):
    """A `graph_model` bound to one graph."""

    @backend.sparse_device()
    def __init__(
        self,
        build: Callable[[], keras.Model],
        features: sparse.csr_array,
        adjacency: sparse.csr_array,
        labelled: int,
    ) -> None:
        """The first `labelled` nodes are the documents that have labels."""
        self.model, self._adjacency, self._features = build(), adjacency, backend.PreparedMatrix(features)
        pruned, self._training_edges = self._pruned(np.arange(labelled), adjacency.nnz)
        super().__init__(self.model, pruned or self._whole(adjacency[:labelled]))

    @backend.sparse_device()
    def hidden(self) -> NDArray[np.float32]:
        """The first layer's output at every node, without dropout."""
        first = self.model.get_layer("first_layer")
        return ops.convert_to_numpy(first([self._features, self._whole_adjacency]))

    @backend.sparse_device()
    def logits(self, rows: sparse.csr_array) -> NDArray[np.float32]:
        """The outputs of the nodes with these rows of the normalised adjacency."""
        return ops.convert_to_numpy(self.model(self._whole(rows)))

    def _cheaper_inputs(self, documents: NDArray[np.intp]) -> list[Any] | None:
        return self._pruned(documents, self._training_edges)[0]

    @cached_property
    def _whole_adjacency(self) -> Any:
        return backend.PreparedMatrix(self._adjacency, symmetric=True)

    def _whole(self, rows: sparse.csr_array) -> list[Any]:
        return [self._features, self._whole_adjacency, backend.PreparedMatrix(rows)]

    def _pruned(self, documents: NDArray[np.intp], edges: int) -> tuple[list[Any] | None, int]:
        """Inputs that give the first layer only at these documents' neighbours, and the edges that it reads.

        There are none unless they spare many of `edges`. Two layers read no other node's hidden state, but
        S²GC's further steps do.
        """
        if isinstance(self.model.get_layer("second_layer"), DiffusedGCNConv):
            return None, edges
        rows = self._adjacency[documents]
        neighbours = np.unique(rows.indices)
        needed = int(np.diff(self._adjacency.indptr)[neighbours].sum())
        if edges - needed < max(_EDGES_WORTH_TRACING, edges / 4):
            return None, edges
        first, second = self._adjacency[neighbours], rows[:, neighbours]
        return [self._features, backend.PreparedMatrix(first), backend.PreparedMatrix(second)], needed


def _loss(model: keras.Model, inputs: list[Any], labels: Any, training: bool) -> Loss:
    logits = model(inputs, training=training)
    chosen = ops.where(ops.argmax(logits, axis=1)[:, None] == ops.arange(logits.shape[-1]), labels, 0.0)
    penalties = model.losses if training else []  # Only a user's layer has any.
    return Loss(sum(penalties, -ops.sum(labels * ops.log_softmax(logits))), right=ops.sum(chosen))
