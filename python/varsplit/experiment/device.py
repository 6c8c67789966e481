"""Choose where torch computes, and make a GPU compute repeatably and without waiting for Python."""

import gc
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

T = TypeVar("T")

CPU = torch.device("cpu")
# Calls before a recording. The first make lazy state, such as Adam's, and few would not repay it.
_REHEARSALS = 4


def choose_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps") if torch.backends.mps.is_available() else CPU


def exact_kernels() -> AbstractContextManager[None]:
    """Keep cuDNN from rounding float32 to 10 bits, and from summing in an order that varies."""
    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)  # type: ignore[no-any-return,no-untyped-call]


@contextmanager
def seeded(rng: np.random.Generator, device: torch.device) -> Iterator[None]:
    """Seed torch's generator on a device from ``rng``, and put its state back afterwards."""
    with torch.random.fork_rng([] if device == CPU else [device], device_type=device.type):
        torch.manual_seed(rng.integers(2**62))
        yield


def adam(weights: Sequence[Tensor], rate: float) -> torch.optim.Adam:
    """Give an Adam whose step can be replayed, at a rate that may change."""
    if not weights[0].is_cuda:
        return torch.optim.Adam(weights, rate, fused=True)
    on_gpu = torch.tensor(rate, device=weights[0].device)
    return torch.optim.Adam(weights, on_gpu, fused=True, capturable=True)


class _Recording(NamedTuple, Generic[T]):
    graph: torch.cuda.CUDAGraph
    arguments: list[Tensor]
    result: T


class Replayed(Generic[T]):
    """A function of tensors whose CUDA kernels, once their shapes recur, are replayed as one graph.

    The function must keep all its state in tensors that it updates in place, and must not wait
    for the GPU. A result holds only until the next call. On other devices it is simply called.
    """

    def __init__(self, function: Callable[..., T]) -> None:
        self._function = function
        self._calls: Counter[tuple[torch.Size, ...]] = Counter()
        self._recordings: dict[tuple[torch.Size, ...], _Recording[T]] = {}

    def __call__(self, *arguments: Tensor) -> T:
        if not arguments[0].is_cuda:
            return self._function(*arguments)
        shapes = tuple(argument.shape for argument in arguments)
        self._calls[shapes] += 1
        if self._calls[shapes] <= _REHEARSALS:
            return self._function(*arguments)
        if shapes not in self._recordings:
            self._recordings[shapes] = self._record([argument.clone() for argument in arguments])
        recording = self._recordings[shapes]
        for place, argument in zip(recording.arguments, arguments, strict=True):
            place.copy_(argument)
        recording.graph.replay()
        return recording.result

    def _record(self, arguments: list[Tensor]) -> _Recording[T]:
        graph, collecting = torch.cuda.CUDAGraph(), gc.isenabled()
        # CUDA forbids freeing an old graph while a new one is recorded.
        gc.disable()
        try:
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                return _Recording(graph, arguments, self._function(*arguments))
        finally:
            if collecting:
                gc.enable()
