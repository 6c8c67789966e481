"""Records: evenly sampled, named channels. Every filter here is causal."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy import signal

from varsplit.dynamics.arrays import Array
from varsplit.dynamics.records.formats import RawRecord, read_channels
from varsplit.errors import InputError

RATE_TOLERANCE = 0.005
INITIAL = "_initial"


@dataclass(frozen=True, eq=False)
class Record:
    """Channels by name, sampled at ``rate`` Hz. ``shift`` is the first shifted sample, if known.

    For each channel, such as "x", "x_initial" repeats its first sample. ``band`` and ``decimate``
    say how it was filtered, so that a monitor can filter other files alike.

    Examples
    --------
    >>> record = Record("drop test", 100.0, {"x": [0, 1, 4], "force": [1, 1, 1]})
    >>> len(record), record["x"].tolist()
    (3, [0.0, 1.0, 4.0])
    """

    name: str
    rate: float
    channels: Mapping[str, ArrayLike] = field(repr=False)
    shift: int | None = None
    band: tuple[float, float] | None = None
    decimate: int = 1

    def __getitem__(self, name: str) -> Array:
        if name not in self.channels and (stem := name.removesuffix(INITIAL)) in self.channels:
            return np.full(len(self), self[stem][0])
        if name not in self.channels:
            known = ", ".join(self.channels)
            raise InputError(f'{self.name} has no channel "{name}". It has: {known}.')
        return np.asarray(self.channels[name], float)

    def __len__(self) -> int:
        return len(self[next(iter(self.channels))])

    def matrix(self, names: Sequence[str]) -> Array:
        """Give channels as columns, after checking that they are whole."""
        columns = np.empty((len(self), len(names)))
        for index, name in enumerate(names):
            if self[name].shape != (len(self),):
                raise InputError(f'{self.name}: "{name}" is no vector of {len(self):,} samples.')
            _refuse_gaps(self.name, name, self[name], RawRecord({}))
            columns[:, index] = self[name]
        return columns

    def part(self, start: int, stop: int | None = None, shift: int | None = None) -> "Record":
        """Give the samples from ``start`` up to ``stop``, with a new ``shift`` if one is given."""
        channels = {name: self[name][start:stop] for name in self.channels}
        shift = self.shift if shift is None else shift
        return replace(self, channels=channels, shift=shift and max(0, shift - start))


def read_record(
    path: str | os.PathLike[str],
    channels: Sequence[str],
    rate: float | None = None,
    *,
    band: Sequence[float] | None = None,
    decimate: int = 1,
    trajectory: int | None = None,
) -> Record:
    """Read a measured record from a CSV (also gzipped), xlsx, Parquet, HDF5 or MAT file.

    Parameters
    ----------
    path : path
        The file.
    channels : sequence of str
        Columns, data sets or variables. Write "group/name" for one inside a group or struct, and
        "name[2]" for the second series of a matrix.
    rate : float, optional
        In Hz. It is checked against, or taken from, the file's own rate or ``time`` channel.
    band : pair of float, optional
        The band to pass, in Hz. With 0 as its low edge, it is a low-pass filter.
    decimate : int
        Keep every n-th sample, after a low-pass filter.
    trajectory : int, optional
        The series to take from every matrix, as in a file from `simulate`. The first is 1.

    Examples
    --------
    >>> import tempfile, varsplit
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = varsplit.simulate(trajectories=2, steps=400, rate=1000, out=f"{folder}/runs.h5")
    ...     record = read_record(path, ["force", "x1"], trajectory=2, decimate=2)
    >>> len(record), record.rate
    (200, 500.0)
    """
    path = Path(path).expanduser()
    names = [channels] if isinstance(channels, str) else [*channels]
    derived = [name + INITIAL for name in names]
    stored = read_channels(path, [name for name in names if name not in derived], trajectory)
    for name, values in stored.channels.items():
        _refuse_gaps(str(path), name, values, stored)
    record = Record(path.name, _checked_rate(path, stored, rate), stored.channels, stored.shift)
    return filtered(record, band, decimate)


def _refuse_gaps(source: str, name: str, values: Array, stored: RawRecord) -> None:
    if len(gaps := np.flatnonzero(~np.isfinite(values))):
        raise InputError(
            f'{source}: "{name}" is empty, NaN or infinite in {stored.place(gaps[0])} '
            f"({len(gaps):,} in all). Fill the gaps, or cut the record there."
        )


def _checked_rate(path: Path, stored: RawRecord, given: float | None) -> float:
    recorded = stored.rate
    if stored.time is not None and len(stored.time) > 1:
        _refuse_gaps(str(path), "time", stored.time, stored)
        steps = np.diff(stored.time)
        usual = np.median(steps)
        # Times that were rounded for saving wobble, but by less than a lost sample.
        if len(odd := np.flatnonzero(np.abs(steps - usual) >= 0.6 * usual)):
            raise InputError(
                f"{path}: The time goes from {stored.time[odd[0]]:.9g} to "
                f"{stored.time[odd[0] + 1]:.9g} in {stored.place(odd[0] + 1)}, where the usual "
                f"step is {usual:.4g}. A record needs even steps, without gaps."
            )
        recorded = float(1 / steps.mean())
    rate = given if given is not None else recorded
    if rate is None:
        raise InputError(f"{path} has no time channel or rate of its own. Give its `rate`, in Hz.")
    if not 0 < rate < np.inf:
        raise InputError(f"`rate` must be above 0; got {rate}.")
    if recorded is not None and abs(recorded / rate - 1) > RATE_TOLERANCE:
        raise InputError(
            f"{path} says that it is sampled at {recorded:.6g} Hz (with time in seconds), and "
            f"`rate` is {rate:.6g}."
        )
    return float(rate)


def filtered(record: Record, band: Sequence[float] | None, decimate: int) -> Record:
    """Apply Butterworth filters, started as if the first sample had always been there."""
    if decimate < 1:
        raise InputError(f"`decimate` must be at least 1; got {decimate}.")
    nyquist, sections = record.rate / decimate / 2, []
    if band is not None:
        if len(band) != 2 or not 0 <= band[0] < band[1] < nyquist:
            raise InputError(
                f"`band` must be two rising frequencies below {nyquist:.6g} Hz, half the rate "
                f"after decimation; got {list(band)}."
            )
        edges, kind = (band, "bandpass") if band[0] else (band[1], "lowpass")
        sections.append(signal.butter(2, edges, kind, fs=record.rate, output="sos"))
    if decimate > 1:
        sections.append(signal.butter(8, 0.8 * nyquist, fs=record.rate, output="sos"))
    if not sections:
        return record
    cascade = np.concatenate(sections)
    steady = signal.sosfilt_zi(cascade)
    channels = {
        name: signal.sosfilt(cascade, record[name], zi=steady * record[name][0])[0][::decimate]
        for name in record.channels
    }
    shift = None if record.shift is None else -(-record.shift // decimate)
    passed = None if band is None else (band[0], band[1])
    return Record(record.name, record.rate / decimate, channels, shift, passed, decimate)
