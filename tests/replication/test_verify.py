"""`wordweft verify`: what it accepts, what it refuses, and that it keeps to its time."""

import time
from dataclasses import replace

import pytest

from wordweft.cli import run
from wordweft.errors import UserError, WordweftWarning
from wordweft.replication import discovery, verification
from wordweft.replication.engine import sampling, worker
from wordweft.replication.engine.agreement import Judgement
from wordweft.replication.engine.records import Store
from wordweft.replication.engine.selection import select
from wordweft.replication.replicate import replicate
from wordweft.replication.verify import verify


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "results")


@pytest.fixture
def record(fakes, store):
    """Run cells for real, and give the function that verifies them."""

    def record(*cells):
        targets, options = [fakes.table(cells)], {"results": store.folder, "jobs": 1}
        assert replicate(targets, scale=cells[0].scale, device="cpu", report=False, **options)
        return lambda **more: verify(targets, **options, **more)

    return record


def edit(store, cell, **fields):
    """Checksum and all."""
    store.write(cell, replace(store.read(cell), **fields))


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


def test_the_command_passes_real_records_and_fails_one_raised_by_five_points(store, capsys):
    entry = ["induct/table2", "--rows", "TF-IDF+LR", "--columns", "R8", "--results", str(store.folder)]
    assert run(["replicate", *entry, "--scale", "smoke", "--no-report"]) == 0
    before = snapshot(store.folder)
    assert run(["verify", *entry]) == 0
    assert "1 equal, 0 agrees, 0 inconclusive, 0 differs" in capsys.readouterr().out
    assert snapshot(store.folder) == before

    (cell,) = (cell for cell in discovery.find_targets(entry[:1])[0].cells("smoke") if store.read(cell))
    honest = store.read(cell).metrics["accuracy"]
    edit(store, cell, metrics={"accuracy": honest + 0.05})
    assert run(["verify", "--results", str(store.folder)]) == 1
    (line,) = (line for line in capsys.readouterr().out.splitlines() if " differs  " in line)
    assert "TF-IDF+LR, R8" in line and line.split()[-2:] == [f"{honest + 0.05:.6g}", f"{honest:.6g}"]


def test_every_cell_gets_a_verdict_and_only_differs_fails(fakes, record, store, capsys):
    embedder = fakes.cell("embedder", has_artifact=True)
    cells = [fakes.cell("same"), fakes.cell("near"), fakes.cell("retrained", needs=(embedder,))]
    check = record(*cells)
    abacus = store.read(embedder).hardware | {"processor": "Abacus"}
    for cell, change in zip(cells[1:], (0.005, 0.05), strict=True):
        edit(
            store, cell, metrics={"accuracy": store.read(cell).metrics["accuracy"] + change}, hardware=abacus
        )
    edit(store, cells[0], seconds=50.0, timings={"training": 49.0})
    assert not check()  # On the folder's own weights, five points are too many.
    assert "Judged 3 cells: 1 equal, 1 agrees, 0 inconclusive, 1 differs." in capsys.readouterr().out

    store.artifact_path(embedder).unlink()
    edit(store, embedder, history={"accuracy": [0.5]}, hardware=abacus)
    assert check()
    out = capsys.readouterr().out
    assert "1 equal, 2 agrees, 1 inconclusive, 0 differs" in out and "in place of Abacus (3 cells)" in out


def test_a_cell_reads_the_folders_weights_and_its_embedder_is_not_trained(fakes, record, tmp_path):
    embedder = fakes.cell("embedder", has_artifact=True, seconds=10_000)
    assert record(fakes.cell("user", needs=(embedder,)))(minutes=5)
    assert [model for model, *_ in fakes.read_log(tmp_path / "log")] == ["embedder", "user", "user"]


def test_an_entry_that_was_asked_for_and_has_no_record_differs(fakes, store, capsys):
    targets = [fakes.table([fakes.cell("run"), fakes.cell("never")])]
    assert replicate(targets, rows="run", scale="smoke", results=store.folder, jobs=1, report=False)
    assert verify(targets, asked_for=False, results=store.folder)
    assert "0 differs. Not checked: 1 with no record." in capsys.readouterr().out
    assert not verify(targets, asked_for=False, rows="never", results=store.folder)
    assert "it has no record" in capsys.readouterr().out
    assert run(["verify", "induct/table3", "--results", str(store.folder)]) == 1


def test_a_record_that_contradicts_itself_fails_although_it_is_not_drawn(fakes, store, capsys):
    cell = fakes.cell(seconds=10_000)
    store.write(cell, fakes.record(cell, {"accuracy": 0.5, "epochs": 3}, history={"loss": [2.0, 1.0]}))
    assert not verify([fakes.table([cell])], results=store.folder)
    assert "its own history gives 2" in capsys.readouterr().out


def test_the_downloads_are_read_in_place_with_no_link(fakes, record, monkeypatch, tmp_path):
    monkeypatch.delattr("os.symlink")  # An ordinary Windows user may not make one.
    monkeypatch.delenv("WORDWEFT_DATA", raising=False)
    (tmp_path / "cache/data/imdb").mkdir(parents=True)
    (tmp_path / "cache/data/imdb/train_data.txt").write_text("films")
    assert record(fakes.cell(corpus="imdb", params={"read_data": True}))()
    assert [path.name for path in (tmp_path / "cache").rglob("*")] == ["data", "imdb", "train_data.txt"]


def test_damaged_records_and_cells_that_raise_fail(fakes, record, store, capsys):
    damaged = fakes.cell("damaged")
    check = record(damaged)
    store.path(damaged).write_text(store.path(damaged).read_text().replace('"accuracy":0.', '"accuracy":0.9'))
    with pytest.warns(WordweftWarning, match="checksum"):
        assert not check()
    assert "its record is damaged" in capsys.readouterr().out

    raising = fakes.cell(params={"raise_at": [0]})
    store.write(raising, fakes.record(raising, {"accuracy": 0.5}))
    assert not verify([fakes.table([raising])], results=store.folder)
    assert "it failed: ZeroDivisionError" in capsys.readouterr().out


def test_the_bundled_sample_alone_verifies_nothing_when_the_corpora_are_missing(fakes, record, store, supply):
    supply("R8", folder=None)
    sample, real = fakes.cell("sample", scale="cpu"), fakes.cell("real", scale="cpu", corpus="R8")
    assert record(sample)()
    store.write(real, fakes.record(real, {"accuracy": 0.5}))
    with pytest.raises(UserError, match="No corpus was read"):
        verify([fakes.table([sample, real])], results=store.folder)


def test_a_cell_far_slower_than_its_record_is_stopped_when_the_time_is_up(fakes, store, tmp_path, capsys):
    stuck, long = fakes.cell("stuck", params={"wait_at": [0]}, seconds=0.1), fakes.cell("long", seconds=60)
    for cell in (stuck, long):
        store.write(cell, fakes.record(cell, {"accuracy": 0.5}, seconds=0.1))
    with pytest.raises(
        UserError, match="Raise --minutes"
    ):  # Left alone, the cell would fail after 5 minutes.
        verify([fakes.table([stuck, long])], minutes=0.08, results=store.folder)
    assert "1 not reached in the time, 1 too long for --minutes" in capsys.readouterr().out
    assert not list((tmp_path / "cache").iterdir())


def test_a_slower_machine_starts_only_what_it_can_finish(fakes):
    short, long = fakes.cell("short"), fakes.cell("long")
    with sampling.Budget([short, long], {short: 100, long: 400}, time.monotonic() + 1000) as budget:
        assert budget.admits(long)
        for _ in range(2):
            budget.observe(recorded=2, taken=6)
        assert budget.admits(short) and not budget.admits(long)


def test_a_sample_starts_with_every_model_of_both_papers_and_follows_its_seed():
    seconds = {cell: cell.seconds for target in discovery.discover() for cell in target.cells("cpu")}
    kinds = {(cell.task, cell.model) for cell in seconds if sampling.with_needs_seconds(cell, seconds) <= 150}
    order = sampling.spread(seconds, 600, seed=1)
    first_round = order[: len(kinds) + 3]  # The three embedders' cosines each bring their embedder.
    assert {(cell.task, cell.model) for cell in first_round} == kinds
    assert {("thesis.tasks:classify", "arma-bilstm"), ("induct.tasks:classify", "textgcn")} <= kinds
    assert set(order) == set(seconds)
    assert order == sampling.spread(seconds, 600, seed=1) != sampling.spread(seconds, 600, seed=2)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("", "has no records"),
        ("--minutes 0", "more than 0"),
        ("--minutes nan", "more than 0"),
        ("--rows x", "no row"),
    ],
)
def test_mistakes_exit_2_and_write_nothing(arguments, said, store, capsys):
    assert run(["verify", "induct/table3", *arguments.split(), "--results", str(store.folder)]) == 2
    assert said in capsys.readouterr().err and not store.folder.exists()


@pytest.mark.parametrize(
    ("name", "recorded"),
    [
        ("AMD EPYC", "AMD EPYC (family 25, model 1)"),
        ("Intel(R) Xeon(R) CPU @ 2.20GHz", "Intel(R) Xeon(R) CPU @ 2.20GHz (family 25, model 1)"),
        ("AMD EPYC 7763  64-Core Processor ", "AMD EPYC 7763 64-Core Processor"),
    ],
)
def test_a_processor_without_a_model_number_is_named_with_its_generation(tmp_path, name, recorded):
    (tmp_path / "cpuinfo").write_text(
        f"processor\t: 0\ncpu family\t: 25\nmodel\t\t: 1\nmodel name\t: {name}\n"
    )
    assert worker.processor(tmp_path / "cpuinfo") == recorded


def test_a_cell_that_agrees_shows_the_value_that_its_entry_reports(fakes):
    cell = fakes.cell()
    old, new = ({cell: fakes.record(cell, {"accuracy": 0.5, "last": each})} for each in (0.25, 0.26))
    judged = {cell: Judgement("agrees", "", "last", 0.25, 0.26)}
    line = verification.table(select([fakes.table([cell])], "smoke"), judged, old, new).splitlines()[1]
    assert line.split()[-4:] == ["accuracy", "0", "0.5", "0.5"]
