import json
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from tickets import INPUTS, LABELS, ROWS, TEXTS, as_csv, saved

from wordweft import LinearClassifier, WeftClassifier
from wordweft.datasets.corpora import load_corpus
from wordweft.errors import UserError, WordweftWarning
from wordweft.models.copies import copy_groups
from wordweft.workflows.comparison import NEVER_TESTED, assign_folds, lead_p_value

CLEAN = INPUTS / "clean.csv"
BOTH = ("--models", "weft,linear", "--folds", 3)


def test_folds_spread_classes_keep_copies_together_and_never_test_a_lone_text():
    texts = [*TEXTS, TEXTS[0].upper(), "rare one", "rare two", "alone", "Alone"]
    labels = [*LABELS, "billing", "rare", "rare", "lone", "lone"]
    with pytest.warns(WordweftWarning, match="never tested: 'lone'"):
        folds = assign_folds(copy_groups(texts), labels, 3, seed=0)
    assert set(Counter(zip(LABELS, folds[:18], strict=True)).values()) == {2}
    assert folds[18] == folds[0]
    assert folds[19] != folds[20]
    assert list(folds[21:]) == [NEVER_TESTED] * 2


def test_the_leads_p_value_by_hand():
    rows = np.arange(100)
    assert lead_p_value(rows < 50, rows >= 50, rows, folds=5) == 1
    assert lead_p_value(rows < 50, rows < 50, rows, folds=5) is None
    # 26 wins and 10 losses: z = 16 / sqrt(36 * (1 + 5/4)) = 16/9.
    assert lead_p_value(rows >= 10, rows < 74, rows, folds=5) == pytest.approx(2 * stats.norm.sf(16 / 9))
    thrice = np.tile(rows, 3)  # Copies of the rows are no more evidence.
    assert lead_p_value(thrice >= 10, thrice < 74, thrice, 5) == pytest.approx(2 * stats.norm.sf(16 / 9))


def test_the_accuracy_is_that_of_held_out_predictions(wordweft):
    result = json.loads(wordweft("compare", CLEAN, *BOTH, "--json", "--seed", 1).out)
    folds, texts, labels = (
        assign_folds(copy_groups(TEXTS), LABELS, 3, seed=1),
        np.array(TEXTS),
        np.array(LABELS),
    )
    expected = [
        LinearClassifier(random_state=1)
        .fit(texts[folds != k], labels[folds != k])
        .score(texts[folds == k], labels[folds == k])
        for k in range(3)
    ]
    (linear,) = (model for model in result["models"] if model["model"] == "linear")
    assert linear["fold_accuracies"] == pytest.approx(expected)
    assert (result["recommended"], result["beyond_noise"]) == (result["models"][0]["model"], False)


def test_a_clear_lead_is_called_one(wordweft, tmp_path, monkeypatch):
    def always_billing(self, texts):
        return np.eye(3)[[0] * len(texts)], np.ones(len(texts), int)

    monkeypatch.setattr(WeftClassifier, "classify", always_billing)
    rows = [(f"{label} {label} ticket {chr(97 + n) * 3}", label) for n, label in enumerate(LABELS)]
    out = wordweft("compare", saved(tmp_path, as_csv([("text", "label"), *rows])), *BOTH).out
    assert out.endswith("Use linear. Its lead of 66.7 points over weft is beyond noise (p = 0.028).\n")


def test_a_model_that_cannot_train_is_named_and_the_rest_go_on(wordweft, monkeypatch):
    def fail(*arguments, **more):
        raise UserError("Too large.")

    monkeypatch.setattr(WeftClassifier, "fit", fail)
    result = json.loads(wordweft("compare", CLEAN, *BOTH, "--json").out)
    assert (result["failed"], result["recommended"], result["lead"]) == (
        {"weft": "Too large."},
        "linear",
        None,
    )


def test_what_cannot_be_compared(refused, tmp_path):
    assert "Lower --folds" in refused("compare", CLEAN, "--models", "linear", "--folds", 19)
    assert "two folds" in refused("compare", CLEAN, "--models", "linear", "--folds", 1)
    assert "no model 'embedder-elmo'" in refused("compare", CLEAN, "--models", "embedder-elmo")
    assert "takes --parser" in refused("compare", CLEAN, *BOTH, "--parser", "x")
    few = saved(tmp_path, as_csv([("text", "label"), *ROWS[:7]]))
    assert "two classes" in refused("compare", few, *BOTH)


def test_ticket_numbers_do_not_flatter_a_model(wordweft, tmp_path):
    train = load_corpus("sample").train
    labels = np.random.default_rng(0).permutation(train.labels)  # So a quarter of the answers are right.
    rows = [(f"{train.texts[n % 144]} Ticket #{n}", labels[n % 144]) for n in range(4 * 144)]
    file = saved(tmp_path, as_csv([("text", "label"), *rows]))
    result = json.loads(wordweft("compare", file, "--models", "linear", "--json").out)
    assert result["models"][0]["accuracy"] == pytest.approx(0.25, abs=0.1)
