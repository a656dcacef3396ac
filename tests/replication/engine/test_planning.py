"""Finding targets, choosing rows and columns, and estimating what is left."""

import os
import subprocess
import sys
from contextlib import nullcontext

import pytest

import wordweft.replication.induct
from wordweft.cli import run
from wordweft.errors import UserError, WordweftWarning
from wordweft.replication import discovery
from wordweft.replication.engine import local
from wordweft.replication.engine.estimates import Estimate, estimate, seconds_left
from wordweft.replication.engine.records import Store
from wordweft.replication.engine.selection import select
from wordweft.replication.engine.targets import Entry, Figure, ResultTable
from wordweft.replication.replicate import replicate


def test_targets_come_once_and_in_the_order_named():
    names = [target.name for target in discovery.find_targets(["thesis/table4.2", "induct/table3", "all"])]
    assert names[:5] == [
        "thesis/table4.2",
        "induct/table3",
        "induct/table1",
        "induct/table2",
        "induct/table4",
    ]
    assert len(names) == len(set(names))
    assert [target.name for target in discovery.find_targets(names)] == names  # Each is named for its script.
    tables = [ResultTable(f"thesis/{stem}", "", "", list) for stem in ("extra", "table4.10", "table4.9")]
    assert sorted(tables, key=discovery.reading_order) == tables[::-1]


def test_a_broken_script_is_reported_and_the_others_are_found(tmp_path, monkeypatch):
    (tmp_path / "table0.py").write_text("TARGET = 1 / 0\n")
    (tmp_path / "heavy.py").write_text("raise SystemExit('not a script, so never imported')\n")
    package = wordweft.replication.induct
    monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
    broken = []
    with pytest.warns(WordweftWarning, match=r"induct/table0\.py.*ZeroDivisionError"):
        names = [target.name for target in discovery.find_targets(["induct"], broken)]
    assert broken == ["induct/table0.py"] and "induct/table7" in names
    assert run(["replicate", "induct", "--dry-run", "--results", str(tmp_path)]) == 1


@pytest.mark.parametrize(
    ("arguments", "listed"),
    [
        ("induct/table9", "induct/table7, induct/figure1"),
        ("induct/table3 --rows GCN", "S2GC, InducT-S2GC"),
        ("induct/table3 --columns R9", "R8, R52, Ohsumed, 20NG, MR"),
        ("induct/figure2 --rows SGC", "a figure has none"),
        ("induct/table3 --jobs 0", "--jobs"),
    ],
)
def test_a_wrong_name_lists_the_right_ones(arguments, listed, capsys, tmp_path):
    assert run(["replicate", *arguments.split(), "--results", str(tmp_path / "new")]) == 2
    assert listed in capsys.readouterr().err and not (tmp_path / "new").exists()


def test_rows_and_columns_narrow_tables_and_leave_figures_out(fakes):
    entries = [Entry(row, column, [fakes.cell(row + column)]) for row in ("a", "b, c") for column in "XY"]
    targets = [ResultTable("t", "", "", lambda scale: entries), Figure("f", "", "", lambda scale: [], None)]
    assert len(select(targets, "cpu")) == 2
    (selection,) = select(targets, "cpu", rows="b, c", columns="y, X")
    assert selection.entries == entries[2:]


def test_an_estimate_scales_the_declared_cost_by_what_like_cells_took(fakes):
    done = fakes.cell(corpus="imdb-sample", scale="cpu", seconds=4)
    known = {done: fakes.record(done, {}, seconds=9.0)}  # It had the core for 2 of those 9 seconds.
    seed = fakes.cell(corpus="imdb-sample", scale="cpu", seed=1, seconds=4)
    original = fakes.cell(corpus="imdb", scale="paper", params={"width": 2}, seconds=40)
    unlike = fakes.cell("other", seconds=7)
    estimates = estimate([seed, original, unlike], known)
    assert estimates == {seed: Estimate(2, 512), original: Estimate(20, 512), unlike: Estimate(7)}


def test_time_left_starts_from_the_estimates_and_follows_the_pace():
    assert seconds_left(total=1000, done=0, elapsed=0, workers=2) == 500
    assert seconds_left(total=20_000, done=10_000, elapsed=30_000, workers=2) == pytest.approx(
        30_000, rel=0.01
    )


def test_a_dry_run_at_paper_scale_projects_without_the_data(fakes, tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("WORDWEFT_DATA", raising=False)

    def cells(scale):
        corpus, seconds = ("imdb", 2400) if scale == "paper" else ("imdb-sample", 4)
        return [fakes.cell(corpus=corpus, scale=scale, seed=seed, seconds=seconds) for seed in range(4)]

    store, done = Store(tmp_path), cells("cpu")[0]
    store.write(done, fakes.record(done, {}))
    figure = Figure("thesis/fake", "", "", cells, None)
    for scale in ("cpu", "paper"):
        assert replicate([figure], scale=scale, results=tmp_path, jobs=2, device="cpu", dry_run=True)
    out = capsys.readouterr().out
    assert "1 cells done, 3 left" in out and "Estimate: about 3 s on 2 workers" in out
    assert "Projection, not a measurement: about 40 min on 2 workers" in out
    assert "Not on this machine yet: imdb." in out and len(store.paths()) == 1


def test_workers_share_the_gpus_that_the_back_end_can_use(fakes, tmp_path, monkeypatch):
    """Stubs answer for the driver and the back end, and the fake task only reports what it was given."""
    monkeypatch.setattr(local, "nvidia_smi", lambda *question: ["9000"])
    monkeypatch.setattr(local, "backend_name", lambda: "torch")
    monkeypatch.setattr(local.machine, "cores", lambda: 3)
    monkeypatch.setattr(local.machine, "available_memory", lambda: 2**40)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    with monkeypatch.context() as patch:
        patch.setattr(local.subprocess, "run", lambda *a, **k: subprocess.CompletedProcess(a, 0, "0\n"))
        assert local.find_gpus("auto") == []
        with pytest.raises(UserError, match="no GPU"):
            local.find_gpus("gpu")
        patch.setattr(local.subprocess, "run", lambda *a, **k: subprocess.CompletedProcess(a, 0, "2\n"))
        assert local.find_gpus("cpu") == []
        gpus = local.find_gpus("auto")
    monkeypatch.setattr(local, "find_gpus", lambda device: gpus)
    params = {"tell_gpu": True, "tell_backend": True}
    cells = [fakes.cell(model, scale="paper", params=params) for model in "abc"]
    assert replicate([fakes.table(cells)], results=tmp_path, report=False)
    details = [Store(tmp_path).read(cell).details for cell in cells]
    assert [(each["gpu"], each["backend"]) for each in details] == [(gpu, "torch") for gpu in "353"]


@pytest.mark.parametrize(
    ("cores", "gigabytes", "free", "jobs"),
    [
        (16, 128, ["81000"], 16),
        (16, 32, ["81000"], 4),
        (16, 128, ["24000", "12500"], 6),
        (16, 128, ["2000"], 1),
        (16, 128, ["[N/A]"], 2),
    ],
    ids=["cores", "the host's memory", "the fuller card", "a small card", "a card that does not tell"],
)
def test_what_limits_the_workers_on_a_gpu(cores, gigabytes, free, jobs, monkeypatch):
    monkeypatch.setattr(local, "nvidia_smi", lambda *question: free)
    monkeypatch.setattr(local.machine, "cores", lambda: cores)
    monkeypatch.setattr(local.machine, "available_memory", lambda: gigabytes * 2**30)
    assert local.default_jobs(["0", "1"][: len(free)], "paper") == jobs


def test_a_script_runs_by_itself_and_its_driver_loads_no_tensorflow(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "wordweft.replication.induct.table1"]
    options = ["--scale", "smoke", "--rows", "R8", "--device", "cpu"]
    environment = {**os.environ, "PYTHONWARNINGS": "error::RuntimeWarning"}
    done = subprocess.run([*command, *options], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert "average_length" in done.stdout and "not comparable (smoke run)" in done.stdout
    assert "jinja2" in done.stderr and "tensorflow" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["results-smoke"]
    assert "smoke run" in (tmp_path / "results-smoke/index.html").read_text()


@pytest.mark.parametrize(
    ("scale", "gigabytes", "workers"),
    [("cpu", 32, 10), ("cpu", 256, 16), ("paper", 32, 4), ("paper", 256, 16), ("paper", 3, 1)],
)
def test_default_workers_fit_the_scales_memory(
    fakes, tmp_path, monkeypatch, capsys, scale, gigabytes, workers
):
    monkeypatch.setattr(local.machine, "available_memory", lambda: gigabytes * 2**30)
    monkeypatch.setattr(local.machine, "cores", lambda: 16)
    figure = Figure("thesis/fake", "", "", lambda scale: [fakes.cell(scale=scale)], None)
    assert replicate([figure], scale=scale, results=tmp_path, device="cpu", dry_run=True)
    assert f" on {workers} worker" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("hardware", "backend", "device", "said"),
    [
        ({}, "torch", "auto", "asked for torch.* made on tensorflow.* --results"),
        ({"backend": "torch"}, "tensorflow", "auto", "made on torch"),
        ({"device": "A card"}, "", "cpu", "made on gpu"),
        ({"backend": "torch", "device": "A card"}, "", "auto", ""),
        ({}, "tensorflow", "cpu", ""),
    ],
)
def test_anothers_records_do_not_pass_for_a_named_back_end_or_device(
    hardware, backend, device, said, fakes, tmp_path, monkeypatch
):
    monkeypatch.setenv("KERAS_BACKEND", backend)
    monkeypatch.setattr("wordweft.replication.engine.local.find_gpus", lambda device: [])
    cells = [fakes.cell("plain"), fakes.cell("neural", tensorflow=True)]
    for cell in cells:
        record = fakes.record(cell, {"accuracy": 0.5})
        record.hardware.update(hardware)
        Store(tmp_path).write(cell, record)
    options = {"scale": "smoke", "results": tmp_path, "device": device, "report": False}
    assert replicate([fakes.table(cells)], rows="plain", **options)
    with pytest.raises(UserError, match=said) if said else nullcontext():
        assert replicate([fakes.table(cells)], **options)
