"""`benchmark --protocol thesis`: the best and the last epoch, beside the thesis's rows."""

import csv
import re

import pytest
import requirements

from wordweft import SentenceClassifier, UserError, benchmark
from wordweft.cli import run
from wordweft.datasets import download
from wordweft.datasets.corpora import load_corpus
from wordweft.replication.benchmark.committed import thesis_rows
from wordweft.replication.benchmark.corpora import Column
from wordweft.replication.benchmark.variants import unpacked, variants
from wordweft.replication.engine.records import Store
from wordweft.replication.thesis.experiments import yardstick

LEAD = re.compile(r"[+−][\d.]+ \(p [<=] [\d.]+\)")
LAYER = """
import keras

class Mine(keras.layers.Layer):
    def __init__(self, scale=1, **more):
        super().__init__(**more)
        self.scale = scale
    def call(self, inputs):
        return self.scale * inputs[1] @ inputs[0]

class Model:
    def __init__(self, layer=None):
        self.layer = layer
    def fit(self, texts, labels): ...
    def predict(self, texts): ...
"""


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_model_with_epochs_gives_its_best_and_last_and_one_without_gives_one_value(tmp_path):
    class Epochs:
        def fit(self, texts, labels, validation):
            self.answers, self.history_ = validation[1], {"validation_accuracy": [0.5, 1.0, 0.75]}

        def predict(self, texts):
            return self.answers

    runs = benchmark(
        {"epochs": Epochs(), "linear": "linear"}, "sample", protocol="thesis", results=tmp_path, jobs=1
    )
    assert list(runs.seed) == [0, 1, 2] * 2
    assert (runs.accuracy[0], runs.last_accuracy[0], runs.labels[0]) == (1, 0.75, 1)
    corpus = load_corpus("sample")
    linear = unpacked(variants("linear", {}, "cpu")[0].attachment, 0).fit(
        corpus.train.texts, corpus.train.labels
    )
    assert (
        runs.accuracy[3]
        == runs.last_accuracy[3]
        == linear.score(corpus.validation.texts, corpus.validation.labels)
    )
    with pytest.raises(UserError, match="thesis"):
        benchmark("linear", protocol="theses")


def test_an_encoder_leaves_a_named_model_at_the_papers_width():
    found = variants("arma", {"encoder": [None, "all-MiniLM-L6-v2"]}, "paper", "thesis")
    assert [unpacked(each.attachment, 0).width for each in found] == [128, 128]


def test_no_epoch_is_chosen_on_a_test_set(tmp_path):
    if not download.is_local("MR"):
        requirements.missing("MR is not on this machine")
    with pytest.raises(UserError, match="MR has no validation rows"):
        benchmark("linear", "MR", protocol="thesis", results=tmp_path)


def test_the_thesis_rows_are_those_of_the_committed_tables(pytestconfig):
    rows = thesis_rows(Column("emotion", 1, 16_000), "cpu")
    for number, metric, place in (("4.1", "accuracy", 0), ("4.2", "last_accuracy", 1)):
        committed = table(pytestconfig.rootpath / f"results/thesis/table{number}.csv")
        for row in rows:
            (cell,) = (
                c for c in committed if (c["row"], f"thesis: {c['column']}") == (row.params, row.model)
            )
            assert 100 * row.mean(metric) == pytest.approx(float(cell["mean"]), abs=0.0051)
            assert 100 * float(row.published[place]) == pytest.approx(float(cell["published"]))
    assert len(rows) >= 5 and max(row.published[0] for row in rows) == "0.9410"
    assert thesis_rows(Column("emotion", 0.5, 8_000), "cpu") == []


def test_the_command_uses_the_thesis_split_and_tests_the_leads(tmp_path, capfd, pytestconfig):
    if not download.is_local("disaster"):
        requirements.missing("disaster is not on this machine")
    options = ["--protocol", "thesis", "--corpora", "disaster", "--seeds", "2", "--jobs", "1"]
    assert run(["benchmark", "linear", *options, "--results", str(tmp_path)]) == 0
    own, *others = table(tmp_path / "benchmark.csv")
    record = Store(pytestconfig.rootpath / "results").read(yardstick("disaster", "cpu"))
    assert float(own["accuracy"]) == pytest.approx(record.metrics["validation_accuracy"], abs=1e-3)
    assert "0.8168" in {row["published"] for row in others}
    assert len(LEAD.findall(capfd.readouterr().out)) == len(others)


def test_layers_of_ones_own_are_told_apart_by_their_arguments_and_reach_the_worker():
    def variant(code, scale):
        exec(code, names := {"__name__": "__main__"})
        return variants(names["Model"], {"layer": [names["Mine"](scale)]}, "cpu", "thesis")[0]

    first, again, larger = (variant(LAYER, scale) for scale in (1, 1, 2))
    assert (first.params, first.attachment.checksum) == (again.params, again.attachment.checksum)
    assert first.attachment.checksum != larger.attachment.checksum
    assert (larger.params, unpacked(larger.attachment, 0).layer.scale) == ("layer=Mine(scale=2)", 2)


def test_a_grid_reaches_into_a_layer():
    exec(LAYER, names := {"__name__": "__main__"})
    model = SentenceClassifier("arma", convolution=names["Mine"](), vectors="sample-vectors")
    found = variants(model, {"convolution__scale": [2, 3]}, "cpu")
    assert [unpacked(each.attachment, 0).convolution.scale for each in found] == [2, 3]
    assert found[0].tensorflow and found[0].attachment.checksum != found[1].attachment.checksum


def test_the_manuals_layer_gets_a_row_beside_the_thesis(tmp_path, monkeypatch, capfd, pytestconfig):
    if not (download.is_local("disaster") and download.is_local("word2vec-sample")):
        requirements.missing("disaster or its word vectors are not on this machine")
    import keras

    page = (pytestconfig.rootpath / "docs/layers.md").read_text("utf-8")
    (example,) = (block for block in re.findall(r"(?s)```python\n(.*?)```", page) if "protocol=" in block)
    example = example.replace('vectors="sample-vectors"', 'edges="adjacent"').replace(
        '"sample"', '"disaster"'
    )
    monkeypatch.chdir(tmp_path)
    exec(example, {"__name__": "__main__", "keras": keras})
    own, *others = table(tmp_path / "results-benchmark/benchmark.csv")
    assert own["params"] == "vectors=word2vec-sample" and float(own["accuracy"]) > 0.7
    assert capfd.readouterr().out.count("(not tested)") == len(others) > 0
