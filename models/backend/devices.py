"""What a back end needs of its process, in functions that can be imported without Keras.

`start_backend` is for a process that wordweft owns: the command line or a replication worker. An estimator
never calls it, so a host program keeps its logging and devices and, unless it has forked, its threads.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Literal, get_args

from wordweft.errors import UserError
from wordweft.models import backend

Device = Literal["auto", "cpu", "gpu"]
Backend = Literal["tensorflow", "torch"]


_inherited_tensorflow = _inherited_torch = False


def _note_fork() -> None:
    global _inherited_tensorflow, _inherited_torch
    _inherited_torch = "torch" in sys.modules
    threading = getattr(getattr(sys.modules.get("tensorflow"), "config", None), "threading", None)
    if threading is None:
        return
    # TensorFlow refuses this change once it has started its threads, and has no public way to ask.
    threads = threading.get_inter_op_parallelism_threads()
    try:
        threading.set_inter_op_parallelism_threads(threads + 1)
        threading.set_inter_op_parallelism_threads(threads)
    except RuntimeError:
        _inherited_tensorflow = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def check_not_forked() -> None:
    """A fork copies a back end's state without its threads, so the next operation would wait for ever.

    PyTorch can go on with one thread, as its own `DataLoader`'s workers do. TensorFlow cannot go on.
    """
    if _inherited_torch and backend_name() == "torch":
        sys.modules["torch"].set_num_threads(1)
    elif _inherited_tensorflow:
        raise UserError(
            "This process was forked after TensorFlow had started, and TensorFlow would hang in it. Load the "
            "model in each worker (in gunicorn, leave out --preload), or start workers with 'spawn'."
        )


@contextmanager
def float32_layers() -> Iterator[None]:
    """Layers that are made in this block ignore the program's dtype policy, which is each thread's own."""
    if "keras" not in sys.modules:  # Then nobody has set one.
        yield
        return
    import keras

    policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy("float32")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(policy)


@contextmanager
def _held_stderr() -> Iterator[None]:
    """Hold back what C++ writes to the descriptor, and show it only if the block fails."""
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), 2)
        try:
            yield
        except Exception:
            held.seek(0)
            os.write(original, held.read())
            raise
        finally:
            sys.stderr.flush()
            os.dup2(original, 2)
            os.close(original)


def backend_name() -> str:
    """The back end that Keras runs on, or will."""
    if keras := sys.modules.get("keras"):
        return str(keras.backend.backend())
    return os.environ.get("KERAS_BACKEND") or "tensorflow"


def choose_backend(name: str) -> None:
    """Make this the back end of this process, and of the workers that it starts."""
    if name not in get_args(Backend):
        raise UserError(f"wordweft cannot train on {name}. Set KERAS_BACKEND to tensorflow or torch.")
    if name == "torch" and not find_spec(name):
        raise UserError(
            'PyTorch is not installed. In a checkout, run `pip install -c constraints.txt ".[torch]"`; '
            "or leave out --backend."
        )
    os.environ["KERAS_BACKEND"] = name


def no_gpu() -> UserError:
    return UserError(
        f"The {backend_name()} back end sees no GPU. `wordweft doctor --backend {backend_name()}` says why; "
        "or use --device cpu."
    )


def nvidia_smi(field: str, *gpus: str) -> list[str]:
    """What NVIDIA's driver says of each of these cards, or of all. Nothing, if there is no driver."""
    question = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    question += [f"--id={','.join(gpus)}"] if gpus else []
    try:
        return subprocess.check_output(
            question, stderr=subprocess.DEVNULL, text=True, timeout=30
        ).splitlines()
    except (OSError, subprocess.SubprocessError):
        return []


def start_backend(device: Device = "auto", threads: int | None = None) -> str:
    """Import the back end quietly. Returns the name of the device in use."""
    fresh = "keras" not in sys.modules  # Afterwards, the settings are fixed.
    choose_backend(backend_name())
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if fresh and device == "cpu":
        os.environ["KERAS_TORCH_DEVICE"] = "cpu"  # Keras reads it on import.
    with _held_stderr():
        if fresh:
            backend.configure(device, threads)
        gpus = [] if device == "cpu" else backend.gpus()
    if device == "gpu" and not gpus:
        raise no_gpu()
    return gpus[0] if gpus else "CPU"
