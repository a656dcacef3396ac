"""Several labels a text, weights and top words, in both of the models that have them."""

import pickle
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from wordweft import LinearClassifier, UserError, WeftClassifier, load
from wordweft.datasets.corpora import load_corpus
from wordweft.models.scores.multilabel import LabelCalibration, best_f1, choose_thresholds

SAMPLE = load_corpus("sample")
TEXTS, LABELS, NEW = SAMPLE.train.texts, SAMPLE.train.labels, SAMPLE.test.texts
TAGS = {"billing": 0.8, "late": 0.3, "very urgent": 0.1}

both = pytest.mark.parametrize("kind", [LinearClassifier, WeftClassifier])


def tagged(rows, seed):
    """Each tag that a text has adds three of its own twelve words to five shared ones."""
    rng = np.random.default_rng(seed)
    labels = [[tag for tag, share in TAGS.items() if rng.random() < share] for _ in range(rows)]
    words = [[f"{tag[:4]}{n}" for tag in tags for n in rng.integers(12, size=3)] for tags in labels]
    return [" ".join([*own, *(f"any{n}" for n in rng.integers(50, size=5))]) for own in words], labels


@pytest.fixture(scope="module", params=["linear", "weft", "weft with unlabelled"])
def model(request):
    if request.param == "linear":
        return LinearClassifier(random_state=0).fit(*tagged(200, 0))
    unlabeled = tagged(500, 5)[0] if "unlabelled" in request.param else None
    return WeftClassifier(random_state=0).fit(*tagged(200, 0), unlabeled)


def test_it_learns_sets_of_labels(model):
    texts, labels = tagged(300, 1)
    predicted = model.predict(texts)
    assert model.multi_label_
    assert model.classes_.tolist() == list(TAGS)
    assert {len(tags) for tags in predicted} == {0, 1, 2, 3}
    right = np.mean([ours == theirs for ours, theirs in zip(predicted, labels, strict=True)])
    assert model.score(texts, labels) == right > 0.93
    given_labels = model.predict_proba(texts) >= model.thresholds_
    assert predicted == [[tag for tag, has in zip(TAGS, row, strict=True) if has] for row in given_labels]
    np.testing.assert_allclose(model.predict_proba(texts).mean(axis=0), list(TAGS.values()), atol=0.06)


def test_a_text_with_no_known_word_gets_no_label(model):
    assert model.predict(["", None, "?!", "billings"]) == [[]] * 4
    assert model.predict([]) == []


def test_a_label_that_the_model_lacks_counts_as_wrong(model):
    assert model.score(["bill1 bill2"] * 2, [{" billing"}, ["billing", "new"]], sample_weight=[3, 1]) == 0.75


def test_saving_and_pickling_keep_the_thresholds(model, tmp_path):
    model.save(tmp_path / "model")
    texts = tagged(50, 2)[0]
    for copy in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert copy.predict(texts) == model.predict(texts)
        np.testing.assert_array_equal(copy.predict_proba(texts), model.predict_proba(texts))
        np.testing.assert_array_equal(copy.thresholds_, model.thresholds_)


def test_an_explanation_is_of_the_likeliest_label(model):
    [(word, pull), *_] = model.explain(["late1 any3 any4"])[0]
    with_it, without = logit(model.predict_proba(["late1 any3 any4", "any3 any4"])[:, 1])
    assert (word, pull) == ("late1", pytest.approx(with_it - without, abs=1e-3))


@both
def test_order_repeats_and_spacing_do_not_matter(kind):
    texts, labels = tagged(60, 0)
    untidy = [(*(f" {tag.replace(' ', '  ')}\t" for tag in tags[::-1]), *tags[:1], "") for tags in labels]
    expected = kind(random_state=0).fit(texts, labels).predict_proba(texts)
    for form in untidy, pd.Series(map(set, labels)), [np.array(tags) for tags in labels]:
        np.testing.assert_array_equal(kind(random_state=0).fit(texts, form).predict_proba(texts), expected)


@both
def test_a_second_fit_can_have_one_label_a_text(kind):
    model = kind(random_state=0).fit(*tagged(30, 0)).fit(TEXTS, LABELS)
    assert not model.multi_label_
    assert not hasattr(model, "thresholds_")
    assert cross_val_score(model, *tagged(150, 0), cv=KFold(2)).min() > 0.7


@both
@settings(max_examples=12)
@given(st.lists(st.sets(st.sampled_from("abc")), min_size=2, max_size=5))
def test_rare_and_universal_labels_train_cleanly(kind, labels):
    labels = [{"all", "once"}, {"all"}, *({"all", *names} for names in labels)]
    with warnings.catch_warnings(action="error"):
        model = kind(random_state=0).fit(TEXTS[: len(labels)], labels)
        assert np.isfinite(model.predict_proba(NEW)).all()
    assert ((model.thresholds_ > 0) & (model.thresholds_ < 1)).all()
    assert "all" in model.predict(TEXTS[:1])[0]


@both
@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([["a"], "b", [], []], "Label 1 is 'b', not a list"),
        ([["a"], None, [], []], "Label 1 is None"),
        ([["a"], [None], [], []], "labels of text 1"),
        ([["a"], [["b"]], [], []], "labels of text 1"),
        ([["a"], [1], [], []], "mix strings and numbers"),
        ([[0.5], [1], [], []], "continuous"),
        ([[], [], [], [""]], "same labels, or none"),
        ([["a", "b"], ["b", "a"]] * 2, "same labels"),
        ([[0, 1, 1], [1, 0, 0], [0, 0, 0], [0, 0, 1]], "zeros and ones"),
        ([["a"], [], []], "4 texts but 3 lists"),
    ],
)
def test_refusals(kind, labels, cause):
    with pytest.raises(UserError, match=cause):
        kind().fit(TEXTS[:4], labels)


def test_calibration_recovers_known_odds():
    rng = np.random.default_rng(0)
    scores, offsets = rng.normal(size=(4000, 2)), np.array([0.3, -0.6])
    fitted = LabelCalibration.of(scores, rng.random(scores.shape) < expit(3 * (scores + offsets)), 0, 4)
    assert fitted.sharpness == pytest.approx(3, rel=0.08)
    np.testing.assert_allclose(fitted.offsets, offsets, atol=0.05)


def test_thresholds_come_near_the_best_f1():
    assert best_f1(np.array([0.9, 0.8, 0.7, 0.1]), np.array([True, False, True, False]), np.ones(4)) == 0.8
    rng = np.random.default_rng(0)
    chances = rng.beta([0.5, 2], [4, 1], size=(5000, 2))
    members = rng.random(chances.shape) < chances
    for column, truth, threshold in zip(
        chances.T, members.T, choose_thresholds(chances, members, np.ones(5000)), strict=True
    ):
        assert f1_score(truth, column >= threshold) > best_f1(column, truth, np.ones(5000)) - 0.01
        assert f1_score(truth, column >= threshold) > f1_score(truth, column >= 0.5)


@both
def test_a_row_of_weight_zero_is_a_row_left_out(kind):
    for texts, labels, wrong in (TEXTS, LABELS, "other"), (*tagged(60, 0), ["other"]):
        weights = [1] * len(texts) + [0] * 9
        weighted = kind(random_state=0).fit(texts + NEW[:9], labels + [wrong] * 9, sample_weight=weights)
        plain = kind(random_state=0).fit(texts, labels)
        np.testing.assert_allclose(weighted.predict_proba(texts), plain.predict_proba(texts), atol=1e-9)


@both
def test_weights_settle_a_disputed_text(kind):
    texts, labels = ["red", "red", "green", "blue"] * 5, ["a", "b", "a", "b"] * 5
    kind = partial(kind, min_texts=1)
    for winner, weights in ("a", [9, 1, 1, 1]), ("b", [1, 9, 1, 1]):
        by_row = kind(class_weight=None, random_state=0).fit(texts, labels, sample_weight=weights * 5)
        by_class = kind(class_weight={winner: 9}, random_state=0).fit(texts, labels)
        assert by_row.predict(["red"]) == by_class.predict(["red"]) == [winner]
        sets = kind(class_weight=None, random_state=0).fit(
            texts, [[name] for name in labels], sample_weight=weights * 5
        )
        assert sets.classes_[sets.predict_proba(["red"]).argmax()] == winner


@pytest.mark.parametrize("class_weight", [None, "balanced", {"billing": 0.05}])
def test_linear_weighs_as_scikit_learn_does(class_weight):
    weights = np.random.default_rng(0).uniform(0.1, 5, len(TEXTS))
    theirs = make_pipeline(
        TfidfVectorizer(sublinear_tf=True, min_df=2), LinearSVC(class_weight=class_weight, random_state=0)
    )
    theirs.fit(TEXTS, LABELS, linearsvc__sample_weight=weights)
    ours = LinearClassifier(class_weight=class_weight, random_state=0).fit(TEXTS, LABELS, weights)
    np.testing.assert_allclose(ours.weights_, theirs[-1].coef_.T, atol=1e-12)


@both
def test_bad_weights_are_refused(kind):
    for data in (TEXTS, LABELS), tagged(20, 0):
        with pytest.raises(UserError, match="sample_weight has shape"):
            kind().fit(*data, sample_weight=[1, 2])
        with pytest.raises(UserError, match="'biling', which is no label"):
            kind(class_weight={"biling": 2}).fit(*data)
        with pytest.raises(UserError, match="class_weight is 'even'"):
            kind(class_weight="even").fit(*data)


def test_top_words_are_each_labels_own(model):
    for tag, words in model.top_words(5).items():
        assert [word[:4] for word, _ in words] == [tag[:4]] * 5
        assert [weight for _, weight in words] == sorted((weight for _, weight in words), reverse=True)


@both
def test_a_top_word_alone_gets_its_class(kind):
    model = kind(random_state=0).fit(TEXTS, LABELS)
    for label, words in model.top_words(3).items():
        assert model.predict([word for word, _ in words]).tolist() == [label] * 3
    with pytest.raises(UserError, match="n is -1"):
        model.top_words(-1)


@both
@pytest.mark.parametrize("several", [False, True])
def test_copies_of_rows_do_not_raise_the_confidence(kind, several):
    # The labels have nothing to do with the words, so a coin does as well on a new text.
    rng = np.random.default_rng(0)
    texts = [" ".join(f"word{n}" for n in rng.integers(300, size=8)) for _ in range(400)]
    labels = [[name] if several else name for name in rng.choice(["a", "b"], 100).tolist()]
    copied = [*texts[:100], *texts[:100], *map(str.upper, texts[:100])]
    model = kind(random_state=0).fit(copied, labels * 3)
    assert model.predict_proba(texts[100:]).max(axis=1).mean() < 0.65


@both
def test_copies_of_two_texts_are_enough_to_train(kind):
    for labels in ["a", "b"], [["a"], ["b"]]:
        model = kind(min_texts=1, random_state=0).fit(["red", "blue"] * 5, labels * 5)
        assert list(model.predict(["red", "blue"])) == labels
