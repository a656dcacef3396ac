"""The engine, with real worker processes and tasks that cost nothing."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from wordweft.errors import UserError, WordweftWarning
from wordweft.replication.engine import worker
from wordweft.replication.engine.records import Store, read_record
from wordweft.replication.replicate import replicate


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "results")


@pytest.fixture
def run(fakes, store):
    def run(cells, jobs=1, **options):
        options = {"scale": "smoke", "results": store.folder, "device": "cpu", "report": False} | options
        return replicate([fakes.table(cells)], jobs=jobs, **options)

    return run


@pytest.fixture
def started(fakes, tmp_path):
    return lambda: fakes.read_log(tmp_path / "log")


@pytest.fixture
def launch(fakes, store):
    """Start a driver of two models by four seeds in a process of its own."""
    processes = []

    def launch(jobs, **params):
        command = [sys.executable, fakes.__file__, store.folder, str(jobs), json.dumps(params)]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return processes[-1]

    yield launch
    for process in processes:
        process.kill()
        process.communicate()


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_values_depend_on_neither_jobs_nor_the_drivers_threads(fakes, run, store, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    cells = [fakes.cell(seed=seed, params={"count_threads": True}) for seed in range(3)]
    assert run(cells, jobs=1) and run(cells, jobs=2, results=tmp_path / "other")
    for cell in cells:
        first, second = store.read(cell), Store(tmp_path / "other").read(cell)
        assert (first.metrics, first.details) == (second.metrics, second.details)
        assert set(first.details["threads"]) == {1}
    text = store.path(cells[0]).read_text()
    assert str(tmp_path) not in text and f'"{socket.gethostname()}"' not in text


def test_a_record_counts_the_processor_time_of_the_cells_own_processes(fakes, run, store):
    cell = fakes.cell(params={"child_works": 0.3})
    assert run([cell])
    assert store.read(cell).hardware["processor_seconds"] > 0.25  # The system counts in ticks of 0.01 s.


def test_one_worker_runs_each_cell_once_with_its_seeds_together(fakes, run, started, capfd):
    cells = [fakes.cell(model, seed) for seed in range(2) for model in "ba"]
    assert run(cells + cells) and run(cells)
    assert [(model, seed) for model, seed, _ in started()] == [("b", 0), ("b", 1), ("a", 0), ("a", 1)]
    (process,) = {process for *_, process in started()}
    assert process != os.getpid() and not psutil.pid_exists(process)
    assert "chatter" not in capfd.readouterr().out


def test_failures_and_crashes_cost_only_their_own_cells(fakes, run, store, capfd):
    seeds = [fakes.cell(seed=seed, params={"raise_at": [1], "die_at": [2]}) for seed in range(4)]
    others = [
        fakes.cell("dependent", needs=(seeds[1],)),
        fakes.cell("refusal", params={"refuse": "No such pipeline."}),
        fakes.cell("nan", params={"accuracy": "nan"}),
    ]
    assert not run(seeds + others)
    assert set(store.records(seeds + others)) == {seeds[0], seeds[3]}
    out, err = capfd.readouterr()
    causes = (
        "ZeroDivisionError",
        "process died",
        "which failed",
        "No such pipeline.",
        "metrics is not finite",
    )
    failures = [line for line in err.splitlines() if line.startswith("Failed: ")]
    assert all(cause in line for cause, line in zip(causes, failures, strict=True))
    assert "5 of 7 cells failed" in err and "incomplete: 2 of 4" in out


def test_a_damaged_record_runs_again_and_a_newer_one_is_kept(fakes, run, store, started):
    cells = [fakes.cell(seed=seed, params={"warn": "Mind the gap."}) for seed in range(2)]
    with pytest.warns(WordweftWarning, match="Mind the gap") as caught:
        run(cells)
    assert len(caught) == 1
    before = store.read(cells[1]).metrics
    store.path(cells[1]).write_text("{")
    with pytest.warns(WordweftWarning) as caught:
        assert run(cells)
    assert store.path(cells[1]).name in str(caught[0].message)
    assert store.read(cells[1]).metrics == before and len(started()) == 3

    store.path(cells[1]).write_text('{"format": 2}')
    with pytest.raises(UserError, match="format 2"):
        run(cells)
    assert store.path(cells[1]).read_text() == '{"format": 2}'


def test_a_needed_cell_runs_first_and_again_only_when_its_artifact_is_wanted(fakes, run, store, started):
    embedder = fakes.cell("embedder", has_artifact=True, params={"sleep": 0.2})
    users = [fakes.cell("user", seed, needs=(embedder,)) for seed in range(3)]
    assert run(users[:2], jobs=2)
    record = store.path(embedder).read_bytes()
    store.artifact_path(embedder).unlink()
    assert run(users[:2])
    assert [model for model, *_ in started()] == ["embedder", "user", "user"]
    assert run(users)
    assert [model for model, *_ in started()[3:]] == ["embedder", "user"]
    assert store.path(embedder).read_bytes() == record


def test_cells_read_the_weights_in_their_results_folder_and_those_are_never_replaced(fakes, run, store):
    embedder = fakes.cell("embedder", has_artifact=True)
    users = [fakes.cell("user", seed, needs=(embedder,)) for seed in range(2)]
    store.write_artifact(embedder, b"committed")
    assert run(users[:1])  # The embedder has no record, so it is trained.
    assert store.artifact_path(embedder).read_bytes() == b"committed"
    assert store.read(users[0]).metrics["accuracy"] == random.Random("user 0 committed").random()

    store.artifact_path(embedder).write_bytes(b"committee")
    with pytest.raises(UserError, match=r"does not match embedder-\w+\.sha256"):
        run(users)


def test_timed_cells_run_last_and_alone(fakes, run, tmp_path):
    timed = [fakes.cell("timed", seed, timed=True, params={"sleep": 0.1}) for seed in range(2)]
    assert run([*timed, *(fakes.cell("plain", seed) for seed in range(3))], jobs=2)
    events = [json.loads(line)[:2] for line in (tmp_path / "log").read_text().splitlines()]
    assert events[-4:] == [["start", "timed"], ["end", "timed"]] * 2


def test_a_cell_that_runs_out_of_memory_runs_once_more_alone(fakes, run, store, started, capfd):
    large = fakes.cell("large", has_artifact=True, params={"fills_the_card": 1, "tell_others": True})
    too_large = fakes.cell("too large", params={"fills_the_card": 9})
    others = [
        fakes.cell("user", needs=(large,)),
        fakes.cell("faulty", params={"raise_at": [0]}),
        *(fakes.cell("small", seed) for seed in range(3)),
    ]
    assert not run([large, too_large, *others], jobs=2)
    counts = Counter(model for model, *_ in started())
    assert counts == {"large": 2, "too large": 2, "user": 1, "faulty": 1, "small": 3}
    assert store.read(large).details["others"] == 0 and store.read(others[0])
    assert "2 of 7 cells failed" in capfd.readouterr().err


def test_a_worker_that_grows_is_replaced(fakes, run, store, started, monkeypatch):
    monkeypatch.setattr(worker, "GROWTH_LIMIT", 50 * 2**20)
    cells = [fakes.cell(seed=seed, params={"leak": 20 * 2**20}) for seed in range(9)]
    assert run(cells)
    assert list(Counter(process for *_, process in started()).values()) == [4, 4, 1]
    peaks = [store.read(cell).hardware["peak_megabytes"] for cell in cells]
    assert 50 < max(peaks) - min(peaks) < 80


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_leaves_no_worker_and_resumes(fakes, launch, store, started, tmp_path, stop):
    driver = launch(2, wait_at=[2])
    fakes.wait_until(lambda: len(started()) == 6)
    # Each worker has stayed with one model.
    assert len({(model, process) for model, _, process in started()}) == 2
    children = psutil.Process(driver.pid).children(recursive=True)
    driver.send_signal(stop)
    fakes.wait_until(lambda: not any(map(alive, children)))
    kept = {path: path.read_bytes() for path in store.paths()}
    assert sorted(read_record(path).cell["seed"] for path in kept) == [0, 0, 1, 1]

    (tmp_path / "gate").touch()
    assert launch(1, wait_at=[2]).wait(60) == 0
    assert sorted(seed for _, seed, _ in started()[6:]) == [2, 2, 3, 3]
    assert len(store.paths()) == 8 and all(path.read_bytes() == content for path, content in kept.items())


def test_two_runs_share_the_work_and_one_takes_over_from_the_other(fakes, launch, store, started):
    first = launch(1, wait_at=[0])
    fakes.wait_until(lambda: len(started()) == 1)
    second = launch(1, wait_at=[0])
    fakes.wait_until(lambda: len(started()) == 2)
    assert [(model, seed) for model, seed, _ in started()] == [("a", 0), ("b", 0)]

    first.send_signal(signal.SIGSTOP)  # It keeps its lock, and stores nothing.
    (store.folder.parent / "gate").touch()
    assert any("another run" in line for line in iter(second.stderr.readline, ""))
    assert len(store.paths()) == 7
    first.kill()
    assert second.wait(60) == 0
    counts = Counter((model, seed) for model, seed, _ in started())
    assert counts.pop(("a", 0)) == 2 and list(counts.values()) == [1] * 7


def test_a_cell_that_another_run_finished_meanwhile_is_not_run(fakes, launch, store, started):
    drivers = [launch(1, wait_at=[0]), launch(1, wait_at=[0])]
    fakes.wait_until(lambda: len(started()) == 2)
    (store.folder.parent / "gate").touch()
    assert [driver.wait(60) for driver in drivers] == [0, 0]
    assert len(started()) == len(store.paths()) == 8


def test_missing_data_stops_the_run_before_any_work(fakes, run, started, monkeypatch):
    monkeypatch.delenv("WORDWEFT_DATA", raising=False)
    cells = [fakes.cell(corpus=name, scale="paper") for name in ("sample", "imdb", "R8")]
    with pytest.raises(UserError, match=r"(?s)'imdb' needs.*kaggle.*Also missing: R8"):
        run(cells, scale="paper")
    with pytest.raises(UserError, match=r"refuses imdb-sample.*wordweft fetch imdb"):
        run([fakes.cell(corpus="imdb-sample", scale="paper")], scale="paper")
    assert not started()
