"""Separators, quotes, headers and ragged rows."""

import contextlib
import csv
import random
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tickets import INPUTS, ROWS, as_csv, saved

from wordweft.datasets.tables import ReadOptions, read_labelled, read_texts, stream_rows
from wordweft.errors import UserError, WordweftWarning

pytestmark = pytest.mark.filterwarnings("error::wordweft.errors.WordweftWarning")

HEADER = ("text", "label")
MANY = [(f"ticket number {n} is late", ["billing", "delivery"][n % 2]) for n in range(1200)]


def pairs(folder, content, **options):
    data = read_labelled(saved(folder, content), ReadOptions(**options))
    return list(zip(data.texts, data.labels, strict=True))


def unquoted(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def random_table(draw):
    """The bytes of a table in a random dialect, and the texts and labels that it holds."""
    words = ["parcel", "late", "refund", "card", "café", "Zürich", "never", "the", "my", "27", "€40"]
    marks = [", ", "; ", " | ", ' "', '" ', "'s ", " '", "\n", "\r\n", "\t", ",", " \\ ", ": "]
    classes = draw.choice(
        [
            ["billing", "delivery", "account"],
            ["0", "1"],
            ["Not urgent", "Très urgent"],
            ["question", "comment"],
        ]
    )
    rows = []
    for number in range(draw.randint(9, 40)):
        parts = [
            draw.choice(words) + (draw.choice(marks) if draw.random() < 0.15 else " ")
            for _ in range(draw.randint(5, 14))
        ]
        text = (
            draw.choice(["", "", "", '"', "'"])
            + "".join(parts)
            + draw.choice(words)
            + draw.choice(["", "", "?", '"'])
        )
        rows.append(
            {
                "text": text,
                "label": classes[number % len(classes)],
                "id": str(100 + number),
                "date": f"2024-03-{draw.randint(10, 28)}",
                "": "",
            }
        )
    columns = ["text", "label", *draw.sample(["id", "date", ""], draw.randint(0, 3))]
    draw.shuffle(columns)
    table = [[row[column] for column in columns] for row in rows]
    for _ in range(draw.choice([0, 0, 2])):
        table.insert(draw.randint(1, len(table)), draw.choice([[], [""] * len(columns)]))
    header = draw.choice(
        [None, ("Text", "Label"), ("Anliegen", "Abteilung"), ("Réclamation du client", "Service")]
    )
    if header:
        named = dict(zip(HEADER, header, strict=True))
        title = draw.choice([[], [], [["Tickets, March"], []], [["Export"] + [""] * (len(columns) - 1)]])
        table = [*title, [named.get(column, column) for column in columns], *table]
    content = as_csv(
        table,
        delimiter=draw.choice(",;\t|"),
        quotechar=draw.choice('"""\''),
        quoting=draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator="\r\n",
    )
    encoding = draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return content.encode(encoding), [(row["text"], row["label"]) for row in rows]


@pytest.mark.parametrize("seed", range(4))
def test_a_table_in_a_random_dialect_reads_back(tmp_path, seed):
    draw = random.Random(seed)
    for _ in range(60):
        content, expected = random_table(draw)
        assert pairs(tmp_path, content) == expected, content


def survives(path):
    """Any content gives even rows or a short UserError, and nothing else."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with contextlib.suppress(UserError), stream_rows(path) as source:
            for rows, _ in source.batches():
                assert {len(row) for row in rows} == {len(source.table.columns)}
        try:
            data = read_labelled(path)
        except UserError as error:
            assert str(error).count("\n") <= 1
        else:
            assert len(data.texts) == len(data.labels) > 0


PIECES = [
    *(*",;\t|\"'\\\n\n\r []{}:0", "text", "label", "a", "some more words here", "__label__", "sep=", "```"),
    *(":::", "é", "語", "\0", "\ufeff", "\uffff", "1,000", '"text":', "null", "---"),
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=40), st.sampled_from(["utf-8", "utf-16-le", "cp932"]))
def test_fuzzed_text_never_crashes(tmp_path_factory, pieces, encoding):
    survives(saved(tmp_path_factory.getbasetemp(), "".join(pieces).encode(encoding, "replace")))


def damaged(draw, content):
    content = bytearray(content)
    for _ in range(draw.randint(1, 6)):
        start = draw.randrange(len(content) + 1)
        new = draw.choice([b"", draw.randbytes(2), draw.choice(PIECES).encode()])
        content[start : start + draw.choice([0, 1, 5, 200])] = new
    return bytes(content)


def test_damaged_files_never_crash(tmp_path):
    draw = random.Random(0)
    for path in sorted(INPUTS.glob("[a-z]*")) * 6:
        survives(saved(tmp_path, damaged(draw, path.read_bytes()), path.name))


@pytest.mark.parametrize(
    "content",
    [
        "sep=;\n" + as_csv([HEADER, *ROWS], delimiter=";"),
        "```csv\n" + as_csv([HEADER, *ROWS]) + "```\n",
        "# exported, by hand\n# for the March review\n" + as_csv([HEADER, *ROWS]),
        "Exported,2024-03-01\nSource,Help desk\n\n" + as_csv([("Anliegen", "Abteilung"), *ROWS]),
        as_csv([("Ticket", ""), HEADER, *ROWS]),
        as_csv([("What went wrong with your order?", "Category"), *ROWS]),
        as_csv([("お問い合わせ", "部署"), *ROWS]),
        as_csv([("0", "1"), *ROWS]),
        as_csv([("", *HEADER), *((n, *row) for n, row in enumerate(ROWS))]),
        as_csv([HEADER, *((n, *row) for n, row in enumerate(ROWS))]),
        as_csv([HEADER, *((*row, "") for row in ROWS)]),
        as_csv([("v1", "v2", "", ""), *((label, text, "", "") for text, label in ROWS)]),
        as_csv([HEADER, *ROWS], lineterminator="\r"),
        as_csv([HEADER, *ROWS], delimiter="^"),
        as_csv([(text, "", label) for text, label in [HEADER, *ROWS]]),
        as_csv([(f"Mon Apr 06 22:19:{n:02} PDT 2009", *row) for n, row in enumerate(ROWS)]),
        unquoted([HEADER, *ROWS], ":::"),
        "".join('"{}","{}"\n'.format(text.replace('"', '\\"'), label) for text, label in [HEADER, *ROWS]),
        "".join('"{}", {}\n'.format(text.replace('"', '""'), label) for text, label in ROWS),
        "|text|label|\n|---|---|\n" + "".join(f"|{text}|{label}|\n" for text, label in ROWS),
    ],
    ids=range(20),
)
def test_ordinary_forms(tmp_path, content):
    assert pairs(tmp_path, content) == ROWS


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("header", [[HEADER], []])
@pytest.mark.parametrize("order", [1, -1])
def test_unquoted_separators_stay_in_the_text(tmp_path, separator, header, order):
    rows = [*ROWS, ("Well, yes; the card, the app; both fail", "billing")]
    with pytest.warns(WordweftWarning, match="separators outside quotes"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*do not pair up")
        assert pairs(tmp_path, unquoted([row[::order] for row in header + rows], separator)) == rows


def test_a_quoted_cell_among_spaced_ones(tmp_path):
    lines = [f"{label}, {text}\n" for text, label in [HEADER, *MANY[:20]]] + ['billing,"two\nlines"\n'] * 5
    assert pairs(tmp_path, "".join(lines)) == [*MANY[:20], *[("two\nlines", "billing")] * 5]


def test_quotes_that_were_never_escaped(tmp_path):
    with pytest.warns(WordweftWarning, match="do not pair up"):
        assert pairs(tmp_path, "".join(f'"{text}","{label}"\n' for text, label in [HEADER, *ROWS])) == ROWS


@pytest.mark.parametrize("separator", ",\t")
def test_a_stray_quote_far_down_swallows_nothing(tmp_path, separator):
    rows = [*MANY, ('"Out for delivery', "delivery"), *MANY[:300], ('A 27"', "delivery")]
    with pytest.warns(WordweftWarning, match="line 1,202"):
        assert pairs(tmp_path, unquoted([HEADER, *rows], separator)) == rows


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("order", [1, -1])
def test_quotes_that_may_join_rows_are_refused(tmp_path, separator, order):
    rows = [*MANY[:9], ('"Out for delivery', "delivery"), *MANY[9:12], ('The screen is 27"', "billing")]
    content = unquoted([row[::order] for row in [HEADER, *rows]], separator)
    with pytest.raises(UserError, match=r"Line 11 .* 5 rows.*--quoting"):
        pairs(tmp_path, content)
    assert pairs(tmp_path, content, quoting="none") == rows
    assert len(pairs(tmp_path, content, quoting="double")) == 10


@pytest.mark.filterwarnings("error")
def test_a_cell_that_spans_the_end_of_the_first_lines_is_whole(tmp_path):
    rows = [(f"{text}, and more\n", label) for text, label in MANY[:600]]
    assert pairs(tmp_path, as_csv([HEADER, *rows])) == rows


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("proof", ['A 27" screen', "Late{} again", "Dear all\nIt is late"])
def test_other_cells_prove_that_lines_like_rows_are_one_cell(tmp_path, separator, proof):
    pasted = f"Late{separator}delivery\nLost{separator}delivery\nIs my export right?"
    rows = [*MANY[:9], (pasted, "billing"), (proof.format(separator), "billing")]
    content = as_csv([HEADER, *rows], delimiter=separator)
    with pytest.warns(WordweftWarning, match="1 quoted cell .*line 11"):
        assert pairs(tmp_path, content) == rows
    with pytest.raises(UserError, match="--quoting"):
        pairs(tmp_path, f'{content}"Stray" mark{separator}billing\n')


def test_ids_that_count_on_show_that_quotes_join_rows(tmp_path):
    content = 'id,text\n1,my parcel\n2,"the bill\n3,a refund\n4,a 27"\n5,my password\n'
    with pytest.raises(UserError, match=r"Line 3 .* 3 rows.*--quoting"):
        read_texts(saved(tmp_path, content))
    assert len(read_texts(saved(tmp_path, content.replace("\n3,", "\n1,")))) == 3


@pytest.mark.parametrize("order", [1, -1])
def test_a_comma_in_a_text_does_not_hide_that_quotes_join_rows(tmp_path, order):
    rows = [*MANY[:9], ('"Out for delivery', "delivery"), ("Late, again", "delivery"), ('A 27"', "billing")]
    with pytest.raises(UserError, match=r"Line 11 .* 3 rows.*--quoting"):
        pairs(tmp_path, "".join(",".join(row[::order]) + "\n" for row in [HEADER, *rows]))


@pytest.mark.parametrize("form", ["T-{}", "90{}", "2024-03-{}"])
def test_ids_of_one_form_show_that_quotes_join_rows(tmp_path, form):
    texts = {17: "my parcel", 12: '"the bill', 30: "a refund, please", 21: 'a 27"', 11: "my password"}
    content = "id,text\n" + "".join(f"{form.format(n)},{text}\n" for n, text in texts.items())
    with pytest.raises(UserError, match=r"Line 3 .* 3 rows.*--quoting"):
        read_texts(saved(tmp_path, content))


def test_a_text_that_starts_with_backticks_is_no_fence(tmp_path):
    texts = ["```python fails on the login page", "my parcel is late", "```"]
    assert read_texts(saved(tmp_path, "\n".join(texts), "texts.txt")) == texts


def test_two_plausible_separators_are_refused(tmp_path):
    content = "".join(f"{'ab'[n % 2]},ticket number {n};{'xy'[n % 2]}\n" for n in range(10))
    with pytest.raises(UserError, match=r"',', or .*';'.*--separator"):
        pairs(tmp_path, content)
    assert pairs(tmp_path, content, separator=";")[0] == ("a,ticket number 0", "x")


def test_a_first_row_that_may_be_the_header_is_refused(tmp_path):
    first = ("What went wrong with your order?", "Desk")
    with pytest.raises(UserError, match="--header-row 1 or --no-header"):
        pairs(tmp_path, as_csv([first, *ROWS]))
    assert pairs(tmp_path, as_csv([first, *ROWS]), header_row=1) == ROWS
    assert pairs(tmp_path, as_csv([first, *ROWS]), header_row=0) == [first, *ROWS]


@pytest.mark.parametrize(
    "first",
    [
        ("The app crashes when I open it", "technical"),
        ("The app crashes on start", "comment"),
        ("Refund", "billing"),
    ],
)
def test_a_first_row_that_is_data_is_kept(tmp_path, first):
    assert pairs(tmp_path, as_csv([first, *ROWS])) == [first, *ROWS]


def test_short_rows_stray_cells_and_repeated_headers_are_told(tmp_path):
    content = as_csv([HEADER, *ROWS[:9], HEADER, ["no label here"], (*ROWS[9], "check"), *ROWS[10:]])
    with pytest.warns(WordweftWarning) as caught:
        data = read_labelled(saved(tmp_path, content))
    assert (list(zip(data.texts, data.labels, strict=True)), data.unlabeled) == (ROWS, ["no label here"])
    assert [str(warning.message)[-9:] for warning in caught] == ["line 11).", "line 12).", "line 13)."]


def test_a_wide_row_that_cannot_be_mended_is_refused(tmp_path):
    rows = [("question", "answer", "label"), *((text, text[::-1], label) for text, label in ROWS)]
    with pytest.raises(UserError, match=r"Line 20 .* 4 cells where the table has 3"):
        pairs(tmp_path, as_csv(rows) + "Where, then,Nobody knows,billing\n", text_column="question")


def test_valid_csv_keeps_its_backslashes_and_apostrophes(tmp_path):
    texts = ["C:\\new", "it ends, in \\", "'tis late", "the parcels'", "---"]
    for rows in ([[text] for text in texts], [[text, ""] for text in texts[::-1]]):
        assert read_texts(saved(tmp_path, as_csv([["text", "note"][: len(rows[0])], *rows]))) == [
            row[0] for row in rows
        ]
