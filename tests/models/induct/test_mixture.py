"""InducT-GCN with a frozen encoder, on a tiny one that knows each word's class."""

import pickle
import shutil

import dense_reference
import numpy as np
import pytest
from sklearn.base import clone
from tiny_encoder import write_encoder

from wordweft import InductGCNClassifier, UserError, load
from wordweft.models.encoder.files import find_encoder

WORDS = np.array(["".join(row) for row in np.random.default_rng(0).choice(list("bcdfghjk"), (300, 9))])


def topics(rows, seed, words=100):
    """Texts of four words. Each of three classes has 100 words, and uses the first `words` of them."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(rows) % 3
    return [
        " ".join(row) for row in WORDS[100 * labels[:, None] + rng.integers(words, size=(rows, 4))]
    ], labels


def encoder(folder, meaning):
    vectors = np.random.default_rng(1).normal(size=(300, 8)) + meaning * np.eye(8)[np.arange(300) // 100]
    return write_encoder(folder, dict(zip(WORDS.tolist(), vectors, strict=True)))


TEXTS, LABELS = topics(45, 1)
NEW, ANSWERS = topics(150, 2)


@pytest.fixture(scope="module")
def wise(tmp_path_factory):
    return encoder(tmp_path_factory.mktemp("wise"), 3)


@pytest.fixture(scope="module")
def model(wise):
    return InductGCNClassifier(encoder=wise, hidden_units=16, epochs=30, random_state=0).fit(TEXTS, LABELS)


def test_an_encoder_labels_texts_whose_words_the_graph_lacks(model):
    unknown = model.vocabulary_.encode(NEW).lengths == 0
    probabilities, known_words = model.classify(NEW)
    assert unknown.sum() > 30
    assert known_words.all()
    assert np.mean((probabilities.argmax(axis=1) == ANSWERS)[unknown]) > 0.9
    np.testing.assert_array_equal(probabilities[:9], [model.predict_proba([text])[0] for text in NEW[:9]])
    np.testing.assert_allclose(model.predict_proba([""]), 1 / 3, atol=0.001)
    assert model.transform([]).shape == (0, 16)


def test_the_nodes_start_from_the_vectors(model, wise):
    trained, new = (find_encoder(wise).embed(texts) for texts in (TEXTS, NEW))
    trained, new = (each - trained.mean(axis=0) for each in (trained, new))
    trained, new = (8 * each / np.linalg.norm(each, axis=1, keepdims=True) for each in (trained, new))
    documents, new_documents = (
        [model.vocabulary_.encode([text])[0].tolist() for text in texts] for texts in (TEXTS, NEW)
    )
    words = len(model.vocabulary_)
    adjacency, features, idf = dense_reference.graph(documents, words, 20)
    features = np.hstack([features, np.vstack([trained, np.zeros((words, 8))])])
    kernel, bias = model.model_.get_weights()[:2]
    hidden = np.maximum(dense_reference.normalize(adjacency) @ features @ kernel + bias, 0)
    np.testing.assert_allclose(model.word_vectors_.vectors, hidden[-words:], atol=1e-4)
    edges, new_features = dense_reference.tf_idf(new_documents, idf)
    expected = np.maximum(np.hstack([edges + new_features, new]) @ kernel + bias, 0)
    np.testing.assert_allclose(model.transform(NEW), expected, atol=1e-4)


def test_an_encoder_whose_vectors_mean_nothing_gets_a_small_share(tmp_path):
    model = InductGCNClassifier(encoder=encoder(tmp_path, 0), hidden_units=16, epochs=30, random_state=0)
    model.fit(*topics(900, 1, words=60))
    assert model.encoder_share_ < 0.5
    assert model.score(*topics(150, 2, words=60)) > 0.9


@pytest.mark.parametrize("convolution", [None, "arma"])
def test_a_saved_model_has_its_encoder_and_no_row_for_a_text(convolution, wise, tmp_path):
    source = shutil.copytree(wise, tmp_path / "encoder")
    model = InductGCNClassifier(
        encoder=source, convolution=convolution, hidden_units=4, epochs=3, random_state=0
    )
    model.fit(TEXTS, LABELS).save(tmp_path / "model")
    shutil.rmtree(source)
    loaded = load(tmp_path / "model")
    for each in (loaded, pickle.loads(pickle.dumps(loaded)), clone(loaded).fit(TEXTS, LABELS)):
        np.testing.assert_allclose(each.predict_proba(NEW), model.predict_proba(NEW), atol=1e-6)
    sizes = {
        size
        for path in (tmp_path / "model").glob("*.npz")
        for a in np.load(path).values()
        for size in a.shape
    }
    assert sizes <= {3, 4, 8, len(model.vocabulary_), len(model.vocabulary_) + 8}


def test_a_class_of_no_weight_and_no_validation_rows(model):
    other = clone(model).set_params(validation_fraction=0).fit(TEXTS, LABELS, sample_weight=LABELS != 1)
    assert other.encoder_share_ == 0.5
    assert np.mean((other.predict(NEW) == ANSWERS)[ANSWERS != 1]) > 0.9


def test_a_class_that_one_text_has_leaves_no_trace_of_its_vector(model):
    """Two texts have the same words for the graph and other vectors, and their models must be equal."""
    rare = [word for word in WORDS if not any(word in text for text in TEXTS)]
    shared = " ".join(model.vocabulary_.words[:2])

    def saved(word, **params):
        text = f"{shared} {word}"
        other = clone(model).set_params(epochs=3, **params).fit([*TEXTS, text], [*LABELS, 3])
        return np.concatenate([other._mixture.centre, *other._mixture.kernel, *other.weights_.hidden_kernel])

    np.testing.assert_array_equal(saved(rare[0]), saved(rare[-1]))
    assert not np.allclose(saved(rare[0], min_texts=1), saved(rare[-1], min_texts=1))


def test_with_one_text_a_class_the_graph_decides_alone(model):
    other = clone(model).fit(TEXTS[:4] * 2 + ["aa bb", "aa cc"], [0, 1, 2, 3] * 2 + [4, 5])
    assert other.encoder_share_ == 0
    assert np.isfinite(other.predict_proba(NEW)).all()


def test_it_explains_and_draws_but_is_no_inductive_gcn(model):
    assert all(word in TEXTS[0] for word, _ in model.explain(TEXTS[:1])[0])
    assert any(model.explain(TEXTS))
    assert model.draw(TEXTS[0]).axes
    with pytest.raises(UserError, match="no encoder"):
        _ = model.inductive_model_
