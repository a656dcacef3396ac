"""A benchmark from end to end, with real workers."""

import csv
import random
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requirements
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from wordweft import UserError, WordweftWarning, benchmark
from wordweft.cli import run
from wordweft.datasets import download
from wordweft.datasets.corpora import load_corpus
from wordweft.datasets.tables import ReadOptions
from wordweft.replication.benchmark.corpora import columns, unpacked
from wordweft.replication.engine.records import Store, default_folder, read_record
from wordweft.replication.induct.experiments import runs as papers_runs
from wordweft.replication.induct.labels import share_runs

MODULE = """
class Constant:
    def __init__(self, fail=False):
        self.fail = fail

    def fit(self, texts, labels):
        if self.fail:
            raise RuntimeError("it broke")

    def predict(self, texts):
        return ["{label}"] * len(texts)
"""


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """`mine.csv` in the working folder: noisy texts, a quarter of them `red`, and a split of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    rng, words = random.Random(0), [f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    labels = ["red", "blue", "blue", "blue"] * 50
    texts = [" ".join(rng.choices(words[:20] if label == "red" else words[3:], k=8)) for label in labels]
    table = pd.DataFrame({"text": texts, "label": labels, "part": ["train"] * 100 + ["test"] * 100})
    table.to_csv("mine.csv", index=False)
    yield table
    sys.modules.pop("own_model", None)


def test_runs_are_what_scikit_learn_gives_and_are_reused_only_when_resumed(rows, capfd):
    def go(alpha=0.1, **options):
        models = {
            "bayes": make_pipeline(CountVectorizer(), MultinomialNB(alpha=alpha)),
            "guess": make_pipeline(CountVectorizer(), DummyClassifier(strategy="uniform")),
        }
        return benchmark(models, "mine.csv", seeds=3, jobs=1, **options)

    runs = go()
    assert " ".join(runs.columns) == "model corpus labels params seed accuracy macro_f1 seconds"
    train, test = rows[:100], rows[100:]
    model = make_pipeline(CountVectorizer(), MultinomialNB(alpha=0.1)).fit(train.text, train.label)
    assert list(runs.accuracy[:3]) == [model.score(test.text, test.label)] * 3
    assert runs.macro_f1[0] == f1_score(test.label, model.predict(test.text), average="macro")
    assert runs[runs.model == "guess"].accuracy.nunique() > 1  # The seed reaches a step of a pipeline.
    np.testing.assert_allclose(pd.read_csv("results-benchmark/benchmark-runs.csv").accuracy, runs.accuracy)

    assert go(resume=True).equals(runs)
    assert "6 runs done, 0 to go" in capfd.readouterr().err
    go(50, resume=True)
    assert "3 runs done, 3 to go" in capfd.readouterr().err
    rows.assign(label=[*rows.label[:-1], "red"]).to_csv("mine.csv", index=False)
    assert go(resume=True).accuracy[0] != runs.accuracy[0]


def test_the_command_survives_a_model_that_raises_and_runs_edited_code(rows, tmp_path, capfd):
    def go(label, *more):
        (tmp_path / "own_model.py").write_text(MODULE.format(label=label))
        code = run(
            ["benchmark", "own_model:Constant", *more, "--corpora", "mine.csv", "--seeds", "2", "--jobs", "1"]
        )
        with (tmp_path / "results-benchmark/benchmark.csv").open() as file:
            return code, {(row["model"], row["params"]): row["accuracy"] for row in csv.DictReader(file)}

    code, table = go("blue", "Their SGC=sgc", "--set", "fail=true,false")
    assert code == 1 and float(table.pop(("Their SGC", ""))) > 0.6
    assert table == {("own_model:Constant", "fail=True"): "", ("own_model:Constant", "fail=False"): "0.7500"}
    out, err = capfd.readouterr()
    assert "Their SGC ‡" in out and "it broke" in err and "2 of 8 runs failed" in err
    assert r"Constant & 75.00" in (tmp_path / "results-benchmark/benchmark.tex").read_text()
    for suffix in ("md", "png", "pdf"):
        assert (tmp_path / f"results-benchmark/benchmark.{suffix}").stat().st_size

    assert go("red", "--set", "fail=false") == (0, {("own_model:Constant", "fail=False"): "0.2500"})


@pytest.mark.parametrize(("protocol", "dev"), [("induct", True), ("field", False), ("thesis", True)])
def test_a_grid_chooses_on_validation_rows_and_only_its_choice_meets_the_scored_ones(protocol, dev, rows):
    class Constant:
        def __init__(self, label="red"):
            self.label = label

        def fit(self, texts, labels, test_texts):
            assert not {*texts} & {*test_texts}
            self.expected = test_texts
            self.history_ = {"rows": [len(texts), np.float32(len(test_texts)), np.nan, 1], "note": "text"}

        def predict(self, texts):
            assert texts == self.expected
            return [self.label] * len(texts)

    # Blue is right on most training rows, green on most dev rows, and red on most test rows.
    parts = {
        "train": ["blue"] * 98 + ["red", "green"],
        "dev": ["green"] * 40,
        "test": ["red"] * 50 + ["blue"] * 10,
    }
    table = [(label, part) for part, labels in parts.items() for label in labels if dev or part != "dev"]
    table = pd.DataFrame(table, columns=["label", "split"])
    table.assign(text=[f"word{row}" for row in table.index]).to_csv("mine.csv", index=False)
    grid, reading = {"label": ["red", "green", "blue"]}, ReadOptions(label_column="label")
    runs = benchmark(Constant, "mine.csv", seeds=1, grid=grid, protocol=protocol, reading=reading, jobs=1)

    chosen = [False, True, False] if protocol == "induct" else [False, False, True]
    assert list(runs.chosen) == list(runs.accuracy.notna()) == list(runs.validation_accuracy) == chosen
    assert runs.accuracy.max() == (10 / 60 if protocol == "field" else 0)
    means = pd.read_csv("results-benchmark/benchmark.csv")
    assert list(means.chosen) == list(means.validation_accuracy) == chosen and means.transductive.all()
    histories = [read_record(path).history for path in Store(Path("results-benchmark")).paths()]
    choosing, scored = [100, 40] if protocol == "induct" else [90, 10], 40 if protocol == "thesis" else 60
    assert histories.count({"rows": choosing}) >= 3 and {"rows": [100, scored]} in histories
    text = Path("results-benchmark/benchmark.md").read_text("utf-8")
    assert text.count("| Constant ‡ |") == 1 and f"validation rows: {runs.params[runs.chosen].item()}" in text


def test_answers_that_are_not_the_labels_fail_and_do_not_score_zero(rows, capfd):
    class Answers:
        def __init__(self, shape):
            self.shape = shape

        def fit(self, texts, labels):
            return self

        def predict(self, texts):
            return np.zeros(self.shape, int)

    with pytest.warns(WordweftWarning, match="2 of 2 runs failed"):
        runs = benchmark({"codes": Answers(100), "scores": Answers((100, 2))}, "mine.csv", seeds=1, jobs=1)
    assert runs.accuracy.isna().all()
    err = capfd.readouterr().err
    assert "'0', which is no label" in err and "shape (100, 2)" in err


def test_by_default_a_run_is_the_papers(tmp_path, pytestconfig):
    if not download.is_local("R8"):
        requirements.missing("R8 is not on this machine")
    record = Store(pytestconfig.rootpath / default_folder("cpu")).read(papers_runs("linear", "R8", "cpu")[0])
    runs = benchmark("linear", "R8", seeds=1, results=tmp_path, jobs=1)
    assert (runs.labels[0], runs.accuracy[0]) == (0.05, pytest.approx(record.metrics["accuracy"], abs=1e-3))


def test_the_committed_curve_is_what_a_benchmark_gives_with_any_seed(tmp_path, pytestconfig):
    if not download.is_local("R8"):
        requirements.missing("R8 is not on this machine")
    (cell,) = share_runs("weft", "R8", 2, "cpu")
    record = Store(pytestconfig.rootpath / default_folder("cpu")).read(cell)
    runs = benchmark("weft", "R8", labels=[0.02], seeds=2, results=tmp_path, jobs=1)
    assert record.sizes["train"] == 109
    assert runs.accuracy[0] == runs.accuracy[1] == pytest.approx(record.metrics["accuracy"], abs=1e-3)


def test_a_file_with_no_split_keeps_a_fifth_of_each_class_and_every_share_in_proportion(rows):
    rows["text"] = [f"word{row}" for row in rows.index]  # No two are near-copies.
    rows.drop(columns="part").to_csv("mine.csv", index=False)
    tenth, whole = columns(["mine.csv"], [0.1, 1], "induct", "cpu", ReadOptions())
    data = unpacked(whole.attachment)
    assert (tenth.rows, whole.rows) == (16, 160)
    assert (data.scored.labels.count("red"), data.train.labels[:16].count("red")) == (10, 4)
    both = zip(data.train.texts + data.scored.texts, data.train.labels + data.scored.labels, strict=True)
    assert sorted(both) == sorted(zip(rows.text, rows.label, strict=True))


def read(protocol="induct"):
    return unpacked(columns(["mine.csv"], [], protocol, "cpu", ReadOptions())[0].attachment)


def test_near_copies_of_a_test_text_are_neither_trained_on_nor_read(rows):
    texts = load_corpus("sample").train.texts
    numbered = [f"{texts[n % 144]} #{n}" for n in range(4 * 144)]
    labels = ["red", "blue"] * 216 + [""] * 144
    pd.DataFrame({"text": numbered, "label": labels}).to_csv("mine.csv", index=False)
    data = read()
    train, test, unlabeled = (
        {text.rpartition(" #")[0] for text in part}
        for part in (data.train.texts, data.scored.texts, data.unlabeled)
    )
    assert (len(train), len(test), train & test, unlabeled) == (116, 28, set(), train)


@pytest.mark.parametrize(
    "marks",
    ["train dev test", "Training Validation Testing", "TRAIN val. ｔｅｓｔ", "train_set valid holdout"],
)
def test_a_files_own_three_parts_are_kept(rows, marks):
    rows["text"] = [f"word{row}" for row in rows.index]
    rows.assign(part=np.repeat(marks.split(), [100, 40, 60])).to_csv("mine.csv", index=False)
    assert sorted(read().train.texts) == sorted(read("thesis").train.texts) == sorted(rows.text[:100])
    assert (read().scored.texts, read("thesis").scored.texts) == (
        list(rows.text[140:]),
        list(rows.text[100:140]),
    )


def test_a_files_own_split_is_questioned_where_it_leaks_or_is_unclear(rows):
    with pytest.raises(UserError, match="would choose an epoch on its test rows"):
        read("thesis")
    rows.assign(text=[*rows.text[:100]] * 2, part=["train"] * 100 + ["dev"] * 100).to_csv(
        "mine.csv", index=False
    )
    with pytest.warns(WordweftWarning, match="100 dev rows had a near-copy"):
        assert len(read().scored) == 100
    rows.assign(part=[*rows.part[:-1], "tset"]).to_csv("mine.csv", index=False)
    with pytest.raises(UserError, match="has 'tset' in row 200"):
        read()
    rows.assign(part=0, split=rows.part.replace("train", "learn")).to_csv("mine.csv", index=False)
    with pytest.raises(UserError, match="has 'learn' in row 1"):
        read()
    rows.assign(other=list(rows.part[::-1])).to_csv("mine.csv", index=False)
    with pytest.raises(UserError, match="split it differently"):
        read()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("lineal", "Did you mean 'linear'"),
        ("nowhere:model", "No module named 'nowhere'"),
        ("collections:Counter", "has no fit and predict"),
        ("linear sgc --set depth=1,2", "None of the models (linear, sgc) has the parameter 'depth'"),
        ("linear --set random_state=1", "use --seeds"),
        ("a=linear a=sgc", "Two models are called 'a'"),
        ("linear --set depth", "NAME=V1,V2"),
        ("linear --labels 5", "0.05 for 5%"),
        ("linear --labels half", "0.01,0.05"),
        ("linear --labels 1%", "Raise --labels"),
        ("linear --corpora R9", "R8"),
        ("linear --use-unlabeled", "add weft"),
        ("linear --results mine.csv", "not a folder"),
    ],
)
def test_mistakes_exit_2_and_write_nothing(arguments, said, rows, tmp_path, capsys):
    corpora = [] if "--corpora" in arguments else ["--corpora", "mine.csv"]
    assert run(["benchmark", *corpora, *arguments.split()]) == 2
    assert said in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["mine.csv"]
