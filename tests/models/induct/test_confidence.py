"""Calibrated confidence: it matches the accuracy, and changes no label and no earlier model."""

import numpy as np
import pytest
from dense_reference import softmax
from hypothesis import given
from hypothesis import strategies as st

from wordweft import CorpusGraphBuilder, InductGCNClassifier, load
from wordweft.datasets.corpora import load_corpus
from wordweft.models.induct.tokens import Vocabulary
from wordweft.models.induct.trained import as_if_new
from wordweft.models.layers import to_sparse_tensor
from wordweft.models.scores.temperature import fit_sharpness

SAMPLE = load_corpus("sample")
TRAIN, TEST = SAMPLE.train, SAMPLE.test


def test_it_recovers_the_factor_that_made_the_labels():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 4))
    targets = (3 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)  # A draw from softmax(3 scores).
    assert fit_sharpness(scores, targets, scores) == pytest.approx(3, rel=0.05)


@given(st.integers(0, 6), st.integers(2, 5), st.booleans(), st.floats(0.01, 100))
def test_a_few_rows_never_give_certainty(rows, classes, right, scale):
    scores = np.eye(classes)[np.zeros(rows + 1, int)] * scale
    sharpness = fit_sharpness(scores[:rows], np.full(rows, 0 if right else 1), scores)
    assert 1 / classes < softmax(sharpness * scores).max() < 0.97


def test_tied_scores_have_a_sharpness_too():
    assert fit_sharpness(np.zeros((3, 2)), np.array([0, 1, 0]), np.zeros((5, 2))) == 1


@given(st.lists(st.lists(st.integers(0, 5), max_size=6), min_size=1, max_size=6), *[st.integers(1, 3)] * 2)
def test_a_held_out_text_keeps_the_words_that_the_others_would_have_taught(documents, min_count, min_texts):
    encoded = Vocabulary(f"w{i}" for i in range(6)).encode([" ".join(f"w{i}" for i in d) for d in documents])
    groups = np.array([0, 7, 7, 3, 4, 4])[: len(documents)]
    found = as_if_new(encoded, np.array([0]), groups, min_count, min_texts)
    others = list(zip(groups[1:], documents[1:], strict=True))
    assert found[0].tolist() == [
        word
        for word in documents[0]
        if sum(other.count(word) for _, other in others) >= min_count
        and len({group for group, other in others if word in other}) >= min_texts
    ]


def test_calibration_changes_the_confidence_alone_and_is_saved(tmp_path):
    prepared = InductGCNClassifier().prepare(TRAIN.texts, TRAIN.labels)
    plain, calibrated = (
        InductGCNClassifier(calibrate=wanted, random_state=0).fit_prepared(prepared)
        for wanted in (False, True)
    )
    np.testing.assert_array_equal(calibrated.predict(TEST.texts), plain.predict(TEST.texts))
    probabilities, known_words = calibrated.classify(TEST.texts)
    accuracy = plain.score(TEST.texts, TEST.labels)
    gaps = [
        abs(each.max(axis=1).mean() - accuracy) for each in (probabilities, plain.predict_proba(TEST.texts))
    ]
    assert gaps[0] < gaps[1]

    calibrated.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(TEST.texts), probabilities)
    inputs = CorpusGraphBuilder().fit(TRAIN.texts).transform(TEST.texts)
    by_keras = calibrated.inductive_model_([to_sparse_tensor(each) for each in inputs])
    np.testing.assert_allclose(by_keras.numpy()[known_words > 0], probabilities[known_words > 0], atol=1e-5)


def test_rows_of_little_weight_do_not_lower_the_confidence():
    bad = np.arange(len(TRAIN)) % 2 == 0
    labels = np.where(bad, np.random.default_rng(0).permutation(TRAIN.labels), TRAIN.labels)
    model = InductGCNClassifier(hidden_units=32, validation_fraction=0.3, random_state=0)
    model.fit(TRAIN.texts, labels, np.where(bad, 0.001, 1))
    confidence = model.predict_proba(TEST.texts).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(TEST.texts, TEST.labels), abs=0.12)


def test_copies_of_training_rows_do_not_raise_the_confidence():
    labels = np.random.default_rng(0).permutation(TRAIN.labels)  # Nothing to learn, so a quarter are right.
    prepared = InductGCNClassifier(hidden_units=64).prepare(list(TRAIN.texts) * 3, np.tile(labels, 3))
    plain, calibrated = (
        InductGCNClassifier(hidden_units=64, calibrate=wanted, random_state=1).fit_prepared(prepared)
        for wanted in (False, True)
    )
    # Each fit judges by only 14 texts.
    fits = (InductGCNClassifier(random_state=seed).fit_prepared(prepared) for seed in range(5))
    confidence = np.mean([model.predict_proba(TEST.texts).max(axis=1) for model in fits])
    assert confidence == pytest.approx(0.25, abs=0.1)
    assert calibrated.history_ == plain.history_
    np.testing.assert_array_equal(calibrated.predict(TEST.texts), plain.predict(TEST.texts))
