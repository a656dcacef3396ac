import json
import pickle
import shutil
import subprocess
import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from sentence_fixtures import VECTORS, real_parser
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import wordweft
from wordweft import ContextualEmbedder, SentenceClassifier, UserError, WordweftWarning
from wordweft.datasets.corpora import load_corpus
from wordweft.models.backend.tensorflow import step as sentence_steps
from wordweft.models.thesis import vectors as sentence_vectors
from wordweft.models.thesis.classifier import STRUCTURES

FIXTURES = Path(__file__).parents[2] / "fixtures/models"
SAMPLE = load_corpus("sample")
TRAIN, VALIDATION, TEST = SAMPLE.train, SAMPLE.validation, SAMPLE.test

pytestmark = pytest.mark.filterwarnings("error:.*does not support masking")


def small(structure="cnn", **params):
    if "arma" in structure and "edges" not in params:
        real_parser()
    defaults = {"vectors": VECTORS, "epochs": 1, "width": 16, "learning_rate": 0.02, "random_state": 0}
    return SentenceClassifier(structure, **defaults | {"calibrate": False} | params)


@cache
def fitted(structure):
    return small(structure, epochs=12).fit(TRAIN.texts, TRAIN.labels, (VALIDATION.texts, VALIDATION.labels))


@cache
def embedder():
    return ContextualEmbedder("elmo", vectors=VECTORS, steps=2, width=4, random_state=0).fit(TRAIN.texts)


every_structure = pytest.mark.parametrize("structure", STRUCTURES)


@every_structure
def test_it_learns_and_keeps_its_best_epoch(structure):
    model = fitted(structure)
    accuracies = model.history_["validation_accuracy"]
    assert len(accuracies) == len(model.history_["loss"]) == 12
    assert (
        model.score(VALIDATION.texts, VALIDATION.labels)
        == max(accuracies)
        == accuracies[model.best_epoch_ - 1]
    )
    assert model.history_["loss"][-1] < model.history_["loss"][0] / 2
    assert model.score(TRAIN.texts, TRAIN.labels) >= 0.5  # Chance is a quarter.


def test_the_best_epoch_is_kept_when_it_is_not_the_last():
    wrong = [sorted(set(TRAIN.labels) - {label})[0] for label in TRAIN.labels]
    model = small(epochs=4).fit(TRAIN.texts, TRAIN.labels, (TRAIN.texts, wrong))
    accuracies = model.history_["validation_accuracy"]
    assert model.score(TRAIN.texts, wrong) == max(accuracies) > accuracies[-1]


@every_structure
def test_padding_and_the_other_texts_change_no_output(structure):
    model = fitted(structure)
    texts = ["refund please", "the parcel never arrived and I was charged twice for it"]
    alone = np.vstack([model.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(model.predict_proba(texts), alone, atol=1e-5)

    batch = model._encode(model._words(texts)).batch(np.array([0, 1, 1]), length=30)
    batch["mask"][2] = False
    batch["vectors"][~batch["mask"]] = 9
    padded = model.model_(batch).numpy()
    np.testing.assert_allclose(padded[:2], alone, atol=1e-5)
    assert np.isfinite(padded[2]).all()


@every_structure
def test_odd_texts_get_predictions(structure):
    texts = ["", "refund", "123 ?!", None, "the parcel is late " * 50]
    probabilities, known = fitted(structure).classify(texts)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert known[:4].tolist() == [0, 1, 0, 0]
    np.testing.assert_allclose(fitted(structure).predict_proba([""]), probabilities[:1], atol=1e-5)


@every_structure
def test_a_saved_model_predicts_the_same(structure, tmp_path):
    model = fitted(structure)
    model.save(tmp_path / "model")
    loaded = wordweft.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(TEST.texts), model.predict_proba(TEST.texts))
    assert loaded.history_ == model.history_


def test_a_saved_model_names_its_pipeline(tmp_path, monkeypatch):
    name = real_parser().name
    fitted("arma").save(tmp_path / "model")
    manifest = tmp_path / "model/manifest.json"
    assert json.loads(manifest.read_text())["state"]["spacy_pipeline"]["name"] == name
    monkeypatch.setattr("wordweft.models.parsing.parser._locate", lambda place: None)
    with pytest.raises(UserError, match=f"python -m spacy download {name}"):
        wordweft.load(tmp_path / "model").predict(["hello"])


def test_a_folder_names_no_path_and_its_trainer_still_finds_them(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path / "cache"))
    (home := tmp_path / "alice").mkdir()
    (home / "vectors.txt").write_text("good 1 0\nbad -1 0\n")
    (home / "pipeline").symlink_to(real_parser().folder)
    monkeypatch.delenv("WORDWEFT_PARSER", raising=False)
    texts, places = (
        ["good bad", "bad", "good good", "bad bad"],
        {"vectors": home / "vectors.txt", "parser": f"{home}/pipeline"},
    )
    ContextualEmbedder("arma", steps=1, width=2, min_count=1, checkpoint=home / "run", **places).fit(
        texts
    ).save(home / "embedder")
    model = small("arma", embedder=home / "embedder", edges="both", **places).fit(texts, [0, 1] * 2)
    model.save(folder := tmp_path / "model")
    assert not [path for path in folder.rglob("*.*") if b"alice" in path.read_bytes()]
    np.testing.assert_array_equal(wordweft.load(folder).predict_proba(texts), model.predict_proba(texts))
    shutil.rmtree(tmp_path / "cache/notes")
    assert (wordweft.load(folder).vectors, wordweft.load(folder).parser) == ("vectors.txt", "pipeline")


def test_calibration_takes_the_held_out_rows_own_weights(monkeypatch):
    given = []
    monkeypatch.setattr(
        "wordweft.models.thesis.classifier.fit_sharpness", lambda *args: given.append(args) or 1.0
    )
    classes, targets = np.unique(TRAIN.labels, return_inverse=True)
    for fraction in (0, 0.5):  # With a twin, and with validation rows.
        model = small(calibrate=True, epochs=1, validation_fraction=fraction, class_weight={classes[1]: 9})
        model.fit(TRAIN.texts, TRAIN.labels, sample_weight=targets * (np.arange(len(targets)) % 7 > 0) + 0.0)
        _, held, _, weights = given.pop()
        np.testing.assert_array_equal(weights, held)


def test_a_saved_model_carries_its_vectors_and_hides_the_rest_before_saving_too(tmp_path, monkeypatch):
    monkeypatch.setattr(sentence_vectors, "COMMON_WORDS", 3)
    file = tmp_path / "vectors.txt"
    file.write_text("good 1 0\nLondon 0 1\nNew_York 1 1\nbad -1 0\nrare 0 -1\n")
    model = small(vectors=file).fit(["good", "bad", "good rare", "bad London"], [1, 0, 1, 0])
    model.save(tmp_path / "model")
    file.unlink()
    texts = ["London", "bad", "rare good", "unheard good"]
    before, after = model.classify(texts), wordweft.load(tmp_path / "model").classify(texts)
    np.testing.assert_array_equal(before.probabilities, after.probabilities)
    assert before.known_words.tolist() == after.known_words.tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize("name", ["cnn-bilstm", "arma-on-embedder"])
def test_models_saved_by_the_first_release_still_predict_the_same(name):
    if "arma" in name:
        real_parser()
    expected = json.loads((FIXTURES / "sentence-expected.json").read_text())
    found = wordweft.load(FIXTURES / name).predict_proba(expected["texts"])
    np.testing.assert_allclose(found, expected[name], atol=1e-4)


@pytest.mark.parametrize("params", [{"structure": "bilstm"}, {"structure": "arma", "edges": "adjacent"}])
def test_only_dependency_edges_need_a_parser(params):
    model = small(parser="xx_absent_sm", **params).fit(TRAIN.texts[:4], [0, 1, 0, 1])
    assert model.predict(["refund"]).shape == (1,)
    with pytest.raises(UserError, match="python -m spacy download xx_absent_sm"):
        model.set_params(structure="arma", edges="both").fit(TRAIN.texts, TRAIN.labels)


def test_a_huge_document_is_cut_and_reported():
    texts = [*TRAIN.texts[:7], "the parcel is late " * 5_000]
    with pytest.warns(WordweftWarning, match="1 of 8 texts have more than 1,000 words"):
        model = small("arma").fit(texts, [0, 1] * 4)
    with pytest.warns(WordweftWarning, match="only their first 1,000"):
        cut = model.predict_proba(texts[-1:])
    np.testing.assert_array_equal(cut, model.predict_proba(["the parcel is late " * 250]))


def test_unsuitable_text_gets_warnings_and_suitable_text_none():
    model = fitted("arma")
    with pytest.warns(WordweftWarning) as caught:
        model.predict(["посылка так и не пришла хотя деньги списали"] * 6)
    assert ["language of the spaCy" in str(caught[0].message), "Only 0%" in str(caught[1].message)] == [
        True
    ] * 2
    with warnings.catch_warnings(action="error", category=WordweftWarning):
        model.predict(TEST.texts)


def test_the_seed_decides_the_result_traced_or_not(monkeypatch):
    def probabilities(seed):
        return small("bilstm", random_state=seed).fit(TRAIN.texts, TRAIN.labels).predict_proba(TEST.texts)

    first = probabilities(3)
    assert not np.allclose(first, probabilities(4), atol=1e-3)
    traces, function = [], tf.function
    monkeypatch.setattr(sentence_steps, "_CALLS_THAT_REPAY_A_TRACE", 0)
    monkeypatch.setattr(
        tf, "function", lambda *args, **kwargs: traces.append(function(*args, **kwargs)) or traces[-1]
    )
    np.testing.assert_allclose(probabilities(3), first, atol=1e-4)
    assert [each.experimental_get_tracing_count() for each in traces] == [1, 1]  # To train and to predict.


def test_rows_are_held_out_only_where_there_are_enough():
    assert "validation_accuracy" not in small().fit(TRAIN.texts, TRAIN.labels).history_
    assert "validation_accuracy" in small().fit(TRAIN.texts * 4, TRAIN.labels * 4).history_


def test_an_embedder_is_frozen_cloned_and_saved_with_the_classifier(tmp_path):
    model = clone(small(embedder=embedder(), vectors="unused")).fit(TRAIN.texts, TRAIN.labels)
    assert model.model_.input["vectors"].shape[-1] == embedder().transform(["refund"])[0].shape[1]
    model.save(tmp_path / "model")
    for copy in (wordweft.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(TEST.texts), model.predict_proba(TEST.texts))


def test_cached_embeddings_are_computed_once_for_all_structures(tmp_path, monkeypatch):
    embedder().save(tmp_path / "embedder")
    calls, dynamic = [], ContextualEmbedder._dynamic
    monkeypatch.setattr(ContextualEmbedder, "_dynamic", lambda *args: calls.append(1) or dynamic(*args))
    model = small(embedder=tmp_path / "embedder", cache_embeddings=True)
    first = model.fit(TRAIN.texts, TRAIN.labels).history_
    assert model.fit(TRAIN.texts, TRAIN.labels).history_ == first
    model.set_params(structure="arma", edges="none").fit(TRAIN.texts, TRAIN.labels)
    assert len(calls) == 1
    model.fit(TRAIN.texts[::-1], TRAIN.labels[::-1])
    assert len(calls) == 2


def test_damaged_embeddings_are_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path))
    texts = [["my", "parcel"], ["refund"]]
    expected = embedder()._cached_dynamic(texts)
    (path,) = tmp_path.glob("embeddings/*")
    whole = path.read_bytes()
    for damaged in (b"", whole[:-8], whole[:-12] + bytes(4) + whole[-8:], whole.replace(b"(3,", b"(2,")):
        path.write_bytes(damaged)
        np.testing.assert_array_equal(embedder()._cached_dynamic(texts), expected)
        assert path.read_bytes() == whole


def test_pickles_work_in_a_new_process_without_the_cache_or_the_vector_file(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path / "old/cache"))
    file = tmp_path / "old/vectors.txt"
    file.parent.mkdir()
    file.write_text("good 1 0\nLondon 0 1\nbad -1 0\n")
    texts = ["good london", "bad london", "good good", "bad unheard bad"]
    words = ContextualEmbedder("elmo", vectors=file, steps=1, width=2, min_count=1).fit(texts)
    models = [small("arma", vectors=file), small(embedder=words)]
    (tmp_path / "pickle").write_bytes(
        pickle.dumps([*(each.fit(texts, [0, 1] * 2) for each in models), words])
    )
    expected = [*(each.predict_proba(texts).tolist() for each in models), words.transform(texts)[3].tolist()]
    shutil.rmtree(tmp_path / "old")
    script = (
        f"import pickle; *models, words = pickle.load(open('pickle', 'rb')); texts = {texts}\n"
        "found = [each.predict_proba(texts).tolist() for each in models]\n"
        "print([*found, words.transform(texts)[3].tolist()])"
    )
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path / "new"))
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    for found, wanted in zip(json.loads(result.stdout), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-6)


def test_cross_validation():
    assert len(cross_val_score(small(), TRAIN.texts, TRAIN.labels, cv=2, error_score="raise")) == 2


@pytest.mark.parametrize(
    ("params", "validation", "message"),
    [
        ({"structure": "lstm"}, None, "Did you mean 'bilstm'"),
        ({"edges": "all"}, None, "both, adjacent, dependency, none"),
        ({"epochs": 0}, None, "epochs is 0"),
        ({"width": 7}, None, "Make it even"),
        ({"width": 0}, None, "Make it even, and 2 or more"),
        ({"width": "wide"}, None, "Make it even, and 2 or more"),
        ({"max_words": None}, None, "max_words is None"),
        ({"embedder": ContextualEmbedder()}, None, "not a fitted ContextualEmbedder"),
        ({}, ["a", "b", "c"], "not a pair"),
        ({}, (["a", "b"], ["x"]), "2 texts and 1 labels"),
        ({}, (["a"], ["x"]), "No validation label"),
    ],
)
def test_mistakes_are_named(params, validation, message):
    with pytest.raises(UserError, match=message):
        small(**params).fit(TRAIN.texts, TRAIN.labels, validation)


def test_texts_without_a_word_and_a_truncated_vector_file_are_refused(tmp_path):
    with pytest.raises(UserError, match="mostly numbers, punctuation"):
        small().fit(["1", "2", "3!", ""], [0, 1, 0, 1])
    (tmp_path / "cut.txt").write_text("3 2\ngood 1 0\nbad 0")
    with pytest.raises(UserError, match=r"cut\.txt is truncated"):
        small(vectors=tmp_path / "cut.txt").fit(TRAIN.texts, TRAIN.labels)
