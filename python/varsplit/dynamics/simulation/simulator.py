"""Simulate trajectories, a chunk at a time, so that memory does not grow with their length."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from heapq import merge
from itertools import groupby, pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from varsplit.dynamics.arrays import Array
from varsplit.dynamics.memory import check_memory
from varsplit.dynamics.records.reading import read_record
from varsplit.dynamics.records.record import Record
from varsplit.dynamics.simulation.forces import DEFAULT_FREQUENCY, Force, make_force
from varsplit.dynamics.simulation.runge_kutta import STABLE_RADIANS, Motion, advance
from varsplit.dynamics.simulation.settings import FORCES, Shift, Simulation
from varsplit.dynamics.simulation.storage import CHUNK, Layout, check_destination, write_simulation
from varsplit.dynamics.simulation.structures import build
from varsplit.errors import InputError
from varsplit.experiment.settings import Settings

_RADIANS = 0.1  # of the fastest mode in a substep
_GROUP = 128  # trajectories in memory at once
_OVERHEAD = 250  # bytes of Python objects for each channel of a record


class Simulator:
    """A structure with its force and sensors, and perhaps a shift in one of them."""

    def __init__(self, simulation: Simulation, shift: Shift | None = None) -> None:
        self.simulation, self.shift = simulation, shift or Shift()
        self.shifted = shift is not None
        if self.shift.full and simulation.system != "reduced-joint":
            raise InputError('A shift to the `full` structure needs the system "reduced-joint".')
        self.before = self.after = build(simulation)
        if self.shift.full:
            self.after = build(simulation.model_copy(update={"system": "joint"}))
        first_mode = float(self.before.frequencies[0]) / (2 * np.pi)
        self.given = None
        if simulation.force in FORCES:
            self.rate = simulation.rate or 20 * first_mode
            self.frequency = (
                simulation.frequency or DEFAULT_FREQUENCY[simulation.force] * first_mode
            )
            if not self.rate / 2 > self.frequency > self.rate * 1e-4:
                raise InputError(
                    f"The force's `frequency`, {self.frequency:.4g} Hz, must lie between 1/10,000 "
                    f"and 1/2 of the `rate`, {self.rate:.4g} Hz."
                )
        elif Path(simulation.force).suffix:
            record = read_record(simulation.force, [simulation.force_channel], simulation.rate)
            self.rate, self.given = record.rate, record[simulation.force_channel]
        else:
            raise InputError(
                f'`force` must be {", ".join(FORCES)} or a file; got "{simulation.force}".'
            )
        self.substeps = self._stable_substeps()

    def _stable_substeps(self) -> int:
        fastest = self.after.frequencies[-1] * math.sqrt(max(1, self.shift.stiffness))
        radians = fastest / self.rate
        substeps = self.simulation.substeps or math.ceil(radians / _RADIANS)
        if radians / substeps > STABLE_RADIANS:
            raise InputError(
                f"The time step, {1 / self.rate / substeps:.3g} s, is unstable for the mode at "
                f"{fastest / 2 / np.pi:.4g} Hz. Leave out `substeps`, or give at least "
                f"{math.ceil(radians / STABLE_RADIANS)}."
            )
        if substeps > 10_000:
            raise InputError(
                f"The mode at {fastest / 2 / np.pi:.4g} Hz would need {substeps:,} substeps at a "
                f"`rate` of {self.rate:.4g} Hz. Check the rate, masses and stiffnesses."
            )
        return substeps

    @property
    def sensors(self) -> list[str]:
        return [f"{kind}{mass + 1}" for kind in "xva" for mass in range(self.simulation.size)]

    @property
    def channels(self) -> list[str]:
        return ["force", *self.sensors, *["joint_force"] * bool(self.after.sliders.size)]

    @cached_property
    def noise_sd(self) -> dict[str, float]:
        """Each sensor's noise, set from its RMS before any shift. It is the same in every run."""
        if self.simulation.noise == 0:
            return dict.fromkeys(self.sensors, 0.0)
        clean = Simulator(self.simulation.model_copy(update={"noise": 0}))
        steps = 8192 if self.given is None else len(self.given)
        squares = sum(
            np.array([np.square(channels[name]).sum() for name in self.sensors])
            for _, channels in clean.chunks(range(32), steps, (0,))
        )
        rms = np.sqrt(squares / (32 * steps))
        return dict(zip(self.sensors, (self.simulation.noise * rms).tolist(), strict=True))

    def shift_step(self, steps: int) -> int | None:
        return round(self.shift.at * steps) if self.shifted else None

    def chunks(
        self, numbers: Sequence[int], steps: int, seed: Sequence[int]
    ) -> Iterator[tuple[slice, dict[str, Array]]]:
        """Give each chunk's place, and its channels by trajectory and sample.

        A trajectory depends on ``seed`` and its own number alone.
        """
        streams = [np.random.default_rng([*seed, number]).spawn(2) for number in numbers]
        rngs, sensor_rngs = zip(*streams, strict=True)
        structure, motion = self.before, self._initial_motion(rngs)
        draw, shift, at = self._force(rngs, steps), self.shift, self.shift_step(steps)
        edges = (edge for edge, _ in groupby(merge(range(0, steps, CHUNK), [at or 0, steps])))
        force = draw(np.zeros(1))
        for start, stop in pairwise(edges):
            if start == at and shift.full:
                structure = self.after
                motion = Motion.starting(structure, motion.displacement, motion.velocity)
            t = np.arange(start, stop + 1.0)
            progress = np.clip((t - (at or 0) + 1) / (shift.ramp + 1), 0, 1)
            force = np.c_[force[:, -1], draw(t[1:]) * (1 + (shift.level - 1) * progress[1:])]
            factor = 1 + (shift.stiffness - 1) * progress[:-1]
            states, friction = advance(
                structure, motion, force.T.copy(), factor, 1 / self.rate, self.substeps
            )
            sensed = states.reshape(-1, *states.shape[2:]).transpose(0, 2, 1)
            if self.simulation.noise:
                sd = np.outer([*self.noise_sd.values()], 1 + (shift.noise - 1) * progress[:-1])
                sensed = np.ascontiguousarray(sensed)
                for index, rng in enumerate(sensor_rngs):
                    sensed[:, index] += sd * rng.standard_normal(sd.shape[::-1]).T
            channels = {"force": force[:, :-1], **dict(zip(self.sensors, sensed, strict=True))}
            if self.after.sliders.size:
                channels["joint_force"] = friction.T
            yield slice(start, stop), channels

    def _initial_motion(self, rngs: Sequence[np.random.Generator]) -> Motion:
        """Start in the first mode, at about three times the static deflection under the force."""
        shape, frequency = self.before.shapes[:, :1], self.before.frequencies[0]
        level = self.simulation.level if self.given is None else np.std(self.given)
        size = 3 * (level or 1) * shape[-1] / (self.before.mass * frequency**2)
        displacement, velocity = np.transpose([size * rng.standard_normal(2) for rng in rngs])
        return Motion.starting(self.before, shape * displacement, shape * frequency * velocity)

    def _force(self, rngs: Sequence[np.random.Generator], steps: int) -> Force:
        if (given := self.given) is None:
            unit = make_force(self.simulation.force, self.frequency / self.rate, rngs)
            return lambda t: self.simulation.level * unit(t)
        if len(given) < steps:
            raise InputError(
                f"{self.simulation.force} has {len(given):,} samples, and `steps` is {steps:,}."
            )
        return lambda t: np.tile(given.take(t.astype(int), mode="clip"), (len(rngs), 1))

    def records(self, count: int, steps: int, seed: Sequence[int]) -> Iterator[Record]:
        """Give whole trajectories."""
        group = max(1, min(_GROUP, 2**24 // steps))
        for first in range(0, count, group):
            numbers = range(first, min(first + group, count))
            whole: dict[str, Array] = defaultdict(partial(np.empty, (len(numbers), steps)))
            for place, channels in self.chunks(numbers, steps, seed):
                for name, values in channels.items():
                    whole[name][:, place] = values
            for index, number in enumerate(numbers):
                trajectory = {name: values[index] for name, values in whole.items()}
                yield Record(
                    f"trajectory {number + 1}", self.rate, trajectory, self.shift_step(steps)
                )

    def write(self, path: Path, count: int, steps: int, seed: int) -> None:
        attributes: dict[str, Any] = {
            "rate": self.rate,
            "substeps": self.substeps,
            "seed": seed if seed < 2**64 else str(seed),
        }
        attributes["simulation"] = self.simulation.model_dump_json()
        if self.shifted:
            attributes |= {"shift": self.shift.model_dump_json()}
            attributes |= {"shift_step": self.shift_step(steps)}
        noise_sd = {name: self.noise_sd.get(name, 0.0) for name in self.channels}
        groups = (slice(first, min(first + _GROUP, count)) for first in range(0, count, _GROUP))
        pieces = (
            ((group, place), channels)
            for group in groups
            for place, channels in self.chunks(range(count)[group], steps, [seed])
        )
        write_simulation(path, Layout(attributes, (count, steps), noise_sd), pieces)


class _Size(Settings):
    trajectories: Annotated[int, Field(ge=1, le=1_000_000)]
    steps: Annotated[int, Field(ge=2, le=10**9)] | None
    seed: Annotated[int, Field(ge=0)]


def simulate(
    system: str = "spring-mass",
    *,
    trajectories: int = 100,
    steps: int | None = None,
    seed: int = 1,
    shift: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> list[Record] | Path:
    """Simulate a vibrating structure from many initial conditions.

    Parameters
    ----------
    system : {"spring-mass", "joint", "reduced-joint"}
        A linear chain, one with a frictional joint, or a few modes of that with its joint stuck.
    trajectories, steps : int
        How many, and their samples: by default 100,000, or as many as a force record has.
    seed : int
        Seed for the initial conditions, forces and noise.
    shift : mapping, optional
        A change on the way, such as ``{"stiffness": 0.8, "at": 0.5}``.
    out : path, optional
        An HDF5 file to stream to, with a data set of trajectories by samples for each channel.
    **settings
        The structure, force and sensors, such as ``force="sweep"`` or ``noise=0``.

    Returns
    -------
    list of Record, or Path
        The trajectories or, with `out`, that path.

    Examples
    --------
    >>> [record] = simulate("joint", trajectories=1, steps=500)
    >>> record["x3"].shape, record["joint_force"].shape
    ((500,), (500,))
    """
    size = _Size.read({"trajectories": trajectories, "steps": steps, "seed": seed}, "")
    simulator = Simulator(
        Simulation.read({"system": system, **settings}, ""),
        None if shift is None else Shift.read(shift, "shift"),
    )
    steps = size.steps or (100_000 if simulator.given is None else len(simulator.given))
    needed = 8 * len(simulator.channels) * size.trajectories * steps
    if out is None:
        check_memory(
            needed + _OVERHEAD * len(simulator.channels) * size.trajectories,
            f"{size.trajectories:,} trajectories of {steps:,} steps",
            "Lower `trajectories` or `steps`, or stream them to a file with `out`.",
        )
        return list(simulator.records(size.trajectories, steps, [size.seed]))
    path, force_file = (Path(name).expanduser() for name in (out, simulator.simulation.force))
    if simulator.given is not None and path.exists() and path.samefile(force_file):
        raise InputError(f"{path} is the force's own file. Choose another `out`.")
    check_destination(path, needed)
    simulator.write(path, size.trajectories, steps, size.seed)
    return path
