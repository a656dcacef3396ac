"""Whether wordweft is right and fast on a GPU, in under eight minutes.

    python benchmarks/gpu.py prepare [--python 3.12]     # where wordweft, its data and spaCy's pipeline are
    python benchmarks/gpu.py run [PART...]               # on the GPU's machine

`prepare` fills build/gpu, which has to travel with the checkout. `run` then needs only x86-64 Linux with
PyTorch, NumPy, SciPy and PyTorch Geometric: no TensorFlow, no spaCy and no network. It rewrites its JSON
after each part, and exits with 1 if a part failed or ran out of time. A missed target is only reported.

    agreement  each model's outputs and gradients on the GPU against the CPU, without TF32
    records    the paper's R8 row and one cell of the thesis, against their records
    epoch      an epoch of InducT-GCN beside PyTorch Geometric's
    speed      sentences a second at the thesis's sizes, and from them the hours of `--scale paper`
    host       the host's share of a step and of a batch, and its ratio to another checkout's (`--beside`)

`epoch` and `host` need no `prepare`, where wordweft's dependencies and data are installed.
With `--device cpu`, one core stands for the GPU and times are processor time. That is a rehearsal.
"""

import argparse
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
FEWEST_TURNS = 7
Figures = dict[str, Any]


def install(checkout: Path, folder: Path) -> Path:
    """Lay a checkout out as the package, in `folder`."""
    shutil.copytree(checkout / "wordweft", folder / "wordweft")
    for name in ("datasets", "models", "replication"):
        shutil.copytree(checkout / name, folder / "wordweft" / name)
    return folder


def unpack(pack: Path, folder: Path) -> None:
    """Put the packed wheels and files in `folder`. A package that the machine has comes first."""
    if not (pack / "files.zip").exists():
        sys.exit(f"{pack} is not prepared. Run `python benchmarks/gpu.py prepare`, and bring that folder.")
    for archive in (pack / "files.zip", *pack.glob("*.whl")):
        with zipfile.ZipFile(archive) as files:
            files.extractall(folder / "site" if archive.suffix == ".whl" else folder)
    sys.path.append(str(folder / "site"))
    os.environ.update(
        WORDWEFT_DATA=str(folder / "data"),
        WORDWEFT_CACHE=str(folder / "cache"),
        WORDWEFT_PARSER=str(folder / "pipeline"),
        WORDWEFT_OFFLINE="1",
    )


def measure(backend: str, name: str, device: str, *arguments: Any) -> Any:
    """One function of gpu_measures.py, in a process that has not yet chosen a back end or a device."""
    os.environ["KERAS_BACKEND"] = backend
    if device == "cpu":
        os.environ.update(KERAS_TORCH_DEVICE="cpu", CUDA_VISIBLE_DEVICES="-1")
    if backend == "torch":
        import without_tensorflow  # noqa: F401
    import gpu_measures

    gpu_measures.start_backend(device, threads=1)
    return getattr(gpu_measures, name)(*arguments)


class Benchmark:
    def __init__(self, options: argparse.Namespace, folder: Path, deadline: float) -> None:
        self.options, self.device, self.folder, self.deadline = options, options.device, folder, deadline
        self.context = multiprocessing.get_context("spawn")

    def together(self, *jobs: Sequence[Any]) -> list[Any]:
        """Each job is a measure's name, its device and its arguments, and has a process of its own."""
        before = set(multiprocessing.active_children())
        with ProcessPoolExecutor(len(jobs), self.context) as pool:
            futures = [pool.submit(measure, self.options.backend, *job) for job in jobs]
            done, left = wait(futures, max(0, self.deadline - time.monotonic()), FIRST_EXCEPTION)
            for process in set(multiprocessing.active_children()) - before if left else ():
                process.kill()
            for future in done:
                future.result()
            if left:
                raise TimeoutError("the time ran out")
            return [future.result() for future in futures]

    def agreement(self, found: Figures) -> None:
        (expected, _), (traces, found["machine"]) = self.together(("traces", "cpu"), ("traces", self.device))
        from equal_weights import differences

        failed = {
            name: why for side in (expected, traces) for name, why in side.items() if isinstance(why, str)
        }
        compared = {name: differences(traces[name], expected[name]) for name in traces if name not in failed}
        found |= compared | ({"error": failed} if failed else {})
        close = all(difference < 1e-3 for each in compared.values() for difference in each.values())
        found["target"] = verdict("every difference below 0.001", close and not failed)

    def records(self, found: Figures) -> None:
        row, cell = self.together(
            ("r8_row", self.device, ROOT), ("thesis_cell", self.device, ROOT, self.folder)
        )
        found |= {"InducT-GCN on R8": row, "arma-bilstm on disaster tweets": cell}
        found["target"] = verdict("R8 within a point of .9155", abs(row["accuracy"] - 0.9155) <= 0.01)

    def epoch(self, found: Figures) -> None:
        for graph in ("limited", "full"):
            (times,) = self.together(("epochs", self.device, graph, self.options.seconds))
            ratio = min(times["PyTorch Geometric, ms"].values()) / times["wordweft, ms"]
            found[f"R8, {graph}"] = times | {"ratio": ratio}
        found["target"] = verdict("1.5 times PyTorch Geometric on the full graph", ratio >= 1.5)

    def speed(self, found: Figures) -> None:
        from wordweft import machine
        from wordweft.replication.engine.local import default_jobs

        card = [] if self.device == "cpu" else os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[:1]
        workers = self.options.workers or default_jobs(card, "paper")
        found |= {"workers": workers, "cores": machine.cores()}

        def rates(device: str, count: int) -> Figures:
            with self.context.Manager() as manager:
                job = ("speeds", device, self.folder, self.options.seconds, manager.Barrier(count))
                each = self.together(*[job] * count)
            return {
                model: {name: sum(one[model][name] for one in each) for name in each[0][model]}
                for model in each[0]
            }

        found["one CPU core"] = core = rates("cpu", 1)
        found["one worker"] = core if self.device == "cpu" else rates(self.device, 1)
        found["all workers"] = full = rates(self.device, workers)
        gains = {
            model: full[model]["sentences a second"] / core[model]["sentences a second"] for model in core
        }
        found["times one core"] = gains
        found["target"] = verdict("50 times one CPU core", min(gains.values()) >= 50)
        found["projected hours"] = hours = projection(
            json.loads((self.folder / "paper.json").read_text()), found
        )
        found["target for the hours"] = verdict("a day", hours["all"] <= 24)

    def host(self, found: Figures) -> None:
        """The checkouts take turns, so that a change in the machine's speed falls on both."""
        places = [self.folder / "checkout"]
        places += [install(self.options.beside, self.folder / "beside")] if self.options.beside else []
        with ExitStack() as stack:
            sides = [stack.enter_context(self.host_process(place)) for place in places]
            (names,) = {ask(side, "") for side in sides}  # Each answers once it is ready.
            for name in json.loads(names):
                turns, end = [], min(time.monotonic() + self.options.seconds, self.deadline)
                while len(turns) < FEWEST_TURNS or time.monotonic() < end:
                    turns.append([float(ask(side, name)) for side in sides])
                found[name] = dict(
                    zip(("ms", "ms beside"), map(median, zip(*turns, strict=True)), strict=False)
                )
                if self.options.beside:
                    found[name]["times as fast"] = median(theirs / ours for ours, theirs in turns)

    def host_process(self, package: Path) -> "subprocess.Popen[str]":
        variables = {
            "KERAS_BACKEND": self.options.backend,
            "PYTHONPATH": os.pathsep.join([str(package), *sys.path[1:]]),
        }
        start = "import without_tensorflow; " * (self.options.backend == "torch")
        command = [sys.executable, "-P", "-c", f"{start}import gpu_host; gpu_host.serve({self.device!r})"]
        return subprocess.Popen(
            command, env=os.environ | variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )


def ask(side: "subprocess.Popen[str]", question: str) -> str:
    assert side.stdin and side.stdout
    print(question, file=side.stdin, flush=True)
    if not (answer := side.stdout.readline()):
        raise RuntimeError("A checkout's process has failed. Its error is above.")
    return answer


def projection(paper: Figures, speed: Figures) -> Figures:
    """The hours of `--scale paper`, with its parts one after another. No run has been timed.

    Every embedder is taken to be as slow as `arma-elmo`. The classifiers keep the costs that their cells
    declare, relative to the one that was timed. The other cells are taken to gain nothing from the GPU.
    """
    alone, full, workers = speed["one worker"], speed["all workers"], speed["workers"]
    steps, full_rate = paper["embedder steps"], full["arma-elmo"]["steps a second"]
    in_turn = sum(steps) / alone["arma-elmo"]["steps a second"]
    at_once = max(sum(steps), max(steps) * workers) / full_rate
    seconds = {
        "parsing": paper["parsing seconds"] / speed["cores"],
        "embedders": min(in_turn, at_once),
        "classifiers": paper["classifier sentences"] / full["arma-bilstm"]["sentences a second"],
        "other cells": paper["other seconds"] / workers,
    }
    return {name: value / 3600 for name, value in (*seconds.items(), ("all", sum(seconds.values())))}


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'missed'}"


def run(options: argparse.Namespace) -> int:
    deadline = time.monotonic() + 60 * options.minutes
    report: Figures = {"backend": options.backend, "device": options.device}
    with tempfile.TemporaryDirectory() as folder:
        sys.path.insert(0, str(install(ROOT, Path(folder, "checkout"))))
        if (options.pack / "files.zip").exists() or not {*(options.parts or PARTS)} <= {"epoch", "host"}:
            unpack(options.pack, Path(folder))
        from wordweft.replication.engine.worker import ENVIRONMENT, processor

        os.environ.update(ENVIRONMENT)
        report["processor"], benchmark = processor(), Benchmark(options, Path(folder), deadline)
        for part in options.parts or PARTS:
            started, used = time.monotonic(), sum(os.times()[:4])
            report[part] = found = {}
            try:
                PARTS[part](benchmark, found)
            except Exception:
                found["error"] = traceback.format_exc()[-3000:]
            found |= {"seconds": time.monotonic() - started, "processor seconds": sum(os.times()[:4]) - used}
            print(part, json.dumps(found, indent=1), flush=True)
            options.out.write_text(json.dumps(report, indent=1) + "\n")
    return int(any("error" in report[part] for part in options.parts or PARTS))


PARTS: dict[str, Callable[[Benchmark, Figures], None]] = {
    part.__name__: part
    for part in (Benchmark.agreement, Benchmark.records, Benchmark.epoch, Benchmark.speed, Benchmark.host)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=["prepare", "run"])
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    parser.add_argument("--pack", type=Path, default=ROOT / "build/gpu", help="default: build/gpu")
    parser.add_argument("--python", default="3.12", help="the version on the GPU's machine, for `prepare`")
    parser.add_argument("--out", type=Path, default=Path("gpu.json"), help="default: gpu.json")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--backend", choices=["torch", "tensorflow"], default="torch")
    parser.add_argument("--minutes", type=float, default=7.75, help="when to give up; default: 7.75")
    parser.add_argument("--seconds", type=float, default=8, help="for each timing; default: 8")
    parser.add_argument("--workers", type=int, help="on the card at once; default: as in `replicate`")
    parser.add_argument("--beside", type=Path, help="for `host`: another checkout, such as a git worktree")
    options = parser.parse_intermixed_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}. Choose among {', '.join(PARTS)}.")
    if options.beside and not (options.beside / "models/thesis").is_dir():
        parser.error(f"{options.beside} is no checkout of wordweft. Make one with `git worktree add`.")
    if options.command == "run":
        sys.exit(run(options))
    from gpu_pack import prepare

    prepare(options.pack, options.python)
