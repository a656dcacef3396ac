"""Data that is absent or slow to come."""

import csv
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from wordweft.cli import run
from wordweft.errors import UserError
from wordweft.replication import discovery
from wordweft.replication.engine.cells import Requirement
from wordweft.replication.engine.records import Store
from wordweft.replication.induct.experiments import runs
from wordweft.replication.replicate import replicate


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "results")


@pytest.fixture
def go(fakes, store):
    def go(cells, **options):
        options = {"scale": "cpu", "results": store.folder, "device": "cpu", "jobs": 1} | options
        return replicate([fakes.table(cells)], report=False, **options)

    return go


@pytest.fixture
def mirror(fakes, tmp_path, monkeypatch):
    """Serves `served/` on loopback. `R52` comes only once the event is set."""
    released, asked = threading.Event(), []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            assert self.path != "/R52" or released.wait(90)
            super().do_GET()

        def log_message(self, *arguments):
            pass

    (tmp_path / "served").mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "served"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("WORDWEFT_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("WORDWEFT_OFFLINE")
    yield released, asked
    released.set()
    server.shutdown()
    server.server_close()


def test_work_starts_before_the_downloads_end_and_a_failed_one_costs_only_its_cells(
    fakes, go, store, supply, mirror, tmp_path, capfd
):
    released, asked = mirror
    supply("R8", "R52", folder="served")
    supply("MR", "Ohsumed", folder=None)
    cell = partial(fakes.cell, scale="cpu")
    quick, slow = cell("quick", corpus="R8"), cell("slow", corpus="R52")
    embedder = cell("embedder", corpus="MR", has_artifact=True)
    lost = [embedder, cell("user", corpus="Ohsumed", needs=(embedder,))]
    timed = cell("timed", corpus="R8", timed=True)
    threading.Thread(target=lambda: fakes.wait_until(store.path(quick).exists) and released.set()).start()

    assert go([quick, timed, slow, *lost], skip_missing=True)
    assert [model for model, *_ in fakes.read_log(tmp_path / "log")] == ["quick", "slow", "timed"]
    assert "/Ohsumed" not in asked  # Its only reader was lost already.
    out, err = capfd.readouterr()
    assert out.count("not run") == 2
    ending = err[err.index("Not run for want of data: 2 cells") :]
    assert "- MR, for 2 cells" in ending and "404" in ending and str(tmp_path / "data/MR") in ending
    assert "- Ohsumed, for 1 cell: It was not downloaded" in ending

    supply("MR", "Ohsumed")
    assert go([quick, timed, slow, *lost], skip_missing=True)
    assert len(store.paths()) == len(fakes.read_log(tmp_path / "log")) == 5
    assert "want of data" not in capfd.readouterr().err


def test_missing_software_is_missing_data_but_a_failure_is_not(fakes, go, store, capfd):
    def check():
        raise UserError("Install the extra.")

    embedder = fakes.cell("embedder", scale="cpu", requires=(Requirement("the extra", check),))
    store.write(embedder, fakes.record(embedder, {"accuracy": 1}))
    cells = [fakes.cell("user", scale="cpu", needs=(embedder,)), fakes.cell(scale="cpu")]
    with pytest.raises(UserError, match=r"Install the extra.*--skip-missing"):
        go(cells)
    assert not go([*cells, fakes.cell("bad", scale="cpu", params={"raise_at": [0]})], skip_missing=True)
    assert [bool(store.read(cell)) for cell in cells] == [False, True]
    assert "- the extra, for 1 cell: Install the extra." in capfd.readouterr().err


def test_an_optional_cell_never_stops_a_run_and_a_needed_one_still_does(fakes, go, store, supply, capfd):
    def check():
        raise UserError("Install the extra.")

    supply("R8", folder=None)
    cell = partial(fakes.cell, scale="cpu", optional=True)
    cells = [
        cell("extra", requires=(Requirement("the extra", check),)),
        cell("file", corpus="R8"),
        cell("fine"),
    ]
    with pytest.raises(UserError, match="R8"):
        go([*cells, cell("needed", corpus="R8", optional=False)])
    assert go(cells)
    assert [bool(store.read(each)) for each in cells] == [False, False, True]
    assert "Not run for want of data: 2 cells" in capfd.readouterr().err


def test_the_tables_of_induct_gcn_need_no_software_that_wordweft_does_not_install():
    cells = [cell for target in discovery.discover(["induct"]) for cell in target.cells("cpu")]
    assert {cell.optional for cell in cells if cell.requirements} == {True}


def test_with_no_data_and_no_pipeline_the_command_succeeds_and_renders_not_run(
    supply, store, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("WORDWEFT_PARSER", str(tmp_path / "nowhere"))
    command = ["replicate", "thesis/table4.3", "--scale", "cpu", "--results", str(store.folder)]
    assert run(command) == 2
    assert run([*command, "--skip-missing"]) == 0
    ending = capsys.readouterr().err.partition("Not run for want of data: 78 cells")[2]
    # Two structures by 15 runs, three more by the six runs on embedders that parse, and those two embedders.
    assert "- the spaCy pipeline, for 50 cells" in ending and "- disaster, for 75 cells" in ending
    listed = {line[2:].partition(",")[0] for line in ending.splitlines() if line.startswith("- ")}
    assert listed == {"the spaCy pipeline", "disaster", "word2vec-sample", "glove-subset", "wikipedia-pages"}
    assert "AA/wiki_00" in ending
    with (store.folder / "thesis/table4.3.csv").open() as file:
        assert [row["verdict"] for row in csv.DictReader(file)] == ["not run"] * 25


def test_a_model_with_no_declared_cost_still_gets_its_cells():
    assert [cell.seed for cell in runs("a-new-model", "R8", "cpu")] == list(range(10))
