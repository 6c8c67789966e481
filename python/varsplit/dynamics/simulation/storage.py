"""The HDF5 file of a simulation: a data set of trajectories by samples for each channel."""

import io
import re
import shutil
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import h5py

from varsplit.dynamics.arrays import Array
from varsplit.dynamics.memory import size_text
from varsplit.errors import InputError
from varsplit.files import clear_leftovers, replacing

FORMAT = 1
CHUNK = 1024  # samples that are simulated and stored together
_UNITS = {"x": "m", "v": "m/s", "a": "m/s^2", "f": "N", "j": "N"}
_CHANNEL = re.compile(r"[xva]\d+|force|joint_force")
_ALWAYS = {"format", "varsplit", "simulated", "rate", "substeps", "seed", "simulation"}

# Trajectories and samples, and each channel's values there.
type Piece = tuple[tuple[slice, slice], Mapping[str, Array]]


@dataclass(frozen=True)
class Layout:
    """A file's attributes, its data sets' shape, and its channels with their noise."""

    attributes: Mapping[str, Any]
    shape: tuple[int, int]
    noise_sd: Mapping[str, float]


def check_destination(path: Path, needed: int) -> None:
    """Refuse, before any work, a file that is not ours or a disk without ``needed`` bytes."""
    try:
        _check_replaceable(path)
        _check_room(path, needed)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _check_room(path: Path, needed: int) -> None:
    folder = next(folder for folder in path.absolute().parents if folder.exists())
    clear_leftovers(path.parent)
    disk = shutil.disk_usage(folder)
    # Some network file systems report no size.
    if disk.total and needed > disk.free:
        raise InputError(
            f"Cannot write {path}: it takes {size_text(needed)}, and its disk has "
            f"{size_text(disk.free)} free. Lower `trajectories` or `steps`, or choose another "
            "`out`."
        )


def _check_replaceable(path: Path) -> None:
    """Let only a file that holds a simulation, and nothing else, be replaced."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    try:
        with h5py.File(path, locking=False) as file:
            is_simulation = set(file.attrs) >= _ALWAYS
            additions = _additions(file) if is_simulation else []
    except OSError, KeyError, RuntimeError:
        is_simulation = False
    if not is_simulation:
        raise InputError(
            f"{path} exists, and is no earlier simulation, or a damaged one. Choose another "
            "`out`, or delete it."
        )
    if additions:
        raise InputError(
            f'{path} is an earlier simulation to which "{additions[0]}" was added. Choose '
            "another `out`, or delete it."
        )


def _additions(file: h5py.File) -> list[str]:
    found = sorted(set(file.attrs) - _ALWAYS - {"shift", "shift_step"})
    for name in file:
        if _CHANNEL.fullmatch(name) and "noise_sd" in file[name].attrs:
            found += sorted(set(file[name].attrs) - {"unit", "noise_sd"})
        else:
            found.append(name)
    return found


def write_simulation(path: Path, layout: Layout, pieces: Iterable[Piece]) -> None:
    """Stream ``pieces`` to a file that is whole or absent."""
    # Only the main thread gets a KeyboardInterrupt, which h5py would lose in its clean-up code.
    with (
        replacing(path) as staged,
        _DeferredErrors(staged, "w+") as target,
        ThreadPoolExecutor(1) as thread,
    ):
        writer = _Writer(target)
        try:
            thread.submit(writer.create, layout).result()
            for piece in pieces:
                thread.submit(writer.write, *piece).result()
        finally:
            thread.submit(writer.close).result()
        target.check()
        # Something may have been saved there meanwhile.
        _check_replaceable(path)


class _DeferredErrors(io.FileIO):
    """A file whose write errors wait for `check`: HDF5 crashes when it closes a file after one.

    From the first error on, what is written stays in memory, where HDF5 can read it back.
    """

    def __init__(self, path: Path, mode: str) -> None:
        super().__init__(path, mode)
        self._error: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def check(self) -> None:
        if self._error:
            raise self._error

    def write(self, content: Any) -> int:
        start, whole = self.tell(), memoryview(content).cast("B")
        try:
            self.check()
            while (done := self.tell() - start) < len(whole):
                super().write(whole[done:])
        except OSError as error:
            self._error = error.with_traceback(None)
            self._unwritten.append((start, bytes(whole)))
        return len(whole)

    def readinto(self, buffer: Any) -> int:
        start, view = self.tell(), memoryview(buffer).cast("B")
        super().readinto(view)
        for place, content in self._unwritten:
            low, high = max(start, place), min(start + len(view), place + len(content))
            if low < high:
                view[low - start : high - start] = content[low - place : high - place]
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            super().truncate(size)
        except OSError as error:
            self._error = self._error or error
        return size or 0


class _Writer:
    """Holds the h5py objects, so that one thread makes, uses and frees them all."""

    def __init__(self, target: _DeferredErrors) -> None:
        self._target = target
        self._file: h5py.File | None = None
        self._datasets: dict[str, h5py.Dataset] = {}

    def create(self, layout: Layout) -> None:
        # From its version 1.10, HDF5 keeps checksums of its own structures and chunk indices.
        self._file = file = h5py.File(self._target, "w", libver=("v110", "v110"), rdcc_nbytes=0)
        file.attrs.update(format=FORMAT, varsplit=version("varsplit"), simulated=True)
        file.attrs.update(layout.attributes)
        count, steps = layout.shape
        chunks = (max(1, min(count, CHUNK // steps)), min(steps, CHUNK))
        for name, noise_sd in layout.noise_sd.items():
            dataset = file.create_dataset(name, layout.shape, "f8", chunks=chunks, fletcher32=True)
            dataset.attrs.update(unit=_UNITS[name[0]], noise_sd=noise_sd)
            self._datasets[name] = dataset

    def write(self, place: tuple[slice, slice], channels: Mapping[str, Array]) -> None:
        for name, values in channels.items():
            self._target.check()
            self._datasets[name][place] = values

    def close(self) -> None:
        self._datasets.clear()
        if self._file is not None:
            self._file.close()
        self._file = None
