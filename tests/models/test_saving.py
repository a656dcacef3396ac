import json
import shutil
from pathlib import Path

import pytest
from tickets import LABELS, TEXTS

from wordweft import LinearClassifier, UserError, load
from wordweft.files import atomic_file
from wordweft.models.saving.folder import read_manifest

FIXTURE = Path(__file__).parents[1] / "fixtures" / "models" / "induct-gcn"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(FIXTURE, tmp_path / "model"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_what_is_not_a_model(tmp_path):
    with pytest.raises(UserError, match="no model at"):
        load(tmp_path / "absent")
    with pytest.raises(UserError, match="not a wordweft model"):
        load(tmp_path)
    (tmp_path / "manifest.json").write_text('{"name": "a browser extension"}')
    with pytest.raises(UserError, match="another program's"):
        load(tmp_path)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9])])
def test_damage_to_any_file_is_named(folder, damage):
    for name, data in contents(folder).items():
        damage(folder / name)
        with pytest.raises(UserError, match=name):
            load(folder)
        (folder / name).write_bytes(data)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Upgrade wordweft"),
        ({"estimator": "os.system"}, "unknown kind"),
        ({"params": {"colour": 1}}, "damaged"),
        ({"files": {"../outside": "0"}}, "damaged"),
    ],
)
def test_a_changed_manifest_is_refused(folder, change, message):
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | change))
    with pytest.raises(UserError, match=message):
        load(folder)


def test_saving_replaces_a_model_and_nothing_else(folder, tmp_path):
    model = load(folder)
    model.save(folder)
    assert load(folder).classes_.tolist() == model.classes_.tolist()
    (folder / "notes.txt").write_text("mine")
    for target, message in (
        (folder, "notes.txt"),
        (folder / "notes.txt", "is a file"),
        (tmp_path, "not empty"),
    ):
        with pytest.raises(UserError, match=message):
            model.save(target)
    assert (folder / "notes.txt").read_text() == "mine"


def test_an_interrupted_save_leaves_the_earlier_model(folder, monkeypatch):
    model, before = load(folder), contents(folder)

    def interrupted(partial):
        (partial / "half").write_text("written")
        raise KeyboardInterrupt

    monkeypatch.setattr(model, "_export", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.save(folder)
    assert contents(folder) == before
    assert list(folder.parent.iterdir()) == [folder]


def test_an_interrupted_write_leaves_no_file(tmp_path):
    with pytest.raises(RuntimeError), atomic_file(tmp_path / "out.csv") as partial:
        partial.write_text("half")
        raise RuntimeError
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["from-file", "from-file-2"])
def test_the_columns_names_stay_with_a_loaded_model_until_it_is_fitted_again(name, tmp_path):
    old, new = FIXTURE.with_name(name), tmp_path / "model"
    load(old).save(new)
    model = load(new)
    model.save(new)
    columns = {
        key: json.loads((old / "training.json").read_text())[key] for key in ("text_column", "label_column")
    }
    assert json.loads((new / "training.json").read_text()) == {
        "format_version": 2,
        **columns,
    }  # And no hashes.
    assert read_manifest(new)["identity"] == read_manifest(old)["identity"]
    model.fit(TEXTS, LABELS).save(new)
    assert not (new / "training.json").exists()
    assert read_manifest(new)["identity"] != read_manifest(old)["identity"]


@pytest.mark.parametrize("name", ["Shouting", "LinearClassifier"])
def test_a_subclass_is_not_saved_as_its_parent(name, tmp_path):
    model = type(name, (LinearClassifier,), {})().fit(TEXTS, LABELS)
    with pytest.raises(UserError, match=f"{name} is not one of wordweft's classes"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_the_trainers_path_comes_back_only_for_the_name_that_was_saved(tmp_path):
    model = load(FIXTURE)
    given = [str(tmp_path / "mine.txt"), "glove", str(tmp_path / "other.txt")]
    for number, vectors in enumerate(given):
        model.set_params(vectors=vectors).save(tmp_path / str(number))
    assert [load(tmp_path / str(number)).vectors for number in range(3)] == given
