"""Another convolution, typed edges and an encoder in the sentence classifier."""

import pickle
import random

import keras
import numpy as np
import pytest
import spektral
from keras import ops
from sentence_fixtures import VECTORS, real_parser
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from tiny_encoder import write_encoder

from wordweft import SentenceClassifier, SentenceGraphBuilder, UserError, load
from wordweft.cli import run
from wordweft.models.encoder.model import SentenceEncoder
from wordweft.models.layers import GCNConv, RGCNConv
from wordweft.models.thesis import convolutions, encoder_vectors
from wordweft.models.thesis.graph import relation_names, typed_graphs

TEXTS = ["my parcel is late", "refund my card", "late parcel", "the card was charged twice today"] * 2
LABELS = ["delivery", "billing"] * 4
NEW = ["parcel", "", "they charged my card twice and the parcel is late"]

pytestmark = pytest.mark.filterwarnings("error:.*does not support masking")


class Blind(keras.layers.Layer):
    """It knows nothing of masks, and its mean over the nodes would count padding."""

    def __init__(self, channels, **kwargs):
        super().__init__(**kwargs)
        self.dense = keras.layers.Dense(channels, bias_initializer="random_normal")

    def build(self, input_shape):
        self.dense.build(input_shape[0])
        self.frozen = self.add_weight((2, 2), "ones")

    def call(self, inputs):
        x, a = inputs
        return self.dense(a @ x + ops.mean(x, axis=1, keepdims=True))

    @staticmethod
    def preprocess(a):
        return a / len(a)


def small(structure="arma", **params):
    defaults = {"vectors": VECTORS, "edges": "adjacent", "epochs": 1, "width": 4, "random_state": 0}
    return SentenceClassifier(structure, calibrate=False, **defaults | params)


def assert_each_text_stands_alone(model):
    together = model.predict_proba(NEW)
    np.testing.assert_allclose(together, [model.predict_proba([text])[0] for text in NEW], atol=1e-6)
    return together


@pytest.mark.parametrize("name", ["gcn", "gat", "sage", "gin", "rgcn"])
def test_a_named_convolution_learns_and_is_saved(name, tmp_path):
    edges = "both" if name == "rgcn" and real_parser() else "adjacent"
    model = small(convolution=name, edges=edges, epochs=4, width=8, learning_rate=0.05).fit(TEXTS, LABELS)
    assert name in type(model.model_.get_layer(name)).__name__.lower()
    assert model.score(TEXTS, LABELS) == 1
    model.save(tmp_path / "model")
    expected = assert_each_text_stands_alone(model)
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(NEW), expected)


@pytest.mark.parametrize("structure", ["arma", "arma-bilstm"])
def test_a_layer_of_ones_own_is_copied_seeded_and_never_sees_padding(structure):
    layer, state = Blind(3), random.getstate()
    model = small(structure, convolution=layer)
    first, again = (clone(model).fit(TEXTS, LABELS) for _ in range(2))
    assert not layer.built
    assert random.getstate() == state
    np.testing.assert_array_equal(again.predict_proba(NEW), assert_each_text_stands_alone(first))
    assert (first.model_.get_layer("convolution").frozen.numpy() == 1).all()  # Its own initialiser.
    adjacency = first._encode([["a", "b", "c"], ["d"]]).batch(np.arange(1))["adjacency"]
    np.testing.assert_allclose(adjacency, np.array([[[0, 1, 0], [1, 0, 1], [0, 1, 0]]]) / 3)


@pytest.mark.parametrize("epochs", [1, 5], ids=["eager", "traced"])
def test_a_layer_that_must_not_see_padding_takes_the_steps_of_one_that_may(epochs, monkeypatch):
    model = small(convolution="gat", epochs=epochs, learning_rate=0.05)
    texts, labels, weights = TEXTS * 2 + NEW, LABELS * 2 + LABELS[:3], np.arange(1, 20)
    padded = clone(model).fit(texts, labels, sample_weight=weights)
    monkeypatch.setattr(convolutions, "ignores_padding", lambda layer: False)
    pieces = model.fit(texts, labels, sample_weight=weights)
    assert len(pieces._encode([["a"], ["b", "c"]]).prediction_batches()) == 2
    assert pieces.history_["loss"] == pytest.approx(padded.history_["loss"], rel=1e-3)
    np.testing.assert_allclose(pieces.predict_proba(NEW), padded.predict_proba(NEW), atol=1e-3)


@pytest.mark.parametrize("epochs", [1, 5], ids=["eager", "traced"])
def test_a_layers_regulariser_is_part_of_the_loss(epochs):
    layer = GCNConv(3, kernel_regularizer=keras.regularizers.L2(0.5))
    model = small(convolution=layer, learning_rate=1e-12, epochs=epochs).fit(TEXTS, LABELS)
    chances = model.predict_proba(TEXTS)[range(len(TEXTS)), np.searchsorted(model.classes_, LABELS)]
    penalty = 0.5 * np.square(model.model_.get_layer("convolution").kernel.numpy()).sum()
    assert model.history_["loss"][-1] == pytest.approx(penalty - np.log(chances).mean(), rel=1e-5)


def test_a_layer_of_ones_own_loads_only_where_it_is_registered(tmp_path):
    model = small(convolution=Blind(3)).fit(TEXTS, LABELS)
    model.save(tmp_path / "model")
    with pytest.raises(UserError, match=r"holds 'Blind'.*register it with Keras"):
        load(tmp_path / "model")
    with keras.saving.custom_object_scope({"Blind": Blind}):
        copies = load(tmp_path / "model"), pickle.loads(pickle.dumps(model))
    for each in (*copies, clone(copies[0]).fit(TEXTS, LABELS)):
        np.testing.assert_array_equal(each.predict_proba(NEW), model.predict_proba(NEW))


def test_nested_parameters_change_a_copy_of_the_layer():
    layer = Blind(3)
    model = clone(small(convolution=layer)).set_params(convolution__channels=5, width=6)
    assert (model.get_params()["convolution__channels"], model.width, layer.dense.units) == (5, 6, 3)
    assert clone(model).convolution.dense.units == 5
    with pytest.raises(UserError, match="channels"):
        model.set_params(convolution__chanels=2)
    with pytest.raises(UserError, match="instance of a Keras layer"):
        model.set_params(convolution="gat", convolution__channels=2)


def test_a_layer_that_could_never_be_loaded_is_not_saved(tmp_path):
    class Holder(Blind):
        def get_config(self):
            return {"channels": 3, "inner": keras.layers.serialize(keras.layers.LSTM(2))}

        @classmethod
        def from_config(cls, config):
            return cls(3, name=config["name"])

    with pytest.raises(UserError, match=r"config holds .*LSTM"):
        small(convolution=Holder(3)).fit(TEXTS, LABELS).save(tmp_path / "model")


def test_spektrals_own_layer_gives_what_ours_does_and_a_grid_search_takes_layers():
    stock = small(convolution=spektral.layers.GCNConv(3)).fit(TEXTS, LABELS)
    ours = small(convolution=GCNConv(3, kernel_regularizer="l2")).fit(TEXTS, LABELS)
    ours.model_.set_weights(stock.model_.get_weights())
    np.testing.assert_allclose(stock.predict_proba(NEW), ours.predict_proba(NEW), atol=1e-6)
    search = GridSearchCV(
        small(), {"convolution": ["gat", GCNConv(3)]}, cv=2, refit=False, error_score="raise"
    )
    assert len(search.fit(TEXTS, LABELS).cv_results_["mean_test_score"]) == 2


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"convolution": "gta"}, "Choose from: arma, gcn, gat, sage, gin, rgcn"),
        ({"convolution": GCNConv}, "one of arma, gcn, gat, sage, gin, rgcn, or an instance"),
        ({"convolution": "gat", "structure": "cnn"}, "Use arma or arma-bilstm"),
        ({"convolution": "gat", "edges": "typed"}, "cannot read typed edges. Use 'rgcn'"),
        ({"convolution": "rgcn"}, "Set it to 'typed'"),
        ({"convolution": keras.layers.Dense(2)}, r"called on a dense \[x, a\]"),
        ({"edges": "typd"}, "Choose from: both, adjacent, dependency, none, typed"),
        ({"encoder": "a", "embedder": "b"}, "Drop one"),
    ],
)
def test_a_bad_value_gets_the_good_ones(params, message):
    with pytest.raises(UserError, match=message):
        small(**params).fit(TEXTS, LABELS)


def test_typed_edges_by_hand():
    class Fixed:
        def arcs(self, texts):
            return [[(1, "nsubj"), (1, "ROOT"), (3, "unheard of"), (1, "dobj")], [], [(0, "ROOT")]]

    labels = ["dobj", "nsubj"]
    assert relation_names(labels) == ["previous", "next", "dobj", "dobj head", "nsubj", "nsubj head"]
    graphs = typed_graphs([["she", "got", "the", "money"], [], ["go"]], Fixed(), labels)
    expected = [[0, 2 + 7 * 6, 0, 0], [1 + 7 * 5, 0, 2, 3], [0, 1, 0, 2], [0, 4, 1, 0]]
    np.testing.assert_array_equal(graphs.toarray(), np.pad(expected, (0, 2)))


def test_the_builders_typed_edges_feed_a_model_of_ones_own():
    real_parser()
    builder = SentenceGraphBuilder(VECTORS, edges="typed")
    batches, names = builder.batches(["She got money from the bank.", ""]), builder.relations
    (((_, a),),) = batches.as_numpy_iterator()
    assert a.dtype == np.int32
    assert [names[a[0, i, j] - 1] for i, j in ((1, 3), (3, 1))] == ["prep", "prep head"]  # Got, from.
    assert [names[type_ - 1] for type_ in divmod(a[0, 1, 0], len(names) + 1)] == ["nsubj", "previous"]
    inputs = [keras.Input((None, builder.width)), keras.Input((None, None))]
    assert np.isfinite(keras.Model(inputs, RGCNConv(2, len(names))(inputs)).predict(batches, verbose=0)).all()
    with pytest.raises(UserError, match=f"relations={len(names)}"):
        small(convolution=RGCNConv(2, 3), edges="typed").fit(TEXTS, LABELS)


def test_a_layer_of_ones_own_gets_typed_edges_whole_or_not_at_all():
    class Typed(Blind):
        preprocess = staticmethod(np.transpose)

        def call(self, inputs):
            return super().call([inputs[0], ops.cast(inputs[1] > 0, "float32")])

    class Untyped(Typed):
        preprocess = staticmethod(GCNConv.preprocess)

    real_parser()
    model = small(convolution=Typed(3), edges="typed").fit(TEXTS, LABELS)
    (graph,) = SentenceGraphBuilder(VECTORS, edges="typed").dataset(TEXTS[:1])
    np.testing.assert_array_equal(model._encode([TEXTS[0].split()]).graph.toarray(), graph.a.toarray().T)
    for layer, message in ((Untyped(3), "makes fractions"), (Blind(3), "typed edges make `a` integers")):
        with pytest.raises(UserError, match=message):
            small(convolution=layer, edges="typed").fit(TEXTS, LABELS)


@pytest.fixture
def encoder(tmp_path):
    pytest.importorskip("onnxruntime")
    vectors = {"parcel": [3, 0], "card": [0, 1], "##s": [0, 4], "late": [1, 1]}
    return write_encoder(tmp_path / "encoder", vectors, {"config.json": {"max_position_embeddings": 5}})


def test_an_encoders_words_are_the_nodes_and_it_travels_with_the_model(encoder, tmp_path, monkeypatch):
    seen, embed = [], SentenceEncoder.embed_words
    monkeypatch.setattr(
        SentenceEncoder, "embed_words", lambda self, texts: seen.extend(texts) or embed(self, texts)
    )
    model = small(encoder=encoder, vectors="not needed", epochs=4, learning_rate=0.1).fit(TEXTS, LABELS)
    assert len(seen) == len(TEXTS)
    assert model.score(TEXTS, LABELS) == 1
    batch = model._encode([["card"] * 9 + ["parcels"], []]).with_tables(np.arange(2))  # Past its limit.
    nodes = ops.convert_to_numpy(batch["tables"][0])[batch["ids"][0]]
    np.testing.assert_allclose(nodes, [[[0, 4]] * 9 + [[2.4, 3.2]], [[0, 0]] * 10], atol=1e-6)

    expected = assert_each_text_stands_alone(model)
    model.save(tmp_path / "model")
    (encoder / "model.onnx").unlink()
    monkeypatch.setattr(encoder_vectors, "MAX_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(encoder_vectors, "_WORDS_AT_ONCE", 2)
    assert isinstance(model._encode([["card"]]).static, np.memmap)
    for each in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(each.predict_proba(NEW), expected)


def test_cached_vectors_are_those_of_the_same_encoder_and_texts(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path / "cache"))
    model = small(encoder=encoder, cache_embeddings=True)
    first = model.fit(TEXTS, LABELS).history_
    other = write_encoder(
        tmp_path / "other", {"parcel": [0, 1], "card": [1, 0], "##s": [0, 4], "late": [1, 1]}
    )
    assert small(encoder=other, cache_embeddings=True).fit(TEXTS, LABELS).history_ != first
    monkeypatch.delattr(SentenceEncoder, "embed_words")
    assert model.fit(TEXTS, LABELS).history_ == first


def test_texts_to_classify_stay_out_of_the_cache(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path / "cache"))
    model = small(encoder=encoder, cache_embeddings=True).fit(TEXTS, LABELS)
    before = set((tmp_path / "cache").rglob("*.npy"))
    model.predict(NEW)
    assert set((tmp_path / "cache").rglob("*.npy")) == before != set()


def test_a_word_in_long_pieces_is_known_and_one_spelled_by_letter_is_not(encoder):
    model = small(encoder=encoder, epochs=4, learning_rate=0.1).fit(TEXTS, LABELS)
    chances, known = model.classify(["parcels", "card parcel", "cardssss", "unheard"])
    assert known.tolist() == [1, 2, 0, 0]
    assert chances[0].max() > 0.51 > chances[2:].max()


def test_the_command_saves_a_sentence_model_with_an_encoder_whose_limit_is_given(encoder, tmp_path, capfd):
    (encoder / "config.json").unlink()
    (tmp_path / "rows.csv").write_text(
        "\n".join(map(",".join, [("text", "label"), *zip(TEXTS, LABELS, strict=True)]))
    )
    command = ["train", str(tmp_path / "rows.csv"), "--model", "cnn", "--epochs", "1"]
    command += ["--encoder", str(encoder), "--out", str(tmp_path / "model")]
    assert run(command) == 2
    assert "--set encoder_max_tokens=" in capfd.readouterr().err
    assert run([*command, "--set", "encoder_max_tokens=5"]) == 0
    assert load(tmp_path / "model").reader_.vectors.encoder.max_tokens == 5
