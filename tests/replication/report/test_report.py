import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordweft.cli import run
from wordweft.errors import WordweftWarning
from wordweft.replication import discovery
from wordweft.replication.engine.records import Store
from wordweft.replication.engine.targets import Entry, Figure, ResultTable
from wordweft.replication.report import latex, style
from wordweft.replication.report.contents import gather
from wordweft.replication.report.render import outdated, render
from wordweft.replication.report.scores import field_values, published_values

RESULTS = Path(__file__).parents[3] / "results"
AWKWARD = r"[S²GC] <b>50% & $5</b> | a_b #1 {x} \end ^ ~ --scale é 字"


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "results")


@pytest.fixture
def drawn():
    return []


@pytest.fixture
def targets(fakes, store, drawn, monkeypatch):
    """A table with every kind of entry and a figure, in place of the real targets."""

    def runs(model, corpus, values, seeds=2):
        cells = [fakes.cell(model, seed, corpus=corpus, scale="cpu") for seed in range(seeds)]
        for cell, value in zip(cells, values, strict=False):
            store.write(cell, fakes.record(cell, {"accuracy": value}))
        return cells

    entries = [
        Entry("SGC", "R8", runs("sgc", "R8", [0.89, 0.90])),
        Entry("SGC", "20NG", runs("sgc", "20NG-textgcn", [0.25, 0.35])),
        Entry("InducT-SGC", "R8", runs("induct", "R8", [0.5])),
        Entry("InducT-SGC", "20NG", runs("induct", "20NG-textgcn", [])),
        Entry(AWKWARD, "R8", runs("ours", "R8", [0.75], seeds=1)),
    ]

    def draw(records, scale):
        drawn.append(len(records))
        figure, axes = style.subplots(width=2, height=1)
        axes.plot([record.metrics["accuracy"] for record in records.values()], **style.series(0))
        return figure

    targets = [
        ResultTable(
            "induct/table3", AWKWARD, AWKWARD, lambda scale: entries, lambda records, scale: [AWKWARD]
        ),
        Figure("induct/figure1.1", "A line", "", lambda scale: entries[0].cells, draw),
        Figure("induct/figure2", "Nothing yet", "", lambda scale: entries[3].cells, draw),
    ]
    monkeypatch.setattr(discovery, "discover", lambda broken: targets)
    return targets


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.links, self.ids, self.tags, self.text = [], [], set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self.ids += [value for name, value in attributes if name == "id"]

    def handle_data(self, data):
        self.text += data


def test_the_csv_is_exact(targets, store):
    render(gather(targets[:1], store, "cpu"), store.folder)
    assert (store.folder / "induct/table3.csv").read_text().splitlines() == [
        "row,column,mean,std,runs,published,published_std,verdict,stand_in",
        "SGC,R8,0.8950,0.0071,2,0.8955,0.0098,matches,",
        "SGC,20NG,0.3000,0.0707,2,0.2948,0.0342,not comparable,20NG-textgcn",
        "InducT-SGC,R8,0.5000,,1,0.9045,0.0046,lower,",
        "InducT-SGC,20NG,,,0,0.2990,0.0251,not run,20NG-textgcn",
        f"{AWKWARD},R8,0.7500,,1,,,not comparable,",
    ]
    lines = [line for line in (store.folder / "induct/table3.md").read_text().splitlines() if line[:1] == "|"]
    assert [len(re.findall(r"(?<!\\)\|", line)) for line in lines] == [8] * 7
    assert "incomplete: 1 of 2" in lines[4] and "<b>" not in lines[6]


def test_the_page_is_whole_offline_and_opens_with_the_verdicts(targets, store):
    render(gather(targets, store, "cpu"), store.folder)
    page = Page(store.folder / "index.html")
    assert not page.tags & {"script", "iframe"} and not re.search(r"url\(|@import", page.text)
    assert len(page.ids) == len(set(page.ids))
    for link in page.links:
        assert link == "data:," or link[1:] in page.ids or (store.folder / link).is_file(), link
    text = " ".join(page.text.split())
    assert "1✓ matches 0▲ higher 1▼ lower 1○ not comparable 1∅ not run" in text.partition("Table 3")[0]
    for expected in (
        AWKWARD,
        "0.8950 ± 0.0071 paper 0.8955 ± 0.0098",
        "incomplete: 1 of 2 runs",
        "6 of 9, with seeds 0, 1",
        "R8: test 400",
        "CPU (Abacus, 1 thread)",
        "20NG-textgcn for 20NG",
        "wordweft replicate induct/table3 --scale cpu",
        "What holds in our runs",
    ):
        assert expected in text


def test_the_same_records_give_the_same_bytes(targets, store, tmp_path, monkeypatch):
    for name, time in (("first", "0"), ("second", "1000000000")):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", time)  # What matplotlib takes for the present.
        assert run(["report", "--results", str(store.folder), "--out", str(tmp_path / name)]) == 0
    assert files(tmp_path / "first") == files(tmp_path / "second")
    assert len(files(tmp_path / "first")) == 6 and not (store.folder / "index.html").exists()


def test_a_figure_is_redrawn_when_asked_for_missing_or_out_of_date(targets, store, drawn, fakes):
    def redrawn(*names):
        drawn.clear()
        render(gather(targets, store, "cpu"), store.folder, redraw=names)
        return list(drawn)

    assert (redrawn(), redrawn(), redrawn("induct/figure1.1")) == ([2], [], [2])
    first, second = targets[1].cells("cpu")
    store.path(first).unlink()
    assert "induct/figure1.1.png" in outdated(gather(targets, store, "cpu"), store.folder)
    assert redrawn() == [1]
    store.path(second).unlink()
    assert redrawn() == [] and not list(store.folder.glob("induct/figure*"))


def test_check_names_what_differs_and_writes_nothing(targets, store, capsys):
    targets.pop(1)
    report = ["report", "--results", str(store.folder)]
    assert (run([*report, "--check"]), run(report), run([*report, "--check"])) == (1, 0, 0)
    table = store.folder / "induct/table3.csv"
    table.write_text(table.read_text().replace("0.5000", "0.9000"))
    capsys.readouterr()
    assert run([*report, "--check"]) == 1
    assert capsys.readouterr().out == f"{table}\n" and "0.9000" in table.read_text()


def test_prune_spares_a_record_stored_while_the_report_renders(targets, store, monkeypatch):
    before = store.paths()
    late, content = before[0], before[0].read_bytes()
    late.unlink()
    monkeypatch.setattr("wordweft.replication.report.render.render", lambda *_: late.write_bytes(content))
    assert run(["report", "--results", str(store.folder), "--prune"]) == 0
    assert store.paths() == before


def test_prune_deletes_only_unused_records_of_the_scale(targets, store, fakes):
    targets.pop(1)
    old, paper = fakes.cell(corpus="R8", scale="cpu", recipe=0), fakes.cell(corpus="R8", scale="paper")
    for cell in (old, paper):
        store.write(cell, fakes.record(cell, {}))
    before, report = store.paths(), ["report", "--results", str(store.folder)]
    targets.append(ResultTable("induct/table4", "", "", lambda scale: 1 / 0))
    assert run([*report, "--prune"]) == 1 and store.paths() == before
    targets.pop()
    assert run(report) == 0 and store.paths() == before
    assert run([*report, "--prune"]) == 0
    assert set(before) - set(store.paths()) == {store.path(old)}


def test_a_figure_that_fails_costs_only_itself(targets, store):
    contents = gather([targets[0], replace(targets[1], draw=lambda records, scale: 1 / 0)], store, "cpu")
    with pytest.warns(WordweftWarning, match=r"figure1\.1: ZeroDivisionError"):
        render(contents, store.folder)
    page = Page(store.folder / "index.html")
    assert contents.left_out == ["induct/figure1.1"] and "could not be drawn" in page.text
    assert "img" not in page.tags and "table" in page.tags


def test_a_folder_without_records_is_a_mistake_of_the_users(tmp_path, capsys):
    assert run(["report", "--results", str(tmp_path / "absent")]) == 2
    assert "no run records" in capsys.readouterr().err and not (tmp_path / "absent").exists()


@given(st.text())
def test_any_text_becomes_plain_ascii_latex(text):
    escaped = latex.escaped(text)
    bare = re.sub(r"\\[&%$#_{}]", "", escaped)
    assert escaped.isascii() and not set(bare) & set("&%#_\n") and bare.count("{") == bare.count("}")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(targets, store):
    render(gather(targets[:1], store, "cpu"), store.folder)
    document = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{induct/table3}"
    (store.folder / "all.tex").write_text(document + r"\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    done = subprocess.run(command, cwd=store.folder, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_the_committed_results_are_what_the_committed_records_give(capsys):
    assert run(["report", "--results", str(RESULTS), "--scale", "cpu", "--check"]) == 0, capsys.readouterr()
    assert "damaged" not in capsys.readouterr().err


def test_every_published_value_has_an_entry():
    tables = [target for target in discovery.discover() if isinstance(target, ResultTable)]
    entries = [(table.name, entry.row, entry.column) for table in tables for entry in table.entries("cpu")]
    assert len(entries) == len(set(entries))
    assert sorted(set(published_values()) - set(entries)) == []


def test_a_table_of_the_fields_quotes_other_papers_and_waits_to_be_named(fakes, store, monkeypatch):
    printed = field_values()
    assert printed["SGC"] == {
        "20NG": "0.885",
        "R8": "0.972",
        "R52": "0.940",
        "Ohsumed": "0.685",
        "MR": "0.759",
    }
    first, second = (fakes.cell("gcn", seed, corpus="20NG-textgcn", scale="cpu") for seed in range(2))
    entries = [
        Entry(row, "20NG", cells, published=printed[row]["20NG"], original=True)
        for row, cells in (("TextGCN", [first, second]), ("BERT", []))
    ]
    table = ResultTable("induct/field", "", "", lambda scale: entries, on_request=True)
    monkeypatch.setattr(discovery, "_load", lambda *_: [table])

    def shown(*names, scale="cpu"):
        return len(gather(discovery.find_targets(names), store, scale).items)

    store.write(first, fakes.record(first, {"accuracy": 0.86}))
    assert (shown("induct"), shown("induct/field", "all"), shown("all", scale="smoke")) == (0, 1, 1)
    store.write(second, fakes.record(second, {"accuracy": 0.86}))
    render(gather([table], store, "cpu"), store.folder)
    assert (store.folder / "induct/field.csv").read_text().splitlines()[1:] == [
        "TextGCN,20NG,0.8600,0.0000,2,0.8634,,matches,",
        "BERT,20NG,,,0,0.853,,quoted,",
    ]
    assert r"BERT & quoted & 0.853 \\" in (store.folder / "induct/field.tex").read_text()
    text = " ".join(Page(store.folder / "index.html").text.split())
    assert "paper 0.853 ❝ quoted" in text and "tables have 0 entries" in text and "Stand-ins" not in text
