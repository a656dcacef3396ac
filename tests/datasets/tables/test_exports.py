"""The tickets as labelling tools export them."""

import json

import pytest
from table_cases import CLASSES, ONE, TAGS, choice, exported, studio_row, task
from tickets import LABELS, ROWS, TEXTS, as_csv, saved

from wordweft.datasets.tables import Expected, ReadOptions, read_labelled, read_texts
from wordweft.errors import UserError

pytestmark = pytest.mark.filterwarnings("error::wordweft.errors.WordweftWarning")


def bits(labels, kind=int):
    return {name: kind(name in labels) for name in CLASSES}


EXPORTS = {
    "studio.json": lambda n, text, ls: task(n, text, {"result": [choice(ls)], "was_cancelled": False}),
    "studio_old.json": lambda n, text, ls: task(n, text, {"result": [choice(ls)]}, key="completions"),
    "studio_min.json": lambda n, text, ls: studio_row(n, text, {"choices": ls} if ls[1:] else ls[0]),
    "studio.csv": lambda n, text, ls: studio_row(n, text, json.dumps({"choices": ls}) if ls[1:] else ls[0]),
    "studio_old.csv": lambda n, text, ls: studio_row(n, text, {"choices": ls} if ls[1:] else ls[0]),
    "prodigy.jsonl": lambda n, text, ls: {
        "text": text,
        "options": [{"id": name, "text": name} for name in CLASSES],
        "accept": ls,
        "answer": "accept",
        "_session_id": f"tickets-{n % 2}",
    },
    "doccano.csv": lambda n, text, ls: {"id": n, "text": text, "label": "#".join(ls), "Comments": ""},
    "doccano_old.csv": lambda n, text, ls: {"id": n, "data": text, "label": "#".join(ls)},
    "doccano.jsonl": lambda n, text, ls: {"id": n, "text": text, "label": ls, "Comments": []},
    "spacy.jsonl": lambda n, text, ls: {"text": text, "cats": bits(ls, float)},
    "spacy_sparse.jsonl": lambda n, text, ls: {"text": text, "cats": dict.fromkeys(ls, True)},
    "spacy_pairs.json": lambda n, text, ls: [text, {"cats": bits(ls)}],
    "spacy.csv": lambda n, text, ls: {"text": text, "cats": bits(ls, float)},
    "spacy_lists.jsonl": lambda n, text, ls: {
        "text": text,
        "cats": [{"label": name, "value": bit} for name, bit in bits(ls).items()],
    },
    "columns.csv": lambda n, text, ls: {"id": n, "Anliegen": text, **bits(ls)},
    "truths.csv": lambda n, text, ls: {**bits(ls, bool), "text": text},
    "struct.parquet": lambda n, text, ls: {"text": text, "labels": bits(ls)},
    "nested.parquet": lambda n, text, ls: {"data": {"text": text}, "meta": {"by": n % 2, "a": {"label": ls}}},
    "objects.parquet": lambda n, text, ls: {
        "text": text,
        "tags": [{"name": name, "score": 1} for name in ls],
    },
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_needs_no_option_but_multi_label(tmp_path, name):
    def written(labels):
        return exported(tmp_path, name, list(map(EXPORTS[name], range(18), TEXTS, map(list, labels))))

    data = read_labelled(path := written(ONE))
    assert (data.texts, data.labels) == (TEXTS, LABELS)
    model = Expected(text_column=data.text_column, label_column=data.label_column, classes=tuple(CLASSES))
    assert read_labelled(path, expected=model).labels == LABELS
    assert read_texts(path, expected=Expected(text_column="Message")) == TEXTS
    data = read_labelled(path := written(TAGS), ReadOptions(multi_label=True))
    assert (data.texts, data.labels) == (TEXTS, TAGS)
    with pytest.raises(UserError, match=r"several labels.*--multi-label"):
        read_labelled(path)


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet"])
@pytest.mark.parametrize("kind", [int, float, bool])
def test_a_list_of_0_and_1_names_its_labels_by_place(tmp_path, name, kind):
    for tags, multi_label in ((ONE, False), (TAGS, True)):
        records = [
            {"text": t, "label": list(bits(ls, kind).values())} for t, ls in zip(TEXTS, tags, strict=True)
        ]
        found = read_labelled(exported(tmp_path, name, records), ReadOptions(multi_label=multi_label)).labels
        places = [tuple(str(CLASSES.index(label)) for label in labels) for labels in tags]
        assert found == (places if multi_label else [place for (place,) in places])


def test_a_row_of_zeros_has_no_class_and_a_named_column_of_them_is_read_alone(tmp_path):
    records = [{"text": text, **bits(ls)} for text, ls in zip(TEXTS, [*ONE[:17], ()], strict=True)]
    path = exported(tmp_path, "a.csv", records)
    with pytest.raises(UserError, match=r"no 1.*--multi-label"):
        read_labelled(path)
    data = read_labelled(path, ReadOptions(label_column="billing"), keep_rows=True)
    assert (data.labels, data.columns) == (["1"] * 6 + ["0"] * 12, ["text", *CLASSES])
    assert data.rows[0] == [TEXTS[0], "0", "1", "0", "0"]


@pytest.mark.parametrize("column", [None, "label"])
def test_prodigy_gives_only_accepted_rows_a_label(tmp_path, column):
    answers = ["accept", "reject", "accept", "ignore", "accept", "accept"] * 3
    records = [{"text": t, "label": label, "answer": a} for (t, label), a in zip(ROWS, answers, strict=True)]
    data = read_labelled(exported(tmp_path, "a.jsonl", records), ReadOptions(label_column=column))
    retyped = [records[0] | {"answer": "Accept "}, records[1] | {"answer": "unsure"}, *records[2:]]
    assert read_labelled(exported(tmp_path, "b.jsonl", retyped)).labels == data.labels
    accepted = [row for row, answer in zip(ROWS, answers, strict=True) if answer == "accept"]
    assert (list(zip(data.texts, data.labels, strict=True)), len(data.unlabeled)) == (accepted, 6)
    data = read_labelled(exported(tmp_path, "a.jsonl", [record | {"label": "late"} for record in records]))
    assert data.labels == [answer for answer in answers if answer != "ignore"]


def test_label_studios_annotators_and_questions(tmp_path):
    a, b = ({"result": [choice([label])]} for label in "ab")
    annotations = [
        [a, b, b],
        [a | {"ground_truth": True}, b, b],
        [a | {"was_cancelled": True}, b],
        [a, b],
        [],
    ]
    tasks = [task(n, TEXTS[n], *each) for n, each in enumerate(annotations)]
    data = read_labelled(exported(tmp_path, "a.json", tasks))
    assert (data.labels, data.unlabeled) == (["b", "a", "b"], TEXTS[3:5])
    results = [[choice(ls, "team"), choice(["xy"[n % 2]], "mood")] for n, ls in enumerate(ONE)]
    path = exported(tmp_path, "a.json", [task(n, TEXTS[n], {"result": r}) for n, r in enumerate(results)])
    with pytest.raises(UserError, match=r"(?s)'team'.*'mood'.*--label-column"):
        read_labelled(path)
    assert read_labelled(path, ReadOptions(label_column="team")).labels == LABELS
    with pytest.raises(UserError, match="looks like labels"):
        read_labelled(exported(tmp_path, "a.json", [task(n, text) for n, text in enumerate(TEXTS)]))


def test_doccanos_empty_list_is_unlabelled_and_its_spans_are_refused(tmp_path):
    records = [{"text": t, "label": ls, "Comments": []} for t, ls in zip(TEXTS, [[], *TAGS[1:]], strict=True)]
    multi = ReadOptions(multi_label=True)
    assert read_labelled(exported(tmp_path, "a.jsonl", records), multi).unlabeled == TEXTS[:1]
    with pytest.raises(UserError, match=r"ORG.*a whole text's labels"):
        read_labelled(exported(tmp_path, "a.jsonl", [r | {"label": [[0, 2, "ORG"]]} for r in records]), multi)


@pytest.mark.parametrize("question", ["choice", "sentiment"])
def test_uploaded_labels_do_not_pass_for_those_of_label_studio(tmp_path, question):
    rows = [(n, 1, label, "xy"[n % 2], text) for n, (text, label) in enumerate(ROWS)]
    path = saved(tmp_path, as_csv([("annotation_id", "annotator", question, "label", "text"), *rows]))
    with pytest.raises(UserError, match=f"(?s)'{question}'.*'label'.*--label-column"):
        read_labelled(path)
    assert read_labelled(path, ReadOptions(label_column=question)).labels == LABELS


@pytest.mark.parametrize("error", ["#NV", "#N/D", "#Н/Д", "#WERT!", "#¿NOMBRE?", "#NULL!"])
def test_a_spreadsheets_error_is_no_class_in_any_language(tmp_path, error):
    with pytest.warns(UserWarning, match="read as unlabelled"):
        data = read_labelled(saved(tmp_path, as_csv([("text", "label"), *ROWS, ("who knows", error)])))
    assert (data.labels, data.unlabeled) == (LABELS, ["who knows"])


def test_a_class_may_begin_with_another_and_a_comma(tmp_path):
    answers = [{"billing": "Yes", "delivery": "Yes, partly", "account": "No"}[label] for label in LABELS]
    rows = [("text", "label"), *zip(TEXTS, answers, strict=True)]
    assert read_labelled(saved(tmp_path, as_csv(rows))).labels == answers
    with pytest.raises(UserError, match="--multi-label"):
        read_labelled(saved(tmp_path, as_csv([*rows, ("who knows", "No, partly")])))


def test_libsvms_numbers_are_no_texts(tmp_path):
    with pytest.raises(UserError, match="Export it as CSV"):
        read_labelled(saved(tmp_path, "".join(f"{n % 2} 1:0.{n} 4:1\n" for n in range(20)), "train.txt"))
