"""What `draw`, and a sentence model's `explain` and `transform`, say is what the model computes."""

import csv
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit, softmax
from sentence_fixtures import VECTORS, real_parser
from tickets import LABELS, TEXTS

from wordweft import SentenceClassifier, UserError, WordweftWarning, load
from wordweft.cli import run
from wordweft.models.drawing import canvas
from wordweft.models.drawing.sentence import _MOST_WIDTH, Sentence, _strongest_stretch, draw_sentence
from wordweft.models.thesis import inspection
from wordweft.models.thesis.inspection import deletion_effects, worth_deleting

FIXTURES = Path(__file__).parents[1] / "fixtures/models"
INDUCT, GAT = FIXTURES / "format-2/induct-gcn", FIXTURES / "format-3/arma-gat"


@cache
def fitted(structure, **params):
    return SentenceClassifier(structure, vectors=VECTORS, epochs=1, width=4, random_state=0, **params).fit(
        TEXTS, LABELS
    )


def written(figure):
    return [each.get_text() for each in figure.axes[0].texts]


def boxes(figure):
    return {each.get_text(): each for each in figure.axes[0].texts if each.get_bbox_patch()}


def test_a_words_weight_is_what_deleting_it_does_to_the_log_odds():
    model, texts = fitted("cnn"), ["my parcel is late and my card is wrong", "", "refund", "zzzz qqqq"]
    explanations, chances = model.explain(texts, top=9), model.predict_proba(texts[:1])[0]
    words = sorted(set(texts[0].split()))
    without = model.predict_proba(
        [" ".join(each for each in texts[0].split() if each != word) for word in words]
    )
    falls = logit(chances.max()) - logit(without[:, chances.argmax()])
    expected = {word: fall for word, fall in zip(words, falls, strict=True) if fall > 0}
    assert expected and dict(explanations[0]) == pytest.approx(expected, abs=1e-4)
    assert [word for word, _ in explanations[0]] == sorted(expected, key=expected.get, reverse=True)
    assert [len(each) for each in explanations[1:]] == [0, 1, 0]

    figure = model.draw(texts[0])
    assert f"{model.classes_[chances.argmax()]} (confidence {chances.max():.1%})" in written(figure)
    for word, fall in zip(words, falls, strict=True):
        red, green, _, _ = boxes(figure)[word].get_bbox_patch().get_facecolor()
        assert (green > red) == (fall > 0)
    assert not figure.axes[0].patches  # It reads no graph.


def test_a_long_text_is_read_far_fewer_times_than_it_has_words():
    words, read = tuple(f"w{n}" for n in range(1_000)), []
    worth = dict.fromkeys(words, 0.001) | {"w7": 3, "w512": 2, "w513": -4, "w999": 1}

    def logits(texts):
        read.extend(texts)
        return np.array([[sum(map(worth.get, text)), 0] for text in texts])

    (effects,) = deletion_effects({words: worth_deleting(words, logits)}, logits)
    assert {"w7", "w512", "w513", "w999"} <= {*effects} and len(read) < 160
    assert effects == pytest.approx({word: worth[word] for word in effects})


def test_repeated_texts_are_explained_once(monkeypatch):
    model, read = fitted("cnn"), []
    expected, encode = model.explain(["late parcel"]), model._encode
    monkeypatch.setattr(model, "_encode", lambda texts: read.extend(texts) or encode(texts))
    assert model.explain(["late parcel", "Late parcel!"] * 50) == expected * 100
    assert len(read) == 3


def test_each_word_shown_of_a_long_text_has_its_own_weight(monkeypatch):
    model, text = fitted("cnn"), "my parcel is late and the card is wrong"
    expected = written(model.draw(text))
    monkeypatch.setattr(inspection, "worth_deleting", lambda *_: ["parcel"])
    assert written(model.draw(text)) == expected


def test_a_texts_vector_is_what_the_last_layer_reads():
    model = fitted("cnn")
    vectors, (kernel, bias) = model.transform(TEXTS), model.model_.get_layer("classes").get_weights()
    expected = softmax(model.sharpness_ * (vectors @ kernel + bias), axis=1)
    np.testing.assert_allclose(model.predict_proba(TEXTS), expected, atol=1e-4)
    assert (model.transform([]).shape, model.transform([""]).shape) == ((0, 4), (1, 4))


def test_typed_arcs_have_their_labels():
    real_parser()
    figure = fitted("arma", convolution="rgcn", calibrate=False).draw("The parcel arrived.")
    assert {"det", "nsubj"} <= {*written(figure)}
    assert len(figure.axes[0].patches) == 2


def test_an_arcs_width_is_its_attention():
    model, words = (
        fitted("arma", convolution="gat", edges="adjacent", calibrate=False),
        ["my", "late", "parcel"],
    )
    layer = model.model_.get_layer("gat")
    hidden = np.einsum("nf,fhc->nhc", model.reader_.vectors.inputs(words), layer.kernel.numpy())
    own, others = (
        np.einsum("nhc,ch->nh", hidden, each.numpy()[..., 0])
        for each in (layer.attn_kernel_self, layer.attn_kernel_neighs)
    )
    scores = own[:, None] + others[None]
    scores = np.maximum(scores, 0.2 * scores)
    scores[0, 2] = scores[2, 0] = -np.inf
    attention = softmax(scores, axis=1).mean(axis=2)
    arcs = model.draw(" ".join(words)).axes[0].patches
    # Above the words they run to the right, so there the later word receives.
    in_order = sorted(arcs, key=lambda arc: (arc.center[1] < 0, arc.center[0]))
    expected = attention[[1, 2, 0, 1], [0, 1, 1, 2]]
    np.testing.assert_allclose([arc.get_linewidth() for arc in in_order], 6 * expected, atol=1e-4)


def test_a_long_text_is_cut_and_an_empty_one_is_named():
    model = fitted("cnn")
    figure = model.draw("my parcel is late " * 20)
    assert any(each.startswith("Cut to words") and "of 80" in each for each in written(figure))
    assert figure.get_figwidth() < 12
    for each in (model, load(INDUCT)):
        assert any("no word" in line for line in written(each.draw("")))


@given(st.lists(st.tuples(st.integers(40, 200), st.integers(-9, 9)), max_size=40))
def test_the_words_shown_are_the_strongest_run_that_fits(words):
    widths, effects = [width for width, _ in words], [effect for _, effect in words]
    runs = [slice(start, stop) for stop in range(len(words) + 1) for start in range(stop + 1)]
    best = max(sum(map(abs, effects[each])) for each in runs if sum(widths[each]) <= _MOST_WIDTH)
    shown = _strongest_stretch(widths, effects)
    assert sum(abs(effects[node]) for node in shown) == best
    assert sum(widths[node] for node in shown) <= _MOST_WIDTH and bool(shown) == bool(words)


def test_a_common_word_does_not_crowd_out_the_strongest():
    words, effects = ["the"] * 30 + ["a"] * 30 + ["refund"], {"the": -0.8, "a": 0, "refund": 0.7}
    figure = draw_sentence(Sentence(words, effects, lambda _: {}, [], {}, None), ("title", "text"), 61)
    assert "refund" in boxes(figure)


def test_an_induct_picture_has_the_strongest_words_and_their_nearest_in_their_classes_colours():
    model = load(INDUCT)
    favourites = {label: words[0][0] for label, words in model.top_words(1).items()}
    text = " ".join(favourites.values())
    shown = boxes(model.draw(text))
    colours = {label: shown[word].get_bbox_patch().get_facecolor() for label, word in favourites.items()}
    assert len(set(colours.values())) == len(colours)
    assert shown["The text"].get_bbox_patch().get_facecolor() == colours[model.predict([text])[0]]
    for word in favourites.values():
        nearest = [other for other, _ in model.word_vectors_.most_similar(word) if other.isalpha()]
        assert nearest[0] in shown


def test_an_induct_picture_says_that_the_encoder_is_not_drawn(monkeypatch):
    model = load(INDUCT)
    assert "encoder" not in " ".join(written(model.draw("a refund")))
    encode = model._encode
    monkeypatch.setattr(model, "_encode", lambda texts: replace(encode(texts), vectors=np.zeros((1, 0))))
    for text in ("a refund", ""):
        assert "is not drawn" in " ".join(written(model.draw(text)))


def test_a_users_text_stays_text(tmp_path, monkeypatch):
    model, text = load(INDUCT), r"a refund of $\oops_ and $5"
    model.classes_ = np.array([rf"_$\{name}^$" for name in model.classes_])
    figure = model.draw(text)
    figure.savefig(tmp_path / "out.svg")  # As mathematics, it would not parse.
    assert {text, model.predict([text])[0]} <= {*written(figure)}
    monkeypatch.setattr(
        canvas, "_font_with", lambda character: "DejaVu Sans" if character.isascii() else None
    )
    with pytest.warns(WordweftWarning, match="No font"):
        model.draw("refund 包裹")


def test_what_cannot_be_drawn_is_named():
    with pytest.raises(UserError, match="LinearClassifier cannot draw"):
        load(FIXTURES / "linear").draw("refund")
    with pytest.raises(UserError, match="one text"):
        load(INDUCT).draw(["refund"])


def test_the_command_draws_an_induct_model_without_keras_or_pyplot(tmp_path):
    program = f"""
import sys
from wordweft.cli import run
names = "a.png", "a.SVG", "a.pdf", "a.jpg"
print([run(["draw", {str(INDUCT)!r}, "a refund", "--out", name]) for name in names])
assert not {{"keras", "matplotlib.pyplot"}} & set(sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).strip() == b"[0, 0, 0, 2]"
    starts = {path.name: path.read_bytes()[1:4] for path in tmp_path.iterdir()}
    assert starts == {"a.png": b"PNG", "a.SVG": b"?xm", "a.pdf": b"PDF"}
    assert b"Type3" not in (tmp_path / "a.pdf").read_bytes()


def test_the_commands_explain_and_embed_with_a_sentence_model(tmp_path):
    (texts := tmp_path / "new.csv").write_text("text\na wrong refund\npayment\n")
    assert run(["predict", str(GAT), str(texts), "--explain", "--out", str(tmp_path / "out.csv")]) == 0
    assert run(["embed", str(GAT), str(texts), "--out", str(tmp_path / "out.npz")]) == 0
    assert "payment" in list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))[2][-1]
    np.testing.assert_allclose(
        np.load(tmp_path / "out.npz")["vectors"], load(GAT).transform(["a wrong refund", "payment"])
    )
