from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from wordweft.replication.engine.cells import Outcome
from wordweft.replication.engine.significance import paired, welch
from wordweft.replication.induct import draws, figure2, table2, table3, table5, table6, table7
from wordweft.replication.induct.claims import claims


@given(st.integers(0, 10**6), st.integers(2, 12), st.integers(2, 12))
def test_p_values_agree_with_scipy(seed, n, m):
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(0, 1, n).tolist(), rng.normal(1, 3, m).tolist(), rng.normal(1, 1, n).tolist()
    assert welch(a, b).p == pytest.approx(stats.ttest_ind(a, b, equal_var=False).pvalue)
    assert welch(a, [0.3]).p == pytest.approx(stats.ttest_1samp(a, 0.3).pvalue)
    assert paired(a, c).p == pytest.approx(stats.ttest_rel(a, c).pvalue)


def test_where_no_test_is_made_no_p_is_shown():
    for lead in (welch([0.9], [0.5]), paired([0.9], [0.5]), welch([0.5, 0.5], [0.5, 0.5])):
        assert str(lead).endswith("; not tested)") and not lead.ahead


def findings(sign, on_stand_ins=None, unbeatable=()):
    """In a world where everything the paper claims is true (1), reversed (-1) or lost in noise (0)."""
    signs = dict.fromkeys(("20NG-textgcn", "R8A-generated"), sign if on_stand_ins is None else on_stand_ins)
    signs = defaultdict(lambda: sign, signs)
    targets = [each.TARGET for each in (table2, table3, table5, table6, table7, figure2, draws)]
    records = {}
    for cell in (cell for target in targets for cell in target.cells("cpu")):
        inductive = cell.model.startswith("induct")
        gain = (
            0.1 + 0.05 * ("vectors" in cell.params) if inductive else -0.02 * cell.params.get("test_size", 0)
        )
        gain += 0.3 * (cell.model in unbeatable)
        gain += 0.2 * (cell.corpus == "MR" and "vectors" in cell.params)
        noise = 0 if cell.model in ("linear", "tfidf-svm", "tfidf-lr") else (-1) ** cell.seed / 1000
        noise *= 2 - signs[cell.corpus] * inductive
        cost = 9 - signs[cell.corpus] * inductive * cell.params.get("test_size", 1)
        metrics = {"accuracy": round(0.5 + signs[cell.corpus] * gain + noise, 3), "weights": cost}
        records[cell] = Outcome(metrics, timings={"graph": cost, "training": cost})
    return claims(records, "cpu")


def test_claims_follow_the_records():
    for sign, words in ((1, {"held"}), (-1, {"not held"}), (0, {"not held", "unclear"})):
        assert {claim.finding for claim in findings(sign)} == {*words, "not comparable"}
    assert {claim.finding for claim in claims({}, "cpu")} == {"not run"}


def test_a_stand_in_corpus_decides_no_claim_and_still_shows_its_finding():
    for sign, word in ((1, "not held"), (-1, "held")):
        mixed = findings(sign, on_stand_ins=-sign)
        assert [claim.finding for claim in mixed] == [claim.finding for claim in findings(sign)]
        on_r8a = [claim.on_stand_in for claim in mixed if claim.finding == "not comparable"]
        assert on_r8a == [word] * 4


def test_baselines_of_our_own_decide_only_claims_of_our_own():
    lost = [claim for claim in findings(1, unbeatable=("sgc", "linear")) if claim.finding == "not held"]
    assert [claim.ours for claim in lost] == [True, True]


@pytest.mark.parametrize(
    ("reading", "words"), [("sgc-untuned", ("not held", "held")), ("sgc-one-layer", ("held", "not held"))]
)
def test_a_claim_that_the_reading_of_sgc_decides_says_so(reading, words):
    judged = findings(1, unbeatable=[reading])
    assert {claim.finding for claim in judged} == {"held", "depends on SGC", "not comparable"}
    assert judged[0].finding == "depends on SGC"
    assert judged[0].evidence[0] == (
        f"It is “{words[0]}” if the paper's SGC has two layers, and “{words[1]}” if it has one"
    )
    assert [claim.on_stand_in for claim in judged if claim.on_stand_in][:2] == ["held", "depends on SGC"]


def test_a_lead_shows_its_means_and_its_runs():
    # The differences are 0.01, 0.02 and 0.03, so t is 3.46 with two degrees of freedom.
    lead = paired([0.81, 0.72, 0.93], [0.8, 0.7, 0.9], "split")
    assert str(lead) == "+2.00 points (82.00 against 80.00; 3 splits each; p = 0.074)"
    assert str(welch([0.5, 0.7], [0.7])) == "-10.00 points (60.00 against 70.00; 2 and 1 runs; p = 0.500)"
