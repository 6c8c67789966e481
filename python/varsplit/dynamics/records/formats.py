"""Take named channels out of a CSV, HDF5 or MAT file."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from varsplit.dynamics.arrays import Array
from varsplit.errors import InputError
from varsplit.tables.header import fold
from varsplit.tables.numbers import MISSING, read_numbers
from varsplit.tables.read import read_table

_TIME_NAMES = ("time", "t", "times", "timesec", "timeseconds", "seconds")
_RATE_NAMES = ("rate", "fs", "samplingrate", "samplerate")


@dataclass(frozen=True)
class RawRecord:
    """What a file holds. ``first_row`` is the row of a table's first sample."""

    channels: dict[str, Array]
    time: Array | None = None
    rate: float | None = None
    first_row: int | None = None
    shift: int | None = None

    def place(self, index: int) -> str:
        return (
            f"sample {index + 1:,}" if self.first_row is None else f"row {index + self.first_row}"
        )


def read_channels(path: Path, names: Sequence[str], trajectory: int | None) -> RawRecord:
    kind = path.suffix.lower()
    table = None if kind in (".mat", ".h5", ".hdf5", ".hdf") else read_table(path, names).frame
    try:
        if table is not None:
            return _from_table(table, names)
        with path.open("rb") as content:
            if kind == ".mat" and not h5py.is_hdf5(path):
                arrays = dict(_leaves(loadmat(content, simplify_cells=True)))
                return _from_arrays(arrays, names, trajectory)
            with h5py.File(content) as file:
                return _from_arrays({**file.attrs, **dict(_leaves(file))}, names, trajectory)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, ValueError, IndexError, MatReadError) as error:
        reason = getattr(error, "strerror", None) or f"This is not a readable {kind} file"
        raise InputError(f"{path}: {reason}.") from None


def _leaves(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, item in tree.items():
        if isinstance(item, Mapping):
            yield from _leaves(item, f"{prefix}{name}/")
        elif item is not None and not name.startswith("__"):
            yield prefix + name, item


def _find(name: str, known: Sequence[str]) -> str:
    found = [key for key in known if key == name] or [k for k in known if fold(k) == fold(name)]
    if len(found) > 1:
        raise InputError(f'{len(found)} channels are named "{name}". Rename all but one.')
    if not found:
        near = difflib.get_close_matches(name, known, n=1)
        hint = f'Did you mean "{near[0]}"?' if near else f"It has: {', '.join(known[:30])}."
        raise InputError(f'There is no channel "{name}". {hint}')
    return found[0]


def _first(known: Sequence[str], wanted: Sequence[str]) -> str | None:
    return next((key for key in known if fold(key.rpartition("/")[2]) in wanted), None)


def _from_arrays(
    arrays: Mapping[str, Any], names: Sequence[str], trajectory: int | None
) -> RawRecord:
    known = [key for key, item in arrays.items() if np.prod(np.shape(item)) > 1]
    scalars = {
        key: np.asarray(item).item() for key, item in arrays.items() if np.prod(np.shape(item)) == 1
    }
    scalars = {key: value for key, value in scalars.items() if isinstance(value, int | float)}

    def channel(name: str) -> Array:
        indexed = re.fullmatch(r"(.+)\[(\d+)\]", name)
        array = arrays[_find(indexed[1] if indexed else name, known)]
        if len(array.shape) > 2 or array.dtype.kind not in "fiu":
            raise InputError(f'"{name}" is no vector or matrix of real numbers.')
        count = min(array.shape) if len(array.shape) == 2 else 1
        by_rows = "simulation" in arrays or array.shape[0] == count
        count = array.shape[0] if "simulation" in arrays else count
        number = int(indexed[2]) if indexed else 1 if count == 1 else trajectory
        if number is None or not 1 <= number <= count:
            raise InputError(
                f'"{name}" holds {count} series. Choose one of 1 to {count}, as `trajectory` '
                'or in the form "name[1]".'
            )
        if len(array.shape) == 2:
            array = array[number - 1] if by_rows else array[:, number - 1]
        return np.asarray(array, float)

    channels = {name: channel(name) for name in names}
    time, rate = _first(known, _TIME_NAMES), _first(list(scalars), _RATE_NAMES)
    times = channel(time) if time else None
    if len({len(values) for values in [*channels.values(), times] if values is not None}) > 1:
        raise InputError(
            f"The channels {', '.join([*names, *filter(None, [time])])} differ in length."
        )
    shift = int(scalars["shift_step"]) if "shift_step" in scalars else None
    return RawRecord(channels, times, float(scalars[rate]) if rate else None, None, shift)


def _from_table(table: pd.DataFrame, names: Sequence[str]) -> RawRecord:
    known = [str(name) for name in table.columns]
    time = _first(known, _TIME_NAMES)
    cells = table[[_find(name, known) for name in [*names, *filter(None, [time])]]]
    cells = _without_units(cells, timed=bool(time))
    # An empty row between samples may be a lost one, which only a time column can rule out.
    filled = np.flatnonzero((cells.notna() & (cells != "")).any(axis="columns"))
    if len(filled) == 0:
        raise InputError("There are no samples below the header.")
    cells = cells.iloc[filled] if time else cells.iloc[filled[0] : filled[-1] + 1]
    columns = read_numbers(cells)
    channels = dict(zip(names, columns, strict=False))
    consecutive = cells.index[-1] - cells.index[0] == len(cells) - 1
    return RawRecord(
        channels, columns[-1] if time else None, None, int(cells.index[0]) if consecutive else None
    )


def _without_units(cells: pd.DataFrame, timed: bool) -> pd.DataFrame:
    """Drop the row of units that many loggers put under the header."""
    units = [str(cell).strip("[]() ").lower() for cell in cells.iloc[0]] if len(cells) else []
    if set(units) <= set(MISSING) or any(
        re.match(r"[-+−.,]*\d|-?inf|<na>", unit) for unit in units
    ):
        return cells
    if timed and units[-1] not in ("", "-", "s", "sec", "seconds"):
        raise InputError(f'The time is in "{units[-1]}". Give it in seconds, or leave it out.')
    return cells.iloc[1:]
