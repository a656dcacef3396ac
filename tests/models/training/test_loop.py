"""The loop, on a model of two numbers whose every step can be worked out by hand."""

import threading
import time
from itertools import count, repeat

import keras
import numpy as np
import pytest
from keras import ops

from wordweft import UserError
from wordweft.models.training import loop
from wordweft.models.training.callbacks import compiled_twin
from wordweft.models.training.loop import Loss, Trainer, evaluator, prefetched
from wordweft.models.training.stopping import should_stop


def trainer(**options):
    """The loss is w · x, so a step of plain descent moves w by -x."""
    x = keras.Input((2,))
    network = keras.Model(x, keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")(x))

    def loss(x, training):
        return Loss(ops.sum(network(ops.reshape(x, (-1, 2)))), weight=ops.shape(x)[0])

    return Trainer(network, keras.optimizers.SGD(1.0), loss, **options)


def rows(*values):
    return (np.array(values, "float32"),)


def weights(trainer):
    return trainer.network.get_weights()[0].ravel().tolist()


def validation(name, *values):
    remaining = iter(values)
    return lambda: {"loss": 0.0, name: next(remaining)}


def test_an_epochs_loss_is_the_mean_over_its_rows():
    model, batches = trainer(), [rows([1, 0]), rows([1, 0], [1, 0], [1, 0])] * 2
    assert model.fit(batches, range(4), 2) == {"loss": [(0 - 3) / 4, (-4 - 15) / 4]}
    assert model.step_losses == [0, -1, -4, -5]
    assert weights(model) == [-8, 0]


@pytest.mark.parametrize(("scale", "moved"), [(10, [-0.6, -0.8]), (0.1, [-0.3, -0.4])])
def test_a_long_gradient_is_cut_to_length(scale, moved):
    model = trainer(max_gradient=1.0)
    model.fit([rows([3 * scale, 4 * scale])], range(1), 1)
    assert weights(model) == pytest.approx(moved, rel=1e-5)


def test_the_stopping_rule_keeps_the_last_weights():
    assert not should_stop([3, 2, 1, 2, 2], patience=3)
    assert not should_stop([3, 2, 1, 2, 2, 1], patience=3)
    model, validate = trainer(), validation("loss", 3, 2, 1, 2, 2, 2, 0)
    history = model.fit(repeat(rows([1, 0])), range(200), 1, validate=validate, patience=3)
    assert (len(history["loss"]), model.kept_epoch, weights(model)) == (6, 6, [-6, 0])


def test_the_first_of_the_best_epochs_is_kept():
    model, validate = trainer(), validation("accuracy", 0.1, 0.7, 0.7, 0.3)
    model.fit(repeat(rows([1, 0])), range(4), 1, validate=validate, keep_best=True)
    assert (model.kept_epoch, weights(model)) == (2, [-2, 0])


def test_a_resumed_run_counts_its_epochs_and_saves_from_the_start_of_the_run():
    model, seen, saved = trainer(), [], []
    watch = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda epoch, logs: seen.append(f"epoch {epoch}"),
        on_train_batch_begin=lambda step, logs: seen.append(step),
    )
    model.fit(
        repeat(rows([1, 0])),
        range(4, 8),
        3,
        save=lambda: saved.append(4 + len(model.step_losses)),
        save_every=5,
        callbacks=[watch],
    )
    assert seen == ["epoch 1", 1, 2, "epoch 2", 0, 1]
    assert saved == [5, 8]


def breaks(hook, call):
    """A callback that fails the `call`th time that this hook runs."""
    calls = count(1)
    return keras.callbacks.LambdaCallback(**{hook: lambda *_, **__: 1 / (next(calls) - call)})


def backed_up(folder, *more, steps=range(10), model=None, **backup):
    """Five epochs of two steps, after which w is -1, -6, -15, -28 and -45. The second is the best."""
    model = model or trainer()
    accuracies = {-1: 0.1, -6: 0.7, -15: 0.7, -28: 0.3, -45: 0.5}
    history = model.fit(
        [rows([step, 0]) for step in steps],
        steps,
        2,
        validate=lambda: {
            "loss": abs(weights(model)[0] + 1),
            "accuracy": accuracies.get(weights(model)[0], 0),
        },
        keep_best=True,
        callbacks=[keras.callbacks.BackupAndRestore(folder, **backup), *more],
    )
    return history, model.step_losses, model.kept_epoch, weights(model)


@pytest.mark.parametrize(
    ("hook", "call", "every", "left"),
    [
        ("on_epoch_begin", 4, "epoch", 4),
        ("on_epoch_end", 5, "epoch", 0),
        ("on_train_batch_begin", 6, 1, 5),
        ("on_test_begin", 2, 1, 6),
    ],
)
def test_a_backup_resumes_where_it_was_made_and_forgets_nothing(tmp_path, hook, call, every, left):
    whole, taken = backed_up(tmp_path), []
    assert whole[0]["val_accuracy"] == [0.1, 0.7, 0.7, 0.3, 0.5] and whole[2:] == (2, [-6, 0])
    with pytest.raises(ZeroDivisionError):
        backed_up(tmp_path, breaks(hook, call), save_freq=every)
    watch = keras.callbacks.LambdaCallback(on_train_batch_begin=lambda *_, **__: taken.append(1))
    assert backed_up(tmp_path, watch, save_freq=every) == whole
    assert len(taken) == left


def test_a_backup_keeps_what_early_stopping_had_seen(tmp_path):
    def run(*more):
        return backed_up(
            tmp_path, keras.callbacks.EarlyStopping(patience=3, restore_best_weights=True), *more
        )

    with pytest.raises(ZeroDivisionError):
        run(breaks("on_epoch_end", 2))
    history, _, kept, found = run()
    assert (history["val_loss"], kept, found) == ([0, 5, 14, 27], 1, [-1, 0])


def test_a_backup_leaves_a_model_checkpoints_weights_loadable(tmp_path):
    file = tmp_path / "last.weights.h5"
    backed_up(tmp_path / "backup", keras.callbacks.ModelCheckpoint(file, save_weights_only=True))
    (model := trainer()).network.load_weights(file)
    assert weights(model) == [-45, 0]


def test_a_backup_of_keras_alone_resumes_at_its_epoch(tmp_path):
    model, backup = trainer(), keras.callbacks.BackupAndRestore(tmp_path)
    model.network.set_weights([np.array([[-15], [0]])])
    backup.set_model(compiled_twin(model.network, model.optimizer))
    backup.on_epoch_end(2)
    assert backed_up(tmp_path)[2:] == (5, [-45, 0])


@pytest.mark.parametrize(("start", "weight", "losses"), [(2, -1, 8), (6, -15, 4)])
def test_of_a_backup_and_a_checkpoint_the_later_one_counts(tmp_path, start, weight, losses):
    whole = backed_up(tmp_path)[1]
    with pytest.raises(ZeroDivisionError):
        backed_up(tmp_path, breaks("on_epoch_end", 2))
    (model := trainer()).network.set_weights([np.array([[weight], [0]])])
    assert backed_up(tmp_path, steps=range(start, 10), model=model)[1] == whole[-losses:]


def test_a_step_is_read_back_only_for_a_callback_that_listens(monkeypatch):
    reads, logs = count(), loop._Totals.logs
    monkeypatch.setattr(loop._Totals, "logs", lambda totals: [next(reads), logs(totals)][1])
    model, seen = trainer(), []
    model.fit(
        repeat(rows([1, 0])), range(6), 3, callbacks=[keras.callbacks.EarlyStopping("loss", patience=9)]
    )
    assert next(reads) == 2
    listener = keras.callbacks.LambdaCallback(on_train_batch_end=lambda _, logs: seen.append(logs["loss"]))
    model.fit(repeat(rows([1, 0])), range(3), 3, callbacks=[listener])
    assert seen == [-6, -6.5, -7]


def test_a_run_that_diverges_is_not_saved():
    with pytest.raises(UserError, match="diverged"):
        trainer().fit(repeat(rows([1e9, 0])), range(2), 2, save=pytest.fail)


def test_accuracy_is_weighted_over_batches():
    evaluate = evaluator(lambda x, training: Loss(x[0], 1, x[1], x[2]))
    assert evaluate([rows(2, 1, 1), rows(4, 3, 0)]) == {"loss": 1.5, "accuracy": 0.25}


def test_batches_are_made_in_order_on_a_thread_that_ends():
    before = set(threading.enumerate())
    batches = prefetched((number, threading.current_thread()) for number in count())
    numbers, makers = zip(*(next(batches) for _ in range(20)), strict=True)
    batches.close()
    assert numbers == tuple(range(20))
    assert before.isdisjoint(makers) and not makers[0].is_alive()


def test_a_stop_leaves_as_many_batches_made_however_slow_they_are():
    numbers = count()
    batches = prefetched((time.sleep(0.005), number) for number in numbers)
    next(batches)
    batches.close()
    assert next(numbers) == 1 + loop._BATCHES_AHEAD
