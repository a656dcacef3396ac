"""A next-word model's loss and batches, resuming its training, and its exact perplexity.

To Keras's callbacks, an epoch is a hundred steps.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from wordweft.models import backend
from wordweft.models.parsing.parser import Words
from wordweft.models.thesis.batches import PREDICTION_BATCH, Encoded, Rows, length_buckets
from wordweft.models.thesis.direct import chained
from wordweft.models.thesis.inference import MAX_GRADIENT
from wordweft.models.thesis.prefixes import Shard
from wordweft.models.training.callbacks import Callbacks
from wordweft.models.training.checkpoint import Checkpoint
from wordweft.models.training.loop import Batch, Loss, Trainer, evaluator

Encode = Callable[[Sequence[Words]], Encoded]

NEGATIVE_SAMPLES = 512
"""About how many words a step weighs its targets against."""

_STEPS_AN_EPOCH = 100


def sampling_chances(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Each word's chance of being in a step's sample. A small vocabulary is all there, and so exact."""
    if len(counts) <= NEGATIVE_SAMPLES:
        return np.ones(len(counts))
    weights = counts**0.75
    return np.minimum(1.0, NEGATIVE_SAMPLES * weights / weights.sum())


def _word_losses(model: keras.Model) -> Callable[..., Any]:
    """Each target's loss: sampled if negative samples and their log chances follow, and else exact."""
    softmax = model.get_layer("next_word")
    context = chained(model.layers[:-1])

    def losses(batch: dict[str, Any], targets: Any, *negatives: Any, training: bool = False) -> Any:
        measure = softmax.sampled_loss if negatives else softmax.exact_loss
        return measure(context(batch, training), targets, *negatives)

    return losses


def training_batches(
    batches: Iterator[tuple[Shard, Rows]], encode: Encode, counts: NDArray[np.int64], seed: int, steps: range
) -> Iterator[Batch]:
    """The batches of those steps, each with its own draw of negative samples."""
    chances, current = sampling_chances(counts), None
    for step, (shard, rows) in zip(steps, islice(batches, steps.start, None), strict=False):
        if shard is not current:
            current, prefixes = shard, encode(shard)
        negatives = np.flatnonzero(np.random.default_rng([seed, step]).random(len(counts)) < chances)
        log_chances = np.log(chances[negatives]).astype(np.float32)
        yield prefixes.with_tables(rows), shard.targets[rows], negatives, log_chances


def _held_out_batches(shards: Iterable[Shard], encode: Encode) -> Iterator[Batch]:
    for shard in shards:
        prefixes = encode(shard)
        for rows in length_buckets(shard.lengths, PREDICTION_BATCH):
            yield prefixes.with_tables(rows), shard.targets[rows]


def train_next_word(
    model: keras.Model,
    batches: Iterator[tuple[Shard, Rows]],
    encode: Encode,
    counts: NDArray[np.int64],
    *,
    steps: int,
    batch_size: int,
    learning_rate: float,
    seed: int,
    checkpoint: Checkpoint | None,
    prepare: Callable[[], None] = lambda: None,
    held_out: Sequence[Shard] = (),
    callbacks: Callbacks | None = None,
) -> list[float]:
    """Returns the mean sampled loss of each hundred steps.

    `prepare` is slow work for once the checkpoint is known to be sound. `held_out` gives `val_loss`, which
    is measured only if there are `callbacks` to read it.
    """
    # The model starts as the unigram model, and need not spend its first steps on word frequencies.
    model.get_layer("next_word").bias.assign(np.log(counts / counts.sum()))
    if not steps:
        return []
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.PolynomialDecay(learning_rate, steps, 0.0))
    word_losses = _word_losses(model)

    def loss(*batch: Any, training: bool) -> Loss:
        total = ops.sum(word_losses(*batch, training=training))
        return Loss(total / batch_size, batch_size, ops.shape(batch[1])[0])

    trainer = Trainer(model, optimizer, loss, max_gradient=MAX_GRADIENT, calls=steps)
    state = [*model.weights, *optimizer.variables]  # What a checkpoint holds, in its order.
    earlier = checkpoint.restore(state) if checkpoint else []
    prepare()

    if left := range(len(earlier), steps):
        evaluate = evaluator(loss, steps)
        trainer.fit(
            training_batches(batches, encode, counts, seed, left),
            left,
            min(steps, _STEPS_AN_EPOCH),
            validate=(lambda: evaluate(_held_out_batches(held_out, encode)))
            if callbacks and held_out
            else None,
            save=(lambda: checkpoint.write(state, earlier + trainer.step_losses)) if checkpoint else None,
            save_every=checkpoint.every if checkpoint else 1,
            callbacks=callbacks,
        )
    losses = np.array(earlier + trainer.step_losses)
    return [float(losses[at : at + _STEPS_AN_EPOCH].mean()) for at in range(0, len(losses), _STEPS_AN_EPOCH)]


def perplexities(
    model: keras.Model, shards: Sequence[Shard], encode: Encode, counts: NDArray[np.int64]
) -> tuple[float, float] | None:
    """The model's perplexity by the exact softmax, and the unigram model's, if there is any target."""
    if not shards:
        return None
    step = backend.compile(_word_losses(model), len(length_buckets(shards[0].lengths, PREDICTION_BATCH)))
    loss = sum(float(ops.convert_to_numpy(step(*batch)).sum()) for batch in _held_out_batches(shards, encode))
    unigram = -np.log(counts / counts.sum())[np.concatenate([shard.targets for shard in shards])]
    return math.exp(loss / len(unigram)), math.exp(unigram.mean())
