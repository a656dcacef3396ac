"""Two Ray nodes on loopback. The driver and each node have their own cache, and only the driver has data."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import Future
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import requirements

HERE = Path(__file__).parent
COMMAND = ["replicate", "induct/table1", "--scale", "smoke", "--executor", "ray"]

# The third node's GPU is only a number in Ray's books: the fake task never looks for it.
NODES = """
import os, signal, sys
from pathlib import Path
from fake_tasks import wait_until
from ray.cluster_utils import Cluster
from wordweft.files import atomic_file

port, folder = int(sys.argv[1]), Path(sys.argv[2])
cluster = Cluster()

def add(name, variables={}, **options):
    variables = {"WORDWEFT_CACHE": str(folder / name), **variables}
    return cluster.add_node(node_ip_address="127.0.0.1", num_cpus=1, env_vars=variables, **options)

add("head", gcs_server_port=port, include_dashboard=False, no_monitor=True)
(folder / "head.up").touch()
wait_until((folder / "join").exists, 300)
second = add("second")
with atomic_file(folder / "second.pid") as file:
    file.write_text(str(second.all_processes["raylet"][0].process.pid))
wait_until((folder / "grow").exists, 300)
add("third", {"PYTHONPATH": f"{folder}/stub:{os.environ['PYTHONPATH']}"}, num_gpus=1)
signal.pause()
"""

# Stands for PyTorch on that node. Its GPU is of the wrong make once there is a file of that name.
SITECUSTOMIZE = """
import os
from wordweft.models import backend
backend.gpus = lambda: [] if os.path.exists(os.path.dirname(__file__) + "/wrong-make") else ["A card"]
"""

DRIVER = """
import sys
from pathlib import Path
from fake_tasks import cell, table
from wordweft.replication.replicate import replicate

embedder = cell("embedder", has_artifact=True)
params = {"read_data": True, "wait_at": [0, 1]}
users = [cell("user", seed, corpus="imdb", params=params, needs=(embedder,)) for seed in range(5)]
gpu = [cell("gpu", params={"tell_gpu": True, "tell_backend": True})]
crash = cell("crash", params={"die_at": [0]})
cells = {"all": [*users, crash], "gpu": gpu}[sys.argv[1]]
results, executor, device = Path(sys.argv[2]), sys.argv[3], sys.argv[4]
options = {"scale": "smoke", "results": results, "executor": executor, "device": device, "report": False}
sys.exit(not replicate([table(cells)], **options))
"""

# Neither this class nor the file is on any node.
BENCHMARK = """
from wordweft import benchmark

class FirstWord:
    def fit(self, texts, labels):
        self.labels = {text.split()[0]: label for text, label in zip(texts, labels)}
    def predict(self, texts):
        return [self.labels[text.split()[0]] for text in texts]

rows = "".join(f"{word} and {n * 3},is {word}\\n" for n in "abcdefghij" for word in ("red", "blue"))
open("own.csv", "w").write("text,label\\n" + rows)
assert list(benchmark(FirstWord(), "own.csv", seeds=2, executor="ray").accuracy) == [1, 1]
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def kill_tree(root):
    for each in [psutil.Process(root), *psutil.Process(root).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            each.kill()


class Cluster:
    def __init__(self, folder, sockets, wait_until):
        self.wait_until = wait_until
        self.folder, self.sockets, self.port, self.processes = folder, sockets, free_port(), []
        # Without this file Ray asks the clouds' metadata services where it is, even with statistics off.
        (folder / "ray_bootstrap_config.yaml").write_text("{}\n")
        (folder / "packages/torch").mkdir(parents=True)  # Enough for it to count as installed.
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("RAY_")},
            "HOME": str(folder),
            "PYTHONUNBUFFERED": "1",
            "PYTHONPATH": f"{HERE}:{folder}/packages",
            "RAY_TMPDIR": sockets,
            "RAY_ADDRESS": f"127.0.0.1:{self.port}",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "off",  # Or Ray reports to its makers that statistics are off.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this keeps Ray's address on loopback.
            "RAY_health_check_period_ms": "500",
            "RAY_health_check_initial_delay_ms": "0",
        }
        self.environment.pop("WORDWEFT_DATA", None)
        self.environment.pop("CUDA_VISIBLE_DEVICES", None)

    def start(self, name, arguments, **variables):
        environment = {**self.environment, "WORDWEFT_CACHE": str(self.folder / name), **variables}
        with (self.folder / f"{name}.out").open("w") as output:
            command = [sys.executable, *map(str, arguments)]
            process = subprocess.Popen(
                command, env=environment, cwd=self.folder, stdout=output, stderr=output
            )
        self.processes.append(process)
        return process

    def start_head(self):
        self.nodes = self.start("nodes", ["-c", NODES, self.port, self.folder])
        self.wait_for("head.up")

    def add_second_node(self):
        """Returns the id of its main process."""
        (self.folder / "join").touch()
        return int(self.wait_for("second.pid").read_text())

    def wait_for(self, name):
        self.wait_until(lambda: (self.folder / name).exists() or self.nodes.poll() is not None)
        assert self.nodes.poll() is None, self.output("nodes")
        return self.folder / name

    def drive(self, name, cells, executor, device="cpu"):
        arguments = ["-c", DRIVER, cells, self.folder / f"{name}-results", executor, device]
        backend = "tensorflow" if device == "cpu" else "torch"
        return self.start(name, arguments, WORDWEFT_DATA=str(self.folder / "data"), KERAS_BACKEND=backend)

    def output(self, name):
        return (self.folder / f"{name}.out").read_text()

    def records(self, name):
        paths = (self.folder / f"{name}-results").glob("runs/*/*.json")
        records = {path.name: json.loads(path.read_text()) for path in paths}
        return {name: (record["metrics"], record["details"]) for name, record in records.items()}


@pytest.fixture
def cluster(tmp_path, fakes):
    if not find_spec("ray"):
        requirements.missing("Ray is not installed")
    sockets = tempfile.mkdtemp(prefix="ray")  # pytest's folders are too long for the path of a socket.
    cluster = Cluster(tmp_path, sockets, fakes.wait_until)
    yield cluster
    for process in reversed(cluster.processes):
        if process.poll() is None:
            kill_tree(process.pid)
            process.wait()
    shutil.rmtree(sockets, ignore_errors=True)


def test_a_cluster_gives_the_local_values_although_a_node_joins_and_is_killed(cluster, fakes, tmp_path):
    corpus = tmp_path / "data/imdb/train_data.txt"
    corpus.parent.mkdir(parents=True)
    corpus.write_bytes(os.urandom(2**20) * 33)  # More than one chunk.

    cluster.start_head()

    def users():
        return [
            (seed, process) for model, seed, process in fakes.read_log(tmp_path / "log") if model == "user"
        ]

    driver = cluster.drive("driver", "all", "ray")
    fakes.wait_until(lambda: users() or driver.poll() is not None)
    second = cluster.add_second_node()
    fakes.wait_until(lambda: len(users()) == 2 or driver.poll() is not None)  # Each node is inside a cell.
    doomed = {child.pid for child in psutil.Process(second).children(recursive=True)}
    (lost,) = [seed for seed, process in users() if process in doomed]
    kill_tree(second)
    (tmp_path / "gate").touch()
    assert driver.wait(120) == 1
    assert sorted(seed for seed, _ in users()) == sorted([*range(5), lost])
    assert "A worker was lost" in cluster.output("driver")
    assert "Failed: crash" in cluster.output("driver")
    assert "1 of 7 cells failed" in cluster.output("driver")

    for name in ("head", "second"):
        assert (tmp_path / name / "data/imdb/train_data.txt").read_bytes() == corpus.read_bytes()

    assert cluster.drive("local", "all", "local").wait(60) == 1
    assert len(cluster.records("local")) == 6
    assert cluster.records("driver") == cluster.records("local")

    assert cluster.start("benchmark", ["-c", BENCHMARK]).wait(300) == 0, cluster.output("benchmark")

    # As on an autoscaling cluster, the first GPU appears only after it has been asked for.
    asking = cluster.drive("gpu", "gpu", "ray", "gpu")
    fakes.wait_until(lambda: "shows no GPU" in cluster.output("gpu") or asking.poll() is not None)
    (tmp_path / "stub").mkdir()
    (tmp_path / "stub/sitecustomize.py").write_text(SITECUSTOMIZE)
    (tmp_path / "grow").touch()
    assert asking.wait(120) == 0
    assert cluster.drive("auto", "gpu", "ray", "auto").wait(60) == 0
    (tmp_path / "stub/wrong-make").touch()
    assert cluster.drive("unusable", "gpu", "ray", "auto").wait(60) == 0
    for name, gpu in (("gpu", "0"), ("auto", "0"), ("unusable", "-1")):
        ((_, details),) = cluster.records(name).values()
        assert (details["gpu"], details["backend"]) == (gpu, "torch")

    older = "import ray; ray.__version__ = '2.0.0'; from wordweft.cli import main; main()"
    assert cluster.start("older", ["-c", older, *COMMAND]).wait(60) == 2
    assert "Ray: 2.0.0" in cluster.output("older") and "Traceback" not in cluster.output("older")


@pytest.mark.parametrize(("scheme", "said"), [("", "No Ray cluster answers"), ("http://", "ray job submit")])
def test_an_address_that_cannot_be_joined_is_a_mistake_of_the_users(cluster, scheme, said):
    address = f"{scheme}127.0.0.1:{cluster.port}"
    assert cluster.start("driver", ["-m", "wordweft", *COMMAND], RAY_ADDRESS=address).wait(60) == 2
    assert said in cluster.output("driver") and address in cluster.output("driver")


def test_a_host_that_ray_kills_for_memory_is_no_lost_node(cluster, fakes):
    from ray.exceptions import OutOfMemoryError

    from wordweft.replication.engine.cluster import RayWorkers

    workers, started, future = object.__new__(RayWorkers), [], Future()  # It joins no cluster.
    workers._slots, workers._start = {0: SimpleNamespace(running=True)}, started.append
    future.set_exception(OutOfMemoryError("The node is low on memory."))
    assert workers.collect(0, fakes.cell(), future).out_of_memory and started == [0]
    workers._slots[0].running = False  # Killed while idle, which is no fault of the cell's.
    assert workers.collect(0, fakes.cell(), future) is None
