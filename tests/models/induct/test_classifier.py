import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import dense_reference
import keras
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from wordweft import (
    CorpusGraphBuilder,
    InductGCNClassifier,
    InductS2GCClassifier,
    InductSGCClassifier,
    UserError,
    load,
)
from wordweft.datasets.corpora import load_corpus
from wordweft.models.induct.pretrained import start_from_vectors
from wordweft.models.layers import GCNConv
from wordweft.models.layers.sparse import to_sparse_tensor
from wordweft.models.vectors.store import load_vectors

SAMPLE = load_corpus("sample")
TRAIN, TEST = SAMPLE.train, SAMPLE.test
FIXTURES = Path(__file__).parents[2] / "fixtures" / "models"
KINDS = [
    (InductGCNClassifier, lambda x: np.maximum(x, 0), (2,)),
    (InductSGCClassifier, lambda x: x, (2,)),
    (InductS2GCClassifier, lambda x: x, (2, 3, 4, 5)),
]


@pytest.fixture(scope="module")
def model():
    return InductGCNClassifier(random_state=0).fit(TRAIN.texts, TRAIN.labels)


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    ).stdout


def as_tensor(array):
    return to_sparse_tensor(sparse.csr_array(array))


def random_documents(rng, count):
    return [rng.integers(8, size=rng.integers(9)).tolist() for _ in range(count)]


@pytest.mark.parametrize(("kind", "activation", "powers"), KINDS)
@pytest.mark.parametrize("seed", [None, 1, 2], ids=["figure 1", "random 1", "random 2"])
def test_every_path_agrees_with_the_dense_version(kind, activation, powers, seed):
    rng = np.random.default_rng(seed or 0)
    documents = [*random_documents(rng, 7), list(range(8))] if seed else [[0, 0, 1, 2], [2, 3]] * 2
    words = 8 if seed else 4
    new = [[word % words for word in document] for document in [*random_documents(rng, 5), []]]
    texts, new_texts = ([" ".join(f"w{i}" for i in d) for d in group] for group in (documents, new))
    fitted = kind(hidden_units=6, epochs=3, window_size=4, min_count=1, calibrate=False, random_state=0)
    fitted.set_params(min_texts=1).fit(texts, np.arange(len(texts)) % 2)

    adjacency, features, idf = dense_reference.graph(documents, words, 4)
    adjacency = dense_reference.normalize(adjacency)
    weights = [weight.numpy() for weight in fitted.model_.trainable_weights]
    logits = fitted.model_([as_tensor(features), as_tensor(adjacency), as_tensor(adjacency)])
    expected = dense_reference.forward(adjacency, features, weights, activation, powers)[1]
    np.testing.assert_allclose(logits, expected, atol=1e-5)

    edges, new_features = dense_reference.tf_idf(new, idf)
    expected = dense_reference.classify_new(
        adjacency, features, edges, new_features, weights, activation, powers
    )
    known = [bool(document) for document in new]
    np.testing.assert_allclose(fitted.predict_proba(new_texts)[known], expected[known], atol=1e-5)
    by_layer = fitted.inductive_model_([as_tensor(new_features), as_tensor(edges)])
    np.testing.assert_allclose(by_layer, expected, atol=1e-5)
    hidden = activation((edges + new_features) @ weights[0] + weights[1])
    np.testing.assert_allclose(fitted.transform(new_texts), hidden, atol=1e-5)


def test_word_vectors_are_the_word_nodes_after_the_first_layer(model):
    graph = CorpusGraphBuilder().fit(TRAIN.texts)
    kernel, bias = model.model_.get_layer("first_layer").get_weights()
    hidden = np.maximum(graph.adjacency_.toarray() @ graph.features_.toarray() @ kernel + bias, 0)
    parcel = hidden[len(TRAIN) + graph.vocabulary_["parcel"]]
    np.testing.assert_allclose(model.word_vectors_["parcel"], parcel, atol=1e-5)
    assert model.word_vectors_.index_to_key == list(graph.vocabulary_)
    assert model.transform([]).shape == (0, 200)


def test_top_words_are_ranked_and_lead_to_their_class(model):
    top = model.top_words(3)
    assert list(top) == model.classes_.tolist()
    for label, ranked in top.items():
        words, weights = zip(*ranked, strict=True)
        assert weights[0] >= weights[1] >= weights[2] > 0
        assert model.predict(words).tolist() == [label] * 3
    with pytest.raises(UserError, match="n is -1"):
        model.top_words(-1)


def test_it_learns_the_sample(model):
    assert model.score(TEST.texts, TEST.labels) > 0.7
    assert [type(layer) for layer in model.model_.layers if layer.trainable_weights] == [GCNConv, GCNConv]


def test_a_text_scores_the_same_alone_and_in_any_batch(model):
    before = pickle.dumps(model.weights_.word_hidden), list(model.vocabulary_.words)
    together = model.predict_proba(TEST.texts)
    np.testing.assert_array_equal(together, [model.predict_proba([text])[0] for text in TEST.texts])
    np.testing.assert_array_equal(together, model.predict_proba(TEST.texts[::-1] * 150)[::-1][: len(TEST)])
    assert before == (pickle.dumps(model.weights_.word_hidden), model.vocabulary_.words)


def test_a_moved_model_predicts_without_tensorflow(model, tmp_path):
    model.save(tmp_path / "here")
    shutil.move(tmp_path / "here", tmp_path / "there")
    code = (
        "import sys, json, wordweft; p = wordweft.load(sys.argv[1]).predict_proba(sys.argv[2:]);"
        "print(json.dumps([p.tolist(), 'tensorflow' in sys.modules or 'keras' in sys.modules]))"
    )
    probabilities, imported = json.loads(python(code, tmp_path / "there", *TEST.texts))
    np.testing.assert_allclose(probabilities, model.predict_proba(TEST.texts), atol=1e-9)
    assert not imported
    reloaded = keras.saving.load_model(tmp_path / "there" / "model.keras")
    np.testing.assert_array_equal(reloaded.get_layer("first_layer").kernel, model.weights_.hidden_kernel)


def test_one_seed_gives_one_model_in_another_process(model, tmp_path):
    code = (
        "import sys, wordweft; from wordweft.datasets.corpora import load_corpus;"
        "t = load_corpus('sample').train;"
        "wordweft.InductGCNClassifier(random_state=0).fit(t.texts, t.labels).save(sys.argv[1])"
    )
    python(code, tmp_path / "other", PYTHONHASHSEED="4711")
    np.testing.assert_array_equal(
        load(tmp_path / "other").weights_.hidden_kernel, model.weights_.hidden_kernel
    )


def test_a_shared_graph_gives_the_same_models_and_leaves_earlier_ones_alone(model):
    prepared = InductGCNClassifier().prepare(TRAIN.texts, TRAIN.labels)
    one, zero, _ = (InductGCNClassifier(random_state=seed).fit_prepared(prepared) for seed in (1, 0, 2))
    np.testing.assert_array_equal(zero.predict_proba(TEST.texts), model.predict_proba(TEST.texts))
    assert one.history_ != zero.history_


def test_scikit_learn_conventions(model):
    with pytest.raises(NotFittedError):
        clone(model).predict(["text"])
    search = GridSearchCV(
        make_pipeline(InductGCNClassifier(random_state=0)), {"inductgcnclassifier__epochs": [20]}, cv=2
    )
    assert (
        search.fit(pd.Series(TRAIN.texts, range(5, len(TRAIN) + 5)), np.array(TRAIN.labels)).best_score_ > 0.6
    )
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict(TEST.texts), model.predict(TEST.texts))


def test_unreadable_texts_keep_their_rows(model):
    scores = model.classify(["", "zzz qqq", "?!", None, "invoice"])
    assert scores.known_words.tolist() == [0, 0, 0, 0, 1]
    np.testing.assert_allclose(scores.probabilities.sum(axis=1), 1)
    assert model.predict([]).shape == (0,)


def test_a_class_with_one_example_is_learned_and_spelt_as_given():
    texts = ["apple pear apple", "pear apple", "apple pear plum", "car bus", "bus car car", "oak oak elm elm"]
    labels = ["01", "01", "01", "1", "1", "NA"]
    assert (
        InductGCNClassifier(min_texts=1, random_state=0).fit(texts, labels).predict(texts).tolist() == labels
    )


def test_deleting_the_explaining_words_changes_predictions(model):
    predicted, explanations = model.predict(TEST.texts), model.explain(TEST.texts, top=2)
    documents = model.vocabulary_.encode(TEST.texts)
    words = [[model.vocabulary_.words[i] for i in documents[row]] for row in range(len(TEST))]

    def changed(removed):
        texts = [
            " ".join(w for w in text if w not in gone) for text, gone in zip(words, removed, strict=True)
        ]
        return np.mean(model.predict(texts) != predicted)

    named = [dict(explanation) for explanation in explanations]
    others = [[w for w in text if w not in top][:2] for text, top in zip(words, named, strict=True)]
    assert changed(named) > changed(others) + 0.3


@pytest.mark.parametrize(
    ("params", "texts", "labels", "message"),
    [
        ({}, TRAIN.texts, ["a"] * len(TRAIN), "one other class"),
        ({}, ["cat cat", "dog dog"], ["a", "b"], "at least 4"),
        ({}, ["the", "a", "of", "one"], list("abab"), "no usable words"),
        ({}, TRAIN.texts, ["a", "b"], "one label a text"),
        ({}, "one text", list("abababab"), "Pass a list"),
        ({}, TRAIN.texts[:4], ["a", "b", None, "a"], "Label 2 is missing"),
        ({"dropout": 1}, TRAIN.texts, TRAIN.labels, "dropout is 1"),
        ({"epochs": 0}, TRAIN.texts, TRAIN.labels, "epochs is 0"),
        ({"learning_rate": 1e30}, TRAIN.texts, TRAIN.labels, "diverged"),
    ],
)
def test_bad_training_leaves_nothing_to_save(params, texts, labels, message, tmp_path):
    estimator = InductGCNClassifier(**params, random_state=0)
    with pytest.raises(UserError, match=message):
        estimator.fit(texts, labels)
    with pytest.raises(NotFittedError):
        estimator.save(tmp_path / "model")


def test_vectors_of_either_width_keep_their_geometry():
    vectors = load_vectors("sample-vectors")
    words = [*vectors.words[:6], "zzzz"]
    gram = vectors.lookup(words[:6]) @ vectors.lookup(words[:6]).T
    for units in (8, 24):
        kernel = np.random.default_rng(0).uniform(-0.1, 0.1, (7, units)).astype("float32")
        started = start_from_vectors(kernel, words, "sample-vectors")
        filled = started[:6, : min(vectors.width, 6 if units == 8 else units)]
        np.testing.assert_allclose(filled @ filled.T / (filled**2).sum(), gram / gram.trace(), atol=1e-5)
        assert filled.std() == pytest.approx(kernel.std(), rel=0.2)
        np.testing.assert_array_equal(started[6], kernel[6])
        np.testing.assert_array_equal(started[:, vectors.width :], kernel[:, vectors.width :])


@pytest.mark.parametrize("name", ["induct-gcn", "induct-s2gc", "texting"])
def test_stored_models_still_open(name):
    expected = json.loads((FIXTURES / "induct-expected.json").read_text())
    stored = load(FIXTURES / name)
    np.testing.assert_allclose(stored.predict_proba(expected["texts"]), expected[name], atol=1e-5)
    assert (
        keras.saving.load_model(FIXTURES / name / "model.keras").count_params()
        == stored.model_.count_params()
    )
