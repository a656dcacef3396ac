"""What makes two estimators the same for a record, and how a benchmark's scores are judged and shown."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from wordweft import InductGCNClassifier, SentenceClassifier, SentenceGraphBuilder, UserError, WeftClassifier
from wordweft.replication.benchmark import plot, score_tables
from wordweft.replication.benchmark import variants as models
from wordweft.replication.benchmark.corpora import Column
from wordweft.replication.benchmark.scores import Score, judge
from wordweft.replication.engine.cells import Outcome
from wordweft.replication.thesis import claims

NOTEBOOK = """
class Model:
    def __init__(self, depth=1, words="words.txt"):
        self.depth, self.words, self.stop = depth, words, {"a", "b", "c"}
    def fit(self, texts, labels):
        pass
    def predict(self, texts):
        return ["a" for _ in texts]

model = Model(1)
"""


def checksum(model):
    (variant,) = models.variants({"mine": model}, {}, "cpu")
    return variant.attachment.checksum


def in_notebook(code):
    names = {"__name__": "__main__"}
    exec(code, names)
    return checksum(names["model"])


def test_a_resumed_run_tells_estimators_apart_by_their_parameters_and_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seen = [
        in_notebook(NOTEBOOK.replace("Model(1)", each)) for each in ("Model(1)", "Model(2)", "Model({1})")
    ]
    for text in "ab":
        (tmp_path / "words.txt").write_text(text)
        seen.append(in_notebook(NOTEBOOK))

    class Holder:
        def __init__(self, value):
            self.value, self.itself = value, self

    for middle in (2, 3):  # Each pair prints the same, or is no JSON.
        array = np.ones(5000)
        array[2500] = middle
        for each in (
            array,
            pd.Series(array),
            sparse.csr_array([array]),
            {("a", "b"): middle},
            Holder(middle),
        ):
            seen.append(checksum(make_pipeline(SGDClassifier(class_weight=each))))
    assert len(set(seen)) == 15


def test_two_values_of_a_grid_that_read_the_same_are_not_taken_for_one():
    with pytest.raises(UserError, match="read the same"):
        models.variants(
            make_pipeline(TfidfVectorizer(), SGDClassifier()),
            {"tokenizer": [lambda t: t, lambda t: [t]]},
            "cpu",
        )


def test_a_script_gets_the_same_checksum_in_another_process():
    ending = "from wordweft.replication.benchmark.variants import variants\n"
    ending += "print(variants([model], {}, 'cpu')[0].attachment.checksum)"
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    out = subprocess.check_output([sys.executable, "-c", NOTEBOOK + ending], env=environment, text=True)
    assert out.strip() == in_notebook(NOTEBOOK)


def test_a_grid_reaches_only_the_models_that_have_the_parameter():
    mine = make_pipeline(TfidfVectorizer(), SGDClassifier())
    grid = {"alpha": [1, 2], "mine": {"ngram_range": [[1, 2]]}}
    first, second, other = models.variants({"mine": mine, "theirs": "sgc"}, grid, "cpu")
    built = models.unpacked(second.attachment, 7)
    assert (built[0].ngram_range, built[1].alpha, built[1].random_state) == ((1, 2), 2, 7)
    assert (first.params, other.params) == ("alpha=1, ngram_range=[1, 2]", "")
    assert mine[1].get_params() == SGDClassifier().get_params()
    with pytest.raises(UserError, match="theirs has no parameter 'alpha'"):
        models.variants({"mine": mine, "theirs": "sgc"}, {"theirs": {"alpha": [1]}}, "cpu")


def test_our_estimators_read_the_vectors_of_the_scale_unless_some_are_named():
    def vectors(model, scale, **grid):
        (variant,) = models.variants(model, grid, scale)
        built = models.unpacked(variant.attachment, 0)
        assert variant.resources == (getattr(built, "estimator", built).vectors,)
        return variant.resources[0]

    for model in ("bilstm", own := SentenceClassifier("bilstm"), GridSearchCV(own, {})):
        assert (vectors(model, "cpu"), vectors(model, "paper")) == ("word2vec-sample", "word2vec")
        assert vectors(model, "cpu", vectors=["glove"]) == "glove"
    assert own.vectors is None and vectors(own.set_params(vectors="word2vec"), "cpu") == "word2vec"
    assert vectors("texting", "cpu") == "glove-subset"

    class OwnNetwork:
        def __init__(self):
            self.estimator = SentenceGraphBuilder()

        def fit(self, texts, labels): ...

        def predict(self, texts): ...

    assert vectors(OwnNetwork, "cpu") == "word2vec-sample"


def test_on_the_papers_corpora_their_rules_replace_the_defaults_and_nothing_else():
    class Mine(InductGCNClassifier):
        pass

    class Wrapper:
        def __init__(self):
            self.members = {"first": make_pipeline(Mine()), "second": WeftClassifier()}

        def fit(self, texts, labels): ...

        def predict(self, texts): ...

    def rules(model, find=lambda built: built, papers=True, **grid):
        found = find(models.unpacked(models.variants(model, grid, "cpu")[0].attachment, 0, papers))
        return found.group_copies, found.min_texts

    assert (
        rules("induct-gcn")
        == rules(Mine())
        == rules(Wrapper, lambda built: built.members["first"][0])
        == (False, 1)
    )
    assert rules(Mine(), papers=False) == (True, 2)
    weft = models.unpacked(models.variants(Wrapper, {}, "cpu")[0].attachment, 0, papers=True).members[
        "second"
    ]
    assert weft.get_params() == WeftClassifier().get_params()
    assert (rules(Mine(min_texts=3)), rules(Mine(), min_texts=2)) == ((False, 3), (False, 2))


def scores(copies=None, share=0.05, **counts):
    """Each model gets the first so many of 1,000 rows right, in each of its runs."""
    column = Column("data/a_b.csv", share, 10, copies=copies)

    def run(count):
        details = {"test_right": np.packbits(np.arange(1000) < count).tobytes().hex()}
        return Outcome({"accuracy": count / 1000, "macro_f1": 0.5}, {"test": 1000}, details=details)

    found = [Score(name, "", column, list(map(run, each)), 3) for name, each in counts.items()]
    judge(found)
    return found


def test_copies_of_a_test_row_are_no_more_evidence():
    counts = {"best": [900] * 3, "other": [880] * 3}
    assert scores(**counts)[1].below_best
    assert not scores(np.arange(1000) // 20 * 20, **counts)[1].below_best


def test_nor_are_copies_of_a_validation_row_under_the_thesis_protocol(fakes):
    def score(count, seeds, copies=None):
        details = {"validation_right": np.packbits(np.arange(1000) < count).tobytes().hex()}
        fields = {"sizes": {"validation": 1000}, "details": details}
        runs = [fakes.record(fakes.cell(seed=n), {"best_accuracy": count / 1000}, **fields) for n in seeds]
        return Score("", "", Column("mine.csv", 1, 10, copies=copies), runs, 3)

    best, other = score(900, [0, 1, 2]), score(880, [1, 2])
    assert best.lead(other) == claims.lead([best.records[1:]], other.records) and best.lead(other).ahead
    assert other.lead(score(900, [0])) is None
    # The twenty rows are one text, so one of fifty differs, and t is 1.
    copies = np.arange(1000) // 20 * 20
    lead = score(900, [0, 1, 2], copies).lead(score(880, [1, 2], copies))
    assert lead.p == pytest.approx(2 * stats.t.sf(1, 49))


def test_only_a_gap_that_outlasts_both_the_seeds_and_the_rows_is_marked():
    found = scores(best=[900] * 3, tie=[900] * 3, row=[899] * 3, run=[500, 900, 900], worse=[800, 801, 802])
    assert [(score.best, score.below_best) for score in found] == [
        *[(True, False)] * 2,
        *[(False, False)] * 2,
        (False, True),
    ]


def test_one_run_is_tested_only_if_it_is_ours_of_a_model_with_no_randomness():
    best, single = scores(best=[900, 901, 902], single=[800])
    assert "not tested" in str(best.lead(single)) and score_tables.csv_rows([single], False)[0]["p"] == ""
    exact = replace(single, committed=True, seeds=1)
    assert best.lead(exact).ahead and replace(exact, records=best.records[:1]).lead(exact).ahead
    assert "not tested" in str(exact.lead(exact))


def test_tables_show_the_scores_and_keep_names_as_text():
    found = scores(**{"a|$_$": [900, 910, 920], "b": [800, 800], "c": []})
    assert score_tables.Tables(found).by_model().as_markdown().splitlines()[2:5] == [
        r"| a\|\$\_\$ | **0.9100 ± 0.0100** |",
        "| b | 0.8000 ± 0.0000 (2 of 3 runs) † |",
        "| c | failed |",
    ]
    latex = score_tables.Tables(found, paper=True).by_model().as_latex()
    for expected in (
        r"Model & a\_b \\",
        r"\textbf{91.00 $\pm$ 1.00}",
        r"b & 80.00 (2 of 3 runs)$^\dagger$",
        r"Share of the labels: 5\%. $^\dagger$ is significantly",
    ):
        assert expected in latex


def test_one_share_is_a_dot_plot_and_a_sweep_has_its_whole_legend():
    long = "A rather Wordy Name for a MODEL of $5_$ " * 2
    counts = {f"{long}{n}": [900 - n, 910 - n] for n in range(5)}
    (panel,) = plot.draw(scores(a=[900, 920], b=[800], c=[]), "Accuracy").axes
    assert [label.get_text() for label in panel.get_yticklabels()] == ["a", "b"]
    np.testing.assert_allclose(
        [bars.lines[0].get_xydata()[0] for bars in panel.containers], [[91, 0], [80, 1]]
    )

    figure = plot.draw(scores(**counts) + scores(share=0.5, **counts), "Accuracy")
    figure.draw_without_rendering()
    box = figure.legends[0].get_window_extent()
    assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
    assert not box.overlaps(figure.axes[0].get_tightbbox())
    np.testing.assert_allclose(
        figure.axes[0].containers[2].lines[0].get_xydata(), [[0.05, 90.3], [0.5, 90.3]]
    )
