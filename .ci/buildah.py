"""What `docker compose` does to build and run a service of docker/compose.yaml, done by buildah."""

import json
import os
import subprocess
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import yaml

DOCKER = Path(__file__).resolve().parents[1] / "docker"
SERVICES = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]
USER = 4321
"""Stands for the host's user. The image has no account with this id, as it has none for most users."""


def buildah(*arguments: str) -> str:
    return subprocess.run(
        ["buildah", *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout.strip()


def build(service: Mapping[str, Any], scratch: Path) -> None:
    context = DOCKER / service["build"]["context"]
    dockerfile = context / service["build"]["dockerfile"]
    options = [f"--build-arg={name}={value}" for name, value in service["build"]["args"].items()]
    if pipeline := os.environ.get("WORDWEFT_PARSER"):
        wheel = _wheel_of(Path(pipeline), scratch / "pipeline")
        options += [f"--volume={wheel.parent}:/mnt:ro", f"--build-arg=PIPELINE=/mnt/{wheel.name}"]
    options += [
        f"--file={dockerfile}",
        f"--ignorefile={dockerfile}.dockerignore",
        f"--tag={service['image']}",
    ]
    subprocess.run(["buildah", "build", "--layers", "--pull-never", *options, context], check=True)


def _wheel_of(pipeline: Path, folder: Path) -> Path:
    """A pipeline's folder, packed as spaCy publishes it."""
    meta = json.loads((pipeline / "meta.json").read_text())
    name, version = f"{meta['lang']}_{meta['name']}", meta["version"]
    folder.mkdir()
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for file in pipeline.rglob("*"):
            wheel.write(file, Path(name, f"{name}-{version}", file.relative_to(pipeline)))
        wheel.writestr(f"{name}/__init__.py", "")
        information = f"{name}-{version}.dist-info"
        wheel.writestr(
            f"{information}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{information}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{information}/RECORD", "")
    return path


def size(service: Mapping[str, Any]) -> str:
    (image,) = json.loads(buildah("images", "--json", service["image"]))
    return image["size"]


def empty_volumes(service: Mapping[str, Any], host: Path) -> list[str]:
    """The service's volumes. New folders under `host` stand for those of docker/volumes."""
    options = []
    for volume in service["volumes"]:
        if volume.startswith("$"):  # A proxy's certificates, which the loopback mirror does not need.
            continue
        source, _, rest = volume.partition(":")
        folder = (DOCKER / source).resolve()
        if folder.parent == DOCKER / "volumes":
            folder = host / folder.name
            folder.mkdir(parents=True)
            os.chown(folder, USER, USER)
        options.append(f"--volume={folder}:{rest}")
    return options


@dataclass(frozen=True)
class Container:
    process: psutil.Popen
    log: Path

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def stop(self, signal: int) -> None:
        """Signal the entry point, as Docker's init does. It is the first process that is not root's."""
        next(each for each in self.process.children(True) if each.uids().real == USER).send_signal(signal)
        self.process.wait(120)


@contextmanager
def started(
    service: Mapping[str, Any],
    options: Sequence[str],
    command: Sequence[str],
    log: Path,
    entrypoint: Sequence[str] = (),
) -> Iterator[Container]:
    """A new container, which is removed afterwards, as by `run --rm`."""
    name = buildah("from", "--pull-never", service["image"])
    entrypoint = entrypoint or json.loads(buildah("inspect", name))["OCIv1"]["config"]["Entrypoint"]
    print(f"$ {' '.join([*entrypoint, *command]).splitlines()[0]}", flush=True)
    run = ["buildah", "run", f"--user={USER}:{USER}", *options, name, "--", *entrypoint, *command]
    with log.open("w") as stream:
        process = psutil.Popen(run, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream)
    container = Container(process, log)
    try:
        yield container
    finally:
        if process.poll() is None:
            for each in (*process.children(True), process):
                each.kill()
            process.wait()
        print(container.output(), end="", flush=True)
        buildah("rm", name)
