"""Read a catalogue's traces on demand, and cut windows from them."""

import threading
from fractions import Fraction
from typing import Any

import h5py
import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.signal import resample_poly

from varsplit.errors import InputError
from varsplit.experiment.device import CPU
from varsplit.seismic.data.trace_cache import TraceCache
from varsplit.seismic.data.window import RATE, WINDOW

# Where P may fall in a window, in samples. At a fixed place, the network would learn the place.
TRAINING_SPAN = (100, WINDOW - 200)
TESTING_SPAN = (5 * RATE, 15 * RATE)


class Waveforms:
    """Traces as float32 arrays of Z, N, E x time at 100 Hz, and their windows on a device."""

    def __init__(self, catalogue: pd.DataFrame, device: torch.device = CPU) -> None:
        self.catalogue, self.device = catalogue, device
        self._columns = {
            name: catalogue[name].array
            for name in ("file", "name", "components", "time_first", "rate")
        }
        self._picks = catalogue[["p", "s"]].to_numpy()
        self._files: dict[str, Any] = {}
        self._buckets: dict[tuple[str, str], Any] = {}
        self._cache = TraceCache(len(catalogue), device)
        self._lock = threading.Lock()

    def read(self, row: int) -> NDArray[np.float32]:
        """Read a trace from its file. A trace that cannot be used raises an error that says why."""
        file, name, components, time_first, rate = (
            column[row] for column in self._columns.values()
        )
        try:
            stored = np.asarray(self._stored(file, name), np.float64)
        except KeyError, IndexError, ValueError, OSError:
            raise InputError(f"{name} is missing from {file}") from None
        stored = stored.T if time_first else stored
        if stored.ndim != 2 or len(stored) != len(components) or stored.shape[1] < 2:
            raise InputError(
                f"{name} has the shape {stored.shape}, not {len(components)} channels x time"
            )
        if not np.isfinite(stored).all():
            raise InputError(f"{name} holds NaN or infinite samples")
        # Channels are normalised one by one, so scaling them now loses nothing, and lets counts
        # and metres alike fit float32.
        stored = stored - stored[:, :1]
        stored /= np.maximum(np.abs(stored).max(axis=1, keepdims=True), np.finfo(float).tiny)
        if rate != RATE:
            ratio = Fraction(RATE / rate).limit_denominator(1000)
            stored = resample_poly(
                stored, ratio.numerator, ratio.denominator, axis=1, padtype="mean"
            )
        if not 0 <= np.nan_to_num(self._picks[row, 0]) < stored.shape[1]:
            raise InputError(f"{name} has its P pick outside its samples")
        trace = np.zeros((3, stored.shape[1]), np.float32)
        for channel, component in zip(
            stored, components.replace("1", "N").replace("2", "E"), strict=True
        ):
            if component in "ZNE":
                trace["ZNE".index(component)] = channel
        return trace

    def _stored(self, file: str, name: str) -> Any:
        if file not in self._files:
            self._files[file] = h5py.File(file)["data"]
        bucket, _, place = name.partition("$")
        if not place:
            return self._files[file][name][()]
        if (file, bucket) not in self._buckets:
            self._buckets[file, bucket] = self._files[file][bucket]
        parts = [
            [int(end) if end.strip() else None for end in part.split(":")]
            for part in place.split(",")
        ]
        return self._buckets[file, bucket][
            tuple(slice(*part) if len(part) > 1 else part[0] for part in parts)
        ]

    def windows(
        self, rows: NDArray[np.int64], offsets: NDArray[np.float64], span: tuple[int, int]
    ) -> tuple[torch.Tensor, NDArray[np.float64]]:
        """Give normalised windows, and their P and S picks.

        Each offset, from 0 to 1, chooses among the crops that put P within ``span``, as far as
        the trace allows. A short trace is padded with zeros, and a dead channel stays zero.
        """
        # Another thread's load would overwrite the traces that do not stay.
        with self._lock:
            self._cache.load(rows, self.read)
            picks, latest = self._picks[rows], self._cache.lengths[rows] - WINDOW
            first, last = ((picks[:, 0] - place).clip(0, latest) for place in span[::-1])
            first, last = np.fmax(first, 0), np.fmin(last, latest)  # anywhere, without a pick
            starts = np.rint(first + offsets * (last - first)).astype(np.int64)
            windows = self._cache.crops(rows, starts)
        # Less its first sample, a constant channel is exactly zero, whatever the rounding.
        windows -= windows[..., :1].clone()
        windows -= windows.mean(-1, keepdim=True)
        sd = torch.linalg.vector_norm(windows, dim=-1, keepdim=True) / WINDOW**0.5
        return windows.div_(sd.clamp_(min=1e-20)), picks - starts[:, None]


def problems(catalogue: pd.DataFrame) -> dict[int, str]:
    """Read every trace once, and give the reason for each that cannot be used."""
    waveforms = Waveforms(catalogue)
    found = {}
    for row in range(len(catalogue)):
        try:
            waveforms.read(row)
        except InputError as error:
            found[row] = str(error)
    return found
