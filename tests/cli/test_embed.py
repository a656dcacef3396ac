import json

import numpy as np
import pytest
from sentence_fixtures import real_parser
from tickets import INPUTS, saved

from wordweft import load
from wordweft.datasets.catalogue import SAMPLE_FOLDER
from wordweft.workflows import embedding

FIXTURES = INPUTS.parent
EMBEDDER = FIXTURES / "models/arma-on-embedder/embedder"
TEXTS = ["refund the invoice", "", "my parcel never arrived"]


def test_an_embedder_is_trained_and_applied(wordweft, refused, tmp_path):
    model, file = tmp_path / "m", saved(tmp_path, "\n".join(TEXTS), "new.txt")
    small = [
        f"--set={setting}" for setting in ("steps=1", "width=4", "min_count=2", "held_out=8", "batch_size=8")
    ]
    arguments = ["--model", "embedder-elmo", "--vectors", "sample-vectors", *small]
    result = wordweft("train", SAMPLE_FOLDER / "test.csv", "--out", model, *arguments)
    assert result.code == 0, result.err
    for name in ("a.npz", "a.jsonl"):
        assert wordweft("embed", model, file, "--out", tmp_path / name).code == 0
    embedder, arrays = load(model), np.load(tmp_path / "a.npz")
    lines = list(map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines()))
    assert (len(lines), len(arrays["offsets"]), arrays["format_version"]) == (3, 4, 1)
    for row, (words, vectors) in enumerate(
        zip(embedder.words(TEXTS), embedder.transform(TEXTS), strict=True)
    ):
        span = slice(*arrays["offsets"][row : row + 2])
        assert arrays["words"][span].tolist() == lines[row]["words"] == words
        assert arrays["vectors"][span] == pytest.approx(vectors)
        assert np.ravel(lines[row]["vectors"]) == pytest.approx(vectors.ravel(), abs=1e-6)
    assert "wordweft embed" in refused("predict", model, INPUTS / "to_predict.csv")
    assert ".npz or .jsonl" in refused("embed", model, file, "--out", tmp_path / "a.csv")
    assert "is an input" in refused("train", file, "--out", model, "--model", "cnn", "--embedder", model)


def test_the_stored_format_is_what_embed_still_writes(wordweft, tmp_path):
    real_parser()
    file = saved(tmp_path, "\n".join(TEXTS), "new.txt")
    assert wordweft("embed", EMBEDDER, file, "--out", tmp_path / "a.npz").code == 0
    with np.load(FIXTURES / "embeddings/format1.npz") as stored, np.load(tmp_path / "a.npz") as written:
        assert stored["words"].tolist() == " ".join(TEXTS).split()
        assert {name: array.dtype for name, array in written.items()} == {
            n: a.dtype for n, a in stored.items()
        }
        for name in ("format_version", "words", "offsets"):
            np.testing.assert_array_equal(written[name], stored[name])
        np.testing.assert_allclose(written["vectors"], stored["vectors"], atol=1e-4)


def test_one_very_long_word_does_not_swell_the_file(tmp_path):
    words = ["a"] * 500 + ["x" * 10_000]
    embedding._write_npz(tmp_path / "a.npz", iter([("", words, np.zeros((len(words), 2), np.float32))]))
    assert (tmp_path / "a.npz").stat().st_size < 4 * 10_000 * len(words) / 50
    with np.load(tmp_path / "a.npz") as arrays:
        assert arrays["words"].tolist() == words


def test_an_induct_model_gives_a_vector_a_text(wordweft, refused, tmp_path, ticket_model):
    model, file = FIXTURES / "models/induct-gcn", saved(tmp_path, "\n".join(TEXTS), "new.txt")
    for name in ("a.npz", "a.jsonl"):
        assert wordweft("embed", model, file, "--out", tmp_path / name).code == 0
    expected, arrays = load(model).transform(TEXTS), np.load(tmp_path / "a.npz")
    lines = list(map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines()))
    assert sorted(arrays) == ["format_version", "offsets", "vectors"]
    assert arrays["offsets"].tolist() == [0, 1, 2, 3]
    assert arrays["vectors"] == pytest.approx(expected)
    assert np.array([line["vector"] for line in lines]) == pytest.approx(expected, abs=1e-6)
    assert "induct-gcn" in refused("embed", ticket_model, file, "--out", tmp_path / "b.npz")
