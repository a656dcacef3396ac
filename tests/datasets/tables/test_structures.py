"""Lists and objects are read by a format's own keys, or the command stops. Its advice is followed."""

import json
import logging
import struct
import warnings
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_cases import CLASSES, STRICT, TAGS, choice, exported, pairs, streamed, studio_row, task
from tickets import INPUTS, LABELS, ROWS, TEXTS, as_csv, saved

from wordweft.datasets.tables import Expected, ReadOptions, read_labelled, read_texts, stream_rows
from wordweft.errors import UserError

pytestmark = pytest.mark.filterwarnings("error::wordweft.errors.WordweftWarning")

BY_CLASS = {label: [text for text, its in ROWS if its == label] for label in LABELS}
TAGGED = list(zip(TEXTS, TAGS, strict=True))


def document(folder, value):
    return saved(folder, json.dumps(value), "a.json")


def advised(path, advice, **options):
    """The pairs that are read by following the error's advice."""
    with pytest.raises(UserError, match=advice):
        read_labelled(path)
    return pairs(path, **options)


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
@pytest.mark.parametrize("keys", [("tag", "patterns"), ("intent", "examples"), ("name", "Sätze")])
def test_a_list_of_strings_is_that_many_texts_but_not_to_predict(tmp_path, name, keys):
    path = exported(tmp_path, name, [dict(zip(keys, each, strict=True)) for each in BY_CLASS.items()])
    assert (pairs(path), read_texts(path)) == (ROWS, TEXTS)
    assert read_labelled(path, keep_rows=True).row_numbers == [1] * 6 + [2] * 6 + [3] * 6
    with pytest.raises(UserError, match=r"holds .*I was charged.*a row for each text"):
        streamed(path)


def test_a_chatbots_replies_are_neither_texts_nor_labels(tmp_path):
    intents = [
        {"tag": label, "patterns": texts, "responses": [f"{text}, you say?" for text in texts], "context": []}
        for label, texts in BY_CLASS.items()
    ]
    assert pairs(document(tmp_path, {"intents": intents})) == ROWS


@pytest.mark.parametrize("key", ["text", "conversation"])
@pytest.mark.parametrize(
    "shape", [lambda t: [{"role": "user", "content": t}], lambda t: [[t]], lambda t: [t, 1], str.split]
)
def test_any_other_structure_is_no_text(tmp_path, key, shape):
    path = document(tmp_path, [{key: shape(text), "label": label} for text, label in ROWS])
    for read in (read_labelled, read_texts, streamed):
        with pytest.raises(UserError, match=r"holds '\[.*a list or an object") as error:
            read(path)
        assert "--" not in str(error.value)


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize(
    "shape",
    [
        lambda label: [[label, 0.9]],
        lambda label: [{"worker": "ann", "vote": label}],
        lambda label: [{"annotator": "ann", "label": label}],
        lambda label: [{"start": 0, "end": 4, "label": label}],
        lambda label: [{label: 3, "other": 1}],
        lambda label: [label, label, "other"],
        lambda label: [0.1, len(label) / 10],
    ],
)
def test_any_other_structure_is_no_label(tmp_path, name, multi_label, shape):
    path = exported(tmp_path, name, [{"text": text, "label": shape(label)} for text, label in ROWS])
    with pytest.raises(UserError, match=r"'label' .* holds .\[.*a list or an object") as error:
        pairs(path, multi_label=multi_label)
    assert "--" not in str(error.value)


@pytest.mark.parametrize("key", ["text", "label"])
def test_one_object_among_strings_is_not_read_as_a_blank(tmp_path, key):
    records = [{"text": text, "label": label} for text, label in ROWS]
    records[5][key] = {"en": "late"}
    with pytest.raises(UserError, match=f"""'{key}' in .* holds '{{"en": "late"}}'"""):
        pairs(document(tmp_path, records))


def test_a_wrapper_is_opened_and_an_unknown_document_gets_no_advice(tmp_path):
    examples = [{"text": text, "intent": label, "entities": []} for text, label in ROWS]
    assert pairs(document(tmp_path, {"rasa_nlu_data": {"common_examples": examples, "lookups": []}})) == ROWS
    assert pairs(document(tmp_path, {"version": 1, "intents": BY_CLASS})) == ROWS
    with pytest.raises(UserError, match="a list or an object"):
        pairs(document(tmp_path, {"version": "1.0", **BY_CLASS}))
    chats = [{"by": f"Person {n}", "chat": [{"says": t}], "label": c} for n, (t, c) in enumerate(ROWS)]
    with pytest.raises(UserError, match="looks like texts"):
        pairs(document(tmp_path, chats))


def test_a_label_with_a_low_score_does_not_apply(tmp_path):
    scored = [[{"label": c, "score": 0.8 if c == label else 0.1} for c in CLASSES] for label in LABELS]
    assert pairs(document(tmp_path, {"text": TEXTS, "labels": scored})) == ROWS


@pytest.mark.parametrize(
    "table",
    [
        ROWS,
        [{"text": text, "label": label} for text, label in ROWS],
        {"text": TEXTS, "label": LABELS},
        BY_CLASS,
    ],
)
@pytest.mark.parametrize("more", [{}, {"version": 2}])
def test_splits_are_tables(tmp_path, table, more):
    path = document(tmp_path, {"train": table, "test": table, **more})
    assert advised(path, "'train', 'test'.*--sheet", sheet="train") == ROWS


def test_an_object_of_lists_is_classes_only_if_every_item_is_a_string(tmp_path):
    assert advised(document(tmp_path, {"march": ROWS, "april": ROWS[:3]}), "--sheet", sheet="march") == ROWS
    assert pairs(document(tmp_path, {"classes": CLASSES, "data": ROWS})) == ROWS
    assert pairs(document(tmp_path, {"Anliegen": TEXTS, "labels": TAGS}), multi_label=True) == TAGGED
    numbers = [CLASSES.index(label) for label in LABELS]
    assert pairs(document(tmp_path, {"Anliegen": TEXTS, "Team": numbers}))[0] == (TEXTS[0], "1")
    with pytest.raises(UserError, match=r"'billing' in .* holds .*null"):
        pairs(document(tmp_path, BY_CLASS | {"billing": [None, *TEXTS[:5]]}))
    path = document(tmp_path, {"train": TEXTS, "test": TEXTS[:3]})
    with pytest.raises(UserError, match="--sheet"):
        read_texts(path)
    assert read_texts(path, ReadOptions(sheet="test")) == TEXTS[:3]


@pytest.mark.parametrize("name", ["question", "feedback"])
def test_lists_of_one_length_are_columns_only_if_one_can_be_the_labels(tmp_path, name):
    classes = {name if label == "billing" else label: texts for label, texts in BY_CLASS.items()}
    path = document(tmp_path, classes)
    assert pairs(path) == [(text, name if label == "billing" else label) for text, label in ROWS]
    assert read_texts(path, expected=Expected(classes=tuple(classes))) == TEXTS
    for key in (name, "Anliegen"):
        assert pairs(document(tmp_path, {key: TEXTS, "Abteilung": LABELS})) == ROWS
    path = document(tmp_path, {name: TEXTS, "answer": TEXTS[::-1]})
    assert read_texts(path, ReadOptions(text_column=name)) == TEXTS
    with pytest.raises(UserError, match="either columns with labels or classes"):
        pairs(path)


@pytest.mark.parametrize("name", ["a.json", "a.parquet"])
@pytest.mark.parametrize("key", ["votes", "labels"])
@pytest.mark.parametrize("others", [dict.fromkeys(CLASSES, 0), {"other": 1}, {}])
def test_an_object_of_counted_votes_is_shown_and_no_option_is_advised(tmp_path, name, key, others):
    path = exported(tmp_path, name, [{"Anliegen": text, key: others | {label: 3}} for text, label in ROWS])
    with pytest.raises(UserError, match=f"""'{key}' .* holds .*"billing": 3""") as error:
        pairs(path)
    assert "--" not in str(error.value)


def test_an_object_of_other_numbers_keeps_its_columns(tmp_path):
    rows = [{"text": text, "meta": {"stars": n % 3, "year": 2020 + n % 2}} for n, text in enumerate(TEXTS)]
    found = advised(document(tmp_path, rows), "'meta.stars'", label_column="meta.stars")
    assert [label for _, label in found] == ["0", "1", "2"] * 6


@pytest.mark.parametrize(
    "odd",
    [
        {"accept": [["billing"]], "answer": "accept"},
        {"accept": [{"id": "billing"}], "answer": "accept"},
        {"annotations": [{"id": "billing"}], "data": {"page": 1}},
        {"responses": {"topic": [{"user": "billing"}, {"status": "submitted"}]}, "_server_id": 1},
    ],
)
def test_a_tools_odd_structure_is_shown_and_not_called_damage(tmp_path, odd):
    with pytest.raises(UserError, match=r"holds '\[.*billing.*a list or an object"):
        pairs(document(tmp_path, [{"text": text, **odd} for text in TEXTS]))


def test_argillas_responses_as_pandas_writes_arrays(tmp_path):
    rows = [
        {"text": text, "_server_id": n, "topic.responses": f"['{label}' 'other' '{label}']"}
        for n, (text, label) in enumerate(ROWS)
    ]
    assert pairs(exported(tmp_path, "a.csv", rows)) == ROWS


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
@pytest.mark.parametrize("uploaded", ["label", "Category", "old"])
def test_label_studios_uploads_are_rivals_and_label_no_task(tmp_path, name, uploaded):
    rows = [
        {"annotation_id": n, "text": text, "team": label, uploaded: "xy"[n % 2]}
        for n, (text, label) in enumerate(ROWS)
    ]
    path = exported(tmp_path, name, [*rows, rows[0] | {"annotation_id": None, "text": "not done yet"}])
    assert advised(path, f"(?s)'team'.*'{uploaded}'.*--label-column", label_column="team") == ROWS
    assert read_labelled(path, expected=Expected(classes=tuple(CLASSES))).unlabeled == ["not done yet"]


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_label_studios_rows_for_one_task_vote(tmp_path, name):
    votes = [(0, "a"), (0, "b"), (0, "b"), (1, "a"), (1, "b"), (2, "a"), (3, "b")]
    rows = [studio_row(n, TEXTS[t], label) | {"id": t} for n, (t, label) in enumerate(votes)]
    data = read_labelled(exported(tmp_path, name, rows), keep_rows=True)
    assert (data.labels, data.row_numbers, data.unlabeled) == (["b", "a", "b"], [1, 6, 7], [TEXTS[1]])


def test_a_choice_is_whole_beside_another_files_separators(tmp_path):
    answers = ["Food, drink", {"choices": ["Food, drink", "Travel"]}]
    first = exported(tmp_path, "a.json", list(map(studio_row, range(2), TEXTS, answers)))
    second = saved(tmp_path, as_csv([("text", "label"), (TEXTS[2], "Home; Travel")]))
    labels = read_labelled([first, second], ReadOptions(multi_label=True)).labels
    assert labels == [("Food, drink",), ("Food, drink", "Travel"), ("Home", "Travel")]
    tasks = [task(n, text, {"result": [choice([label])]}) for n, (text, label) in enumerate(ROWS)]
    assert (
        pairs([exported(tmp_path, "b.json", tasks), INPUTS / "clean.csv"], label_column="topic") == ROWS * 2
    )


def asked(text, label, answer):
    return {"text": text, "label": label, "answer": answer, "_input_hash": len(text)}


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_prodigys_passes_are_merged_by_text(tmp_path, name):
    tags = [*TAGGED, ("none of these", ())]
    rows = [asked(t, c, "accept" if c in ls else "reject") for c in CLASSES for t, ls in tags]
    rows += [asked("half asked", "billing", "reject"), asked("half asked", "urgent", "ignore")]
    rows += [asked(TEXTS[0], "billing", answer) for answer in ("reject", "accept")]  # Two more annotators.
    with pytest.warns(UserWarning, match="No label applies to 1 row"):
        assert advised(path := exported(tmp_path, name, rows), "--multi-label", multi_label=True) == tags
        assert read_labelled(path, ReadOptions(multi_label=True)).unlabeled == ["half asked"]
    rows = [asked(text, c, "accept" if c == label else "reject") for c in CLASSES for text, label in ROWS]
    data = read_labelled(exported(tmp_path, name, rows))
    assert (data.texts, data.labels, data.unlabeled) == (TEXTS, LABELS, [])


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
@pytest.mark.parametrize("kind", [int, str])
def test_prodigys_numbered_options_are_named_by_their_texts(tmp_path, name, kind):
    def row(text, labels, shown):
        options = [{"id": kind(n), "text": label} for n, label in enumerate(shown)]
        chosen = [option["id"] for option in options if option["text"] in labels]
        return {"text": text, "options": options, "accept": chosen, "answer": "accept"}

    rows = [row(text, labels, CLASSES[:: (-1) ** len(text)]) for text, labels in TAGGED]
    assert pairs(exported(tmp_path, name, rows), multi_label=True) == TAGGED
    rows = [row(text, labels, shown) for shown in (CLASSES[:2], CLASSES[2:]) for text, labels in TAGGED]
    assert pairs(exported(tmp_path, name, rows), multi_label=True) == TAGGED


def test_prodigys_annotators_vote_on_a_choice(tmp_path):
    votes = zip([0, 0, 0, 1, 2, 2], "abbaab", strict=True)
    rows = [{"text": TEXTS[n], "accept": [label], "answer": "accept"} for n, label in votes]
    data = read_labelled(exported(tmp_path, "a.jsonl", rows))
    assert (data.labels, data.unlabeled) == (["b", "a"], [TEXTS[2]])


@pytest.mark.parametrize("comments", [{"Comments": ""}, {}])
def test_doccano_joins_before_a_digit_too(tmp_path, comments):
    tags = [tuple(f"{CLASSES.index(label)}-{label}" for label in labels) for labels in TAGS]
    rows = [{"text": text, "label": "#".join(ls), **comments} for text, ls in zip(TEXTS, tags, strict=True)]
    path = exported(tmp_path, "a.csv", rows)
    assert [labels for _, labels in advised(path, "--multi-label", multi_label=True)] == tags
    assert pairs(path, exact_labels=True)[1][1] in ("1-billing, 3-urgent", "1-billing#3-urgent")


def test_doccanos_labels_may_end_in_its_separator(tmp_path):
    rows = [{"text": t, "label": c, "Comments": ""} for t, c in zip(TEXTS, ["C#", "C##Go"], strict=False)]
    assert pairs(exported(tmp_path, "a.csv", rows), multi_label=True)[1][1] == ("C#", "Go")


@pytest.mark.parametrize("first", ["not labelled", "not labelled, yet", None])
def test_doccanos_fasttext_is_one_column_of_csv(tmp_path, first):
    rows = [('Hello,\nit says "late"', ("delivery",)), *TAGGED]
    lines = [
        " ".join(f"__label__{label}" for label in labels)
        + f" {text} "
        + "__comment__see, this" * (n % 3 == 1)
        for n, (text, labels) in enumerate([*([(first, ())] if first else []), *rows])
    ]
    path = saved(tmp_path, as_csv([line] for line in lines), "a.txt")
    assert advised(path, "--multi-label", multi_label=True) == rows
    assert read_labelled(path, ReadOptions(multi_label=True)).unlabeled == ([first] if first else [])


ARGILLA = {
    "nested": lambda text, votes: {
        "fields": {"text": text},
        "suggestions": {"label": {"value": "wrong", "score": 0.9, "agent": None}},
        "responses": {"label": [{"value": v, "status": s} for v, s in votes]} if votes else {},
    },
    "flat": lambda text, votes: {
        "text": text,
        "_server_id": text[:9],
        "label.suggestion": "wrong",
        "label.responses": [value for value, _ in votes] or None,
        "label.responses.status": [status for _, status in votes] or None,
    },
    "first version": lambda text, votes: {
        "text": text,
        "label": [{"user_id": None, "value": value, "status": status} for value, status in votes],
        "label-suggestion": "wrong",
        "label-suggestion-metadata": {"agent": "a model"},
    },
}


@pytest.mark.parametrize("form", ARGILLA)
@pytest.mark.parametrize("name", ["a.json", "a.parquet"])
def test_argillas_submitted_responses_vote(tmp_path, form, name):
    a, b = ("a", "submitted"), ("b", "submitted")
    votes = [[a], [a, b, b], [("a", "discarded"), ("a", "draft"), b], [a, b], []]
    data = read_labelled(exported(tmp_path, name, list(map(ARGILLA[form], TEXTS, votes))))
    assert (data.texts, data.labels, data.unlabeled) == (TEXTS[:3], ["a", "b", "b"], TEXTS[3:5])
    votes = [[(list(labels), "submitted"), (list(labels[::-1]), "submitted")] for labels in TAGS]
    path = exported(tmp_path, name, list(map(ARGILLA[form], TEXTS, votes)))
    assert advised(path, "--multi-label", multi_label=True) == TAGGED
    with pytest.raises(UserError, match=r"Label some"):
        read_labelled(exported(tmp_path, "b.json", [ARGILLA[form](text, []) for text in TEXTS]))


@pytest.mark.parametrize(
    "write", [float, "{:E}".format, "{:.0%}".format, lambda s: str(s or "NA").replace(".", ",")]
)
@pytest.mark.parametrize("nested", [False, True])
def test_shares_of_votes_are_labels_from_a_half(tmp_path, caplog, write, nested):
    shares = [
        {c: write([0.5, 0.8, 1][n % 3] if c in ls else [0, 0.49][n % 2]) for c in CLASSES}
        for n, ls in enumerate(TAGS)
    ]
    rows = [{"text": t, **({"cats": s} if nested else s)} for t, s in zip(TEXTS, shares, strict=True)]
    path = exported(tmp_path, "a.jsonl" if nested else "a.csv", rows)
    with caplog.at_level(logging.INFO, "wordweft"):
        assert advised(path, "shares of votes.*--multi-label", multi_label=True) == TAGGED
    assert "from 0.5 up" in caplog.text


def test_the_number_of_voters_beside_their_shares_is_no_label(tmp_path):
    rows = [
        {"text": text, **{c: 0.75 if c in ls else 0 for c in CLASSES}, "annotator_count": 4 + n % 2}
        for n, (text, ls) in enumerate(TAGGED)
    ]
    assert advised(exported(tmp_path, "a.csv", rows), "shares.*--multi-label", multi_label=True) == TAGGED


def test_scores_beside_the_labels_are_not_labels(tmp_path):
    rows = [{"text": t, "team": c, "p": n / 20, "q": n / 40} for n, (t, c) in enumerate(ROWS)]
    assert pairs(exported(tmp_path, "a.csv", rows)) == ROWS
    rows = [row | {"team": int(row["team"] == "billing")} for row in rows]
    assert [label for _, label in pairs(exported(tmp_path, "a.csv", rows))] == ["1"] * 6 + ["0"] * 12
    rows = [{"text": t, **{c: int(c in ls) for c in CLASSES}, "weight": 0.7} for t, ls in TAGGED]
    assert pairs(exported(tmp_path, "a.csv", rows), multi_label=True) == TAGGED


def repacked(old, new, changes):
    with zipfile.ZipFile(old) as before, zipfile.ZipFile(new, "w") as after:
        for member in before.namelist():
            content = before.read(member)
            for change in changes.items():
                content = content.replace(*change)
            after.writestr(member, content)
    return new


@pytest.mark.parametrize("changes", [STRICT, {b"</fills>": b"<fill/></fills>"}], ids=["strict", "fill"])
def test_an_error_cell_of_an_unusual_xlsx_is_kept(tmp_path, changes):
    book, rows = openpyxl.Workbook(), [[text, ["#N/A", "#DIV/0!"][n % 2]] for n, text in enumerate(TEXTS)]
    for row in [["text", "note"], *rows]:
        book.active.append(row)
    book.save(tmp_path / "plain.xlsx")
    assert streamed(repacked(tmp_path / "plain.xlsx", tmp_path / "a.xlsx", changes))[1] == rows


@pytest.mark.parametrize("stored", ['"string" office:string-value=""', '"float" office:value="0"'])
def test_an_error_cell_of_an_ods_file_is_kept(tmp_path, stored):
    cell = '"string" calcext:value-type="string"><text:p>Courier left the parcel in the rain'
    error = f'{stored} calcext:value-type="error"><text:p>#N/A'
    path = repacked(INPUTS / "report.ods", tmp_path / "a.ods", {cell.encode(): error.encode()})
    assert sum(row.count("#N/A") for row in streamed(path)[1]) == 1


def test_an_error_cell_of_an_xls_file_is_kept(tmp_path):
    eighteen, not_available = bytes.fromhex("0f000000000000003240"), bytes.fromhex("0f0002002a000000ffff")
    content = (INPUTS / "report.xls").read_bytes()
    assert content.count(eighteen) == 1  # The saved value of its total.
    columns, rows = streamed(INPUTS / "report.xls")
    rows[-1][rows[-1].index("18")] = "#N/A"
    content = content.replace(eighteen, not_available)
    assert streamed(saved(tmp_path, content, "a.xls")) == (columns, rows)
    another_sheet = bytes.fromhex("0908100000061000").ljust(512, b"\0")  # As in an embedded workbook.
    with pytest.raises(UserError, match=r"error cells.*Save it as \.xlsx"):
        streamed(saved(tmp_path, content + another_sheet, "b.xls"))


def test_an_error_cell_of_an_xlsb_file_is_kept(tmp_path):
    def record(kind, body=b""):
        sevens = [[n & 127 | 128, n >> 7] if n > 127 else [n] for n in (kind, len(body))]
        return bytes([*sevens[0], *sevens[1]]) + body

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    long = "my parcel is late " * 9
    cells = [
        [(6, wide("text")), (6, wide("note"))],
        [(6, wide(long)), (3, b"\x2a")],  # A constant.
        [(6, wide("the bill")), (11, b"\x07" + bytes(10))],  # A formula's saved value.
    ]
    rows = b"".join(
        record(0, struct.pack("<I", row) + bytes(13))
        + b"".join(record(kind, struct.pack("<II", at, 0) + body) for at, (kind, body) in enumerate(each))
        for row, each in enumerate(cells)
    )
    size, title = (
        record(148, struct.pack("<4I", 0, 2, 0, 1)),
        record(156, bytes(8) + wide("r1") + wide("Data")),
    )
    links = '<Relationships><Relationship Id="r1" Target="worksheets/sheet1.bin"/></Relationships>'
    with zipfile.ZipFile(tmp_path / "a.xlsb", "w") as book:
        book.writestr("[Content_Types].xml", "<Types/>")
        book.writestr("xl/_rels/workbook.bin.rels", links)
        book.writestr("xl/workbook.bin", title + record(144) + record(132))
        book.writestr("xl/worksheets/sheet1.bin", record(129) + size + record(145) + rows + record(146))
    assert streamed(tmp_path / "a.xlsb") == (["text", "note"], [[long, "#N/A"], ["the bill", "#DIV/0!"]])


KEYS = st.sampled_from(
    [
        "text",
        "label",
        "labels",
        "data",
        "train",
        "test",
        "choices",
        "cats",
        "name",
        "value",
        "id",
        "answer",
        "accept",
        "options",
        "annotation_id",
        "annotations",
        "result",
        "Comments",
        "responses",
        "fields",
        "_server_id",
        "a",
    ]
)
SCALARS = st.sampled_from([None, True, 0, 1, 7, 0.5, "a", "accept", "my parcel is late", "cut \ud83d short"])
VALUES = st.recursive(
    SCALARS, lambda v: st.lists(v, max_size=3) | st.dictionaries(KEYS, v, max_size=3), max_leaves=6
)
TOOLS = [
    {},
    {"answer": "accept"},
    {"answer": "accept", "accept": [0]},
    {"annotation_id": 1},
    {"Comments": []},
]
RECORDS = st.fixed_dictionaries({"text": SCALARS | VALUES, "label": VALUES}, optional={"options": VALUES})
TABLES = st.builds(
    lambda rows, tool: [row | tool for row in [{"text": "the bill", "label": "b"}, *rows]],
    st.lists(RECORDS, max_size=2),
    st.sampled_from(TOOLS),
)
ARRAYS = st.lists(st.lists(VALUES, min_size=2, max_size=2), max_size=3)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(TABLES | ARRAYS | st.dictionaries(KEYS, TABLES | VALUES, max_size=3), st.booleans(), st.booleans())
def test_no_text_or_label_spells_a_structure(tmp_path_factory, value, multi_label, exact_labels):
    """No string in these files has a bracket, so any that comes out is of our own making."""
    path = saved(tmp_path_factory.getbasetemp(), json.dumps(value), "any.json")
    options = ReadOptions(multi_label=multi_label, exact_labels=exact_labels)

    def labelled():
        data = read_labelled(path, options)
        return [*data.texts, *data.unlabeled, *map("".join, data.labels)]

    def stream():
        with stream_rows(path) as rows:
            return [text for _, texts in rows.batches() for text in texts]

    for read in (labelled, stream, lambda: read_texts(path)):
        with warnings.catch_warnings(action="ignore"):
            try:
                found = read()
            except UserError:
                continue
        assert not set("".join(found)) & set("[]{}")


def test_columns_of_counted_votes_are_sent_to_shares(tmp_path):
    def written(most):
        return [{"text": text, **{c: most * (c in ls) for c in CLASSES}} for text, ls in TAGGED]

    with pytest.raises(UserError, match="votes, fill them with shares from 0 to 1 and pass --multi-label"):
        read_labelled(exported(tmp_path, "a.csv", written(3)))
    assert pairs(exported(tmp_path, "b.csv", written(0.75)), multi_label=True) == TAGGED


@pytest.mark.parametrize("share", [lambda n: 1, lambda n: 0.5 + n / 50], ids=["bits", "shares"])
@pytest.mark.parametrize("slip", ["tbd", "-", 5, 1.2, "total"])
def test_a_slip_or_a_total_among_label_columns_is_named_and_no_label_is_lost(tmp_path, share, slip):
    rows = [
        {
            "text": text,
            **{c: share(n) if c in ls else share(n) % 0.5 for c in CLASSES},
            "note": "ok" * (n == 2),
        }
        for n, (text, ls) in enumerate(TAGGED)
    ]
    totals = {c: sum(row[c] for row in rows) for c in CLASSES}
    rows.append(rows[0] | {"text": "Total", **totals} if slip == "total" else rows[0] | {CLASSES[1]: slip})
    with pytest.raises(UserError, match=r"in line 20, among values from 0 to 1.*--skip-row 20"):
        read_labelled(path := exported(tmp_path, "a.csv", rows), ReadOptions(multi_label=True))
    assert pairs(path, multi_label=True, skip_row=(20,)) == TAGGED
    with pytest.raises(UserError, match=r"in row 19, .*delete that row\. Or"):
        read_labelled(exported(tmp_path, "a.jsonl", rows), ReadOptions(multi_label=True))


@pytest.mark.parametrize(
    ("title", "one", "slips", "other"),
    [
        ("{}", 0.6, 2, ""),
        ("{}", 1, 2, ""),
        ("{}", 1, 1, "en de"),
        ("label_{}", 1, 1, ""),
        ("cats.{}", 1, 1, ""),
    ],
)
def test_slips_lose_no_label_whatever_the_columns_are_called(tmp_path, title, one, slips, other):
    def row(n, text, labels):
        cells = {title.format(c): one * (c in labels) + (n / 100 if one < 1 else 0) for c in CLASSES}
        return {"text": text, **cells, "language": other[n % 2 * 3 :][:2]}

    rows = [row(n, *each) for n, each in enumerate(TAGGED)]
    rows += [rows[n] | {title.format("billing"): "-"} for n in range(slips)]
    path, skipped = exported(tmp_path, "a.csv", rows), tuple(range(20, 20 + slips))
    for done, line in enumerate(skipped):
        with pytest.raises(UserError, match=f"billing' of .* has '-' .*--skip-row {line}"):
            read_labelled(path, ReadOptions(multi_label=True, skip_row=skipped[:done]))
    found = pairs(path, multi_label=True, skip_row=skipped, label_column="0/1 columns" if other else None)
    assert [(text, tuple(each.removeprefix("label_") for each in ls)) for text, ls in found] == TAGGED


def test_one_row_with_more_voters_is_no_slip(tmp_path):
    rows = [
        {"text": text, **{c: 0.75 * (c in ls) for c in CLASSES}, "annotators": 1 + (n == 3)}
        for n, (text, ls) in enumerate(TAGGED)
    ]
    assert pairs(exported(tmp_path, "a.csv", rows), multi_label=True) == TAGGED


@pytest.mark.parametrize(
    ("name", "usual", "rare"), [("class", "01", "2"), ("version", "11", "2"), ("team", ["NA"] * 2, "billing")]
)
def test_a_column_that_could_not_join_the_flags_stays_a_rival(tmp_path, name, usual, rare):
    rival = "sentiment" if name == "class" else "spam"
    rows = [{"text": t, rival: n // 9, name: usual[n % 2] if n != 5 else rare} for n, t in enumerate(TEXTS)]
    found = advised(
        exported(tmp_path, "a.csv", rows), f"may be in '{rival}'.* or '{name}'", label_column=rival
    )
    assert [label for _, label in found] == ["0"] * 9 + ["1"] * 9
