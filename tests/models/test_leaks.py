"""A shared model shows the words that several texts have, but not their order, nor the rows or theirs."""

import io
import json
import os
import pickle
import re
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from sentence_fixtures import real_parser
from tickets import LABELS, TEXTS

from wordweft import load
from wordweft.models.registry import EMBEDDERS, MODELS, create, estimator_class
from wordweft.models.words import ngrams

SECRET = ["zebulon", "owes", "quimby", "fortunes", "in", "kalamazoo"]
CHINESE = "患者张伟确诊糖尿病"
PIECES = {*SECRET, *(piece for word in SECRET for piece in ngrams(word))}
QUICK = {"epochs": 1, "vectors": "sample-vectors", "width": 4, "hidden_units": 4, "edges": "adjacent"}


def outline(value):
    """The secret's words and n-grams in the order in which they are stored, and the size of every list."""
    if isinstance(value, str):
        return [value] if value in PIECES else []
    if isinstance(value, np.ndarray | h5py.Dataset):
        return [value.shape]
    if isinstance(value, dict | h5py.Group):
        assert "optimizer" not in value or not outline(value["optimizer"]), "It holds the last gradients."
        return [part for pair in value.items() for each in pair for part in outline(each)]
    if isinstance(value, list):
        return [len(value), *(part for each in value for part in outline(each))]
    return []


def outline_of_folder(folder):
    def read(path):
        if path.suffix == ".json":
            return outline(json.loads(path.read_bytes()))
        if path.suffix == ".keras":
            return outline(h5py.File(io.BytesIO(zipfile.ZipFile(path).read("model.weights.h5"))))
        arrays = np.load(path)
        return outline(arrays if path.suffix == ".npy" else dict(arrays))

    return {path.name: read(path) for path in folder.iterdir()}


def outline_of_pickle(model):
    found = []

    class Watcher(pickle.Pickler):
        def persistent_id(self, value):
            if isinstance(value, str | np.ndarray):
                found.extend(outline(value))
            elif isinstance(value, list):
                found.append(len(value))

    Watcher(io.BytesIO()).dump(model)
    return found


@pytest.mark.parametrize("name", MODELS)
def test_other_orders_and_numbers_of_rows_leave_the_same_outline(name, tmp_path):
    if name == "induct-tensorgcn":
        real_parser()
    rows = list(zip([*TEXTS[:12], " ".join(SECRET)], LABELS, strict=False))
    backwards = [(" ".join(text.split()[::-1]), label) for text, label in rows[::-1]]
    outlines = []
    for examples in (rows * 2, backwards * 3):
        model = create(name, random_state=0, min_texts=1)
        model.set_params(**{key: QUICK[key] for key in QUICK.keys() & model.get_params()})
        model.fit(*zip(*examples, strict=True)).save(tmp_path / "model")
        outlines.append({**outline_of_folder(tmp_path / "model"), "pickle": outline_of_pickle(model)})
    assert outlines[0] == outlines[1]
    assert "zebulon" in outlines[0]["pickle"] or "vectors.npy" in outlines[0]


def test_a_released_weft_model_is_put_in_order_when_it_is_saved_again(tmp_path):
    old = load(Path(__file__).parents[1] / "fixtures/models/weft")
    old.save(tmp_path / "model")
    new = load(tmp_path / "model")
    assert new.table_.words == sorted(old.table_.words) != old.table_.words
    assert new.table_.ngrams == sorted(old.table_.ngrams)
    np.testing.assert_allclose(new.predict_proba(TEXTS), old.predict_proba(TEXTS), atol=1e-6)


@pytest.mark.parametrize("name", MODELS | EMBEDDERS)
def test_what_one_text_and_its_copies_have_is_nowhere_in_a_model(name, tmp_path, monkeypatch):
    if "tensorgcn" in name or name.startswith("embedder-arma"):
        real_parser()
    # The file has vectors for the secrets, among the rare words that a model keeps only for its own texts.
    common = sorted({word for text in TEXTS for word in re.findall("[a-z]+", text.lower())})
    words = [*common, "zebulon", "quimby", "88417205", CHINESE]
    (file := tmp_path / "vectors.txt").write_text(
        "".join(f"{word} {row % 7} 1\n" for row, word in enumerate(words)), "utf-8"
    )
    monkeypatch.setattr("wordweft.models.thesis.vectors.COMMON_WORDS", len(common))
    monkeypatch.setattr("wordweft.models.induct.pretrained._COMMON_WORDS", len(common))
    secret = f"Zebulon Quimby, account 88417205, owes a refund. {CHINESE} Call Zebulon Quimby about 88417205."
    texts, labels = [*TEXTS, secret, secret, f"Fwd: {secret.upper()} Thanks"], [*LABELS, *LABELS[:1] * 3]

    def found(**params):
        kind = (MODELS | EMBEDDERS)[name]
        model = estimator_class(kind.estimator)(**kind.params, random_state=0, **params)
        quick = QUICK | {"vectors": file, "steps": 1, "min_count": 2, "held_out": 0, "calibrate": False}
        model.set_params(**{key: quick[key] for key in quick.keys() & model.get_params()})
        model.fit(texts, labels).save(folder := tmp_path / "model")
        assert not any(os.fsencode(tmp_path) in content for content in contents(folder))
        stored = [*contents(folder), pickle.dumps(model)]
        return [
            piece
            for piece in (
                "zebul",
                "quimb",
                "8417205",
                *(CHINESE[at : at + 2] for at in range(len(CHINESE) - 1)),
            )
            for form in (piece.encode(), piece.encode("utf-32-le"), json.dumps(piece)[1:-1].encode())
            if any(form in each for each in stored)
        ]

    assert found() == []
    if name in ("weft", "linear", "induct-sgc", "texting", "cnn", "embedder-elmo"):
        assert "zebul" in found(min_texts=1)


def contents(folder):
    for path in folder.rglob("*.*"):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from map(archive.read, archive.namelist())
        else:
            yield path.read_bytes()
