import json
import shutil
import subprocess
import sys

import pytest
from tickets import INPUTS, LABELS, ROWS, TEXTS, as_csv, saved

from wordweft import LinearClassifier, WeftClassifier, __version__, load
from wordweft.cli.options import model_settings
from wordweft.files import sha256
from wordweft.workflows.provenance import expected_by

CLEAN = INPUTS / "clean.csv"
LINEAR = ("--model", "linear")


def contents(folder):
    return {path.name: sha256(path) for path in folder.iterdir()}


def test_version_help_and_usage_errors(wordweft, refused):
    assert wordweft("--version").out == f"wordweft {__version__}\n"
    assert "replicate" in wordweft().out
    assert "--out" in refused("train", CLEAN)
    assert "Did you mean 'train'" in refused("trian")


def test_a_transductive_model_says_why_it_cannot_be_saved(refused, tmp_path):
    message = refused("train", CLEAN, "--out", tmp_path / "m", "--model", "textgcn")
    assert (
        "cannot be saved" in message and "induct-gcn" in message and "wordweft benchmark textgcn" in message
    )


def test_the_command_trains_what_python_trains(wordweft, tmp_path):
    result = wordweft("train", INPUTS / "label_spellings.csv", "--out", tmp_path / "m", *LINEAR, "--seed", 3)
    assert result.code == 0
    assert [line.split()[0] for line in result.err.splitlines()] == ["Warning:", "Read"]
    reference = LinearClassifier(random_state=3).fit(TEXTS, LABELS)
    assert load(tmp_path / "m").predict_proba(TEXTS) == pytest.approx(reference.predict_proba(TEXTS))


def test_weft_is_the_default_and_gets_every_unlabelled_text(wordweft, tmp_path, monkeypatch):
    given, fit = [], WeftClassifier.fit

    def spy(self, texts, labels, unlabeled=None):
        given.extend(unlabeled)
        return fit(self, texts, labels, unlabeled)

    monkeypatch.setattr(WeftClassifier, "fit", spy)
    content = as_csv([("Frage", "label"), *ROWS, ("no label yet", "")]).encode("cp1252")
    more = saved(tmp_path, "Antwort,Frage\nwe are very sorry,my café order is late\n", "more.csv")
    arguments = ("--out", tmp_path / "m", "--unlabeled", more, "--encoding", "cp1252")
    assert wordweft("train", saved(tmp_path, content), *arguments).code == 0
    assert given == ["no label yet", "my café order is late"]


def test_a_class_with_one_example_trains(wordweft, tmp_path):
    file = saved(tmp_path, as_csv([("text", "label"), *ROWS, ("The app crashes", "technical"), ("Hm", "")]))
    assert "1 unlabelled row unused" in wordweft("train", file, "--out", tmp_path / "m", *LINEAR).err
    assert "technical" in load(tmp_path / "m").classes_


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (ROWS[:6], "Every row has the label 'billing'"),
        (ROWS[5:8], "at least 4 labelled rows"),
        ([(mark, label) for mark, label in zip("?!.:", "aabb", strict=True)], "no word"),
        ([(text, "") for text in TEXTS], "blank in every row"),
    ],
)
def test_too_little_to_learn_from(refused, tmp_path, rows, cause):
    file = saved(tmp_path, as_csv([("text", "label"), *rows]))
    assert cause in refused("train", file, "--out", tmp_path / "m", *LINEAR)
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "liner"], "Did you mean 'linear'"),
        ([*LINEAR, "--epochs", "3"], "does not take --epochs"),
        ([*LINEAR, "--vectors", "glove"], "does not take --vectors"),
        ([*LINEAR, "--unlabeled", CLEAN], "does not take --unlabeled"),
        ([*LINEAR, "--device", "gpu"], "Leave out --device gpu"),
        ([*LINEAR, "--set", "depth=3"], "--set takes: class_weight, group_copies, max_vocabulary"),
        ([*LINEAR, "--set", "max_vocabulary=many"], "a whole number"),
        ([*LINEAR, "--set", "depth"], "NAME=VALUE"),
        ([*LINEAR, "--max-vocabulary", "5"], "--max-vocabulary"),
        ([*LINEAR, "--seed", "-1"], "seed"),
        ([*LINEAR, "--text-column", "txet"], "'text', 'label'"),
        (["--model", "cnn", "--set", "structure=arma"], "'structure'"),
        (["--model", "embedder-elmo", "--label-column", "label"], "texts alone"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_an_error(refused, tmp_path, arguments, cause):
    assert cause in refused("train", CLEAN, "--out", tmp_path / "m", *arguments)
    assert not (tmp_path / "m").exists()


def test_settings_are_typed():
    given = model_settings(epochs=2, assignments=["drop-out=.5", "a=True", "b=none", "c=both", "d=1e-3"])
    assert given == {"epochs": 2, "drop_out": 0.5, "a": True, "b": None, "c": "both", "d": 0.001}
    assert model_settings(assignments=["edges=none", "a__edges=None"]) == {
        "edges": "none",
        "a__edges": "none",
    }


def test_out_is_checked_before_the_file_is_read(refused, tmp_path):
    file = saved(tmp_path, CLEAN.read_bytes())
    assert "not a wordweft model" in refused("train", "absent.csv", "--out", tmp_path)
    assert "is an input" in refused("train", file, "--out", file)
    assert "inside" in refused("train", tmp_path, "--out", tmp_path / "m")
    assert "There is no file absent.csv" in refused("train", "absent.csv", "--out", tmp_path / "m", *LINEAR)
    assert contents(tmp_path) == {file.name: sha256(CLEAN)}


@pytest.mark.parametrize("step", ["fit", "_export"])
def test_ctrl_c_leaves_the_earlier_model(wordweft, ticket_model, tmp_path, monkeypatch, step):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    folder = shutil.copytree(ticket_model, tmp_path / "m")
    with monkeypatch.context() as patch:
        patch.setattr(LinearClassifier, step, interrupt)
        assert wordweft("train", INPUTS / "odd_labels.csv", "--out", folder, *LINEAR).code == 130
    assert (contents(folder), list(tmp_path.iterdir())) == (contents(ticket_model), [folder])
    assert wordweft("train", INPUTS / "odd_labels.csv", "--out", folder, *LINEAR).code == 0
    assert list(load(folder).classes_) == ["01", "1", "NA"]


def test_the_stored_record_of_the_training_file_still_opens(wordweft):
    result = wordweft("evaluate", INPUTS.parent / "models" / "from-file", CLEAN, "--json")
    assert (json.loads(result.out)["accuracy"], json.loads(result.out)["training_overlap"]) == (1, 18)
    second = expected_by(INPUTS.parent / "models" / "from-file-2")
    assert second == expected_by(INPUTS.parent / "models" / "from-file")
    assert (second.text_column, second.label_column) == ("Message", "Category")


INTERRUPTED_WHILE_LOADING = """
import os, signal, sys
from wordweft.__main__ import main

class Interrupting:
    def find_spec(self, name, *where):
        if name == sys.argv[-1]:
            try:
                os.kill(os.getpid(), signal.SIGINT)
                signal.pause()
            except KeyboardInterrupt:
                if name == "numpy":  # As compiled modules do.
                    raise ImportError("initialization failed") from None
                raise

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupting())
main()
"""


@pytest.mark.parametrize("library", ["typer", "numpy"])
def test_ctrl_c_while_a_library_loads(tmp_path, library):
    command = [sys.executable, "-c", INTERRUPTED_WHILE_LOADING, "train", "--out", "model", library]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "Interrupted.\n")


def test_several_files_train_one_model(wordweft, refused, tmp_path):
    rows = [("text", "prediction", "confidence", "label"), ("The app crashes", "billing", 0.4, "technical")]
    more = saved(tmp_path, as_csv([*rows, ("Not done yet", "spam", 0.4, "")]))
    result = wordweft("train", INPUTS / "windows_semicolons.csv", more, "--out", tmp_path / "m", *LINEAR)
    assert (result.code, result.err.count("Read ")) == (0, 2)
    assert set(load(tmp_path / "m").classes_) == {*LABELS, "technical"}
    assert expected_by(tmp_path / "m").label_column == "Category"
    assert "is an input" in refused("train", CLEAN, more, "--out", more)
    assert "only once" in refused("train", "-", "-", "--out", tmp_path / "m", *LINEAR)
