"""Each container and format gives the same eighteen tickets."""

import bz2
import gzip
import io
import json
import logging
import lzma
import subprocess
import sys
import warnings
import zipfile

import pytest
from table_cases import STRICT, pairs, streamed
from tickets import INPUTS, LABELS, ROWS, TEXTS, as_csv, saved

from wordweft.datasets.tables import Expected, read_labelled, read_texts, source
from wordweft.errors import UserError, WordweftWarning

pytestmark = pytest.mark.filterwarnings("error::wordweft.errors.WordweftWarning")

CLEAN = (INPUTS / "clean.csv").read_bytes()
RECORDS = [{"text": text, "label": label} for text, label in ROWS]


def workbook(path, **sheets):
    from openpyxl import Workbook

    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "name",
    [
        *("clean.csv", "windows_semicolons.csv", "unicode_text.txt", "label_first_no_header.csv"),
        *("bare_quotes.tsv", "fasttext.txt", "lines.jsonl", "workbook.xlsx"),
    ],
)
def test_a_saved_file_reads_as_the_reference_by_name_and_from_stdin(name, monkeypatch):
    assert pairs(INPUTS / name) == ROWS
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((INPUTS / name).read_bytes())))
    assert pairs("-") == ROWS


def test_one_line_says_what_was_read(caplog):
    with caplog.at_level(logging.INFO, "wordweft"):
        read_labelled(INPUTS / "windows_semicolons.csv")
    (line,) = caplog.messages
    for fact in ("18 rows", "Windows-1252", "semicolon", "line 3", "'Message'", "'Category'", "3 classes"):
        assert fact in line


def test_spellings_merge_with_a_note_and_odd_labels_stay_apart():
    with pytest.warns(WordweftWarning, match="'Billing' as 'billing'"):
        assert pairs(INPUTS / "label_spellings.csv") == ROWS
    assert set(read_labelled(INPUTS / "odd_labels.csv").labels) == {"01", "1", "NA"}


def test_two_text_columns_are_refused_until_one_is_named():
    with pytest.raises(UserError, match=r"(?s)'question'.*'answer'.*--text-column.*'label'"):
        read_labelled(INPUTS / "two_text_columns.csv")
    assert pairs(INPUTS / "two_text_columns.csv", text_column="Question") == ROWS


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_packed_files_are_known_by_content_and_damage_is_told(tmp_path, pack):
    assert pairs(saved(tmp_path, pack(CLEAN))) == ROWS
    with pytest.raises(UserError, match="damaged or cut short"):
        read_labelled(saved(tmp_path, pack(CLEAN)[:-20]))


def test_a_zip_is_read_if_it_holds_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", CLEAN)
    assert pairs(tmp_path / "a.zip") == ROWS
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", CLEAN)
    with pytest.raises(UserError, match="archive of 2 files"):
        read_labelled(tmp_path / "a.zip")


@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        {"version": 2, "data": RECORDS},
        {"text": TEXTS, "label": LABELS},
        {"text": dict(enumerate(TEXTS)), "label": dict(enumerate(LABELS))},
        dict(enumerate(RECORDS)),
        {"columns": ["text", "label"], "index": list(range(18)), "data": ROWS},
        {label: [text for text, its in ROWS if its == label] for label in LABELS},
        [["text", "label"], *ROWS],
        ROWS,
        [{"data": {"text": text}, "meta": {"labels": [label]}} for text, label in ROWS],
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_json_shapes(tmp_path, monkeypatch, document, indent):
    monkeypatch.setattr(source, "BLOCK_BYTES", 61)
    assert pairs(saved(tmp_path, json.dumps(document, indent=indent), "a.json")) == ROWS


def test_json_lines_may_be_arrays_and_a_bad_line_is_named(tmp_path):
    assert pairs(saved(tmp_path, "\n".join(map(json.dumps, ROWS)), "a.jsonl")) == ROWS
    lines = list(map(json.dumps, RECORDS))
    lines[6] = '{"text": oops}'
    with pytest.raises(UserError, match="not valid JSON at line 7"):
        read_labelled(saved(tmp_path, "\n".join(lines), "a.jsonl"))
    with pytest.raises(UserError, match="never closed"):
        read_labelled(saved(tmp_path, json.dumps(RECORDS)[:-1], "a.json"))


def test_a_key_that_only_a_late_record_has_is_kept(tmp_path):
    lines = [json.dumps({"text": f"ticket number {n}"}) for n in range(1500)] + ['{"text": "x", "note": 5}']
    columns, rows = streamed(saved(tmp_path, "\n".join(lines), "a.jsonl"))
    assert (columns, rows[0], rows[-1]) == (["text", "note"], ["ticket number 0", ""], ["x", "5"])


def test_json_rows_keep_cells_with_a_repeated_name_or_none(tmp_path):
    document = {
        "columns": ["text", "note", "note"],
        "data": [["my parcel", "a", "b"], ["the bill", "c", "d", "e"]],
    }
    columns, rows = streamed(saved(tmp_path, json.dumps(document), "a.json"))
    assert len(set(columns)) == 4
    assert rows == [["my parcel", "a", "b", ""], ["the bill", "c", "d", "e"]]


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        (
            '{"text": "my parcel", "a.b": 1, "a": {"b": 2}}\n{"text": "the bill", "a": {"b": 4}, "a.b": 3}',
            ["text", "a.b", "a.b (3)"],
            [["my parcel", "1", "2"], ["the bill", "3", "4"]],
        ),
        (
            '{"t1": {"text": "my parcel", "key": "x"}, "t2": {"text": "the bill"}}',
            ["key", "text", "key (3)"],
            [["t1", "my parcel", "x"], ["t2", "the bill", ""]],
        ),
    ],
)
def test_json_values_that_would_share_a_column_get_one_each(tmp_path, content, columns, rows):
    assert streamed(saved(tmp_path, content, "a.json")) == (columns, rows)


def test_a_repeated_json_key_keeps_each_value(tmp_path):
    content = '{"text": "my parcel", "note": 1, "note": 2}\n' * 2
    assert streamed(saved(tmp_path, content, "a.jsonl"))[1] == [["my parcel", "1", "2"]] * 2
    content = '{"billing": ["the bill"], "delivery": ["my parcel"], "billing": ["a refund"]}'
    assert pairs(saved(tmp_path, content, "a.json"))[:2] == [("the bill", "billing"), ("a refund", "billing")]


@pytest.mark.parametrize("form", ["csv", "xlsx", "arrays", "records"])
def test_a_late_cell_is_kept_from_a_file_and_refused_from_a_pipe(tmp_path, monkeypatch, form):
    rows = [["text", "id"], *([f"ticket {n} is late", str(n)] for n in range(1500)), ["last", "1500", "note"]]
    if form == "xlsx":
        path = workbook(tmp_path / "a.xlsx", Data=rows)
    else:
        records = [dict(zip(["text", "id", "more"], row, strict=False)) for row in rows[1:]]
        path = saved(
            tmp_path, as_csv(rows) if form == "csv" else json.dumps(rows if form == "arrays" else records)
        )
    warnings.filterwarnings("ignore", ".*more cells than the header")
    assert streamed(path)[1] == [[*row, ""][:3] for row in rows[1:]]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    with pytest.raises(UserError, match=r"A late row .* Name a file"):
        streamed("-")


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_with_delta_encoded_strings(tmp_path, encoding):
    import pyarrow
    from pyarrow import parquet

    table, path = pyarrow.table({"text": TEXTS, "label": LABELS}), tmp_path / "a.parquet"
    parquet.write_table(table, path, use_dictionary=["label"], column_encoding={"text": encoding})
    assert pairs(path) == ROWS


@pytest.mark.parametrize("changes", [STRICT, {b"</fills>": b"<fill/></fills>"}], ids=["strict", "fill"])
def test_workbooks_as_other_programs_write_them(tmp_path, changes):
    with (
        zipfile.ZipFile(INPUTS / "merged_labels.xlsx") as old,
        zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new,
    ):
        for member in old.namelist():
            content = old.read(member)
            for before, after in changes.items():
                content = content.replace(before, after)
            new.writestr(member, content)
    assert sorted(pairs(tmp_path / "a.xlsx")) == sorted(ROWS)


PLAIN = [(text, label) for text, label in ROWS if not set(text) & set("'\",;")]
DATA = "@data\n" + "".join(f"'{text}',{label}\n" for text, label in PLAIN)
STRANGERS = {
    "a.arff": "@relation t\n\n@attribute text string\n@attribute topic {account,billing,delivery}\n" + DATA,
    "b.arff": "% Tickets\n@RELATION t\n@ATTRIBUTE text STRING\n@ATTRIBUTE topic {a,b}\n\n" + DATA,
    "a.yml": 'version: "3.1"\nnlu:\n'
    + "".join(f"- intent: {label}\n  examples: |\n    - {text}\n    - {text} too\n" for text, label in ROWS),
    "a.yaml": "".join(f"- text: {text}\n  label: {label}\n" for text, label in PLAIN),
    "b.yaml": "".join(f"text: {text}\nlabel: {label}\n" for text, label in PLAIN),
    "a.sql": "".join(f"INSERT INTO t VALUES ('{text}','{label}');\n" for text, label in PLAIN),
    "a.xml": "".join(f"<{label}> {text} </{label}>\n" for text, label in PLAIN),
}


@pytest.mark.parametrize("name", STRANGERS)
def test_a_format_that_is_not_read_is_refused_under_any_name(tmp_path, name):
    with pytest.raises(UserError, match=r"Export it as CSV|Choose with --separator"):
        read_labelled(saved(tmp_path, STRANGERS[name], "a.txt"))
    with pytest.raises(UserError, match=r"ARFF, YAML.*Export it as CSV"):
        streamed(saved(tmp_path, STRANGERS[name], name))


def test_half_an_emoji_in_json_can_be_written_again(tmp_path):
    assert read_texts(saved(tmp_path, '{"text": "cut \\ud83d"}', "a.jsonl")) == ["cut \ufffd"]


def test_parquet_with_number_labels_and_gaps(tmp_path):
    import pyarrow
    from pyarrow import parquet

    codes = [1.0] * 9 + [2.0] * 8 + [None]
    parquet.write_table(pyarrow.table({"review": TEXTS, "stars": codes}), tmp_path / "a.parquet")
    data = read_labelled(tmp_path / "a.parquet")
    assert (data.texts, data.labels, data.unlabeled) == (TEXTS[:17], ["1"] * 9 + ["2"] * 8, TEXTS[17:])


def test_a_notes_sheet_is_passed_over_but_two_tables_need_a_choice(tmp_path):
    table = [["Text", "Label"], *ROWS]
    notes = [["Read me"], ["Exported from the help desk on Monday"]]
    assert pairs(workbook(tmp_path / "a.xlsx", Notes=notes, Data=table)) == ROWS
    path = workbook(tmp_path / "b.xlsx", March=table[:13], April=table)
    with pytest.raises(UserError, match=r"'March', 'April'.*--sheet"):
        read_labelled(path)
    assert pairs(path, sheet="april") == pairs(path, sheet="2") == ROWS


@pytest.mark.parametrize(
    "line",
    [
        "{label} {text}",
        "{label}: {text}",
        "{label}\t{text}",
        "{text} __label__{label}",
        "__label__{label} , {text}",
    ],
)
def test_lines_that_carry_their_label(tmp_path, line):
    content = "\n".join(line.format(text=text, label=label) for text, label in ROWS)
    assert pairs(saved(tmp_path, content, "a.txt")) == ROWS


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_a_text_a_line_keeps_commas_quotes_and_empty_lines(tmp_path, name):
    texts = ["", *TEXTS[:5], "", *TEXTS[5:]]
    path = saved(tmp_path, "\n".join(texts) + "\n\n", name)
    assert streamed(path) == (["text"], [[text] for text in texts])
    with pytest.raises(UserError, match="one column"):
        read_labelled(path)


@pytest.mark.parametrize(
    "lines",
    [
        ["Hello, my parcel is late"],
        ["你好,我的包裹没到", "请退款,谢谢"],
        ["It cost 1,000 dollars", "I paid 2,500 for it"],
        ["Hello, my parcel is late", "Well, the card failed", "Sorry, wrong address", "Question, who pays?"],
        ["Hi, my parcel is late", "Hi, the card failed twice", "Hi, that is the wrong address"],
    ],
)
def test_prose_with_a_comma_on_every_line_is_not_a_table(tmp_path, lines):
    assert read_texts(saved(tmp_path, "\n".join(lines), "a.txt")) == lines


def test_lines_that_carry_their_label_may_have_a_header(tmp_path):
    content = "label text\n" + "\n".join(f"{label} {text}" for text, label in ROWS)
    assert pairs(saved(tmp_path, content, "a.txt")) == ROWS


def test_a_models_classes_show_that_lines_start_with_a_label(tmp_path):
    path = saved(tmp_path, "\n".join(f"{label} {text}" for text, label in ROWS), "a.txt")
    assert read_texts(path, expected=Expected(classes=tuple(set(LABELS)))) == TEXTS


def test_a_folder_for_each_class(tmp_path):
    for number, (text, label) in enumerate(ROWS):
        (tmp_path / label).mkdir(exist_ok=True)
        (tmp_path / label / f"{number:02}.txt").write_text(text, ["utf-8", "cp1252", "utf-16"][number % 3])
    (tmp_path / "billing" / ".DS_Store").write_bytes(b"\0\1")
    (tmp_path / "billing" / "scan.pdf").write_bytes(b"%PDF-1.4")
    with pytest.warns(WordweftWarning, match="scan.pdf"):
        assert sorted(pairs(tmp_path)) == sorted(ROWS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\r\n ,\r\n", "is empty"),
        (b"text,label\n", "a header and no rows"),
        (b"%PDF-1.7\n", "application/pdf"),
        (bytes(range(256)) * 4, "binary"),
        (bytes(4000), "binary"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"PK\x03\x04 cut short", "damaged"),
    ],
)
def test_what_is_not_a_table_is_named(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        read_labelled(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "limit", "enough"),
    [
        (CLEAN, {"max_text_length": 50}, 51),
        (CLEAN, {"max_line_length": 40}, 70),
        (json.dumps(RECORDS), {"max_line_length": 40}, 200),
        (as_csv([("text", "label"), *ROWS, ("word\n" * 100, "account")]), {"max_line_length": 100}, 600),
        (CLEAN, {"max_classes": 2}, 3),
        (
            gzip.compress(CLEAN + b"long" * 200_000 + b",account\n" + b" " * 300_000),
            {"max_unpacked_mb": 1},
            2,
        ),
    ],
    ids=["text", "line", "json", "cell", "classes", "unpacked"],
)
def test_a_limit_names_the_option_that_raises_it(tmp_path, content, limit, enough):
    (name,) = limit
    with pytest.raises(UserError, match="--" + name.replace("_", "-")):
        pairs(saved(tmp_path, content), **limit)
    assert pairs(saved(tmp_path, content), **{name: enough})[:18] == ROWS


def test_an_option_of_another_format_is_refused():
    with pytest.raises(UserError, match="--sheet does not apply"):
        pairs(INPUTS / "clean.csv", sheet="Data")


def test_reading_a_csv_imports_no_heavy_library():
    code = (
        "import sys; from wordweft.datasets.tables import read_labelled; read_labelled(sys.argv[1]);"
        "print({'pandas', 'numpy', 'pyarrow', 'openpyxl'} & set(sys.modules))"
    )
    result = subprocess.run(
        [sys.executable, "-c", code, INPUTS / "clean.csv"], capture_output=True, text=True
    )
    assert result.stdout == "set()\n"
