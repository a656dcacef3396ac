"""`weft` and `linear` keep nothing that only one text has."""

import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordweft import LinearClassifier, UserError, WeftClassifier, WordweftWarning, load
from wordweft.datasets.corpora import load_corpus
from wordweft.models.words import ngrams, split_words

SAMPLE = load_corpus("sample")
TEXTS, LABELS, NEW = SAMPLE.train.texts, SAMPLE.train.labels, SAMPLE.test.texts
SECRET = "Zebulon Quixby has kuru and lives at Wyzzard Hollow, says Zebulon"

both = pytest.mark.parametrize("kind", [LinearClassifier, WeftClassifier])


@both
@pytest.mark.parametrize("min_texts", [1, 2])
def test_a_text_and_its_copies_leave_no_word_behind(kind, min_texts, tmp_path):
    copies = [SECRET, f"Re: {SECRET} #12", f"Hi Ann, {SECRET}. Thanks, Bo"]
    model = kind(min_texts=min_texts, random_state=0).fit([*TEXTS, *copies], [*LABELS, *LABELS[:1] * 3])
    model.save(tmp_path / "model")
    for stored in pickle.dumps(model), (tmp_path / "model/vocabulary.json").read_bytes():
        assert {piece in stored for piece in (b"zebulon", b"quix", b"wyzz")} == {min_texts == 1}
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(NEW), model.predict_proba(NEW))


def test_unlabelled_texts_count_and_a_long_one_counts_once():
    unlabeled = [*NEW, " ".join([SECRET] * 40), "the kuru clinic rang about my invoice"]
    table = WeftClassifier(random_state=0).fit(TEXTS, LABELS, unlabeled).table_
    assert "kuru" in table.words and "zebulon" not in table.words and "zebul" not in table.ngrams


_texts = st.lists(st.sampled_from([*"退款包裹丢失", " refund", " refunded", " fund", " ab"]), max_size=5).map(
    "".join
)


@settings(max_examples=20)
@given(st.lists(_texts, min_size=3, max_size=8), st.lists(_texts, max_size=4), st.integers(1, 3))
def test_just_the_words_and_ngrams_of_enough_texts_are_kept(texts, unlabeled, min_texts):
    texts = ["refund", *texts]
    model = WeftClassifier(min_texts=min_texts, group_copies=False, random_state=0)
    with warnings.catch_warnings(action="ignore", category=WordweftWarning):
        model.fit(texts, np.arange(len(texts)) % 2, unlabeled)
    words = [set(split_words(text)) for text in [*texts, *set(unlabeled) - set(texts)]]
    pieces = [{piece for word in each for piece in ngrams(word)} for each in words]
    for kept, sets in (model.table_.words, words), (model.table_.ngrams, pieces):
        assert kept == sorted(
            name for name in set().union(*sets) if sum(name in s for s in sets) >= min_texts
        )
    assert np.isfinite(model.predict_proba([*texts, "new"])).all()


@both
def test_a_dozen_texts_train(kind):
    with warnings.catch_warnings(action="error"):
        assert kind(random_state=0).fit(TEXTS[:12], LABELS[:12]).score(TEXTS[:12], LABELS[:12]) > 0.7
    with pytest.raises(UserError, match="min_texts is 0"):
        kind(min_texts=0).fit(TEXTS, LABELS)


@both
@pytest.mark.parametrize("labels", [["a", "b"], [["a"], ["b"]]])
def test_texts_that_share_no_word_train_with_a_warning(kind, labels, tmp_path):
    with pytest.warns(WordweftWarning, match="12 of the 12.*min_texts=1"):
        kind(random_state=0).fit(["red", "blue"] * 6, labels * 6).save(tmp_path / "model")
    assert b"red" not in (tmp_path / "model/vocabulary.json").read_bytes()
    model = load(tmp_path / "model")
    assert model.classify(["red", ""]).known_words.tolist() == [0, 0]
    assert model.explain(["red"]) == [[]] and model.top_words() == {"a": [], "b": []}
