"""`benchmark --protocol field`: beside the committed and the quoted rows of the field's table."""

import numpy as np
import pandas as pd
import pytest
import requirements
from scipy import stats

from wordweft.cli import run
from wordweft.datasets import download
from wordweft.datasets.corpora import load_corpus
from wordweft.replication.benchmark import committed
from wordweft.replication.benchmark.corpora import Column
from wordweft.replication.engine.records import Store
from wordweft.replication.induct import field

MODULE = """
from sklearn.dummy import DummyClassifier

def commonest():
    return DummyClassifier()
"""


def test_only_a_whole_corpus_of_the_fields_gets_its_rows():
    assert committed.field_rows(Column("R8", 0.5, 10)) == committed.field_rows(Column("sample", 1, 10)) == []
    quoted = {row.title: row.mean() for row in committed.field_rows(Column("20NG-textgcn", 1, 10))}
    assert (quoted["BERT (quoted)"], quoted["BertGCN (quoted) ‡"]) == (0.853, 0.893)


def test_a_model_stands_beside_the_rows_that_have_records(fakes, tmp_path, monkeypatch, capfd):
    if not download.is_local("R8"):
        requirements.missing("R8 is not on this machine")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(committed, "_CLONE", tmp_path / "clone")
    (tmp_path / "field_models.py").write_text(MODULE)
    mine = np.array(load_corpus("R8").test.labels) == "earn"
    rows = np.arange(len(mine))
    close = mine ^ (rows < 9)
    answers = {"TextGCN": [rows >= 100, rows >= 110], "Balanced linear SVM": [close]}
    for (row, each), folder in zip(answers.items(), ["clone/results", "results"], strict=True):
        for cell, right in zip(field.runs(row, "R8", "cpu"), each, strict=False):
            fields = {
                "sizes": {"test": len(rows)},
                "details": {"test_right": np.packbits(right).tobytes().hex()},
            }
            Store(tmp_path / folder).write(cell, fakes.record(cell, {"accuracy": right.mean()}, **fields))

    options = ["--protocol", "field", "--corpora", "R8", "--seeds", "2", "--jobs", "1"]
    assert run(["benchmark", "field_models:commonest", *options, "--set", "strategy=prior,uniform"]) == 0
    out, err = capfd.readouterr()
    assert "Left out where results/ has no record: TextING, InducT-GCN," in err and "TextING" not in out
    assert f"p = {stats.ttest_rel(1.0 * mine, 1.0 * close).pvalue:.3f})" in out
    table = pd.read_csv("results-benchmark/benchmark.csv", index_col="model").query("chosen")
    assert list(table.validation_accuracy.dropna().index) == ["field_models:commonest"]
    assert list(table.index) == [
        "field_models:commonest",
        "TextGCN",
        "SGC",
        "WideMLP",
        "Balanced linear SVM",
        *field.quoted(),
    ]
    assert (table.rows.iloc[0], table.accuracy.iloc[0]) == (5485, pytest.approx(mine.mean(), abs=1e-4))
    assert np.isnan(table.accuracy["BERT"]) and table.quoted["BERT"] == 0.978
    latex = (tmp_path / "results-benchmark/benchmark.tex").read_text()
    for expected in (
        r"Model & R8 \\",
        rf"commonest & {100 * mine.mean():.2f}$^\dagger$ \\",
        r"TextGCN $^\ddagger$ & \textbf{95.20 $\pm$ 0.32 (2 of 5 runs)}",
        r"SGC (quoted) $^\ddagger$ & 97.20 \\",
        r"BertGCN (quoted) $^\ddagger$ & 98.10 \\",
    ):
        assert expected in latex
