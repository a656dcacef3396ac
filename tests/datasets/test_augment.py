import sys
from collections import Counter
from importlib.util import find_spec

import pytest
from hypothesis import given
from hypothesis import strategies as st
from requirements import missing

from wordweft import UserError
from wordweft.datasets import augment
from wordweft.datasets.augment import enlarged
from wordweft.datasets.corpora import Split, load_corpus
from wordweft.datasets.download import is_local
from wordweft.models.vectors.store import load_vectors

WORDS = ["parcel", "invoice", "crashes", "password"]
SYNONYMS = {"parcel": {"package", "shipment"}, "invoice": {"bill", "statement"}}


@pytest.fixture(scope="module")
def vectors():
    loaded = load_vectors("sample-vectors")
    return loaded.words, loaded.matrix


@pytest.fixture(scope="module")
def keyed():
    if not find_spec("gensim"):
        missing("gensim is not installed")
    return load_vectors("sample-vectors").keyed


def operation(copy, keyed):
    """Name the one operation that turns WORDS into `copy`, or give None."""
    for place, word in enumerate(WORDS):
        before, after = WORDS[:place], WORDS[place + 1 :]
        if copy == before + after:
            return "delete"
        if after and copy == [*before, after[0], word, *after[1:]]:
            return "swap"
        if any(copy == [*before, synonym, *after] for synonym in SYNONYMS.get(word, ())):
            return "substitute"
        # Rounded vectors can tie, so compare similarities and not ranks.
        tenth = keyed.most_similar(word, topn=10)[-1][1]
        if len(copy) == 5 and copy == [*before, word, copy[place + 1], *after]:
            near = copy[place + 1]
            if near != word and keyed.similarity(word, near) >= tenth - 1e-6:
                return "insert"
    return None


def test_each_copy_gets_one_of_four_equally_likely_operations(vectors, keyed):
    result = enlarged(Split([" ".join(WORDS)] * 200, ["a"] * 200), 3, *vectors, "sample-synonyms")
    counts = Counter(operation(text.split(), keyed) for text in result.texts[200:])
    assert set(counts) == {"delete", "insert", "substitute", "swap"}
    assert all(70 < count < 130 for count in counts.values())


def test_each_size_is_a_prefix_of_the_next_whatever_the_cache_holds(vectors, tmp_path, monkeypatch):
    test = load_corpus("sample").test
    stepwise = [enlarged(test, times, *vectors, "sample-synonyms") for times in (1, 2, 3, 5)]
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path))
    whole = enlarged(test, 5, *vectors, "sample-synonyms")
    assert stepwise == [whole.take(range(40 * times)) for times in (1, 2, 3, 5)]
    assert stepwise[0] == test
    assert whole.labels == test.labels * 5
    assert whole.texts[40:80] != whole.texts[80:120]


def test_copies_come_from_the_cache_unless_it_is_damaged(vectors, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path))
    test = load_corpus("sample").test
    first = enlarged(test, 3, *vectors, "sample-synonyms")
    (cached,) = (tmp_path / "augmented").iterdir()
    whole = cached.read_text()
    for damaged in ("[[", "[]", "null", whole.replace(" the ", " thy ", 1)):
        assert damaged != whole
        cached.write_text(damaged)
        assert enlarged(test, 3, *vectors, "sample-synonyms") == first
    monkeypatch.setattr(augment, "_augment", None)
    assert enlarged(test, 3, *vectors, "sample-synonyms") == first


def test_the_same_copies_are_made_without_gensim(vectors, tmp_path, monkeypatch):
    test = load_corpus("sample").test
    expected = enlarged(test, 3, *vectors, "sample-synonyms")
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path))
    monkeypatch.setitem(sys.modules, "gensim", None)
    assert enlarged(test, 3, *vectors, "sample-synonyms") == expected


@given(st.lists(st.lists(st.sampled_from([*WORDS, "qqq", "中文"]), max_size=3).map(" ".join), max_size=4))
def test_short_and_unknown_texts_keep_their_rows(vectors, texts):
    result = enlarged(Split(texts, ["a"] * len(texts)), 2, *vectors, "sample-synonyms")
    for text, copy in zip(texts, result.texts[len(texts) :], strict=True):
        assert abs(len(text.split()) - len(copy.split())) <= 1
        assert bool(text) == bool(copy)


def test_no_test_set_is_smaller_than_the_original(vectors):
    with pytest.raises(UserError, match="1 or more"):
        enlarged(Split([], []), 0, *vectors, "wordnet")


def test_wordnet_supplies_single_word_synonyms(vectors):
    if not is_local("wordnet"):
        missing("WordNet is not in WORDWEFT_DATA")
    import nltk

    search_path = list(nltk.data.path)
    result = enlarged(Split(["sofa"] * 20, ["a"] * 20), 2, *vectors, "wordnet")
    substitutes = {text for text in result.texts[20:] if " " not in text}
    assert substitutes == {"couch", "lounge"}
    assert nltk.data.path == search_path
