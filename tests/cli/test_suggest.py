import csv
import io
import json
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tickets import LABELS, ROWS, TEXTS, as_csv, saved

from wordweft import LinearClassifier, load
from wordweft.datasets.catalogue import SAMPLE_FOLDER
from wordweft.datasets.tables import read_labelled
from wordweft.datasets.tables.writing import write_table
from wordweft.workflows import shortlist, suggestion
from wordweft.workflows.shortlist import choose, leads
from wordweft.workflows.training import train

MODELS = Path(__file__).parents[1] / "fixtures/models"
TRAINING, POOL = SAMPLE_FOLDER / "tickets.csv", SAMPLE_FOLDER / "test.csv"
TRAINED, NEW = read_labelled(TRAINING), read_labelled(POOL)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suggest") / "model"
    train(TRAINING, folder, "linear")
    return folder


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def pool_of(folder, texts):
    return saved(folder, as_csv([("id", "text"), *enumerate(texts)]), "pool.csv")


def listed(result):
    assert result.code == 0, result.err
    return [row["text"] for row in records(result.out)]


def test_the_rows_keep_every_cell_and_have_predicts_answers(wordweft, model, tmp_path):
    header = ("label", "text", "prediction", "confidence")
    pool = saved(tmp_path, as_csv([header, *((f"l{n}", t, f"p{n}", n) for n, t in enumerate(NEW.texts))]))
    result = wordweft("suggest", model, pool, "--count", 7)
    assert result.out.startswith(
        "input_label,text,input_prediction,input_confidence,prediction,confidence,label\n"
    )
    predicted = {row["text"]: row for row in records(wordweft("predict", model, pool).out)}
    assert len(set(listed(result))) == 7
    for row in records(result.out):
        n, own = NEW.texts.index(row["text"]), predicted[row["text"]]
        assert [*row.values()] == [
            f"l{n}",
            own["text"],
            f"p{n}",
            str(n),
            own["prediction"],
            own["confidence"],
            "",
        ]
    assert wordweft("suggest", model, pool, "--count", 7).out == result.out
    chosen = np.mean([float(row["confidence"]) for row in records(result.out)])
    assert chosen < np.mean([float(row["confidence"]) for row in predicted.values()])


def test_the_filled_file_goes_back_to_train(wordweft, tmp_path):
    first = saved(tmp_path, as_csv([("Message", "Topic"), *ROWS]), "first.csv")
    pool = saved(tmp_path, as_csv([("Message", "Topic", "label"), *((t, "", "old") for t in NEW.texts)]))
    folder, out = tmp_path / "model", tmp_path / "next.csv"
    assert wordweft("train", first, "--out", folder, "--model", "linear").code == 0
    assert wordweft("suggest", folder, pool, "--count", 6, "--out", out).code == 0
    rows = records(out.read_text())
    for row in rows[:4]:
        row["label"] = "fresh"
    saved(tmp_path, as_csv([rows[0], *(row.values() for row in rows)]), out.name)
    assert wordweft("train", first, out, "--out", folder, "--model", "linear").code == 0
    assert set(load(folder).classes_) == {*LABELS, "fresh"}
    again = {row["Message"] for row in records(wordweft("suggest", folder, pool).out)}
    assert again == set(NEW.texts) - {row["Message"] for row in rows[:4]}


def test_no_copy_training_text_or_blank_is_listed(wordweft, model, tmp_path):
    copies = [f"RE: {text.upper()} #{n}" for n in range(30) for text in NEW.texts[:5]]
    texts = [*TRAINED.texts, *(f"Fwd: {text}!" for text in TRAINED.texts), "", "  ", *copies]
    result = wordweft("suggest", model, pool_of(tmp_path, texts))
    assert sorted(text[4:].rpartition(" #")[0] for text in listed(result)) == sorted(
        map(str.upper, NEW.texts[:5])
    )
    assert "no more rows" in result.err


def test_a_model_from_elsewhere_is_told_its_training_files(wordweft, tmp_path):
    LinearClassifier().fit(TEXTS, LABELS).save(tmp_path / "model")
    arguments = ("suggest", tmp_path / "model", pool_of(tmp_path, [*TEXTS, *NEW.texts[:9]]))
    assert "--exclude" in wordweft(*arguments).err
    training = saved(tmp_path, as_csv([("Message", "Topic"), *ROWS], delimiter=";"), "first.csv")
    waiting = saved(tmp_path, json.dumps({"text": NEW.texts[0].upper()}), "waiting.jsonl")
    result = wordweft(*arguments, "--exclude", training, "--exclude", waiting)
    assert sorted(listed(result)) == sorted(NEW.texts[1:9])
    assert "--exclude" not in result.err


def unreadable(count):
    draw = random.Random(0)
    return [" ".join("".join(draw.choices("αβγδεζηθ", k=7)) for _ in range(4)) for _ in range(count)]


def test_texts_with_no_known_word_come_last(wordweft, model, tmp_path, monkeypatch):
    monkeypatch.setattr(suggestion, "_SAMPLE", 20)
    texts = [*unreadable(900), *NEW.texts[:6]]
    random.Random(0).shuffle(texts)
    found = listed(wordweft("suggest", model, pool_of(tmp_path, texts), "--count", 8))
    assert (len(found), set(found[:6])) == (8, set(NEW.texts[:6]))


def test_a_doubtful_row_is_found_at_the_end_of_a_large_pool_with_few_held(model, tmp_path, monkeypatch):
    held = []
    monkeypatch.setattr(suggestion, "_SAMPLE", 20)
    monkeypatch.setattr(
        suggestion, "copy_groups", lambda texts: held.append(len(texts)) or np.arange(len(texts))
    )
    classifier = load(model)
    ranked = np.array(NEW.texts)[np.argsort(leads(classifier, classifier.predict_proba(NEW.texts)))]
    pool = pool_of(tmp_path, [*[ranked[-1]] * 5000, ranked[0]])
    assert suggestion.suggest(model, pool, tmp_path / "out.csv", count=2) == 2
    assert ranked[0] in [row["text"] for row in records((tmp_path / "out.csv").read_text())]
    assert max(held) <= 2 * 20 and sum(held) < 1000


def test_long_rows_still_give_the_count(wordweft, model, tmp_path, monkeypatch):
    monkeypatch.setattr(suggestion, "_CHARACTERS_A_ROW", 0)
    assert len(set(listed(wordweft("suggest", model, POOL, "--count", 5)))) == 5


@pytest.mark.parametrize(
    "name", ["induct-gcn", "cnn-bilstm", "format-2/weft-multi-label", "format-2/weft-encoder", "from-file"]
)
def test_every_kind_of_model(wordweft, name):
    assert len(set(listed(wordweft("suggest", MODELS / name, POOL, "--count", 4)))) == 4


def test_an_empty_pool_gives_a_header_and_a_formula_stays_text(wordweft, model, tmp_path):
    assert wordweft("suggest", model, pool_of(tmp_path, [])).out == "id,text,prediction,confidence,label\n"
    assert listed(wordweft("suggest", model, pool_of(tmp_path, ["=parcel()"]))) == ["'=parcel()"]


@pytest.mark.parametrize("name", ["next.csv", "next.xlsx", "next.jsonl"])
def test_asking_again_does_not_overwrite_filled_labels(wordweft, refused, model, tmp_path, name):
    command = "suggest", model, POOL, "--count", 3, "--out", (out := tmp_path / name)
    out.touch()
    assert [wordweft(*command).code for _ in range(2)] == [0, 0]
    with write_table(out, ["text", "prediction", "confidence", "label"], False) as write:
        write([["It is late", "delivery", "0.5", ""], ["A wrong fee", "delivery", "0.5", "billing"]])
    filled = out.read_bytes()
    assert "would be lost" in refused(*command)
    assert out.read_bytes() == filled


def test_mistakes(refused, model, tmp_path):
    pool = pool_of(tmp_path, NEW.texts)
    assert "--count is 0" in refused("suggest", model, pool, "--count", 0)
    assert "is an input" in refused("suggest", model, pool, "--out", pool)
    assert "is an input" in refused("suggest", model, POOL, "--exclude", pool, "--out", pool)
    assert "embedder" in refused("suggest", MODELS / "arma-on-embedder/embedder", pool)


def test_the_lead_is_the_log_odds_against_the_nearest_other_answer():
    chances = np.array([[0.6, 0.3, 0.1]])
    assert leads(SimpleNamespace(multi_label_=False), chances) == pytest.approx([np.log(2)])
    several = SimpleNamespace(multi_label_=True, thresholds_=np.array([0.2, 0.5, 0.125]))
    assert leads(several, chances) == pytest.approx([np.log((1 / 7) / (1 / 9))])


def test_each_subject_gets_a_row_before_any_gets_two_and_an_oddity_waits():
    texts = [
        f"{subject} {subject}s {subject}{n}" for subject in ("parcel", "refund", "login") for n in range(6)
    ]
    lead = np.array([*[1.0] * 6, *[2.0] * 6, *[3.0] * 6, 0.0])
    assert [index // 6 for index in choose([*texts, "zebra"], lead, 3)] == [0, 1, 2]


@given(st.lists(st.tuples(st.text("ab !", min_size=1), st.floats(0, 5)), max_size=20), st.integers(1, 25))
def test_the_count_is_met_with_distinct_rows_however_they_are_dealt(rows, count):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shortlist, "_COMPARED", 6)
        chosen = choose([text for text, _ in rows], np.array([lead for _, lead in rows]), count)
    assert len(chosen) == len({*chosen} & {*range(len(rows))}) == min(count, len(rows))
