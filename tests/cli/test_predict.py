import csv
import gzip
import io
import json
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from tickets import INPUTS, LABELS, TEXTS, as_csv, saved

from wordweft import LinearClassifier, load
from wordweft.datasets.tables import ReadOptions, read_labelled, read_texts
from wordweft.datasets.tables.writing import defused
from wordweft.workflows import prediction

NEW = INPUTS / "to_predict.csv"
ADDED = ["prediction", "confidence", "known_words"]


def records(text, **dialect):
    return list(csv.DictReader(io.StringIO(text, newline=""), **dialect))


def column(rows, name):
    return [row[name] for row in rows]


def test_every_row_comes_out_in_order(wordweft, ticket_model):
    rows = records(wordweft("predict", ticket_model, NEW).out)
    assert list(rows[0]) == ["id", "text", *ADDED]
    assert column(rows, "text") == [
        "refund the invoice",
        "",
        "the parcel\nnever arrived",
        "zzz qqq",
        "'=1+1",
        "?!",
    ]
    assert column(rows, "known_words") == ["3", "0", "4", "0", "0", "0"]
    assert column(rows, "prediction")[:3:2] == ["billing", "delivery"]
    assert all(1 / 3 <= float(value) <= 1 for value in column(rows, "confidence"))


PIECES = [
    *(
        "Total",
        "Wrong subtotal",
        "Sum",
        "18",
        "(2 rows)",
        "Which team?",
        "string",
        "Response",
        "label",
        "text",
    ),
    *("NULL", "#N/A", "=1+1", "café", "語", "my parcel is late", "billing", *" ,;|\t\n\"'\\", "\r\n"),
]
CELLS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=12), st.sampled_from([",", ";", "json"]))
@example([("my parcel is late", ""), ("Wrong subtotal", ""), ("Total", "18")], ",")
def test_any_table_of_texts_comes_back_cell_for_cell(wordweft, ticket_model, tmp_path, cells, form):
    table = [["id", "text", "note"], *([f"T{n}", *row] for n, row in enumerate(cells))]
    if form == "json":
        content = "\n".join(json.dumps(dict(zip(table[0], row, strict=True))) for row in table[1:])
    else:
        content = as_csv(table, delimiter=form)
    result = wordweft("predict", ticket_model, saved(tmp_path, content), "--verbatim")
    assert [row[:-3] for row in csv.reader(io.StringIO(result.out, newline=""))] == table, result.err


def test_names_are_not_taken_for_the_texts(refused, ticket_model, tmp_path):
    file = saved(tmp_path, "id,assignee\n1,Maria Lopez\n2,Tom Baker\n")
    assert "--text-column" in refused("predict", ticket_model, file)


def test_a_workbook_holds_a_cell_whole_or_is_refused(wordweft, refused, ticket_model, tmp_path):
    texts, out = ["bill " * 6_553 + "ab", "bell \x07 one\r\ntwo _x000D_"], tmp_path / "a.xlsx"
    file = saved(tmp_path, json.dumps([{"text": text} for text in texts]), "a.json")
    assert wordweft("predict", ticket_model, file, "--out", out).code == 0
    assert read_texts(out) == texts
    file = saved(tmp_path, f"text\n{texts[0]}c\n")
    assert ".csv" in refused("predict", ticket_model, file, "--out", tmp_path / "b.xlsx")
    assert not (tmp_path / "b.xlsx").exists()


def test_a_label_with_a_semicolon_is_told_from_two(wordweft, tmp_path):
    tags = [["bills; refunds", "urgent"]] * 6 + [["delivery", "urgent"]] * 6 + [["log-in; email"]] * 6
    LinearClassifier(random_state=0).fit(TEXTS, tags).save(tmp_path / "m")
    wordweft("predict", tmp_path / "m", INPUTS / "clean.csv", "--out", out := tmp_path / "a.csv")
    cells = column(records(out.read_text(encoding="utf-8")), "prediction")
    assert cells[::6] == ['["bills; refunds", "urgent"]', "delivery; urgent", '["log-in; email"]']
    found = read_labelled(out, ReadOptions(label_column="prediction", multi_label=True))
    assert found.labels == list(map(tuple, tags))


def test_labels_come_back_as_they_were_spelt(wordweft, tmp_path):
    wordweft("train", INPUTS / "odd_labels.csv", "--out", tmp_path / "m", "--model", "linear")
    rows = records(wordweft("predict", tmp_path / "m", INPUTS / "odd_labels.csv").out)
    assert column(rows, "prediction") == column(rows, "label") == ["01"] * 6 + ["1"] * 6 + ["NA"] * 6


def test_the_training_files_text_column_is_found_again(wordweft, ticket_model, tmp_path):
    file = saved(tmp_path, as_csv([("text", "message"), *zip(TEXTS[::-1], TEXTS, strict=True)]))
    assert column(records(wordweft("predict", ticket_model, file).out), "prediction") == LABELS


def test_a_model_saved_from_python_with_number_labels(wordweft, tmp_path):
    LinearClassifier(random_state=0).fit(TEXTS, [-1] * 6 + [1] * 12).save(tmp_path / "m")
    assert column(records(wordweft("predict", tmp_path / "m", NEW).out), "prediction")[:3:2] == ["-1", "1"]


def test_an_earlier_prediction_is_kept_under_another_name(wordweft, ticket_model, tmp_path):
    file = saved(tmp_path, "text,prediction,input_prediction\nrefund the invoice,old,older\n")
    result = wordweft("predict", ticket_model, file)
    (row,) = records(result.out)
    assert (row["prediction"], row["input_input_prediction"], row["input_prediction"]) == (
        "billing",
        "old",
        "older",
    )
    assert "'prediction' as" in result.err


def test_deleting_the_explanations_words_takes_the_prediction_away(wordweft, ticket_model):
    model = load(ticket_model)
    for row in records(wordweft("predict", ticket_model, INPUTS / "clean.csv", "--explain").out):
        words = row["text"].lower()
        for word in row["explanation"].split():
            words = words.replace(word, " ")
        before, after = model.predict_proba([row["text"], words])[
            :, list(model.classes_).index(row["prediction"])
        ]
        assert after < before


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "＝1", "-1-1"])
def test_a_formula_is_defused(cell):
    assert defused(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["-1", "+3.5", "-1,5", "-2e-3", "-40%", "-$5", "-", "a=1", " a", ""])
def test_numbers_and_texts_are_left_alone(cell):
    assert defused(cell) == cell


def test_cells_survive_each_output_format(wordweft, ticket_model, tmp_path):
    from openpyxl import load_workbook

    texts = ["=1+1", 'a "b", c', "one\r=2", "tab\there 語"]
    lines = [json.dumps({"=id": -n, "text": text}) for n, text in enumerate(texts)]
    file = saved(tmp_path, "\n".join(lines), "new.jsonl")
    for name in ("a.csv", "a.tsv", "a.csv.gz", "a.jsonl", "a.xlsx"):
        assert wordweft("predict", ticket_model, file, "--out", tmp_path / name).out == ""
    rows = records((tmp_path / "a.csv").read_bytes().decode())
    assert (column(rows, "'=id"), column(rows, "text")) == (["0", "-1", "-2", "-3"], ["'=1+1", *texts[1:]])
    assert records((tmp_path / "a.tsv").read_bytes().decode(), delimiter="\t") == rows
    assert gzip.decompress((tmp_path / "a.csv.gz").read_bytes()) == (tmp_path / "a.csv").read_bytes()
    objects = list(map(json.loads, (tmp_path / "a.jsonl").read_bytes().splitlines()))
    assert (column(objects, "=id"), column(objects, "text")) == ([0, -1, -2, -3], texts)
    sheet = load_workbook(tmp_path / "a.xlsx").active
    assert (sheet["B2"].value, sheet["B2"].data_type, sheet["A1"].data_type, sheet["A3"].value) == (
        "=1+1",
        "s",
        "s",
        -1,
    )
    assert column(records(wordweft("predict", ticket_model, file, "--verbatim").out), "text") == texts


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_late_fault_leaves_the_earlier_output(refused, ticket_model, tmp_path, name):
    file = saved(tmp_path, "text\n" + "refund\n" * 4200 + "too long for the limit\n")
    out = saved(tmp_path, "earlier", name)
    assert "Text 4,201" in refused("predict", ticket_model, file, "--out", out, "--max-text-length", 10)
    assert (out.read_text(), set(tmp_path.iterdir())) == ("earlier", {file, out})


def test_out_never_replaces_an_input(refused, ticket_model, tmp_path):
    file = saved(tmp_path, NEW.read_bytes())
    (tmp_path / "link.csv").symlink_to(file)
    os.link(file, tmp_path / "hard.csv")
    for out in (file, tmp_path / "link.csv", tmp_path / "hard.csv"):
        assert "is an input" in refused("predict", ticket_model, file, "--out", out)
    assert "inside" in refused("predict", ticket_model, file, "--out", ticket_model / "manifest.json")
    assert "is a folder" in refused("predict", ticket_model, file, "--out", tmp_path)
    assert "not a writable folder" in refused("predict", ticket_model, file, "--out", file / "a.csv")
    assert ".jsonl or .xlsx" in refused("predict", ticket_model, file, "--out", tmp_path / "a.parquet")
    assert file.read_bytes() == NEW.read_bytes()


def test_what_is_not_a_usable_model(refused, ticket_model, tmp_path):
    assert "There is no model" in refused("predict", tmp_path / "absent", NEW)
    assert "not a wordweft model" in refused("predict", NEW, ticket_model)
    assert "with no vectors" in refused("embed", ticket_model, NEW, "--out", tmp_path / "a.npz")
    assert "cannot explain" in refused("predict", INPUTS.parent / "models" / "texting", NEW, "--explain")
    folder = shutil.copytree(ticket_model, tmp_path / "m")
    (folder / "training.json").write_text("{")
    assert "damaged" in refused("predict", folder, NEW)


def test_an_endless_pipe_that_is_closed_early_ends_quietly_without_tensorflow():
    model = INPUTS.parent / "models" / "induct-gcn"
    endless = subprocess.Popen(["yes", "refund the invoice"], stdout=subprocess.PIPE)
    script = "import sys; sys.modules['tensorflow'] = None; from wordweft.cli import main; main()"
    command = [sys.executable, "-c", script, "predict", model, "-"]
    with (
        endless,
        subprocess.Popen(
            command, stdin=endless.stdout, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as predict,
    ):
        assert predict.stdout.readline() == b"text,prediction,confidence,known_words\n"
        assert predict.stdout.readline().startswith(b"refund the invoice,")
        predict.stdout.close()
        assert predict.stderr.read().decode().splitlines() == [
            "Reading standard input (UTF-8, a text a line): texts in 'text'."
        ]
    assert predict.returncode == 0


def test_a_file_that_is_cut_while_it_is_read_leaves_no_output(refused, ticket_model, tmp_path, monkeypatch):
    file, predict = saved(tmp_path, as_csv([["text"], *[[TEXTS[0]]] * 5_000])), prediction.decide

    def cutting(*arguments):
        os.truncate(file, 1_000)
        return predict(*arguments)

    monkeypatch.setattr(prediction, "decide", cutting)
    assert "changed while it was read" in refused("predict", ticket_model, file, "--out", tmp_path / "o.csv")
    assert list(tmp_path.iterdir()) == [file]
