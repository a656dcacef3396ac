"""What a model keeps of its texts, and what fits share through `prepare`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from wordweft import (
    CorpusGraphBuilder,
    InductGCNClassifier,
    InductSGCClassifier,
    TextINGClassifier,
    UserError,
)
from wordweft.datasets.corpora import load_corpus
from wordweft.models.induct.tokens import Vocabulary

SAMPLE = load_corpus("sample")
TRAIN, TEST = SAMPLE.train, SAMPLE.test
QUICK = {"epochs": 2, "random_state": 0}
GCN = InductGCNClassifier(hidden_units=4, **QUICK)
TEXTING = TextINGClassifier(vectors="sample-vectors", hidden_units=4, **QUICK)
SECRET = "Zebulon Quimby owes fortunes in Kalamazoo, says Zebulon"


@given(
    st.lists(st.tuples(st.integers(0, 2), st.lists(st.sampled_from("wxyz"))), max_size=5), st.integers(1, 3)
)
def test_a_word_needs_enough_uses_and_enough_groups(rows, min_texts):
    rows = [(group, ["common"]) for group in range(3)] + rows
    texts, groups = [" ".join(words) for _, words in rows], np.array([group for group, _ in rows])
    found, _ = Vocabulary.learn_and_encode(texts, min_texts=min_texts, groups=groups)
    assert found.words == [
        word
        for word in ("common", "w", "x", "z")  # "y" is a stop word.
        if sum(words.count(word) for _, words in rows) >= 2
        and len({group for group, words in rows if word in words}) >= min_texts
    ]


@pytest.mark.parametrize("model", [CorpusGraphBuilder(), GCN, TEXTING])
def test_a_dozen_texts_train_and_a_word_of_one_text_and_its_copy_is_left_out(model):
    texts, labels = [*TRAIN.texts[:10], SECRET, f"RE: {SECRET}!"], [*TRAIN.labels[:10], *TRAIN.labels[:1] * 2]
    assert "zebulon" not in clone(model).fit(texts, labels).vocabulary_
    for rule in ({"min_texts": 1}, {"group_copies": False}):
        other = clone(model).set_params(**rule)
        words = (
            other.prepare(texts, labels).vocabulary
            if model is TEXTING
            else other.fit(texts, labels).vocabulary_
        )
        assert "zebulon" in words


def test_texts_that_share_no_word_are_told_of_min_texts():
    with pytest.raises(UserError, match="min_texts"):
        CorpusGraphBuilder().fit(["cat cat", "dog dog", "Cat, cat"])


def test_a_second_fit_on_prepared_batches_leaves_the_first_model_alone():
    prepared = TEXTING.prepare(TRAIN.texts, TRAIN.labels)
    first = clone(TEXTING).fit_prepared(prepared)
    before, losses = first.predict_proba(TEST.texts), prepared.trainer._trainer.step_losses
    second = clone(TEXTING).set_params(random_state=1).fit_prepared(prepared)
    assert not np.allclose(second.predict_proba(TEST.texts), before)
    np.testing.assert_array_equal(first.predict_proba(TEST.texts), before)
    assert prepared.trainer._trainer.step_losses != losses  # The one traced step trained both.


@pytest.mark.parametrize(
    ("preparer", "model"),
    [
        (GCN, clone(GCN).set_params(hidden_units=6)),
        (GCN, clone(GCN).set_params(window_size=2)),
        (GCN, InductSGCClassifier(**GCN.get_params())),
        (TEXTING, clone(TEXTING).set_params(hidden_units=6)),
    ],
)
def test_fit_prepared_follows_its_own_parameters(preparer, model):
    found = clone(model).fit_prepared(preparer.prepare(TRAIN.texts, TRAIN.labels))
    expected = clone(model).fit(TRAIN.texts, TRAIN.labels)
    np.testing.assert_array_equal(found.predict_proba(TEST.texts), expected.predict_proba(TEST.texts))
