"""`wordweft doctor`."""

import os
import platform
import shutil
from collections.abc import Iterable, Iterator, Mapping
from importlib import metadata
from typing import Annotated, Any, Literal, NamedTuple

import typer

from wordweft import machine
from wordweft.cli import options
from wordweft.datasets.catalogue import CATALOGUE
from wordweft.datasets.download import data_folder, is_local, locate, offline
from wordweft.errors import UserError
from wordweft.files import cache_folder
from wordweft.models import backend as seam
from wordweft.models.backend.devices import Device, backend_name, nvidia_smi, start_backend
from wordweft.models.parsing.parser import find_parser
from wordweft.packages import MissingPackage

_LIBRARIES = ("wordweft", "tensorflow", "keras", "spektral", "numpy", "scikit-learn", "spacy", "nltk")
_EXTRAS = {"torch": "--backend torch", "ray": "--executor ray"}
# Adam's first step moves a weight by the learning rate whatever the size of its gradient, so rounding in
# a gradient near zero shows. Two seeds of any of the models differ by several times this.
_TOLERANCE = 0.01


class Finding(NamedTuple):
    state: Literal["ok", "missing", "FAILED"]
    """What is `missing` limits what can be run. What has `FAILED` is broken, and makes the exit code 1."""
    subject: str
    detail: str


def doctor(
    models: Annotated[
        bool | None,
        typer.Option(help="Train every model briefly and compare with the CPU. Default: only with a GPU."),
    ] = None,
    backend: options.Backend = None,
) -> None:
    """Show versions, devices, data and the spaCy pipeline, with a remedy for whatever is missing."""
    findings = _show("Versions", _versions())
    findings += _show("Devices", _devices())
    has_gpu = ("ok", "GPU") in (finding[:2] for finding in findings)
    findings += _show("Data", _data())
    findings += _show("spaCy", _pipeline())
    if has_gpu if models is None else models:
        heading = "Models, on the GPU against the CPU" if has_gpu else "Models, in two processes on the CPU"
        findings += _show(heading, _models("gpu" if has_gpu else "cpu"))
    if any(finding.state == "FAILED" for finding in findings):
        raise typer.Exit(1)


def _show(heading: str, findings: Iterable[Finding]) -> list[Finding]:
    print(heading, flush=True)
    shown = []
    for finding in findings:
        print(f"  {finding.state:<9}{finding.subject:<20}{' '.join(finding.detail.splitlines())}", flush=True)
        shown.append(finding)
    return shown


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _install(extra: str) -> str:
    return f'In a checkout, run `pip install -c constraints.txt ".[{extra}]"`.'


def _versions() -> Iterator[Finding]:
    yield Finding("ok", "python", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    for name in (*_LIBRARIES, *_EXTRAS):
        if version := _version(name):
            yield Finding("ok", name, version)
        elif name in _EXTRAS:
            yield Finding("missing", name, f"Only {_EXTRAS[name]} needs it. {_install(name)}")
        else:
            yield Finding("missing", name, "Install wordweft again, with its dependencies.")


def _why_no_gpu(driver: str) -> str:
    if (hidden := os.environ.get("CUDA_VISIBLE_DEVICES")) in ("", "-1"):
        return f"CUDA_VISIBLE_DEVICES={hidden!r} hides every GPU. Unset it."
    if backend_name() == "tensorflow" and platform.system() != "Linux":
        return "TensorFlow serves a GPU only on Linux. Try --backend torch."
    if not driver:
        return "No NVIDIA driver answers, so all runs use the CPU."
    if backend_name() == "torch":
        return f"This PyTorch cannot use driver {driver}. Install the build that pytorch.org names for it."
    if not _version("nvidia-cudnn-cu12"):
        return f"Driver {driver} is there, but the CUDA libraries are not. {_install('gpu')}"
    return (
        f"TensorFlow cannot use driver {driver}. CUDA 12 needs 525 or newer; for the reason, run "
        "`python -c \"import tensorflow as tf; tf.config.list_physical_devices('GPU')\"`."
    )


def _devices() -> Iterator[Finding]:
    yield Finding("ok", "CPU", f"cores: {machine.cores()}, memory: {machine.total_memory() / 2**30:.0f} GiB")
    try:
        device = start_backend("auto")
    except Exception as error:
        state: Literal["missing", "FAILED"] = "missing" if isinstance(error, MissingPackage) else "FAILED"
        yield Finding(state, "backend", f"{backend_name()} does not start: {error}")
        return
    yield Finding("ok", "backend", backend_name())
    driver = "".join(nvidia_smi("driver_version")[:1])
    if device == "CPU":
        yield Finding("missing", "GPU", _why_no_gpu(driver))
    else:
        yield Finding("ok", "GPU", f"{device} ({len(seam.gpus())} in all){driver and f', driver {driver}'}")


def _data() -> Iterator[Finding]:
    cache = cache_folder().absolute()
    nearest = next(folder for folder in (cache, *cache.parents) if folder.exists())
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        yield Finding("ok", "cache", f"{cache}, {shutil.disk_usage(nearest).free / 2**30:.0f} GiB free")
    else:
        yield Finding(
            "FAILED", "cache", f"{cache} cannot be written. Set WORDWEFT_CACHE to a folder that can."
        )
    if folder := data_folder():
        if folder.is_dir():
            yield Finding("ok", "WORDWEFT_DATA", str(folder))
        else:
            yield Finding("missing", "WORDWEFT_DATA", f"{folder} is not a folder. Correct it or unset it.")
    if offline():
        yield Finding("missing", "downloads", "WORDWEFT_OFFLINE forbids them. Unset it to fetch anything.")

    for name, resource in CATALOGUE.items():
        if resource.bundled:
            continue
        if not is_local(name):
            yield Finding("missing", name, f"Run `wordweft fetch {name}`.")
            continue
        try:
            yield Finding("ok", name, str(locate(name)[0]))
        except UserError as error:
            yield Finding("FAILED", name, str(error))


def _pipeline() -> Iterator[Finding]:
    try:
        parser = find_parser()
    except UserError as error:
        yield Finding("missing", "pipeline", f"The graph models of the thesis need one. {error}")
    else:
        yield Finding("ok", "pipeline", f"{parser.name} {parser.version} in {parser.folder}")


def _device_checks(device: Device) -> Mapping[str, Any]:
    from joblib.externals import loky

    from wordweft.workflows.device_checks import DEVICE_CHECKS, run_device_checks

    try:
        with loky.ProcessPoolExecutor(max_workers=1) as process:
            return process.submit(run_device_checks, device).result()
    except (loky.BrokenProcessPool, UserError) as error:
        return dict.fromkeys(DEVICE_CHECKS, f"the process stopped: {str(error).splitlines()[0]}")


def _models(device: Device) -> Iterator[Finding]:
    reference, tried = _device_checks("cpu"), _device_checks(device)
    for name, expected in reference.items():
        if isinstance(expected, str):
            yield Finding("missing" if "spaCy pipeline" in expected else "FAILED", name, expected)
        elif isinstance(tried[name], str):
            yield Finding("FAILED", name, f"Use --device cpu. On the {device.upper()}: {tried[name]}")
        elif (difference := abs(tried[name] - expected).max()) <= _TOLERANCE:
            yield Finding("ok", name, f"largest difference {difference:.1e}")
        else:
            yield Finding("FAILED", name, f"The outputs differ by {difference:.2g}. Use --device cpu.")
