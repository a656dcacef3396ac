"""A pretrained encoder inside weft: its vectors, its weight against the words, and its files."""

import json
import pickle
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import requirements
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from tiny_encoder import field, onnx_model, write_encoder

from wordweft import UserError, WeftClassifier, load
from wordweft.files import sha256
from wordweft.models.encoder.files import EXAMPLE, find_encoder
from wordweft.models.encoder.model import SentenceEncoder
from wordweft.models.encoder.onnx_check import check_self_contained
from wordweft.models.weft.neighbours import NeighbourGraph

WORDS = np.array(
    ["".join(row) for row in np.random.default_rng(0).choice(list("abcdefghijklmnop"), (900, 6))]
)
TWO_WORDS = {"up": [3, 0], "left": [0, 4]}
POOLING, WHOLE = "1_Pooling/config.json", "config_sentence_transformers.json"
PROMPTED = {"prompts": {"query": "left "}, "default_prompt_name": "query"}


def topics(rows, seed, words=300):
    """Texts of four words. Each of three classes has 300 words, and uses the first `words` of them."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(rows) % 3
    return [
        " ".join(row) for row in WORDS[300 * labels[:, None] + rng.integers(words, size=(rows, 4))]
    ], labels


def word_vectors(meaning):
    vectors = np.random.default_rng(1).normal(size=(900, 8)) + meaning * np.eye(8)[np.arange(900) // 300]
    return dict(zip(WORDS.tolist(), vectors, strict=True))


@pytest.fixture(scope="module")
def wise(tmp_path_factory):
    """An encoder that knows which class each word belongs to."""
    return write_encoder(tmp_path_factory.mktemp("wise"), word_vectors(2))


@pytest.fixture(scope="module")
def model(wise):
    return WeftClassifier(encoder=str(wise), random_state=0).fit(*topics(30, 1), unlabeled=topics(200, 3)[0])


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("unlabelled", [0, 200])
def test_a_label_of_one_text_and_its_copy_does_not_give_its_vector_away(several, unlabelled, tmp_path):
    # Only the lone text has this word, and only this word's vector has a ninth component.
    vectors = {word: np.append(vector, 0) for word, vector in word_vectors(2).items()}
    encoder = write_encoder(tmp_path, vectors | {"secret": 40 * np.eye(9)[8]})
    (texts, labels), lone = topics(90, 1, words=20), f"secret {' '.join(WORDS[[0, 1, 300, 301, 600, 601]])}"
    texts, labels = [*texts, lone, f"Re: {lone}!"], [*labels.tolist(), 7, 7]

    def fitted(min_texts):
        model = WeftClassifier(encoder=str(encoder), min_texts=min_texts, random_state=0)
        model.fit(texts, [[each] for each in labels] if several else labels, topics(unlabelled, 3, 20)[0])
        weights = model._half.head.weights
        others = -weights[:, :3].sum(axis=1)
        return model, weights[:, 3], others[8] / np.linalg.norm(others)

    _, own, through_others = fitted(1)
    assert own[8] / np.linalg.norm(own) > 0.8 and through_others > 0.5
    model, own, through_others = fitted(2)
    assert not own.any() and abs(through_others) < 0.01
    assert model.encoder_share_ > 0 and model.predict_proba([lone, *texts[:90]])[:, 3].argmax() == 0


def test_with_one_text_a_label_the_encoder_has_no_share(wise):
    texts = [" ".join(WORDS[row : row + 3]) for row in range(0, 12, 2)]
    model = WeftClassifier(encoder=str(wise), random_state=0).fit(texts, range(6))
    plain = WeftClassifier(random_state=0).fit(texts, range(6))
    assert model.encoder_share_ == 0
    np.testing.assert_allclose(model.predict_proba(texts), plain.predict_proba(texts), atol=1e-6)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, [6.01, 4.01]),
        (
            {"1_Pooling/config.json": {"pooling_mode_cls_token": True, "pooling_mode_max_tokens": False}},
            [1, 1],
        ),
        ({"1_Pooling/config.json": {"pooling_mode": "max"}}, [3, 4]),
        ({"sentence_bert_config.json": {"max_seq_length": 4}}, [6.01, 0.01]),
        ({"tokenizer_config.json": {"model_max_length": 3}}, [3.01, 0.01]),
        (
            {
                "sentence_bert_config.json": {
                    "max_seq_length": 4,
                    "processing_kwargs": {"text": {"max_length": 3}},
                }
            },
            [3.01, 0.01],
        ),
        (
            {"sentence_bert_config.json": {"processing_kwargs": {"text": None, "common": {"max_length": 3}}}},
            [3.01, 0.01],
        ),
        ({"tokenizer_config.json": {"model_max_length": 3, "truncation_side": "left"}}, [0.01, 4.01]),
        ({"tokenizer_config.json": {"model_max_length": 1e30}}, [6.01, 4.01]),
        ({"sentence_xlm-roberta_config.json": {"max_seq_length": 3}}, [3.01, 0.01]),
        ({POOLING: {"pooling_mode": "weightedmean"}}, [15.01, 16.01]),
        (
            {POOLING: {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True}},
            [3, 4, 1.202, 0.802],
        ),
        ({WHOLE: {"truncate_dim": 1}}, [1]),
        ({WHOLE: {"prompts": {"query": "left "}, "default_prompt_name": None}}, [6.01, 4.01]),
        ({WHOLE: PROMPTED}, [6.01, 8.01]),
        ({WHOLE: PROMPTED, POOLING: {"pooling_mode": "weightedmean", "include_prompt": False}}, [21, 20]),
        (
            {
                "modules.json": [{"type": "sentence_transformers.models.Pooling", "path": "2_Pooling"}],
                "2_Pooling/config.json": {"pooling_mode": ["cls"]},
            },
            [1, 1],
        ),
    ],
)
def test_the_models_own_settings_are_followed_and_kept(tmp_path, files, expected):
    found = find_encoder(write_encoder(tmp_path, TWO_WORDS, files))
    found.write(tmp_path)
    for encoder in (found, SentenceEncoder.read(tmp_path), pickle.loads(pickle.dumps(found))):
        vectors = encoder.embed(["left", "up up left"])
        np.testing.assert_allclose(vectors[1], expected / np.linalg.norm(expected), atol=1e-6)


@pytest.mark.parametrize(
    ("absent", "option", "value", "wrong"),
    [(POOLING, "pooling", "cls", "first"), ("config.json", "max_tokens", 9, "many")],
)
def test_what_the_files_do_not_state_is_asked_for(tmp_path, absent, option, value, wrong):
    folder = write_encoder(tmp_path / "encoder", TWO_WORDS, {absent: None, "sentence_bert_config.json": {}})
    train, name = (["up", "left", "up up", "left left"], [0, 1] * 2), f"encoder_{option}"
    with pytest.raises(UserError, match=f"do not state.*--set {name}="):
        WeftClassifier(encoder=folder).fit(*train)
    with pytest.raises(UserError, match=f"is '{wrong}'.*--set {name}="):
        WeftClassifier(encoder=folder, **{name: wrong}).fit(*train)
    with pytest.raises(UserError, match="no encoder"):
        WeftClassifier(**{name: value}).fit(*train)
    WeftClassifier(encoder=folder, **{name: value}).fit(*train).save(tmp_path / "model")
    assert getattr(load(tmp_path / "model").fit(*train)._half.encoder, option) == value


@pytest.mark.parametrize(
    ("has_pooling", "tokenizers", "expected"), [(0, 512, None), (1, 512, None), (0, 384, 384)]
)
def test_an_export_that_has_lost_its_limit_is_not_given_the_networks(
    tmp_path, has_pooling, tokenizers, expected
):
    """The numbers are all-mpnet-base-v2's, which reads 384 tokens."""
    files = {
        "config.json": {"max_position_embeddings": 514},
        "tokenizer_config.json": {"model_max_length": tokenizers},
    }
    tokenizer = (
        write_encoder(tmp_path, TWO_WORDS, files if has_pooling else files | {POOLING: None})
        / "tokenizer.json"
    )
    cut = {"direction": "Right", "max_length": 128, "strategy": "LongestFirst", "stride": 0}
    tokenizer.write_text(json.dumps(json.loads(tokenizer.read_text()) | {"truncation": cut}))
    if not expected:
        with pytest.raises(UserError, match=r"do not state its length limit.*encoder_max_tokens"):
            find_encoder(tmp_path, "mean")
        (tmp_path / "sentence_bert_config.json").write_text('{"max_seq_length": 384}')
    assert find_encoder(tmp_path, "mean").max_tokens == 384


def test_a_limit_past_the_models_positions_is_refused(wise):
    with pytest.raises(UserError, match="at most 512 tokens"):
        find_encoder(wise, max_tokens=513)


def test_an_export_of_the_example_needs_nothing_from_its_original(tmp_path):
    config = {"_name_or_path": "sentence-transformers/all-MiniLM-L6-v2", "max_position_embeddings": 512}
    encoder = find_encoder(write_encoder(tmp_path, TWO_WORDS, {POOLING: None, "config.json": config}))
    assert (encoder.pooling, encoder.max_tokens) == ("mean", 256)


def test_another_export_takes_its_originals_settings_or_stops(tmp_path, monkeypatch):
    def cached(name, files):
        repository = tmp_path / f"models--{name}"
        write_encoder(repository / "snapshots" / ("0" * 40), TWO_WORDS, files)
        (repository / "refs").mkdir()
        (repository / "refs/main").write_text("0" * 40)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    cached(
        "a--export", {POOLING: None, "config.json": {"_name_or_path": "b/own", "max_position_embeddings": 9}}
    )
    with pytest.raises(UserError, match="do not state"):
        find_encoder("a/export")
    cached("b--own", {POOLING: {"pooling_mode": "cls"}, WHOLE: PROMPTED})
    encoder = find_encoder("a/export")
    assert (encoder.pooling, encoder.prompt) == ("cls", "left ")


@pytest.mark.parametrize("limit", [4, 5, 100])
def test_a_word_gets_the_mean_of_its_pieces_in_a_text_of_any_length(tmp_path, limit):
    files = {"sentence_bert_config.json": {"max_seq_length": limit}, WHOLE: PROMPTED}
    encoder = find_encoder(write_encoder(tmp_path, {**TWO_WORDS, "##s": [1, 2]}, files))
    long, empty, short = encoder.embed_words([["up", "lefts", " ", "upss"] * 9, [], ["left"]])
    np.testing.assert_allclose(long, [[3, 0], [0.5, 3], [0, 0], [5 / 3, 4 / 3]] * 9, atol=1e-6)
    assert (empty.shape, short.tolist()) == ((0, 2), [[0, 4]])


def test_minilm_gives_the_vectors_of_sentence_transformers(monkeypatch):
    if requirements.everything_is_at_hand:
        monkeypatch.delenv("WORDWEFT_OFFLINE")
    try:
        encoder = find_encoder(EXAMPLE)
    except UserError as error:
        if requirements.everything_is_at_hand:
            raise
        pytest.skip(str(error))
    reference = json.loads((Path(__file__).parents[2] / "fixtures" / "minilm_vectors.json").read_bytes())
    vectors = encoder.embed(reference["texts"])
    np.testing.assert_allclose(vectors[:, :8], reference["first_values"], atol=1e-5)
    assert [encoder.knows(word) for word in ("parcel", "xqzzy", "посылка")] == [True, False, False]
    river, money, loan = encoder.embed_words(
        [text.split() for text in ("the muddy river bank", "pay into my bank", "a loan from the bank")]
    )
    assert np.linalg.norm(money[-1] - loan[-1]) < np.linalg.norm(money[-1] - river[-1])
    assert encoder.embed_words([["parcel"] * 600])[0].any(axis=1).all()


def test_an_encoder_that_knows_the_words_helps(model):
    assert WeftClassifier(min_texts=1, random_state=0).fit(*topics(30, 1)).score(*topics(300, 2)) < 0.8
    assert model.score(*topics(300, 2)) > 0.95
    assert model.encoder_share_ >= 0.5


def test_an_encoder_whose_vectors_mean_nothing_does_no_harm(tmp_path):
    train, test = topics(150, 1, words=100), topics(500, 2, words=100)
    misled = WeftClassifier(encoder=write_encoder(tmp_path, word_vectors(0)), random_state=0).fit(*train)
    assert misled.encoder_share_ <= 0.3
    assert misled.score(*test) > WeftClassifier(random_state=0).fit(*train).score(*test) - 0.02


def test_several_labels_and_weights_reach_the_encoder(wise):
    (texts, labels), (new, truth) = topics(90, 1), topics(100, 2)
    sets = [["a"], ["b"], ["a", "b"]]
    # Every text is there again with the wrong labels, and next to no weight.
    wrong, weights = [sets[label - 1] for label in labels], [1] * 90 + [1e-4] * 90
    model = WeftClassifier(encoder=wise, random_state=0)
    model.fit(texts * 2, [sets[label] for label in labels] + wrong, sample_weight=weights)
    assert roc_auc_score(truth != 1, model.predict_proba(new)[:, 0]) > 0.8
    model.fit(texts, [sets[label] for label in labels], unlabeled=topics(100, 3)[0])
    assert model.score(new, [sets[label] for label in truth]) > 0.8


def test_a_model_holds_no_vector_of_a_text(model, tmp_path):
    sizes = []
    for count in (100, 200):
        clone(model).fit(*topics(40, 1), unlabeled=topics(count, 3)[0]).save(tmp_path / "model")
        sizes.append(
            {name: each.shape for name, each in np.load(tmp_path / "model/encoder_half.npz").items()}
        )
    assert sizes[0] == sizes[1] and sizes[0].keys() == {"centre", "weights", "bias"}


def test_a_text_reads_from_its_nearest_nodes_but_not_from_itself():
    nodes = np.array([[1, 0], [0.8, 0.6], [0.6, 0.8], [0, 1], [-1, 0]], np.float32)
    graph = NeighbourGraph(nodes, neighbours=2, strength=1)
    expected = nodes[0] + (0.8 * nodes[1] + 0.6 * nodes[2]) / 1.4
    np.testing.assert_allclose(
        graph.read(nodes[:1].copy())[0], expected / np.linalg.norm(expected), atol=1e-6
    )


@given(st.lists(st.text() | st.sampled_from(topics(20, 2)[0]), min_size=1, max_size=5))
def test_a_text_scores_the_same_in_any_batch(model, texts):
    np.testing.assert_array_equal(
        model.predict_proba(texts), np.vstack([model.predict_proba([text]) for text in texts])
    )


def test_a_word_that_only_the_encoder_has_is_known(wise):
    model = WeftClassifier(encoder=wise, random_state=0).fit(*topics(30, 1, words=200))
    scores = model.classify([" ".join(WORDS[290:300]), "zzz qqq", "\ud800", ""])
    assert scores.known_words.tolist() == [10, 0, 0, 0]
    assert scores.probabilities[0, 0] > 0.7
    assert scores.probabilities[1:].max() < 0.34


def test_a_moved_model_needs_nothing_outside_its_folder(wise, tmp_path):
    train, texts = topics(30, 1), topics(20, 2)[0]
    model = WeftClassifier(encoder=str(shutil.copytree(wise, tmp_path / "encoder")), random_state=0)
    model.fit(*train, unlabeled=topics(50, 3)[0]).save(tmp_path / "model")
    shutil.rmtree(tmp_path / "encoder")
    loaded = load((tmp_path / "model").rename(tmp_path / "moved"))
    assert loaded.get_params() == model.get_params()
    assert loaded.explain(texts) == model.explain(texts)
    for each in (loaded, clone(pickle.loads(pickle.dumps(loaded))).fit(*train, unlabeled=topics(50, 3)[0])):
        np.testing.assert_array_equal(each.predict_proba(texts), model.predict_proba(texts))


def test_a_pickle_predicts_in_a_new_process_and_its_fork_without_tensorflow(model):
    program = """
import multiprocessing, pickle, sys
model, texts = pickle.load(sys.stdin.buffer)
def predict():
    return model.predict_proba(texts).tolist()
first = predict()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(predict).get(60) == first
assert "tensorflow" not in sys.modules
print(first)
"""
    texts = topics(20, 2)[0]
    printed = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps((model, texts)))
    assert json.loads(printed) == model.predict_proba(texts).tolist()


def test_a_saved_encoder_may_not_name_another_file(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, folder = np.ones((903, 8), "<f4"), tmp_path / "model"
    table.tofile("private")
    model.save(folder)
    (folder / "encoder.onnx").write_bytes(onnx_model(table, stored_in="private"))
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["files"]["encoder.onnx"] = sha256(folder / "encoder.onnx")
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match="refers to other files"):
        load(folder)


def test_another_file_is_found_inside_a_subgraph():
    inner = field(5, field(13, field(1, "location")))
    with pytest.raises(ValueError, match="other files"):
        check_self_contained(field(7, field(1, field(5, field(6, inner)))))


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("model.onnx", None, "no ONNX file.*optimum-cli"),
        ("tokenizer.json", None, "no tokenizer.json"),
        ("model.onnx", b"version https://git-lfs.github.com/spec/v1", "not in the ONNX format"),
        ("model.onnx", onnx_model(np.ones((5, 2)), "logits"), "is no vector for a text"),
        ("tokenizer.json", b"{", "tokenizer.json is not JSON"),
        ("modules.json", b'[{"type": "their_package.Dense"}]', "Dense layer is not in its ONNX file"),
    ],
    ids=range(6),
)
def test_a_folder_that_is_no_encoder(tmp_path, path, content, message):
    file = write_encoder(tmp_path, TWO_WORDS) / path
    file.write_bytes(content) if content else file.unlink()
    with pytest.raises(UserError, match=message):
        find_encoder(tmp_path)


def test_a_missing_extra_names_the_remedy(model, wise, tmp_path, monkeypatch):
    model.save(tmp_path / "model")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    for attempt in (lambda: find_encoder(wise), lambda: load(tmp_path / "model")):
        with pytest.raises(UserError, match=r"pip install.*onnxruntime"):
            attempt()


def test_names_that_lead_nowhere(monkeypatch):
    class NotFound(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    with pytest.raises(UserError, match="neither a folder nor a model's name"):
        find_encoder("./absent")
    with pytest.raises(UserError, match="WORDWEFT_OFFLINE"):
        find_encoder("nobody/nothing")
    with HTTPServer(("127.0.0.1", 0), NotFound) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.delenv("WORDWEFT_OFFLINE")
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        with pytest.raises(UserError, match="Hugging Face has no such model"):
            find_encoder("nobody/nothing")
        hub.shutdown()
