"""Choose where torch computes, and make a GPU compute repeatably."""

from contextlib import AbstractContextManager

import torch

CPU = torch.device("cpu")


def choose_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps") if torch.backends.mps.is_available() else CPU


def exact_kernels() -> AbstractContextManager[None]:
    """Keep cuDNN from rounding float32 to 10 bits, and from summing in an order that varies."""
    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
