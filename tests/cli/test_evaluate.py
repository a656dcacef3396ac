import hashlib
import json
import shutil

import pytest
from sklearn import metrics
from tickets import INPUTS, LABELS, ROWS, TEXTS, as_csv, saved

from wordweft import load
from wordweft.datasets.catalogue import SAMPLE_FOLDER
from wordweft.datasets.tables import read_labelled
from wordweft.files import sha256
from wordweft.models.saving import origin
from wordweft.workflows.confusion import confusion_matrix, draw_confusion
from wordweft.workflows.evaluation import ClassScore, Confusion, Evaluation, evaluate, wilson_interval
from wordweft.workflows.provenance import trained_on

TEST = SAMPLE_FOLDER / "test.csv"


def test_the_scores_are_scikit_learns(wordweft, ticket_model):
    result = wordweft("evaluate", ticket_model, TEST, "--json")
    scores, data = json.loads(result.out), read_labelled(TEST)
    predictions = load(ticket_model).predict(data.texts)
    report = metrics.classification_report(data.labels, predictions, output_dict=True, zero_division=0)
    assert (scores["rows"], scores["training_overlap"], scores["unseen_labels"]) == (40, 0, ["technical"])
    assert scores["accuracy"] == pytest.approx(report["accuracy"])
    assert scores["macro_f1"] == pytest.approx(report["macro avg"]["f1-score"])
    assert len(scores["classes"]) == 4
    for row in scores["classes"]:
        assert list(row.values())[1:] == pytest.approx(list(report[row["label"]].values()))
    assert "'technical'" in result.err
    with pytest.warns(UserWarning, match="unseen"):
        names, counts = confusion_matrix(evaluate(ticket_model, TEST))
    assert (counts == metrics.confusion_matrix(data.labels, predictions, labels=names)).all()


@pytest.mark.parametrize(("correct", "rows", "ends"), [(0, 20, (0, 0.1611)), (81, 263, (0.2553, 0.3662))])
def test_the_interval_is_wilsons(correct, rows, ends):
    assert wilson_interval(correct, rows) == pytest.approx(ends, abs=1e-4)


def test_overlap_other_spellings_and_blank_labels(wordweft, ticket_model, tmp_path):
    rows = [(text.upper(), label.title()) for text, label in ROWS[:6]]
    file = saved(
        tmp_path, as_csv([("text", "label"), *rows, ("refund my invoice", "Billing"), ("later", "")])
    )
    result = wordweft("evaluate", ticket_model, file)
    assert result.out.startswith("Accuracy  100.0% on 7 rows (95% interval 64.6% to 100.0%)")
    for note in ("'Billing' as 'billing'", "trained on 6 of its 7 texts", "1 row had no label"):
        assert note in result.err


def test_reposts_of_training_texts_overlap_in_any_batch(ticket_model, tmp_path):
    rows = [(f"Dear Zoltan, {text} Best wishes, Imogen Quartey", label) for text, label in ROWS[:3]]
    rows.append(("A text that nobody has seen", ROWS[0][1]))
    with pytest.warns(UserWarning, match="3 of its 4 texts or on near-copies"):
        assert (
            evaluate(ticket_model, saved(tmp_path, as_csv([("text", "label"), *rows]))).training_overlap == 3
        )
    marks = trained_on(ticket_model)
    assert [marks([text]).item() for text, _ in rows] == [True, True, True, False]
    assert marks([]).tolist() == []


def test_the_note_of_the_training_texts_is_useless_without_the_model(wordweft, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path / "cache"))
    wordweft("train", INPUTS / "clean.csv", "--out", model := tmp_path / "model", "--model", "linear")
    (note,) = (tmp_path / "cache/notes").iterdir()
    identity, stored = json.loads((model / "manifest.json").read_text())["identity"], note.read_bytes()
    assert identity not in note.name and identity.encode() not in stored
    assert trained_on(model)(TEXTS).all()
    with monkeypatch.context() as patch:  # The note is found, but the key is another's.
        patch.setattr(origin, "_note", lambda *_: note)
        assert origin.read_note(identity, "") and origin.read_note(identity[::-1], "") is None
    note.write_bytes(stored[:-3])
    assert trained_on(model) is None


@pytest.mark.parametrize(("text", "overlap"), [("My parcel #7 is LATE", 1), ("Hi, my parcel is late", None)])
def test_an_earlier_releases_note_finds_repeats_and_never_says_none(text, overlap, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path))
    model = INPUTS.parent / "models/from-file-2"
    (tmp_path / "trained-on").mkdir()
    note = tmp_path / "trained-on" / sha256(model / "manifest.json")[:32]
    note.write_bytes(hashlib.blake2b(b"my parcel is late", digest_size=6).digest())
    file = saved(tmp_path, as_csv([("text", "label"), (text, load(model).classes_[0])]))
    with pytest.warns(UserWarning) as warned:
        assert evaluate(model, file).training_overlap == overlap
    assert any("but not near-copies" in str(each.message) for each in warned)


def test_predicts_own_output_can_be_evaluated(wordweft, ticket_model, tmp_path):
    file = saved(tmp_path, as_csv([("Anliegen", "Abteilung"), *zip(TEXTS, LABELS[::-1], strict=True)]))
    wordweft("predict", ticket_model, file, "--explain", "--out", tmp_path / "out.csv")
    assert (
        json.loads(wordweft("evaluate", ticket_model, tmp_path / "out.csv", "--json").out)["accuracy"]
        == 1 / 3
    )


def test_a_picture_takes_labels_as_text_and_pools_the_rarest(refused, ticket_model, tmp_path):
    names = ["$5 to $\\frac", "<b>&", *(f"class {n}" for n in range(33))]
    classes = [ClassScore(name, 1, 0.5, 0.5, 2) for name in names]
    errors = [Confusion(name, names[0], 1) for name in names[1:]]
    evaluation = Evaluation(70, 0.5, (0.4, 0.6), 0.5, classes, errors, [], 0, None)
    shown, counts = confusion_matrix(evaluation)
    assert (shown[-1], counts[-1, -1], counts[-1, 0]) == ("(6 others)", 6, 6)
    draw_confusion(evaluation, tmp_path / "a.svg")
    assert "$5 to $\\frac" in (tmp_path / "a.svg").read_text()
    assert ".png" in refused(
        "evaluate", ticket_model, INPUTS / "clean.csv", "--confusion-matrix", tmp_path / "a.doc"
    )


def test_only_the_trainers_cache_knows_the_training_texts(wordweft, ticket_model, tmp_path, monkeypatch):
    moved = shutil.copytree(ticket_model, tmp_path / "moved")
    stored = json.loads((moved / "training.json").read_text())
    assert stored == {"format_version": 2, "text_column": "Message", "label_column": "Category"}
    rows = [(f"{text} #{number}", label) for number, (text, label) in enumerate(ROWS[:5])]
    file = saved(tmp_path, as_csv([("text", "label"), *rows, ("all new", ROWS[0][1])]))
    assert json.loads(wordweft("evaluate", moved, file, "--json").out)["training_overlap"] == 5
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path / "another"))
    assert evaluate(moved, file).training_overlap is None


def test_a_cache_that_cannot_be_written_costs_no_model(wordweft, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDWEFT_CACHE", str(INPUTS / "clean.csv"))
    result = wordweft("train", INPUTS / "clean.csv", "--out", tmp_path / "model", "--model", "linear")
    assert result.code == 0 and "will not notice" in result.err
