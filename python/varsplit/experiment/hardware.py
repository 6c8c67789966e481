"""Find the GPUs that jobs can use, and share them and the cores among workers.

Nothing here loads torch, or touches a GPU from the caller's process.
"""

import os
import pickle
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from loky import cpu_count

from varsplit.errors import InputError, SetupError
from varsplit.experiment.worker import Worker, WorkerDiedError, as_request

DEVICES = ("auto", "cpu", "cuda", "mps")
VARIABLE = "VARSPLIT_DEVICE"
_VISIBLE = "CUDA_VISIBLE_DEVICES"
# NVIDIA's, AMD's and that of Windows' Linux. A container may have one, and no nvidia-smi.
_DRIVER_FILES = (Path("/dev/nvidiactl"), Path("/dev/kfd"), Path("/dev/dxg"))
# These reach a GPU without torch, so what torch can do says nothing about them.
_OTHER_FRAMEWORKS = {"cupy", "jax", "keras", "tensorflow"}
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

_requested: ContextVar[str | None] = ContextVar("device", default=None)


def requested_device() -> str:
    """Give the device that the current run asks for, or else the environment."""
    name = _requested.get() or os.environ.get(VARIABLE) or "auto"
    if name not in DEVICES:
        source = "`device`" if _requested.get() else VARIABLE
        raise InputError(f'{source} must be one of {", ".join(DEVICES)}; got "{name}".')
    return name


@contextmanager
def requesting(device: str | None) -> Iterator[None]:
    token = _requested.set(device)
    try:
        requested_device()
        yield
    finally:
        _requested.reset(token)


@dataclass(frozen=True)
class Hardware:
    """What one machine's workers compute on. ``note`` says why a device is left idle."""

    device: str
    gpus: tuple[str, ...] = ()
    note: str = ""

    @property
    def default_workers(self) -> int:
        if self.device == "mps":
            return 1
        return len(self.gpus) or int(cpu_count(only_physical_cores=True))

    def default_threads(self, workers: int) -> int:
        # On a CPU the count of threads decides the order of sums, and so the trained weights.
        return max(1, cpu_count() // max(1, workers)) if self.gpus else 1

    def environment(self, slot: int, threads: int) -> dict[str, str]:
        """Give the variables that put a worker on its device."""
        variables = {VARIABLE: self.device, **dict.fromkeys(_THREADS, str(threads))}
        if self.gpus or self.device == "cpu":
            variables[_VISIBLE] = self.gpus[slot % len(self.gpus)] if self.gpus else ""
        return variables

    def __str__(self) -> str:
        if self.gpus:
            return f"{len(self.gpus)} CUDA GPU{'s' * (len(self.gpus) > 1)}"
        return "Apple's MPS" if self.device == "mps" else "the CPU"


def find_hardware(libraries: Collection[str] = ("torch",)) -> Hardware:
    """See what this machine has of the requested device, for code that imports these libraries."""
    device = requested_device()
    if device == "mps" and sys.platform != "darwin":
        raise SetupError("Only a Mac has MPS. Set `device` to auto or cpu.")
    if device in ("cpu", "mps"):
        return Hardware(device)
    listed = _listed_gpus()
    if _OTHER_FRAMEWORKS.intersection(libraries) or find_spec("torch") is None:
        gpus, reason = listed, "the driver lists none"
    elif listed or device == "cuda" or any(map(Path.exists, _DRIVER_FILES)):
        gpus, reason = _ask_torch()
    else:
        gpus, reason = [], ""
    if device == "cuda" and not gpus:
        raise SetupError(f"No CUDA GPU can be used: {reason}. Set `device` to auto or cpu.")
    note = f"A GPU is listed, but not used: {reason}." if listed and not gpus else ""
    if sys.platform == "darwin":
        note = "Apple's MPS is used only on request, since its batch norm has wrong gradients."
    return Hardware(device, tuple(gpus), note)


def _listed_gpus() -> list[str]:
    if _VISIBLE in os.environ:
        return [gpu for gpu in os.environ[_VISIBLE].split(",") if gpu not in ("", "-1")]
    if shutil.which("nvidia-smi") is None:
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True, check=False).stdout
    return [gpu for gpu in listed.split() if gpu.startswith("GPU-")]


def _ask_torch() -> tuple[list[str], str]:
    try:
        with Worker(pickle.dumps(None), {}) as worker:
            faults: list[str] = worker.ask(as_request(_gpu_faults))
    except WorkerDiedError:
        return [], "torch crashed when it looked for one"
    names = _listed_gpus() if _VISIBLE in os.environ else map(str, range(len(faults)))
    usable = [name for name, fault in zip(names, faults, strict=False) if not fault]
    return usable, faults[0]


def _gpu_faults(_: None) -> list[str]:
    import torch

    from varsplit.experiment.device import cuda_fault

    return [cuda_fault(index) for index in range(max(1, torch.cuda.device_count()))]
