"""Read a catalogue's traces from their files."""

import zlib
from fractions import Fraction
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.signal import resample_poly

from varsplit.errors import InputError
from varsplit.seismic.data.continuation import Trace, excerpt
from varsplit.seismic.data.window import PHASENET, RATE, Window

# All of a trace that any crop may need, and its P and S picks in that.
type Excerpt = tuple[Trace, NDArray[np.float64]]


class Reader:
    """Traces as float32 arrays of Z, N, E x time, at a window's rate."""

    def __init__(self, catalogue: pd.DataFrame, window: Window = PHASENET) -> None:
        self._window = window
        self._columns = {
            name: catalogue[name].array
            for name in ("file", "name", "components", "time_first", "rate")
        }
        self._picks = catalogue[["p", "s"]].to_numpy() * (window.rate / RATE)
        self._corners = catalogue.high_pass.to_numpy()
        self._files: dict[str, Any] = {}
        self._buckets: dict[tuple[str, str], Any] = {}

    def read(self, row: int) -> Trace:
        """Read a whole trace. One that cannot be used raises an error that says why."""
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
        # Windows are normalised, so scaling loses nothing, and lets counts and metres alike fit
        # float32. Some pickers need the channels' ratios, so all share one scale.
        stored = stored - stored[:, :1]
        stored /= max(np.abs(stored).max(), np.finfo(float).tiny)
        if rate != self._window.rate:
            ratio = Fraction(self._window.rate / rate).limit_denominator(1000)
            stored = resample_poly(
                stored, ratio.numerator, ratio.denominator, axis=1, padtype="mean"
            )
        if not 0 <= np.nan_to_num(self._picks[row, 0]) < stored.shape[1]:
            raise InputError(f"{name} has its P pick outside its samples")
        trace = np.zeros((3, stored.shape[1]), np.float32)
        for channel, component in zip(stored, as_zne(components), strict=True):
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

    def excerpts(self, rows: list[int]) -> list[Excerpt]:
        return [self._excerpt(row) for row in rows]

    def _excerpt(self, row: int) -> Excerpt:
        trace, window, (p, s) = self.read(row), self._window, self._picks[row]
        recorded = trace.shape[1]
        s = s if p < s < recorded else np.nan
        if np.isnan(p):
            # With this length, an offset chooses the same scored samples for every window.
            start, end = 0, max(recorded - window.scored, 0) + window.tested
            arrivals = recorded // 2, recorded // 2
        else:
            start, end = round(p) - window.reach[0], round(p) + window.reach[1]
            arrivals = round(p), round(np.fmax(p, s))
        seed = zlib.crc32(self._columns["name"][row].encode())
        trace = excerpt(trace, (start, end), arrivals, window.rate, float(self._corners[row]), seed)
        return trace, np.array([p, s]) - start


def as_zne(components: str) -> str:
    """Name the horizontals 1 and 2 as north and east."""
    return components.replace("1", "N").replace("2", "E")


def problems(catalogue: pd.DataFrame) -> dict[int, str]:
    """Read every trace once, and give the reason for each that cannot be used."""
    reader = Reader(catalogue)
    found = {}
    for row in range(len(catalogue)):
        try:
            reader.read(row)
        except InputError as error:
            found[row] = str(error)
    return found
