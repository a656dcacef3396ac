"""What every neural model of this family does in `fit`: callbacks, weights and divergence."""

import copy
import csv

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from wordweft import InductGCNClassifier, InductS2GCClassifier, TextINGClassifier, UserError
from wordweft.datasets.corpora import load_corpus
from wordweft.models.induct.baselines.cnn_lstm import SequenceBaseline
from wordweft.models.induct.baselines.transductive import TextGCN, joint_graph
from wordweft.models.training.adam import FusedAdam
from wordweft.models.training.split import hold_out

SAMPLE = load_corpus("sample")
TRAIN, TEST = SAMPLE.train, SAMPLE.test
MODELS = {
    "induct-gcn": InductGCNClassifier(hidden_units=16),
    "texting": TextINGClassifier(vectors="sample-vectors", hidden_units=8, learning_rate=0.02),
    "induct-s2gc": InductS2GCClassifier(hidden_units=8),
    "textgcn": TextGCN(hidden_units=8),
    "cnn": SequenceBaseline(structure="cnn", width=8),
    "lstm": SequenceBaseline(structure="lstm", width=8),
}
every_model = pytest.mark.parametrize("name", MODELS)
each_trainer = pytest.mark.parametrize("name", ["induct-gcn", "texting"])


@pytest.fixture(scope="module")
def fit():
    """Fits of one model share its traced step."""
    prepared = {}

    def fit(name, sample_weight=None, callbacks=None, **params):
        model = clone(MODELS[name]).set_params(**{"epochs": 4, "random_state": 0, **params})
        if name not in prepared and name == "textgcn":
            graph = joint_graph(TRAIN.texts, TRAIN.labels, TEST.texts)
            prepared[name] = [graph, model.prepare(graph)]
        elif name not in prepared:
            prepared[name] = [model.prepare(TRAIN.texts, TRAIN.labels)]
        return model.fit_prepared(*prepared[name], sample_weight, callbacks)

    return fit


@every_model
def test_callbacks_see_every_epoch_and_change_nothing(name, fit, tmp_path):
    plain = fit(name).model_.get_weights()
    model = fit(name, callbacks=[keras.callbacks.CSVLogger(tmp_path / "log.csv")])
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert list(rows[0]) == ["epoch", "accuracy", "loss", "val_accuracy", "val_loss"]
    for theirs, ours in (("loss", "loss"), ("val_loss", "validation_loss")):
        assert [float(row[theirs]) for row in rows] == pytest.approx(model.history_[ours])
    assert len(rows) == 4 and 0 < float(rows[-1]["accuracy"]) <= 1
    for before, after in zip(plain, model.model_.get_weights(), strict=True):
        np.testing.assert_array_equal(before, after)


@each_trainer
def test_early_stopping_stops_and_restores_the_weights(name, fit):
    after_one_epoch = fit(name, epochs=1).predict_proba(TEST.texts)
    # No epoch improves by this much, so the first stays the best.
    stop = keras.callbacks.EarlyStopping("val_accuracy", min_delta=2, patience=2, restore_best_weights=True)
    model = fit(name, callbacks=[stop], epochs=30)
    assert len(model.history_["loss"]) == 3
    np.testing.assert_array_equal(model.predict_proba(TEST.texts), after_one_epoch)


@each_trainer
def test_tensorboard_gets_both_losses(name, fit, tmp_path):
    history = fit(name, callbacks=[keras.callbacks.TensorBoard(tmp_path)]).history_
    for folder, losses in (("train", history["loss"]), ("validation", history["validation_loss"])):
        (events,) = (tmp_path / folder).glob("events.*")
        logged = [
            float(tf.make_ndarray(value.tensor))
            for event in tf.compat.v1.train.summary_iterator(str(events))
            for value in event.summary.value
            if value.tag == "epoch_loss"
        ]
        assert logged == pytest.approx(losses)


@each_trainer
def test_a_schedule_reaches_the_optimiser_and_a_checkpoint_loads(name, fit, tmp_path):
    after_one_epoch = fit(name, epochs=1).model_.get_weights()
    freeze = keras.callbacks.LearningRateScheduler(lambda epoch, rate: 0.0 if epoch else rate)
    fit(name, callbacks=[freeze, keras.callbacks.ModelCheckpoint(tmp_path / "last.keras")], epochs=2)
    stored = keras.saving.load_model(tmp_path / "last.keras").get_weights()
    for expected, found in zip(after_one_epoch, stored, strict=True):
        np.testing.assert_array_equal(expected, found)


@each_trainer
def test_what_is_no_callback_is_refused(name, fit):
    with pytest.raises(UserError, match="list of Keras callbacks"):
        fit(name, callbacks=[print])


@every_model
def test_divergence_is_one_error_and_leaves_no_checkpoint(name, fit, tmp_path):
    sound = fit(name).history_
    for callbacks in (None, [keras.callbacks.ModelCheckpoint(tmp_path / "broken.keras")]):
        with pytest.raises(UserError, match=r"Training diverged\. Lower learning_rate"):
            fit(name, callbacks=callbacks, learning_rate=1e30)
    assert not list(tmp_path.iterdir())
    assert fit(name).history_ == sound


def test_a_diverged_texting_cannot_be_saved(tmp_path):
    model = clone(MODELS["texting"]).set_params(learning_rate=1e30, epochs=1)
    with pytest.raises(UserError, match="diverged"):
        model.fit(X=TRAIN.texts, y=TRAIN.labels)
    with pytest.raises(NotFittedError):
        model.save(tmp_path / "model")


@each_trainer
def test_the_validation_loss_is_the_weighted_mean(name, fit):
    """Two runs that weigh the validation rows in halves add up to the run that weighs them all."""
    whole = fit(name, epochs=1)
    rows, losses = whole.validation_rows_, []
    for heavy in (rows[::2], rows[1::2]):
        weights = np.ones(len(TRAIN))
        weights[rows] = 1e-9
        weights[heavy] = 5
        history = fit(name, weights, epochs=1).history_
        assert history["loss"] == pytest.approx(whole.history_["loss"])
        losses.append(len(heavy) * history["validation_loss"][0])
    assert losses[0] != pytest.approx(losses[1], rel=1e-4)
    assert sum(losses) / len(rows) == pytest.approx(whole.history_["validation_loss"][0], rel=1e-5)


@each_trainer
def test_a_class_weight_is_its_rows_weight_and_favours_the_class(name, fit):
    favoured = TRAIN.labels[0]
    plain = np.mean(fit(name).predict(TEST.texts) == favoured)
    by_class = fit(name, class_weight={favoured: 30}, calibrate=False).predict_proba(TEST.texts)
    # The confidence follows the rows' weights, but not the classes'.
    model = fit(name, np.where(np.array(TRAIN.labels) == favoured, 30, 1), calibrate=False)
    np.testing.assert_array_equal(model.predict_proba(TEST.texts), by_class)
    assert np.mean(model.predict(TEST.texts) == favoured) > plain + 0.2


def test_the_label_of_a_row_without_weight_does_not_matter():
    weights, labels = np.arange(len(TRAIN)) % 3, np.array(TRAIN.labels)
    model = InductGCNClassifier(hidden_units=4, epochs=3, random_state=0)
    one = model.fit(X=TRAIN.texts, y=labels, sample_weight=weights).predict_proba(X=TEST.texts)
    labels[weights == 0] = labels[0]
    np.testing.assert_array_equal(model.fit(TRAIN.texts, labels, weights).predict_proba(TEST.texts), one)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=2, max_size=40), st.integers(0, 99))
def test_rows_without_weight_neither_validate_nor_stand_for_their_class(rows, seed):
    targets, weights = np.array(rows).T
    held = hold_out(targets, 0.3, np.random.default_rng(seed), weights, groups=np.arange(len(targets)))
    assert weights[held].all()
    assert set(targets[~held & (weights > 0)]) == set(targets[weights > 0])


def test_callbacks_find_the_optimiser_and_the_model_is_left_without_it(fit):
    watcher = keras.callbacks.Callback()
    model = fit("texting", callbacks=[watcher])
    steps = 4 * -(-(len(TRAIN) - len(model.validation_rows_)) // 32)
    assert int(watcher.model.optimizer.iterations) == steps
    assert not copy.deepcopy(model).model_.compiled


def test_the_fused_adam_takes_the_steps_of_keras_s():
    gradients = np.random.default_rng(0).normal(size=(5, 3)).astype("float32")
    ours, theirs = (keras.Variable(np.ones(3, "float32")) for _ in range(2))
    fused, stock = FusedAdam(), keras.optimizers.Adam(0.1, epsilon=1e-9)
    fused.build([ours])
    fused.restart(0.1)
    for gradient in map(keras.ops.convert_to_tensor, gradients):
        fused.apply([gradient])
        stock.apply([gradient], [theirs])
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), rtol=1e-4)


@pytest.mark.parametrize(("min_texts", "epochs"), [(1, 5), (2, 8)])
def test_only_the_papers_rule_judges_the_first_epochs(min_texts, epochs):
    """The validation rows have the wrong labels, so their loss rises from the start."""
    texts, labels = (
        [f"{'red pink' if row % 2 else 'blue teal'} w{row}" for row in range(40)],
        np.arange(40) % 2,
    )
    model = InductGCNClassifier(
        min_texts=min_texts, group_copies=False, patience=3, dropout=0, random_state=0
    )
    labels[model.fit(texts, labels).validation_rows_] ^= 1
    losses = model.fit(texts, labels).history_["validation_loss"]
    assert losses == sorted(losses)
    assert len(losses) == epochs
