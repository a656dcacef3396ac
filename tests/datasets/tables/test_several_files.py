"""Several labelled files read as one, and a file that changes while it is read."""

import gzip
import json
import os

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet
from tickets import INPUTS, LABELS, ROWS, TEXTS, as_csv, saved

from wordweft.datasets.tables import ReadOptions, read_labelled, source, stream_rows
from wordweft.errors import UserError, WordweftWarning

pytestmark = pytest.mark.filterwarnings("error::wordweft.errors.WordweftWarning")

ORIGINAL = INPUTS / "windows_semicolons.csv"
NEW = [("The café bill is wrong", "billing"), ("No parcel yet", ""), ("Reset my password", "account")]
POOLS = {
    "bare": {},
    "the original's column, blank": {"Category": ""},
    "the original's column, stale": {"Category": "delivery"},
    "a label of its own": {"input_label": "delivery", "status": "open"},
    "Label Studio's": {"annotation_id": "", "annotator": ""},
    "Prodigy's": {"answer": "reject"},
}


def suggested(folder, name="next.csv", pool=(), rows=NEW):
    table = [["Message", *pool, "prediction", "confidence", "label"]]
    table += [[text, *dict(pool).values(), "delivery", 0.41, label] for text, label in rows]
    if name == "excel.csv":  # As Excel saves it in Germany.
        lines = (";".join(map(str, row)).replace("0.41", "0,41") + "\r\n" for row in table)
        return saved(folder, "".join(lines).encode("cp1252"), name)
    if name.endswith(".csv"):
        return saved(folder, as_csv(table), name)
    book = openpyxl.Workbook()
    for row in table:
        book.active.append(row)
    book.save(folder / name)
    return folder / name


def pairs(*paths, **options):
    data = read_labelled(paths, ReadOptions(**options))
    return list(zip(data.texts, data.labels, strict=True))


@pytest.mark.parametrize("name", ["next.csv", "excel.csv", "next.xlsx"])
@pytest.mark.parametrize("pool", POOLS)
def test_filled_in_suggestions_go_back_beside_the_original(tmp_path, name, pool):
    path = suggested(tmp_path, name, POOLS[pool])
    data = read_labelled([ORIGINAL, path])
    assert list(zip(data.texts, data.labels, strict=True)) == [*ROWS, *NEW[::2]]
    assert (data.unlabeled, data.text_column, data.label_column) == ([NEW[1][0]], "Message", "Category")
    assert pairs(path, ORIGINAL) == [*NEW[::2], *ROWS]


def test_the_originals_options_leave_the_suggestions_alone(tmp_path):
    path = suggested(tmp_path, pool={"Category": ""})
    told = {"encoding": "cp1252", "separator": ";", "header_row": 3, "label_column": "Category"}
    assert pairs(ORIGINAL, path, **told) == [*ROWS, *NEW[::2]]


def test_a_prediction_is_never_the_label(tmp_path):
    path = suggested(tmp_path, rows=[(text, "") for text in TEXTS])
    with pytest.raises(UserError, match=r"'label' of .*next.csv is blank in every row"):
        pairs(ORIGINAL, path)
    rows = [("text", "input_prediction", "prediction", "prediction_2"), *((t, c, c, c) for t, c in ROWS)]
    with pytest.raises(UserError, match="looks like labels"):
        pairs(ORIGINAL, saved(tmp_path, as_csv(rows)))


def test_labels_are_reconciled_as_within_one_file(tmp_path):
    path = suggested(tmp_path, rows=[("Charged again", "Billing "), ("Charged once more", "Billing")])
    with pytest.warns(WordweftWarning, match="'Billing' as 'billing'"):
        assert read_labelled([path, ORIGINAL]).labels == ["billing"] * 2 + LABELS
    with pytest.warns(WordweftWarning, match="duplicates with different labels"):
        pairs(ORIGINAL, suggested(tmp_path, rows=[(TEXTS[0], "account")]))
    path = suggested(tmp_path, rows=[("Charged and locked out", "billing; account")])
    with pytest.raises(UserError, match="--multi-label"):
        pairs(ORIGINAL, path)
    assert pairs(ORIGINAL, path, multi_label=True)[-1][1] == ("account", "billing")


def test_a_class_that_is_rare_in_one_file_is_no_heading(tmp_path):
    rows = [(f"ticket number {n}", label) for n, label in enumerate(["account", *LABELS[:12]])]
    assert pairs(ORIGINAL, saved(tmp_path, as_csv([("text", "label"), *rows]))) == [*ROWS, *rows]
    rows[0] = ("The app crashes", "technical")  # Among suggestions, neither is a new one.
    assert pairs(ORIGINAL, suggested(tmp_path, rows=rows)) == [*ROWS, *rows]


def test_a_heading_that_each_file_has_is_no_class(tmp_path):
    content = as_csv([("Q1", "Q2"), ("What went wrong?", "Which team?"), *ROWS])
    with pytest.raises(UserError, match=r"Line 2 .* may be a heading.*Delete it"):
        pairs(saved(tmp_path, content, "march.csv"), saved(tmp_path, content, "april.csv"))


def test_an_option_is_for_the_files_that_it_fits(tmp_path):
    records = [{"body": text, "team": "xy"[n % 2], "mood": "ab"[n % 2]} for n, text in enumerate("ABCD")]
    records = [record | {"body": f"ticket {record['body']} is late"} for record in records]
    path = saved(tmp_path, json.dumps({"train": records, "test": records[:1]}), "a.json")
    files = (INPUTS / "clean.csv", INPUTS / "lines.jsonl", path)
    with pytest.raises(UserError, match="--sheet"):
        pairs(*files)
    with pytest.raises(UserError, match="--label-column"):
        pairs(*files, sheet="train")
    assert pairs(*files, sheet="train", label_column="team")[35:37] == [ROWS[-1], ("ticket A is late", "x")]
    with pytest.raises(UserError, match="no column 'taem'"):
        pairs(*files, sheet="train", label_column="taem")
    with pytest.raises(UserError, match="Name at least one"):
        pairs()


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


def rewrite(path):
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"late", b"lost"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + 10**9))  # A clock may tick slowly.


def swap(path):
    saved(path.parent, path.read_bytes(), "new").replace(path)


@pytest.mark.parametrize("change", [cut, rewrite, swap])
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.csv.gz", "a.parquet"])
def test_a_file_that_changes_while_it_is_read_is_an_error(tmp_path, monkeypatch, name, change):
    monkeypatch.setattr(source, "BLOCK_BYTES", 256)
    texts, path = [f"parcel {n} is late" for n in range(1_500)], tmp_path / name
    lines = (
        "\n".join(json.dumps({"text": t}) for t in texts) if "json" in name else "\n".join(["text", *texts])
    )
    path.write_bytes(gzip.compress(lines.encode()) if name.endswith("gz") else lines.encode())
    if name == "a.parquet":
        parquet.write_table(pyarrow.table({"text": texts}), path)
    with stream_rows(path) as rows:
        next(batches := rows.batches(10))
        change(path)
        with pytest.raises(UserError, match=r"changed while it was read|cut short"):
            list(batches)
