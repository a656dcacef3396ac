"""What makes two estimators the same for a record, and how a benchmark's scores are judged and shown."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline

from wordweft import UserError
from wordweft.replication.benchmark import plot, score_tables
from wordweft.replication.benchmark import variants as models
from wordweft.replication.benchmark.corpora import Column
from wordweft.replication.benchmark.scores import Score, judge
from wordweft.replication.engine.cells import Outcome
from wordweft.replication.thesis import claims

NOTEBOOK = """
STOP = {"a", "b", "c"}

def clean(text):
    return [word for word in text.lower().split() if word not in STOP]

class Model:
    def __init__(self, depth=1, words="words.txt"):
        self.depth, self.words = depth, words
    def fit(self, texts, labels):
        self.seen = [clean(text) for text in texts]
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


@pytest.mark.parametrize(
    ("old", "new"), [("Model(1)", "Model(2)"), ('["a" for', '["b" for'), ("lower", "upper"), ('"c"}', '"d"}')]
)
def test_a_change_to_a_parameter_a_method_or_what_it_uses_makes_another_estimator(old, new):
    assert in_notebook(NOTEBOOK) == in_notebook("\n# Moved down.\n" + NOTEBOOK)
    assert in_notebook(NOTEBOOK) != in_notebook(NOTEBOOK.replace(old, new))


def test_so_does_a_change_to_a_file_that_it_names_or_a_module_that_it_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "outer_part.py").write_text("import inner_part")
    code, seen = NOTEBOOK.replace("self.seen = ", "import outer_part; self.seen = "), set()
    for name, text in (
        ("inner_part.py", "A = 1"),
        ("inner_part.py", "A = 2"),
        ("words.txt", "a"),
        ("words.txt", "b"),
    ):
        (tmp_path / name).write_text(text)
        seen.add(in_notebook(code))
    assert len(seen) == 4


FACTORY = """
import json, random, threading
from pathlib import Path

def model():
    made = Model()
    made.depth, made.stop = json.loads(Path("settings.json").read_text())
    made.start, made.lock = random.random(), threading.Lock()
    return made
"""


def test_a_factory_counts_by_what_it_makes_of_a_file_and_not_by_chance(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seen = []
    for settings in ('[1, ["a"]]', '[1, ["a"]]', '[2, ["a"]]', '[2, ["b"]]'):
        (tmp_path / "settings.json").write_text(settings)
        seen.append(in_notebook(NOTEBOOK + FACTORY))
    assert seen[0] == seen[1] and len(set(seen)) == 3

    exec(NOTEBOOK + FACTORY, names := {"__name__": "__main__"})
    (variant,) = models.variants(names["model"], {}, "cpu")
    assert models.unpacked(variant.attachment, 3).depth == 2
    (tmp_path / "settings.json").write_text("[5, []]")
    with pytest.raises(UserError, match="depth has changed since"):
        models.unpacked(variant.attachment, 3)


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


def test_a_named_model_reads_the_vectors_of_its_scale():
    def vectors(scale, **grid):
        return models.variants("bilstm", grid, scale)[0].resources

    assert (vectors("cpu"), vectors("paper")) == (("word2vec-sample",), ("word2vec",))
    assert vectors("cpu", vectors=["glove"]) == ("glove",)


def scores(copies=None, **counts):
    """Each model gets the first so many of 1,000 rows right, in each of its runs."""
    column = Column("a_b.csv", 0.05, 10, copies=copies)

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


def test_tables_and_the_plot_show_the_scores_and_keep_names_as_text():
    found = scores(**{"a|$_$": [900, 910, 920], "b": [800, 800], "c": []})
    assert score_tables.by_model(found).as_markdown().splitlines()[2:5] == [
        r"| a\|\$\_\$ | **0.9100 ± 0.0100** |",
        "| b | 0.8000 ± 0.0000 (2 of 3 runs) † |",
        "| c | failed |",
    ]
    latex = score_tables.by_model(found).as_latex()
    assert r"Model & a\_b.csv, 5\% \\" in latex and r"\textbf{0.9100" in latex and r"runs)$^\dagger$" in latex
    figure = plot.draw(found, "Accuracy")
    figure.draw_without_rendering()
    points = [bars.lines[0].get_xydata()[0] for bars in figure.axes[0].containers]
    np.testing.assert_allclose(points, [[0.05 / 1.01, 0.91], [0.05, 0.8]])
