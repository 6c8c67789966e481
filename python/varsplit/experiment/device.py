"""Choose where torch computes, and make a GPU compute repeatably."""

from contextlib import AbstractContextManager
from functools import cache

import torch

from varsplit.errors import SetupError
from varsplit.experiment.hardware import requested_device

CPU = torch.device("cpu")


def choose_device() -> torch.device:
    """Give the requested device: by default a CUDA GPU that works, or else the CPU.

    MPS must be asked for. In torch 2.13 its channels-last batch norm has wrong gradients
    (pytorch issues 175189 and 181411), and PhaseNet trains through that.
    """
    name = requested_device()
    if name == "auto":
        return CPU if cuda_fault() else torch.device("cuda")
    if name == "cuda" and cuda_fault():
        raise SetupError(f"No CUDA GPU can be used: {cuda_fault()}. Set `device` to auto or cpu.")
    if name == "mps" and not torch.backends.mps.is_available():
        raise SetupError("torch finds no MPS device here. Set `device` to auto or cpu.")
    return torch.device(name)


@cache
def cuda_fault(index: int | None = None) -> str:
    """Say why torch cannot compute on a GPU, or nothing if it can."""
    if not torch.cuda.is_available():
        built = torch.backends.cuda.is_built()  # type: ignore[no-untyped-call]
        return f"torch {torch.__version__} {'finds none' if built else 'is built without CUDA'}"
    try:
        # A GPU that is too old or too new for this build is "available" until a kernel runs.
        (torch.ones(1, device="cuda" if index is None else f"cuda:{index}") + 1).item()
    except RuntimeError as error:
        return f'torch says "{str(error).splitlines()[0]}"'
    return ""


def exact_kernels() -> AbstractContextManager[None]:
    """Keep cuDNN from rounding float32 to 10 bits, and from summing in an order that varies."""
    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
