"""What happens inside a worker process: run one cell, and describe the run."""

import json
import os
import platform
import re
import sys
import threading
import time
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psutil

import wordweft
from wordweft.errors import UserError, WordweftWarning
from wordweft.models.backend.devices import Device, backend_name, start_backend
from wordweft.replication.engine.cells import Cell, Outcome
from wordweft.replication.engine.records import Record

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)
ENVIRONMENT = {**dict.fromkeys(_THREAD_VARIABLES, "1"), "PYTHONHASHSEED": "0"}
"""Sums depend on the number of threads and sets on the hash seed. Results must depend on neither."""

GROWTH_LIMIT = 2**30
"""Bytes that a worker may gain after its first cell before it is replaced."""

# CUDA and its libraries report a full card in their own words, and not by the back end's class for it.
_OUT_OF_MEMORY = re.compile(
    r"(?i)MemoryError|ResourceExhausted|out.of.memory|ALLOC(ATION)?_FAILED|Dst tensor is not initialized"
)

_FRAMEWORKS = ("numpy", "scipy", "sklearn", "tensorflow", "torch", "keras", "spektral")
_TEXT_LIBRARIES = ("spacy", "gensim", "nltk", "onnxruntime", "tokenizers")


@dataclass(frozen=True)
class Attempt:
    """A record, or else why there is none."""

    record: Record | None = None
    error: str = ""
    traceback: str = ""
    warnings: tuple[str, ...] = ()
    memory: int = 0
    """The worker's resident bytes afterwards."""
    artifact: bytes = b""
    out_of_memory: bool = False


def attempt(cell: Cell, device: Device) -> Attempt:
    record, artifact, error, trace = None, b"", "", ""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", WordweftWarning)
        try:
            record, artifact = _run(cell, device)
        except UserError as refusal:
            error = str(refusal)
        except (Exception, SystemExit) as failure:
            first_line = str(failure).strip().partition("\n")[0]
            error, trace = f"{type(failure).__name__}: {first_line}", traceback.format_exc()
    ours = dict.fromkeys(str(each.message) for each in caught if issubclass(each.category, WordweftWarning))
    memory = psutil.Process().memory_info().rss
    return Attempt(record, error, trace, tuple(ours), memory, artifact, bool(_OUT_OF_MEMORY.search(trace)))


def _run(cell: Cell, device: Device) -> tuple[Record, bytes]:
    device_name = start_backend(device, threads=1) if cell.tensorflow else "CPU"
    module, _, function = cell.task.partition(":")
    # A table kept outside the package names its task by the module's full name.
    inside = find_spec(f"wordweft.replication.{module.partition('.')[0]}")
    task = getattr(import_module(f"wordweft.replication.{module}" if inside else module), function)

    started, processor_started = time.perf_counter(), _processor_time()
    with ThreadPoolExecutor(1) as sampler:
        peak = sampler.submit(_peak_memory, done := threading.Event())
        try:
            outcome, artifact = task(cell) if cell.has_artifact else (task(cell), b"")
        finally:
            done.set()
    seconds, processor_seconds = time.perf_counter() - started, _processor_time() - processor_started
    record = Record(
        **_plain(outcome),
        key=cell.key,
        cell=cell.describe(),
        stand_ins=list(cell.stand_ins),
        seconds=round(seconds, 3),
        versions=_versions(),
        hardware={
            **({"backend": backend_name()} if cell.tensorflow else {}),
            "device": device_name,
            "processor": processor(),
            "threads": 1,
            "onednn": os.environ.get("TF_ENABLE_ONEDNN_OPTS", "default"),  # It changes the rounding.
            "processor_seconds": round(processor_seconds, 3),
            "peak_megabytes": round(peak.result() / 2**20),
        },
    )
    return record, artifact


def _processor_time() -> float:
    """With that of the processes that this one has waited for, such as those that parse for an embedder."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _plain(outcome: Outcome) -> dict[str, Any]:
    """The outcome as JSON values. Metrics keep every digit; six are enough for a curve or a time."""
    values = json.loads(json.dumps(asdict(outcome), default=lambda array: array.tolist()))
    values["history"] = {
        name: [float(f"{value:.6g}") for value in series] for name, series in values["history"].items()
    }
    values["timings"] = {name: float(f"{value:.6g}") for name, value in values["timings"].items()}
    for name, value in values.items():
        try:
            json.dumps(value, allow_nan=False)
        except ValueError:
            raise ValueError(f"a value in the outcome's {name} is not finite") from None
    return values


def _peak_memory(done: threading.Event) -> int:
    """Samples resident memory, because the system's own peak covers all of a reused worker's cells."""
    process, peak = psutil.Process(), 0
    while not done.wait(0.2):
        peak = max(peak, process.memory_info().rss)
    return max(peak, process.memory_info().rss)


def _versions() -> dict[str, str]:
    modules = filter(None, map(sys.modules.get, (*_FRAMEWORKS, *_TEXT_LIBRARIES)))
    loaded = {each.__name__.replace("sklearn", "scikit-learn"): str(each.__version__) for each in modules}
    return {"wordweft": wordweft.__version__, "python": platform.python_version(), **loaded}


@cache
def processor(information: Path = Path("/proc/cpuinfo")) -> str:
    """A name that tells apart processors which round differently."""
    found = dict(
        re.findall(r"(?m)^(.+?)[ \t]*: (.+)", information.read_text() if information.exists() else "")
    )
    name = " ".join(found.get("model name", "unknown").split())
    if name == "unknown":
        return platform.processor() or platform.machine()
    if not re.search(r"\d{3}", name) and found.keys() >= {"cpu family", "model"}:
        # A virtual machine may give one name, with no model number, to several generations.
        name += f" (family {found['cpu family']}, model {found['model']})"
    return name
