"""The weft and linear estimators, as users meet them."""

import copy
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

from wordweft import LinearClassifier, UserError, WeftClassifier, WordweftWarning, load
from wordweft.datasets.corpora import load_corpus
from wordweft.models.scores.calibration import calibration_error
from wordweft.models.weft import features as weft_features
from wordweft.models.words import split_words

FIXTURES = Path(__file__).parents[2] / "fixtures" / "models"
SAMPLE = load_corpus("sample")
TEXTS, LABELS, NEW = SAMPLE.train.texts, SAMPLE.train.labels, SAMPLE.test.texts

both = pytest.mark.parametrize("kind", [LinearClassifier, WeftClassifier])


@pytest.fixture(scope="module", params=["linear", "weft", "weft with unlabelled"])
def model(request):
    if request.param == "linear":
        return LinearClassifier(random_state=0).fit(TEXTS, LABELS)
    unlabeled = SAMPLE.validation.texts if "unlabelled" in request.param else None
    return WeftClassifier(random_state=0).fit(TEXTS, LABELS, unlabeled=unlabeled)


def topics(rows, seed, alphabet="abcdefghijklmnopqrstuvwxyz", classes=3, own=0.6):
    """Texts of ten words. Each class has 300 words of its own, and 300 more are shared."""
    spelling, rng = np.random.default_rng(0), np.random.default_rng(seed)
    words = np.array(["".join(spelling.choice(list(alphabet), 6)) for _ in range(300 * (classes + 1))])
    labels = rng.permutation(rows) % classes
    groups = np.where(rng.random((rows, 10)) < own, labels[:, None], classes)
    return [" ".join(row) for row in words[300 * groups + rng.integers(300, size=(rows, 10))]], labels


def test_it_learns_the_sample(model):
    assert model.score(NEW, SAMPLE.test.labels) > 0.85
    np.testing.assert_allclose(model.predict_proba(NEW).sum(axis=1), 1)


@pytest.mark.parametrize("classes", [2, 7])
def test_linear_predicts_as_the_scikit_learn_pipeline(classes):
    (texts, labels), (new, _) = topics(150, 1, classes=classes), topics(300, 2, classes=classes)
    labels[:40] = 0
    pipeline = make_pipeline(
        TfidfVectorizer(sublinear_tf=True, min_df=2), LinearSVC(class_weight="balanced", random_state=0)
    )
    expected = pipeline.fit(texts, labels).predict([*new, ""])
    np.testing.assert_array_equal(
        LinearClassifier(random_state=0).fit(texts, labels).predict([*new, ""]), expected
    )


def test_unlabelled_text_teaches_words_that_no_labelled_text_has():
    train, test = topics(30, 1), topics(500, 2)
    alone = WeftClassifier(random_state=0).fit(*train).score(*test)
    helped = WeftClassifier(random_state=0).fit(*train, unlabeled=topics(1500, 3)[0]).score(*test)
    assert alone < 0.85
    assert helped > 0.95


def test_off_topic_text_does_no_harm():
    train, test = topics(60, 1), topics(500, 2)
    alone = WeftClassifier(random_state=0).fit(*train)
    misled = WeftClassifier(random_state=0).fit(*train, unlabeled=topics(1000, 3, "абвгдежзиклмнопрстуф")[0])
    assert np.mean(alone.predict(test[0]) == misled.predict(test[0])) > 0.98


@both
def test_confidence_matches_accuracy(kind):
    texts, labels = topics(2000, 2, own=0.4)
    probabilities = kind(random_state=0).fit(*topics(200, 1, own=0.4)).predict_proba(texts)
    right = probabilities.argmax(axis=1) == labels
    assert 0.55 < right.mean() < 0.9
    assert calibration_error(probabilities.max(axis=1), right) < 0.1


def trusting(model):
    model = copy.copy(model)
    model.familiarity_ = None
    return model


@both
@pytest.mark.parametrize("several", [False, True])
def test_one_telling_word_in_an_unrelated_text_gives_no_confidence(kind, several):
    (texts, labels), own = topics(600, 1), topics(300, 2)[0]
    model = kind(random_state=0).fit(texts, [[label] for label in labels] if several else labels)
    foreign = [f"{text} {word}" for text in topics(20, 3, "абвгдежз")[0] for word, _ in model.top_words(3)[0]]
    before, after = (each.predict_proba(foreign).max(axis=1) for each in (trusting(model), model))
    assert after.max() < 0.6 < np.median(before)
    before, after = (each.predict_proba(own).max(axis=1) >= 0.8 for each in (trusting(model), model))
    assert after.mean() > before.mean() - 0.06 > 0.5
    assert list(model.predict(foreign + own)) == list(trusting(model).predict(foreign + own))


def test_words_of_off_topic_unlabelled_texts_stay_unfamiliar():
    foreign = topics(1000, 3, "абвгдежзиклмнопрстуф")[0]
    model = WeftClassifier(random_state=0).fit(*topics(600, 1), unlabeled=foreign)
    assert model.predict_proba(foreign[:50]).max() < 0.34


@pytest.mark.parametrize("top", [-1, 1.5, None])
def test_a_number_of_words_that_is_no_count_is_refused(model, top):
    with pytest.raises(UserError, match="top is"):
        model.explain(NEW, top=top)


def test_an_explanation_is_what_deleting_the_word_does(model):
    def log_odds(texts, best):
        probabilities = trusting(model)._score(texts).probabilities
        return np.log(probabilities[:, best] / np.delete(probabilities, best, axis=1).sum(axis=1))

    texts = [*NEW[:12], "refund refund refunding the parcel", "password"]
    for text, explanation in zip(texts, model.explain(texts, top=3), strict=True):
        best, words = model.predict_proba([text]).argmax(), split_words(text)
        distinct = list(dict.fromkeys(words))
        shortened = [" ".join(word for word in words if word != gone) for gone in distinct]
        drops = dict(zip(distinct, log_odds([text], best) - log_odds(shortened, best), strict=True))
        assert 1 <= len(explanation) <= 3
        contributions = [pull for _, pull in explanation]
        assert contributions == pytest.approx([drops[word] for word, _ in explanation], abs=1e-4)
        assert contributions == pytest.approx(
            sorted(drops.values(), reverse=True)[: len(contributions)], abs=1e-4
        )


def test_known_words(model):
    texts = ["refund the invoice", None, "zzz qqq", "=+", "?!", "REFUND refund zzz"]
    assert model.classify(texts).known_words.tolist() == [3, 0, 0, 0, 0, 2]
    assert model.explain(texts[1:5]) == [[]] * 4
    assert model.explain([""]) == [[]]


def test_an_unseen_word_is_read_by_its_spelling():
    model = WeftClassifier(random_state=0).fit(TEXTS, LABELS)
    misspelt = ["passwordd", "invoicce", "parcell"]
    assert not model.classify(misspelt).known_words.any()
    assert list(model.predict(misspelt)) == list(model.predict(["password", "invoice", "parcel"]))
    assert len(set(model.predict(misspelt))) == 3


@given(st.lists(st.text() | st.sampled_from(NEW), min_size=1, max_size=5))
def test_a_text_scores_the_same_in_any_batch(model, texts):
    together = model.predict_proba(texts)
    assert np.isfinite(together).all()
    np.testing.assert_array_equal(together, np.vstack([model.predict_proba([text]) for text in texts]))


def test_many_batches_keep_every_text_in_its_place(model, monkeypatch):
    texts = [*NEW[:20], "refund " * 100, "", *NEW[20:30]]
    whole = model.predict_proba(texts)
    monkeypatch.setattr("wordweft.models.scores.margins._CHARACTERS_AT_ONCE", 150)
    np.testing.assert_array_equal(model.predict_proba(texts), whole)


SCRIPTS = {
    "Chinese": (
        ["请退还我的款项", "发票上的款项不对", "包裹一直没有送到", "快递把包裹弄坏了"],
        ["款项有误", "我的包裹呢"],
    ),
    "Japanese": (
        ["請求書が違います", "二重に請求された", "荷物が届きません", "荷物が壊れていた"],
        ["請求について", "荷物はどこ"],
    ),
    "Thai": (["ขอคืนเงินด้วย", "เก็บเงินซ้ำ", "พัสดุยังไม่มา", "พัสดุเสียหาย"], ["เงินหาย", "พัสดุอยู่ไหน"]),
    "Hindi": (["पैसे लौटा दो", "पैसे दो बार कटे", "डाक नहीं आई", "डाकिया देर से आया"], ["मेरे पैसे", "डाक कहाँ है"]),
    "Arabic": (
        ["أريد الفاتورة", "الفاتورة خاطئة", "الطرد لم يصل", "الطرد تالف"],
        ["فاتورة جديدة", "أين الطرد"],
    ),
    "Russian": (
        ["верните деньги", "деньги списаны", "посылка не пришла", "посылка помята"],
        ["ДЕНЬГИ", "где посылки"],
    ),
    "emoji": (["💶💳", "💳 🧾", "📦🚚", "📦 🌧"], ["💳", "📦"]),
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_weft_reads_every_script(script):
    texts, new = SCRIPTS[script]
    assert WeftClassifier(random_state=0).fit(texts, [0, 0, 1, 1]).predict(new).tolist() == [0, 1]


@pytest.mark.parametrize("script", ["Chinese", "Japanese", "Thai"])
def test_linear_names_weft_for_text_that_it_cannot_split(script):
    with pytest.warns(WordweftWarning, match="weft model"):
        LinearClassifier(min_texts=1).fit(SCRIPTS[script][0], [0, 0, 1, 1])


@pytest.mark.parametrize("script", ["Hindi", "emoji"])
def test_linear_refuses_text_that_it_would_mostly_lose(script):
    with pytest.raises(UserError, match="weft model"):
        LinearClassifier(min_texts=1).fit(SCRIPTS[script][0], [0, 0, 1, 1])


@pytest.mark.parametrize("script", ["Arabic", "Russian"])
def test_linear_is_quiet_about_text_that_it_can_read(script):
    with warnings.catch_warnings(action="error"):
        LinearClassifier(min_texts=1).fit(SCRIPTS[script][0], [0, 0, 1, 1])


@both
def test_one_example_a_class(kind):
    texts, labels = topics(40, 1, classes=40)
    with warnings.catch_warnings(action="error"):
        assert kind(min_texts=1, random_state=0).fit(texts, labels).score(texts, labels) == 1


_few_words = st.lists(st.sampled_from(["aa", "bb", "cc", "dd", "?"]), max_size=3).map(" ".join)


@given(st.lists(_few_words, min_size=3, max_size=3), st.lists(_few_words, max_size=5))
def test_degenerate_texts_train_cleanly(texts, unlabeled):
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", "A model keeps only")
        model = WeftClassifier(random_state=0).fit(["aa", *texts], [0, 1, 1, 1], unlabeled=unlabeled)
        assert np.isfinite(model.predict_proba(["aa bb", "", "aaa"])).all()


def test_blank_and_repeated_unlabelled_texts_change_nothing():
    plain = WeftClassifier(random_state=0).fit(TEXTS, LABELS)
    padded = WeftClassifier(random_state=0).fit(TEXTS, LABELS, unlabeled=[None, "", *TEXTS])
    np.testing.assert_array_equal(plain.predict_proba(NEW), padded.predict_proba(NEW))


def test_classes_solved_in_blocks_get_the_same_scores(monkeypatch):
    whole = WeftClassifier(random_state=0).fit(TEXTS, LABELS).predict_proba(NEW)
    monkeypatch.setattr(weft_features, "CLASSES_AT_ONCE", 2)
    np.testing.assert_allclose(
        WeftClassifier(random_state=0).fit(TEXTS, LABELS).predict_proba(NEW), whole, atol=1e-3
    )


@both
def test_refusals(kind):
    with pytest.raises(UserError, match="--max-vocabulary"):
        kind(max_vocabulary=20).fit(TEXTS, LABELS)
    with pytest.raises(UserError, match="max_vocabulary is 0"):
        kind(max_vocabulary=0).fit(TEXTS, LABELS)
    with pytest.raises(UserError, match="no word"):
        kind().fit(["?", "", "!", "..."], [0, 0, 1, 1])
    with pytest.raises(NotFittedError):
        kind().predict(NEW)


def test_a_refused_fit_keeps_the_earlier_model():
    model = WeftClassifier(random_state=0).fit(TEXTS, LABELS)
    before = model.predict(NEW)
    with pytest.raises(UserError, match="--max-memory-gb"):
        model.set_params(max_memory_gb=1e-4).fit(*topics(50, 0))
    np.testing.assert_array_equal(model.predict(NEW), before)


@both
def test_scikit_learn_conventions(kind):
    assert clone(kind(random_state=3)).get_params()["random_state"] == 3
    texts, labels = pd.Series(TEXTS, index=range(len(TEXTS), 0, -1)), np.array(LABELS)
    assert cross_val_score(kind(random_state=0), texts, labels, cv=2).min() > 0.6
    search = GridSearchCV(
        Pipeline([("model", kind())]), {"model__random_state": [0]}, cv=2, scoring="neg_log_loss"
    )
    assert list(search.fit(texts, labels).classes_) == sorted(set(LABELS))


def test_saving_keeps_everything(model, tmp_path):
    model.save(tmp_path / "model")
    loaded, texts = load(tmp_path / "model"), [*NEW, "passwordd zzz"]
    np.testing.assert_array_equal(loaded.predict_proba(texts), model.predict_proba(texts))
    assert loaded.explain(texts) == model.explain(texts)


@pytest.mark.parametrize("name", ["linear", "weft"])
def test_a_model_of_the_first_release_still_opens(name):
    expected = json.loads((FIXTURES / f"{name}.json").read_bytes())
    model = load(FIXTURES / name)
    scores = model.classify(expected["texts"])
    assert model.predict(expected["texts"][:3]).tolist() == ["billing", "delivery", "account"]
    np.testing.assert_allclose(scores.probabilities, expected["probabilities"], atol=1e-5)
    assert scores.known_words.tolist() == expected["known_words"]


def test_c_and_its_successors_are_three_words_except_in_a_released_model(tmp_path):
    names = ["C", "C++", "C#"]
    WeftClassifier(min_texts=1, random_state=0).fit(
        [f"help with {name}" for name in names * 2], names * 2
    ).save(tmp_path / "new")
    assert load(tmp_path / "new").predict([f"{name}, please" for name in names]).tolist() == names
    load(FIXTURES / "weft").save(tmp_path / "old")
    plain, *signed = load(tmp_path / "old").predict_proba(["a refund", "a++ refund", "a# refund"])
    np.testing.assert_array_equal(signed, [plain, plain])


def test_another_process_gets_the_same_model_without_tensorflow():
    program = """
import sys
from wordweft import WeftClassifier
from wordweft.datasets.corpora import load_corpus
sample = load_corpus("sample")
model = WeftClassifier(random_state=5).fit(sample.train.texts, sample.train.labels, sample.validation.texts)
print(model.predict_proba(sample.test.texts).tolist())
assert "tensorflow" not in sys.modules
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": "7"}
    )
    here = WeftClassifier(random_state=5).fit(TEXTS, LABELS, SAMPLE.validation.texts)
    assert json.loads(printed) == here.predict_proba(NEW).tolist()
