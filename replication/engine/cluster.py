"""Workers on a Ray cluster. Nodes share no disk with the driver, which sends what a cell reads."""

import logging
import math
import os
import socket
import sys
import threading
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import wordweft
from wordweft.datasets import catalogue, download
from wordweft.errors import UserError, warn
from wordweft.models.backend.devices import Device, backend_name
from wordweft.replication.engine import node
from wordweft.replication.engine.cells import Cell
from wordweft.replication.engine.plan import data_names, label
from wordweft.replication.engine.worker import Attempt

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
import ray

_TRIES = 3
_MOST_ON_A_GPU = 4  # Ray does not know how much memory a card has.
_SECONDS_OF_PATIENCE = 30
_HOW_TO_START = "Start one with `ray start --head`, or set RAY_ADDRESS to its head's HOST:PORT."
_WITHOUT_GPU = {
    "auto": "Its CPUs are used. If it adds GPUs on demand, ask for them with --device gpu --jobs N.",
    "gpu": "The run waits for one. Unless the cluster autoscales, add a GPU node or use --device cpu.",
}


def _connect() -> None:
    """Join a running cluster. Starting one opens ports, which is for the user to decide."""
    address = os.environ.get("RAY_ADDRESS") or "auto"
    if address.lower().startswith(("http://", "https://")):
        raise UserError(
            f"RAY_ADDRESS is {address}, a dashboard, which only takes jobs. Submit this command there with "
            "`ray job submit -- wordweft ...`; or, on a node of the cluster, unset RAY_ADDRESS."
        )
    try:
        if address != "auto":  # Ray itself would keep trying a wrong address for minutes.
            parts = urlsplit(address if "://" in address else f"//{address}")
            if not (parts.hostname and parts.port):
                raise ValueError(address)
            socket.create_connection((parts.hostname, parts.port), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, ignore_reinit_error=True)
    except RuntimeError as error:  # Ray has no class of its own for a mismatch.
        if "Version mismatch" not in str(error):
            raise
        raise UserError(
            f"{' '.join(str(error).split())}\nInstall the cluster's versions of Ray and Python here."
        ) from None
    except (OSError, ValueError) as error:
        if type(error).__name__ == "AuthenticationError":  # Older releases of Ray have no such class.
            raise UserError(
                f"The Ray cluster at {address} wants its token. "
                "Copy ~/.ray/auth_token from its head, or set RAY_AUTH_TOKEN."
            ) from None
        place = "on this machine" if address == "auto" else f"at {address}"
        raise UserError(f"No Ray cluster answers {place}. {_HOW_TO_START}") from None


def _can_use_a_gpu() -> bool:
    print("Asking a node whether the back end can use its GPU.", file=sys.stderr, flush=True)
    ask = ray.remote(num_cpus=0, num_gpus=1 / _MOST_ON_A_GPU)(node.usable_gpus)
    try:
        found = ray.get(ask.remote("auto", backend_name()))
    except ray.exceptions.RayError as error:
        raise _cannot_start(error) from None
    if not found:
        print(f"The {backend_name()} back end cannot, so the cluster's CPUs are used.", file=sys.stderr)
    return bool(found)


def _cannot_start(error: BaseException) -> UserError:
    return UserError(
        f"A worker cannot start on the cluster: {_cause(error)}\n"
        "Every node needs wordweft and the back end installed, and a cache folder that it can write."
    )


@dataclass
class _Slot:
    host: Any
    introduction: Future[tuple[str, str]]
    failed_starts: int
    delivering: "threading.Lock | None" = None
    """Its node's, and known once the host has started."""
    running: bool = False


class RayWorkers:
    """One actor a worker, each holding a CPU and, if the cluster has GPUs, a share of one."""

    def __init__(self, device: Device, jobs: int | None) -> None:
        self._own_connection = not ray.is_initialized()
        if self._own_connection:
            _connect()
        # An autoscaling cluster shows no GPU until a worker waits for one, so having none is no mistake.
        resources = ray.cluster_resources()
        gpus = resources.get("GPU", 0)
        self.gpu = device == "gpu" or (device == "auto" and gpus >= 1 and _can_use_a_gpu())
        # A cluster that has no GPU yet is asked for one a worker.
        wanted = jobs or min(resources.get("CPU", 1), _MOST_ON_A_GPU * gpus)
        self._a_gpu = math.ceil(wanted / gpus) if gpus else 1
        if device != "cpu" and not gpus:
            print(f"The Ray cluster shows no GPU. {_WITHOUT_GPU[device]}", file=sys.stderr, flush=True)
        self._jobs = jobs
        self._count_workers()
        self._slots: dict[int, _Slot] = {}
        self._nodes: dict[str, threading.Lock] = {}
        self._losses: Counter[Cell] = Counter()
        self._couriers = ThreadPoolExecutor(max_workers=4096)  # One thread a running cell, started on demand.
        self._none_since: float | None = None

    def _count_workers(self) -> None:
        resources = ray.cluster_resources()
        room = self._a_gpu * resources.get("GPU", 0) if self.gpu else math.inf
        self.count = self._jobs or max(1, int(min(resources.get("CPU", 0), room)))

    def available(self, wanted: int) -> list[int]:
        self._count_workers()  # Nodes come and go.
        for slot in range(len(self._slots), min(self.count, wanted)):
            self._start(slot)
        # A host that Ray has no room for stays unstarted, and no cell waits on it.
        ready = [slot for slot in self._slots if self._has_started(slot)]
        self._none_since = None if ready else self._none_since or time.monotonic()
        if self._none_since and time.monotonic() - self._none_since > _SECONDS_OF_PATIENCE:
            print(f"Waiting for a free {'GPU' if self.gpu else 'CPU'} on the cluster.", file=sys.stderr)
            self._none_since = float("inf")
        return ready

    def _start(self, slot: int, failed_starts: int = 0) -> None:
        if slot in self._slots:
            ray.kill(self._slots[slot].host)
        actor = ray.remote(num_cpus=1, num_gpus=self.gpu / self._a_gpu)(node.Host)
        host = actor.remote("gpu" if self.gpu else "cpu", backend_name())
        self._slots[slot] = _Slot(host, host.introduce.remote().future(), failed_starts)

    def _has_started(self, slot: int) -> bool:
        state = self._slots[slot]
        if state.delivering is None and state.introduction.done():
            if error := state.introduction.exception():
                if state.failed_starts + 1 == _TRIES:
                    raise _cannot_start(error)
                self._start(slot, state.failed_starts + 1)
                return False
            name, version = state.introduction.result()
            if version != wordweft.__version__:
                raise UserError(
                    f"A node has wordweft {version} and this machine has {wordweft.__version__}. "
                    "Install the same version on all of them."
                )
            state.delivering = self._nodes.setdefault(name, threading.Lock())
        return state.delivering is not None

    def submit(self, slot: int, cell: Cell) -> Future[Attempt]:
        return self._couriers.submit(_run_remotely, self._slots[slot], cell)

    def collect(self, slot: int, cell: Cell, future: Future[Attempt]) -> Attempt | None:
        try:
            return future.result()
        except ray.exceptions.RayTaskError as error:  # The host is alive, but could not store a file, say.
            return Attempt(error=f"on its node: {_cause(error)}")
        except ray.exceptions.OutOfMemoryError:  # Ray's monitor has killed the host, and the node lives.
            running = self._slots[slot].running
            self._start(slot)
            return Attempt(error="its node ran out of memory", out_of_memory=True) if running else None
        except ray.exceptions.RayError as error:
            # A host that died while idle says nothing about this cell.
            self._losses[cell] += self._slots[slot].running
            self._start(slot)
            if self._losses[cell] == _TRIES:
                return Attempt(error=f"its node was lost {_TRIES} times: {_cause(error)}")
            warn(f"A worker was lost. {label(cell)} runs again.")
            return None

    def retire(self, slot: int) -> None:
        self._slots[slot].host.retire.remote()

    def close(self) -> None:
        for state in self._slots.values():
            ray.kill(state.host)
        self._couriers.shutdown()
        if self._own_connection:
            ray.shutdown()


def _cause(error: BaseException) -> str:
    return str(error).strip().rpartition("\n")[2]


def _run_remotely(state: _Slot, cell: Cell) -> Attempt:
    host = state.host
    assert state.delivering
    state.running = False
    with state.delivering:  # A node gets each file once, however many workers it has.
        for name in ray.get(host.lacks.remote(data_names([cell]))):
            for file, path in zip(catalogue.entry(name).files, download.locate(name), strict=True):
                with path.open("rb") as parcel:
                    for offset in range(0, path.stat().st_size, node.CHUNK_BYTES):
                        ray.get(host.write_parcel.remote(parcel.read(node.CHUNK_BYTES), offset))
                ray.get(host.keep_data.remote(file.form_at(path).path))

    state.running = True
    attempt: Attempt = ray.get(host.run.remote(cell))
    return attempt
