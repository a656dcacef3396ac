"""Inductive TensorGCN, against its equations written with loops and dense matrices."""

import copy
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import dense_reference
import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from requirements import missing
from scipy import sparse

from wordweft import InductTensorGCNClassifier, UserError, load
from wordweft.datasets.corpora import load_corpus
from wordweft.models.induct.tensorgcn import classifier
from wordweft.models.induct.tensorgcn.graphs import word_edges
from wordweft.models.induct.tokens import Vocabulary, tokenize
from wordweft.models.layers import to_sparse_tensor

SAMPLE = load_corpus("sample")
TRAIN, TEST = SAMPLE.train, SAMPLE.test
TEXTS, LABELS = [*TRAIN.texts, ""], [*TRAIN.labels, TRAIN.labels[0]]
GRAPHS = ("sequential", "syntactic", "semantic")
SIMILARITY = 0.8


def shares(documents, related, words):
    edges = np.zeros((words, words))
    for i, j in {pair for pairs in related for a, b in pairs for pair in ((a, b), (b, a)) if a != b}:
        both = sum(i in document and j in document for document in documents)
        edges[i, j] = sum((i, j) in pairs or (j, i) in pairs for pairs in related) / both
    return edges


def forward(adjacencies, features, layers):
    def leaky(x):
        return np.where(x > 0, x, 0.2 * x)

    copies, states = [features] * 3, []
    for layer in ("first", "second"):
        within = [
            leaky(a @ x @ layers[f"{layer}_{graph}"][0] + layers[f"{layer}_{graph}"][1])
            for graph, a, x in zip(GRAPHS, adjacencies, copies, strict=True)
        ]
        kernel, bias = layers[f"{layer}_between"] or (np.eye(within[0].shape[1]), 0)
        copies = leaky(np.einsum("gk,knh->gnh", 1 - np.eye(3), within) @ kernel + bias)
        states.append(copies)
    return np.hstack(list(states[0])), states[1].mean(axis=0)


@pytest.fixture(scope="module")
def fitted():
    """The model, and the LSTM that its fit trained on the way."""
    try:
        classifier.find_parser()
    except UserError:
        missing("TensorGCN needs the spaCy pipeline")
    lstms, train = [], classifier.SequenceBaseline._train
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            classifier.SequenceBaseline,
            "_train",
            lambda self, *arguments: lstms.append(self) or train(self, *arguments),
        )
        model = InductTensorGCNClassifier(
            hidden_units=12, epochs=15, similarity=SIMILARITY, calibrate=False, random_state=0
        )
        log = keras.callbacks.History()
        model.fit(TEXTS, LABELS, callbacks=[log])
    return SimpleNamespace(model=model, lstm=lstms[0], log=log)


@pytest.fixture(scope="module")
def dense(fitted):
    """The three graphs, built again from the parser's and the LSTM's outputs."""
    vocabulary = fitted.model.vocabulary_
    documents = [[vocabulary[word] for word in tokenize(text) if word in vocabulary] for text in TEXTS]
    tokens = [tokenize(text) for text in TRAIN.texts]
    syntactic = [
        {
            (vocabulary[word], vocabulary[words[head]])
            for word, head in zip(words, heads, strict=True)
            if word in vocabulary and words[head] in vocabulary
        }
        for words, heads in zip(tokens, classifier.find_parser().heads(tokens), strict=True)
    ]
    table, kernel, recurrent, bias = fitted.lstm.model_.get_weights()[:4]
    semantic = []
    for document in documents:
        state, cell, states = np.zeros(100), 0, []
        for word in document:
            gates = np.split(table[word + 1] @ kernel + state @ recurrent + bias, 4)
            write, keep, _, show = 1 / (1 + np.exp(-np.array(gates)))
            cell = keep * cell + write * np.tanh(gates[2])
            state = show * np.tanh(cell)
            states.append((word, state / np.linalg.norm(state)))
        semantic.append(
            {(i, j) for (i, a), (j, b) in itertools.combinations(states, 2) if a @ b > SIMILARITY}
        )

    words = len(vocabulary)
    adjacency, features, idf = dense_reference.graph(documents, words, 20)
    adjacencies = [adjacency, adjacency.copy(), adjacency.copy()]
    for each, related in zip(adjacencies[1:], (syntactic, semantic), strict=True):
        each[-words:, -words:] = shares(documents, related, words) + np.eye(words)
        assert np.count_nonzero(each[-words:, -words:]) > 2 * words
    layers = {
        layer.name: [weight.numpy() for weight in layer.trainable_weights]
        for layer in fitted.model.model_.layers
    }
    return SimpleNamespace(
        adjacencies=[dense_reference.normalize(each) for each in adjacencies],
        features=features,
        idf=idf,
        layers=layers,
    )


def of_new(dense, edges, features):
    """The hidden states and the logits of documents that join each graph, and send nothing."""
    nodes, (batch, words) = len(dense.features), edges.shape
    joined = np.tile(np.eye(nodes + batch), (3, 1, 1))
    joined[:, :nodes, :nodes] = dense.adjacencies
    joined[:, nodes:, nodes - words : nodes] = edges
    return [each[nodes:] for each in forward(joined, np.vstack([dense.features, features]), dense.layers)]


def inputs(model, dense, texts):
    documents = model.vocabulary_.encode(texts)
    return dense_reference.tf_idf([documents[row].tolist() for row in range(len(texts))], dense.idf)


def test_training_agrees_with_the_dense_version(fitted, dense):
    model = fitted.model
    logits = forward(dense.adjacencies, dense.features, dense.layers)[1]
    matrices = [dense.features, *dense.adjacencies, *dense.adjacencies]
    found = model.model_([to_sparse_tensor(sparse.csr_array(each)) for each in matrices])
    np.testing.assert_allclose(found, logits, atol=1e-4)
    rows = model.validation_rows_
    chances = dense_reference.softmax(logits)[rows, np.searchsorted(model.classes_, np.array(LABELS)[rows])]
    assert model.history_["validation_loss"][-1] == pytest.approx(-np.log(chances).mean(), rel=1e-4)
    assert fitted.log.history["val_loss"] == model.history_["validation_loss"]


def test_new_texts_agree_with_the_dense_version(fitted, dense):
    hidden, logits = of_new(dense, *inputs(fitted.model, dense, TEST.texts))
    probabilities, known_words = fitted.model.classify(TEST.texts)
    known = known_words > 0
    np.testing.assert_allclose(probabilities[known], dense_reference.softmax(logits)[known], atol=1e-4)
    np.testing.assert_allclose(fitted.model.transform(TEST.texts), hidden, atol=1e-4)
    assert fitted.model.transform([]).shape == (0, 36)
    assert fitted.model.score(TEST.texts, TEST.labels) > 0.5  # Chance is a quarter.


def test_a_words_contribution_is_the_margins_slope_in_it(fitted, dense):
    explained = [each for each in zip(TEST.texts, fitted.model.explain(TEST.texts), strict=True) if each[1]]
    assert len(explained) > 0.7 * len(TEST)
    for text, ((word, share), *_) in explained[:3]:
        scale = np.ones((2, len(dense.idf)))
        scale[1, fitted.model.vocabulary_[word]] += 1e-5
        logits = of_new(dense, *(scale * each for each in inputs(fitted.model, dense, [text])))[1]
        second, best = np.argsort(logits[0])[-2:]
        assert share == pytest.approx(np.diff(logits[:, best] - logits[:, second])[0] / 1e-5, rel=1e-3)


def test_top_words_lead_to_their_class(fitted):
    for label, ((word, _),) in fitted.model.top_words(1).items():
        assert fitted.model.predict([word]) == [label]


def test_the_lstm_never_trains_on_the_validation_rows(fitted):
    assert len(fitted.model.validation_rows_)
    np.testing.assert_array_equal(fitted.lstm.validation_rows_, fitted.model.validation_rows_)


def test_a_text_scores_the_same_alone_and_in_a_batch(fitted):
    texts = [*TEST.texts, ""]
    alone = [fitted.model.predict_proba([text])[0] for text in texts]
    np.testing.assert_array_equal(fitted.model.predict_proba(texts), alone)


def test_a_saved_model_predicts_without_tensorflow_or_a_parser(fitted, tmp_path):
    fitted.model.save(tmp_path / "model")
    code = (
        "import sys, json, wordweft; p = wordweft.load(sys.argv[1]).predict_proba(sys.argv[2:]);"
        "print(json.dumps([p.tolist(), list(sys.modules.keys() & {'tensorflow', 'keras', 'spacy'})]))"
    )
    command = [sys.executable, "-c", code, tmp_path / "model", *TEST.texts]
    output = subprocess.check_output(command, env=os.environ | {"WORDWEFT_PARSER": "absent"})
    assert json.loads(output) == [fitted.model.predict_proba(TEST.texts).tolist(), []]
    assert not [name for name in np.load(tmp_path / "model/weights.npz") if "between" in name]
    stored = keras.saving.load_model(tmp_path / "model" / "model.keras")
    np.testing.assert_array_equal(
        stored.get_layer("second_sequential").kernel, fitted.model.weights_.output_kernel[:, :4]
    )


def test_a_model_with_weights_between_the_graphs_keeps_them():
    folder = Path(__file__).parents[2] / "fixtures/models/format-2/induct-tensorgcn"
    rebuilt, stored = load(folder).model_, keras.saving.load_model(folder / "model.keras")
    assert rebuilt.get_layer("first_between").kernel.shape == (4, 4)
    for ours, theirs in zip(rebuilt.get_weights(), stored.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_identity_matrices_are_dropped_at_load(tmp_path):
    load(Path(__file__).parents[2] / "fixtures/models/format-3/induct-tensorgcn").save(tmp_path / "model")
    assert not [name for name in np.load(tmp_path / "model/weights.npz") if "between" in name]


def test_fitting_again_never_loads_a_pipeline_that_came_with_the_model(fitted, tmp_path):
    pipeline = tmp_path / "model" / "pipeline"
    copy.copy(fitted.model).set_params(parser=pipeline).save(tmp_path / "model")
    pipeline.mkdir()
    for name in ("config.cfg", "meta.json"):
        (pipeline / name).write_bytes((classifier.find_parser().folder / name).read_bytes())
    with pytest.raises(UserError, match="not one that you named"):
        load(tmp_path / "model").fit(TEXTS, LABELS)


def test_a_missing_parser_and_a_wrong_threshold_are_named(monkeypatch):
    monkeypatch.setenv("WORDWEFT_PARSER", "absent")
    with pytest.raises(UserError, match="no spaCy pipeline 'absent'"):
        InductTensorGCNClassifier().fit(TEXTS, LABELS)
    with pytest.raises(UserError, match="similarity is 2"):
        InductTensorGCNClassifier(similarity=2).fit(TEXTS, LABELS)


@given(
    st.lists(st.lists(st.tuples(st.integers(-1, 4), st.integers(-1, 4)), max_size=5), min_size=1, max_size=5)
)
def test_word_edges_agree_with_loops(related):
    documents = [[word for pair in pairs for word in pair if word >= 0] for pairs in related]
    encoded = Vocabulary(f"w{i}" for i in range(5)).encode([" ".join(f"w{i}" for i in d) for d in documents])
    found = word_edges((np.array(pairs, np.int32).reshape(-1, 2).T for pairs in related), encoded)
    known = [{pair for pair in pairs if min(pair) >= 0} for pairs in related]
    np.testing.assert_allclose(found.toarray(), shares(documents, known, 5), atol=1e-6)
