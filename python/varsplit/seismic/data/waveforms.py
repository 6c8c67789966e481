"""Cut windows from a catalogue's traces, on the device that trains."""

import threading
from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from varsplit.experiment.device import CPU
from varsplit.seismic.data.read_ahead import ReadAhead
from varsplit.seismic.data.reader import Reader
from varsplit.seismic.data.trace_cache import TraceCache
from varsplit.seismic.data.window import PHASENET, Window


class Waveforms:
    """Windows of Z, N, E x time. Traces are read on demand, and as many as fit are cached.

    If not all fit, and ``readers`` is above 0, that many processes read what is expected next.
    """

    def __init__(
        self,
        catalogue: pd.DataFrame,
        device: torch.device = CPU,
        window: Window = PHASENET,
        readers: int = 0,
    ) -> None:
        self.catalogue, self.device, self.window = catalogue, device, window
        self._cache = TraceCache(len(catalogue), device)
        self._lock = threading.Lock()
        used = (catalogue.split != "unused").sum() if "split" in catalogue else len(catalogue)
        self.uncached_share = max(0, 1 - self._cache.limit / (3 * sum(window.reach) * max(used, 1)))
        reader = Reader(catalogue, window)
        self._ahead = ReadAhead(reader, readers) if readers and self.uncached_share else None
        self._read = (self._ahead or reader).excerpts

    def expect(self, rows: NDArray[np.int64]) -> None:
        """Say which rows the batch after the coming one has."""
        if self._ahead:
            with self._lock:
                self._ahead.expect(self._cache.missing(rows))

    def in_batches(self, rows: NDArray[np.int64], size: int) -> Iterator[NDArray[np.int64]]:
        self.expect(rows[:size])
        for start in range(0, len(rows), size):
            self.expect(rows[start + size : start + 2 * size])
            yield rows[start : start + size]

    def windows(
        self, rows: NDArray[np.int64], offsets: NDArray[np.float64], span: tuple[int, int]
    ) -> tuple[Tensor, NDArray[np.float64]]:
        """Give normalised windows, and their P and S picks."""
        crops, picks = self.crops(rows, offsets, span, self.window.samples)
        return normalised(crops, self.window), picks

    def crops(
        self,
        rows: NDArray[np.int64],
        offsets: NDArray[np.float64],
        span: tuple[int, int],
        length: int,
    ) -> tuple[Tensor, NDArray[np.float64]]:
        """Give crops, and their P and S picks.

        Each offset, from 0 to 1, chooses P's place within ``span``, whatever the trace's length.
        Noise is cropped anywhere.
        """
        # Another thread's load would overwrite the traces that do not stay.
        with self._lock:
            self._cache.load(rows, self._read)
            picks = self._cache.picks[rows]
            starts = np.where(
                np.isnan(picks[:, 0]),
                offsets * (self._cache.lengths[rows] - self.window.tested),
                self.window.reach[0] - span[1] + offsets * (span[1] - span[0]),
            )
            starts = np.rint(starts).astype(np.int64)
            return self._cache.crops(rows, starts, length), picks - starts[:, None]


def normalised(crops: Tensor, window: Window) -> Tensor:
    """Remove each channel's mean, and scale it. A dead channel stays zero."""
    # Less its first sample, a constant channel is exactly zero, whatever the rounding.
    crops = crops - crops[..., :1]
    crops -= crops.mean(-1, keepdim=True)
    match window.norm:
        case "std":
            scale = torch.linalg.vector_norm(crops, dim=-1, keepdim=True) / crops.shape[-1] ** 0.5
        case "peak":
            scale = crops.abs().amax(-1, keepdim=True)
        case None:
            scale = crops.abs().amax((-2, -1), keepdim=True)
    return crops.div_(scale.clamp_(min=1e-20))
