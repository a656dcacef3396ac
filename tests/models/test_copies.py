"""Near-copies are found, and stay on one side of every split that an estimator chooses."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordweft import InductGCNClassifier, LinearClassifier
from wordweft.datasets.corpora import load_corpus
from wordweft.models.copies import copy_groups, without_copies
from wordweft.models.training.split import hold_out

SAMPLE = load_corpus("sample")
TEXTS = SAMPLE.train.texts
FOOTER = (
    "This message is meant only for the person it names, and may hold private or privileged matter. If it "
    "reached you by mistake, tell the sender, destroy every copy, and pass none of it on. Our firm scans "
    "outgoing mail but answers for no harm that an attachment does. Opinions belong to their writer alone."
)
NUMBERED = [f"{text} Ticket #{1000 * copy + row}" for copy in range(3) for row, text in enumerate(TEXTS)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Refund please #4411", "refund  PLEASE! #97"),
        ("[TCK-12] lost parcel", "Re: Fwd: [BUG-9a] lost parcel"),
        ("lost 2024-01-02T10:33", "lost 3/4/25"),
        ("see https://t.co/abcXYZ now", "see http://example.org/a?b=c now"),
        ("mail ann.lee@example.org, @ann", "mail bo@example.com, @bo_2"),
        ("Заявка АБ123: сбой", "Заявка ВГ-77: сбой"),
        ("工单12345退款", "工单９８退款"),
        (f"{TEXTS[0]} Thanks, Ann", f"{TEXTS[0]} Thanks, Bo"),
    ],
)
def test_these_are_copies(first, second):
    assert copy_groups([first, second, *TEXTS[1:]]).tolist() == [0, 0, *range(2, len(TEXTS) + 1)]


@pytest.mark.parametrize(
    "texts",
    [
        ["404", "500", "👍", "👎", ""],
        ["the w1 w2", "the w3 w4"],
        ["well 😀", "well 😡", "दिन", "दान", "ไม่ดี", "ไม้ดู"],
        ["my parcel vanished", "my invoice doubled"],
        ["I cannot log in after the reset", "My account is locked and I cannot log in", *TEXTS[:16]],
        ["我的包裹没有到", "我的包裹坏了", *TEXTS[:16]],
        [f"the customer wrote to us today about the {word}" for word in ("bill", "parcel", "login")],
        [f"{text} {' '.join(TEXTS[:20])}" for text in TEXTS[20:]],
    ],
    ids=[
        "no words",
        "codes",
        "emoji and vowel signs",
        "short",
        "a phrase",
        "a phrase in Chinese",
        "a template",
        "a long footer",
    ],
)
def test_these_are_not(texts):
    assert copy_groups(texts).tolist() == list(range(len(texts)))


@pytest.mark.parametrize(("count", "every"), [(12, 2), (len(TEXTS), 2), (len(TEXTS), 10)])
def test_a_footer_on_some_texts_joins_none_and_hides_no_copy(count, every):
    texts = [f"{text} {FOOTER * (row % every == 0)}" for row, text in enumerate(TEXTS[:count])]
    assert copy_groups([*texts, TEXTS[0], f"{TEXTS[1]} {FOOTER}"]).tolist() == [*range(count), 0, 1]


def test_a_greeting_and_a_signature_hide_no_copy_and_join_no_others():
    rng = np.random.default_rng(0)

    def letter(text):
        to, first, last, firm = ("".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(4))
        return f"Dear {to},\n{text}\nKind regards,\n{first} {last}\n{firm} Ltd"

    groups = copy_groups([*map(letter, TEXTS * 2), *TEXTS])
    assert groups.tolist() == [*range(len(TEXTS))] * 3


def test_long_runs_of_signs_are_read_once():
    """In quadratic time this would take hours."""
    assert copy_groups([f"{word} {run * 1_000_000}" for word in "ab" for run in ("@", "://")]).tolist() == [
        0,
        0,
        2,
        2,
    ]


@given(st.lists(st.text() | st.lists(st.sampled_from([*TEXTS[:3], "a", "b", FOOTER])).map(" ".join)))
def test_a_group_is_named_by_its_first_row_and_holds_every_repeat(texts):
    groups = copy_groups(texts * 2)
    assert (groups[groups] == groups).all() and (groups <= np.arange(len(groups))).all()
    assert groups[: len(texts)].tolist() == groups[len(texts) :].tolist()


def test_grouping_can_be_turned_off():
    assert copy_groups(["a", "a"], group_copies=False).tolist() == [0, 1]
    assert copy_groups(["a", "a"]).tolist() == [0, 0]


def test_copies_are_taken_out_of_other_texts():
    assert without_copies([NUMBERED[0], "new", "new"], TEXTS) == ["new", "new"]


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2), st.integers(0, 2)), min_size=1),
    st.integers(0, 9),
)
def test_no_group_is_cut_and_every_class_is_trained_on(rows, seed):
    groups, targets, weights = map(np.array, zip(*rows, strict=True))
    held = hold_out(targets, 0.4, np.random.default_rng(seed), weights, groups=groups)
    trained = ~held & (weights > 0)
    assert not set(groups[held]) & set(groups[trained])
    assert set(targets[trained]) == set(targets[weights > 0])
    assert weights[held].all()


@pytest.mark.parametrize(
    "model", [LinearClassifier(), InductGCNClassifier(hidden_units=64)], ids=["linear", "gcn"]
)
def test_ticket_numbers_do_not_raise_the_confidence(model):
    labels = np.random.default_rng(0).permutation(
        SAMPLE.train.labels
    )  # So a quarter of the answers are right.
    model.set_params(random_state=1).fit(NUMBERED, np.tile(labels, 3))
    assert model.predict_proba(SAMPLE.test.texts).max(axis=1).mean() < 0.45
    if hasattr(model, "validation_rows_"):
        assert np.unique(model.validation_rows_ % len(TEXTS), return_counts=True)[1].tolist() == [3] * 14
