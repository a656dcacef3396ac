"""`--top-k`, `--min-confidence`, several columns, several labels, and `audit`."""

import csv
import io
import json

import numpy as np
import pytest
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer
from tickets import INPUTS, LABELS, TEXTS, as_csv, saved

from wordweft import load
from wordweft.datasets.catalogue import SAMPLE_FOLDER
from wordweft.datasets.corpora import load_corpus
from wordweft.workflows.decisions import coverage

TRAIN = load_corpus("sample").train
TEST = SAMPLE_FOLDER / "test.csv"


def table(result):
    assert result.code == 0, result.err
    return list(csv.DictReader(io.StringIO(result.out)))


def records(path):
    return list(map(json.loads, path.read_text().splitlines()))


def test_top_k_gives_the_classes_in_order(wordweft, refused, ticket_model):
    rows, model = (
        table(wordweft("predict", ticket_model, INPUTS / "clean.csv", "--top-k", 3)),
        load(ticket_model),
    )
    for row, probabilities in zip(rows, model.predict_proba(TEXTS), strict=True):
        given = [(row[f"prediction{n}"], float(row[f"confidence{n}"])) for n in ("", "_2", "_3")]
        expected = sorted(zip(model.classes_, probabilities.round(4), strict=True), key=lambda pair: -pair[1])
        assert dict(given) == pytest.approx(dict(expected))
        assert [chance for _, chance in given] == pytest.approx([chance for _, chance in expected])
    assert "3 classes" in refused("predict", ticket_model, TEST, "--top-k", 4)


def test_a_threshold_from_evaluate_gives_what_it_promised(wordweft, ticket_model):
    promised = json.loads(wordweft("evaluate", ticket_model, TEST, "--json").out)["coverage"]
    assert len(promised) > 5
    assert promised[0]["answered"] == 1
    for step in promised:
        rows = table(wordweft("predict", ticket_model, TEST, "--min-confidence", step["min_confidence"]))
        answered = [row["prediction"] == row["label"] for row in rows if row["prediction"]]
        assert (len(rows), len(answered)) == (40, step["rows"])
        assert np.mean(answered) == pytest.approx(step["accuracy"])
    assert "--min-confidence" in wordweft("evaluate", ticket_model, TEST).out


def test_coverage_by_hand():
    steps = coverage(np.array([0.9, 0.6, 0.6, 0.99]), np.array([1, 2, 3, 0]), [True, True, False, False])
    assert steps == [(0, 4, 1, 0.5), (0.6, 3, 0.75, 2 / 3), (0.9, 1, 0.25, 1)]


def test_a_text_with_no_known_word_passes_no_threshold(wordweft, refused, ticket_model):
    rows = table(wordweft("predict", ticket_model, INPUTS / "to_predict.csv", "--min-confidence", 0.01))
    assert [bool(row["prediction"]) for row in rows] == [True, False, True, False, False, False]
    for wrong in (80, -1, "nan"):
        assert "from 0 to 1" in refused("predict", ticket_model, TEST, "--min-confidence", wrong)


def test_several_text_columns_are_used_and_remembered(wordweft, refused, tmp_path):
    # Half of the rows can be told only by their subject, and half only by their body.
    rows = [(text, "hello") if index % 2 else ("hello", text) for index, text in enumerate(TEXTS)]
    file = saved(
        tmp_path,
        as_csv([("subject", "body", "label"), *((*r, y) for r, y in zip(rows, LABELS, strict=True))]),
    )
    columns = ("--text-column", "subject", "--text-column", "body")
    assert wordweft("train", file, "--out", tmp_path / "model", *columns).code == 0
    assert [row["prediction"] for row in table(wordweft("predict", tmp_path / "model", file))] == LABELS
    lacking = saved(tmp_path, as_csv([("body",), *zip(TEXTS)]), "lacking.csv")
    assert "subject" in refused("predict", tmp_path / "model", lacking)


def test_an_unlabelled_file_may_have_several_text_columns(wordweft, tmp_path):
    more = saved(tmp_path, as_csv([("title", "note", "who"), ("aardvark", "zebra", "nobody")]))
    columns = ("--unlabeled-column", "title", "--unlabeled-column", "note", "--set", "min_texts=1")
    assert wordweft("train", TEST, "--out", tmp_path / "model", "--unlabeled", more, *columns).code == 0
    assert {"aardvark", "zebra", "nobody"} & set(load(tmp_path / "model").table_.words) == {
        "aardvark",
        "zebra",
    }


@pytest.mark.parametrize(("model", "option"), [("weft", "--encoder"), ("cnn", "--vectors")])
def test_an_empty_name_is_named_as_the_mistake(refused, tmp_path, monkeypatch, model, option):
    monkeypatch.chdir(tmp_path)
    assert f"{option} is empty" in refused("train", TEST, "--out", "model", "--model", model, option, "")


@pytest.mark.parametrize(
    "repeated",
    [
        ("--label-column", "a", "--label-column", "b"),
        ("--seed=1", "--seed", "2"),
        ("--model", "a", "--model=b"),
    ],
)
def test_an_option_of_one_value_cannot_have_two(refused, tmp_path, repeated):
    assert "takes one value" in refused("train", TEST, "--out", tmp_path / "model", *repeated)


def test_an_option_may_be_repeated_with_the_same_value(wordweft, ticket_model):
    assert wordweft("predict", ticket_model, TEST, "--top-k", 2, "--top-k", 2).code == 0


def tagged(folder, name, rows):
    """Every third text is made urgent. The labels come in either order."""
    texts = [text + " urgent, hurry" * (index % 3 == 0) for index, text in enumerate(rows.texts)]
    labels = [{label, "urgent"} if index % 3 == 0 else {label} for index, label in enumerate(rows.labels)]
    cells = [" ;".join(sorted(each, reverse=index % 2)) for index, each in enumerate(labels)]
    return saved(folder, as_csv([("text", "tags"), *zip(texts, cells, strict=True)]), name), labels


@pytest.mark.parametrize("model", ["weft", "linear"])
def test_several_labels_a_text(wordweft, refused, tmp_path, model):
    (train, _), folder = tagged(tmp_path, "train.csv", TRAIN), tmp_path / "model"
    test, labels = tagged(tmp_path, "test.csv", load_corpus("sample").test)
    assert wordweft("train", train, "--out", folder, "--model", model, "--multi-label").code == 0
    given = [set(row["prediction"].split("; ")) - {""} for row in table(wordweft("predict", folder, test))]
    assert ["urgent" in each for each in given] == ["urgent" in each for each in labels]

    result = json.loads(wordweft("evaluate", folder, test, "--json").out)
    truth, guesses = map(MultiLabelBinarizer().fit(labels).transform, (labels, given))
    for average in ("micro", "macro"):
        assert result[f"{average}_f1"] == pytest.approx(metrics.f1_score(truth, guesses, average=average))
    assert result["accuracy"] == pytest.approx(metrics.accuracy_score(truth, guesses))
    assert "Micro F1" in wordweft("evaluate", folder, test).out

    for name in "out.jsonl", "out.ndjson":
        wordweft("predict", folder, test, "--out", tmp_path / name)
        assert [set(row["prediction"]) for row in records(tmp_path / name)] == given
    wordweft("predict", folder, test, "--out", tmp_path / "from.jsonl.csv")
    assert (tmp_path / "from.jsonl.csv").read_text() == wordweft("predict", folder, test).out.replace(
        "\r", ""
    )
    assert "--top-k" in refused("predict", folder, test, "--top-k", 2)
    assert "confusion" in refused("evaluate", folder, test, "--confusion-matrix", tmp_path / "out.png")


@pytest.mark.parametrize("model", ["weft", "linear"])
@pytest.mark.parametrize("none", ["[]", ""])
def test_no_label_is_an_answer_only_if_training_had_it(wordweft, tmp_path, model, none):
    tags = {"red": "a", "green": "b", "blue": "c", "red blue": "a; c", "pink": "d", "grey": none}
    rows = [(f"{word} hello there{n}", cell) for word, cell in tags.items() for n in range(8)]
    file, folder = saved(tmp_path, as_csv([("text", "tags"), *rows])), tmp_path / "model"
    warned = (
        "write [] in the cell"
        in wordweft(
            "train", file, "--out", folder, "--model", model, "--multi-label", "--set=min_texts=1"
        ).err
    )
    assert warned == (none == "")

    new, out = (
        saved(tmp_path, as_csv([("text",), ("red hello",), ("grey hello",)]), "new.csv"),
        tmp_path / "out.jsonl",
    )
    wordweft("predict", folder, new, "--min-confidence", 0.3, "--explain", "--out", out)
    red, grey = records(out)
    assert (red["prediction"], red["explanation"].split()[0]) == (["a"], "red")
    assert (grey["prediction"], grey["explanation"]) == ([] if none else None, "")
    assert grey["confidence"] > 0.5 if none else grey["confidence"] == 0


def test_compare_and_audit_follow_several_labels(wordweft, refused, tmp_path, ticket_model):
    file, _ = tagged(tmp_path, "train.csv", TRAIN)
    result = json.loads(wordweft("compare", file, "--multi-label", "--folds", 2, "--json").out)
    assert {each["model"] for each in result["models"]} == {"weft", "linear"}
    assert all(each["accuracy"] < each["micro_f1"] for each in result["models"])

    lines = file.read_text().splitlines()
    lines[1] = lines[1].replace(" ;urgent", "")
    file.write_text("\n".join(lines))
    rows = table(wordweft("audit", file, "--multi-label", "--model", "linear"))
    assert "urgent" in next(row["suggested_label"] for row in rows if row["row"] == "1")
    wordweft("audit", file, "--multi-label", "--model", "linear", "--out", tmp_path / "out.jsonl")
    lists = [row["suggested_label"] for row in records(tmp_path / "out.jsonl")]
    assert lists == [row["suggested_label"].split("; ") if row["suggested_label"] else [] for row in rows]

    assert "weft, linear" in refused(
        "train", file, "--out", tmp_path / "m", "--multi-label", "--model", "cnn"
    )
    assert "weft, linear" in refused("compare", file, "--multi-label", "--models", "weft,induct-gcn")
    assert "one label a text" in refused("evaluate", ticket_model, file, "--multi-label")


def test_audit_lists_changed_labels_with_their_rows(wordweft, tmp_path):
    labels, classes = list(TRAIN.labels), sorted(set(TRAIN.labels))
    changed = {row: classes[classes.index(labels[row]) - 1] for row in (3, 40, 77, 101)} | {20: "biling"}
    rows = [(f"T{row}", text, changed.get(row, labels[row])) for row, text in enumerate(TRAIN.texts)]
    listed = table(wordweft("audit", saved(tmp_path, as_csv([("id", "text", "label"), *rows]))))
    assert all(rows[int(row["row"]) - 1] == (row["id"], row["text"], row["label"]) for row in listed)
    doubts = [float(row["doubt"]) for row in listed]
    assert doubts == sorted(doubts, reverse=True)
    suggested = {int(row["row"]) - 1: row["suggested_label"] for row in listed}
    assert changed.keys() <= suggested.keys()
    assert sum(suggested[row] == labels[row] for row in changed) >= 4


def test_audit_saves_no_model_and_so_reads_rare_words(wordweft, tmp_path):
    pairs = ["refund", "invoice", "charge", "parcel", "courier", "package"]
    texts = [f"{word} {other}" for word in pairs for other in (word[::-1], "".join(sorted(word)))]
    file = saved(tmp_path, as_csv([("text", "label"), *zip(texts, "aaaaaabbbbbb", strict=True)]))
    arguments = "audit", file, "--model", "linear", "--folds", 12
    assert "could not be checked" not in wordweft(*arguments).err
    assert "12 rows had no word" in wordweft(*arguments, "--set", "min_texts=2").err


def test_audit_never_replaces_its_input(refused, tmp_path):
    file = saved(tmp_path, (INPUTS / "clean.csv").read_bytes())
    assert "is an input" in refused("audit", file, "--out", file)


def test_control_codes_do_not_reach_the_terminal(wordweft, tmp_path):
    labels = [f"\x1b]0;{label}\x07\x9b2J" for label in LABELS]
    file = saved(
        tmp_path, as_csv([("te\x1b[2Jxt", "la\x1b[Hbel"), *zip(TEXTS, labels, strict=True)]), "\x1b[2J.csv"
    )
    one_class = saved(tmp_path, as_csv([("text", "label"), *((text, labels[0]) for text in TEXTS)]))
    model = tmp_path / "model"
    for arguments in (
        ("train", file, "--out", model, "--text-column", 1, "--label-column", 2),
        ("train", file, "--out", model, "--text-column", "absent"),
        ("train", one_class, "--out", model),
        ("evaluate", model, file),
        ("evaluate", model, INPUTS / "clean.csv"),
    ):
        result = wordweft(*arguments)
        assert result.err
        assert (result.out + result.err).replace("\n", "").isprintable()
