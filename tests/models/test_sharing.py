"""Models that are shared, served, and replaced while something goes wrong."""

import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from tickets import LABELS, TEXTS

from wordweft import LinearClassifier, UserError, load, machine
from wordweft.files import atomic_file, sha256

FIXTURES = Path(__file__).parents[1] / "fixtures" / "models"


@pytest.fixture(scope="module")
def model():
    return LinearClassifier(random_state=0).fit(TEXTS, LABELS)


def with_keras_file(tmp_path, change=lambda config: None, extra=None, moved_to="keras.src."):
    """The TextING fixture with its `.keras` file edited, and its checksum made to fit."""
    folder = Path(shutil.copytree(FIXTURES / "texting", tmp_path / "model"))
    with zipfile.ZipFile(folder / "model.keras") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    config = json.loads(members["config.json"].decode().replace("keras.src.", moved_to))
    change(next(layer for layer in config["config"]["layers"] if layer["class_name"] == "Dense"))
    with zipfile.ZipFile(folder / "model.keras", "w") as archive:
        for name, content in (members | {"config.json": json.dumps(config)} | (extra or {})).items():
            archive.writestr(name, content)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["files"]["model.keras"] = sha256(folder / "model.keras")
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def test_an_edited_keras_file_of_our_own_layers_opens(tmp_path):
    assert len(load(with_keras_file(tmp_path)).predict(TEXTS)) == len(TEXTS)


def test_a_file_opens_though_keras_has_moved_its_inner_classes(tmp_path):
    moved = load(with_keras_file(tmp_path, moved_to="keras.src.elsewhere."))
    np.testing.assert_array_equal(moved.predict_proba(TEXTS), load(FIXTURES / "texting").predict_proba(TEXTS))


def test_a_network_that_would_not_open_is_not_saved(tmp_path):
    import keras

    model, inputs = load(FIXTURES / "texting"), keras.Input((2,))
    model.model_ = keras.Model(inputs, keras.ops.sin(inputs))
    with pytest.raises(UserError, match=r"Sin.*`load` would refuse"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "change",
    [
        lambda layer: layer.update(class_name="TFSMLayer"),
        lambda layer: layer.update(class_name="StringLookup"),
        lambda layer: layer.update(class_name="Lambda"),
        lambda layer: layer.update(module="keras_hub.layers"),
        lambda layer: layer.update(module="theirs", class_name="Functional", registered_name="Functional"),
        lambda layer: layer.update(registered_name="theirs>Layer"),
        lambda layer: layer.update(module="wordweft.models", registered_name="theirs>Dense"),
        lambda layer: layer["config"].update(activation="theirs>function"),
        lambda layer: layer["config"].update(
            activation={"module": "keras.utils", "class_name": "function", "config": "get_file"}
        ),
    ],
)
def test_a_keras_file_cannot_name_other_code(tmp_path, change):
    with pytest.raises(UserError, match="which no wordweft model has"):
        load(with_keras_file(tmp_path, change))


def test_a_keras_file_cannot_bring_files_to_unpack(tmp_path):
    with pytest.raises(UserError, match="which no wordweft model has"):
        load(with_keras_file(tmp_path, extra={"assets/../../note.txt": "hello"}))


FORK = """
import os, signal, sys
import tensorflow
from wordweft import UserError, load

def in_child(work):
    if not (child := os.fork()):
        signal.alarm(120)
        try:
            print(len(work()), flush=True)
        except UserError as error:
            print(error, flush=True)
        os._exit(0)
    os.waitpid(child, 0)

in_child(lambda: load(sys.argv[1]).predict(["my parcel is late"]))
model = load(sys.argv[1])
in_child(lambda: model.predict(["my parcel is late"]))
in_child(lambda: load(sys.argv[1]).predict(["my parcel is late"]))
in_child(lambda: load(sys.argv[2]).predict(["my parcel is late"]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_after_a_fork_a_model_works_or_names_the_remedy():
    command = [sys.executable, "-c", FORK, FIXTURES / "texting", FIXTURES / "induct-gcn"]
    result = subprocess.run(command, capture_output=True, text=True)
    before, predicted, loaded, without_tensorflow = result.stdout.splitlines()
    assert before == without_tensorflow == "1"
    assert "--preload" in predicted
    assert "--preload" in loaded


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("permissions", [0o600, 0o664, 0o400])
def test_a_replaced_file_keeps_its_permissions(tmp_path, permissions):
    out = tmp_path / "out.csv"
    out.write_text("old")
    out.chmod(permissions)
    os.utime(out, (0, 0))
    with atomic_file(out) as partial:
        partial.write_text("new")
        assert mode(partial) == 0o600
    assert (out.read_text(), mode(out)) == ("new", permissions)
    assert out.stat().st_mtime > 0


def test_a_replaced_model_keeps_its_permissions(tmp_path, model):
    folder = Path(shutil.copytree(FIXTURES / "texting", tmp_path / "model"))
    folder.chmod(0o750)
    for path in folder.iterdir():
        path.chmod(0o640 if path.name == "manifest.json" else 0o600)
    model.save(folder)
    assert mode(folder) == 0o750
    assert {path.name: mode(path) for path in folder.iterdir()} == {
        "manifest.json": 0o640,
        "classes.json": 0o600,
        "vocabulary.json": 0o600,
        "weights.npz": 0o600,  # These two are new.
        "familiarity.npz": 0o600,
    }


KILLED = """
import os, signal, sys
from pathlib import Path
from wordweft.files import atomic_folder

rename = Path.rename
Path.rename = lambda *paths: (rename(*paths), os.kill(os.getpid(), signal.SIGKILL))
with atomic_folder(Path(sys.argv[1])) as partial:
    (partial / "new").touch()
"""


@pytest.mark.parametrize("next_step", ["load", "failed save", "save"])
def test_a_kill_between_the_renames_loses_no_model(tmp_path, model, monkeypatch, next_step):
    folder = Path(shutil.copytree(FIXTURES / "linear", tmp_path / "model"))
    old = (folder / "manifest.json").read_bytes()
    assert subprocess.run([sys.executable, "-c", KILLED, folder]).returncode == -signal.SIGKILL
    assert not folder.exists()
    if next_step == "save":
        model.save(folder)
    elif next_step == "failed save":
        monkeypatch.setattr(model, "_export", lambda folder: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            model.save(folder)
    else:
        load(folder)
    assert ((folder / "manifest.json").read_bytes() == old) == (next_step != "save")
    assert not list(tmp_path.glob(".*.previous"))


def test_only_new_models_doubt_a_text_without_known_words(tmp_path, model):
    assert model.predict_proba(["", "zzzz"]) == pytest.approx(1 / 3, abs=0.001)
    assert model.predict_proba([""]).argmax() == model.bias_.argmax()
    model.save(tmp_path / "new")
    assert (load(tmp_path / "new").predict_proba([""]) == model.predict_proba([""])).all()

    load(FIXTURES / "linear").save(tmp_path / "old")
    old = load(tmp_path / "old")
    assert np.ptp(old.predict_proba([""])) > 0.01
    assert np.ptp(old.fit(TEXTS, LABELS).predict_proba([""])) < 0.001


def test_an_old_model_is_new_after_fit_prepared_too():
    old = load(FIXTURES / "induct-gcn")
    new = clone(old).fit(TEXTS, LABELS)
    old.fit_prepared(old.prepare(TEXTS, LABELS))
    assert old.predict_proba(["", TEXTS[0]]) == pytest.approx(new.predict_proba(["", TEXTS[0]]), abs=1e-6)


@pytest.mark.parametrize(
    ("line", "folder", "files"),
    [
        ("0::/pod/job", "pod", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/docker/1",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_memory_is_the_containers(tmp_path, monkeypatch, line, folder, files):
    (tmp_path / "own").write_text(f"3:cpu:/\n{line}\n")
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    group = tmp_path / folder
    group.mkdir()
    (group / files[1]).write_text("700\n")
    (group / "memory.stat").write_text(f"anon 500\n{files[2]} 200\n")
    (group / files[0]).write_text("max\n")
    assert machine.total_memory() > 1e8
    (group / files[0]).write_text("2000\n")
    assert (machine.total_memory(), machine.available_memory()) == (2000, 1500)
