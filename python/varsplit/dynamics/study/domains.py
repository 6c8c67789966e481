"""Where a study's records come from: a simulation, measurements, or a model fitted to those."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from varsplit.dynamics.forecasting.forecaster import Channels
from varsplit.dynamics.records.reading import read_record
from varsplit.dynamics.records.record import Record
from varsplit.dynamics.simulation.modal import ModalModel, fit_modes
from varsplit.dynamics.simulation.settings import FORCES, Simulation
from varsplit.dynamics.simulation.simulator import Simulator
from varsplit.dynamics.simulation.structures import Structure
from varsplit.dynamics.study.settings import Measured, Options, Segment
from varsplit.errors import InputError
from varsplit.experiment.jobs import digest
from varsplit.experiment.study import Study

# What a case changes: the structure, only the force or the sensors, or nothing.
type Change = Literal["structure", "conditions", "nothing"]

_TRAINING_SHARE, _VALIDATION_SHARE = 0.7, 0.1  # of each measured record; the rest calibrates


class Domain(ABC):
    """A study's records. ``cases`` has what each changes; ``files`` are as the study names them."""

    outputs: list[str]
    inputs: list[str]
    cases: dict[str, Change]
    validation: list[Record]
    calibration: list[Record]
    files: list[str]
    structure: Structure | None = None

    @abstractmethod
    def training(self, amount: int, seed: int) -> list[Record]:
        """Draw a data sample."""

    @abstractmethod
    def test(self, case: str) -> Iterable[Record]:
        """Give the records to score, the same for every network."""

    def tuning(self, case: str) -> list[Record]:
        """Give the records to tune ARX on."""
        return self.validation

    def noise_floor(self, case: str) -> float:
        return np.nan

    @cached_property
    def in_domain(self) -> Channels:
        """The scaling of all scores, which is that of the validation records."""
        return Channels.fit(self.validation, self.outputs, self.inputs, 1)


def open_domain(options: Options, study: Study) -> Domain:
    if options.simulation:
        return Simulated(options, options.simulation, study)
    assert options.measured is not None
    return (Fitted if options.measured.modes else Recorded)(options, options.measured, study)


def _stream(study: Study, *purpose: object) -> list[int]:
    return [int(digest(study.seed, *purpose)[:16], 16)]


class Simulated(Domain):
    """Each case is a shift. ARX is tuned on other trajectories with that very shift."""

    def __init__(self, options: Options, simulation: Simulation, study: Study) -> None:
        self.options, self.study, self.files = options, study, []
        if simulation.force not in FORCES and Path(simulation.force).suffix:
            self.files = [simulation.force]
            simulation = simulation.model_copy(update={"force": str(study.path(simulation.force))})
        self.simulator = Simulator(simulation)
        self.shifted = {name: Simulator(simulation, case) for name, case in options.cases.items()}
        self.cases = {
            name: "structure"
            if case.changes_structure
            else "nothing"
            if case.level == case.noise == 1
            else "conditions"
            for name, case in options.cases.items()
        }
        displacements = self.simulator.sensors[: simulation.size]
        self.outputs = options.outputs or displacements
        self.inputs = ["force"] if options.inputs is None else options.inputs
        if (
            self.outputs == displacements
            and "force" in self.inputs
            and simulation.system != "joint"
        ):
            self.structure = self.simulator.before
        self.validation = self._draw(options.validation, _stream(study, "validation"))
        self.calibration = self._draw(options.calibration, _stream(study, "calibration"))

    def _draw(self, count: int, seed: list[int]) -> list[Record]:
        return list(self.simulator.records(count, self.options.steps, seed))

    def training(self, amount: int, seed: int) -> list[Record]:
        return self._draw(amount, [seed])

    def test(self, case: str) -> Iterable[Record]:
        count = self.options.cases[case].trajectories or self.options.test
        seed = _stream(self.study, "test", case)
        return self.shifted[case].records(count, self.options.test_steps, seed)

    def tuning(self, case: str) -> list[Record]:
        seed = _stream(self.study, "tuning", case)
        return list(self.shifted[case].records(2, self.options.test_steps, seed))

    def noise_floor(self, case: str) -> float:
        noise = np.array([self.simulator.noise_sd.get(name, 0) for name in self.outputs])
        shares = self.options.cases[case].noise * noise / self.in_domain.sds[: len(noise)]
        return float(np.mean(shares**2))


class Recorded(Domain):
    """Each training record is cut in time. Its first part is cut again, into pieces to draw."""

    def __init__(self, options: Options, measured: Measured, study: Study) -> None:
        self.options, self.measured, self.study = options, measured, study
        self.outputs, self.inputs = options.outputs or [], options.inputs or []
        self.cases = dict.fromkeys(measured.test, "structure")
        self.files = [part.path for part in [*measured.train, *measured.test.values()]]
        self._split([self._read(part) for part in measured.train])

    def _read(self, part: Segment, shift: int | None = None) -> Record:
        measured, step = self.measured, self.measured.decimate
        record = read_record(
            self.study.path(part.path),
            [*self.outputs, *self.inputs],
            measured.rate,
            band=measured.band,
            decimate=step,
            trajectory=part.trajectory,
        )
        stop = part.stop or step * len(record)
        if not max(part.start, shift or 0) < stop <= step * len(record):
            raise InputError(
                f"{record.name} has {step * len(record):,} samples. Its start and shift must lie "
                "before its stop, and all three within it."
            )
        return record.part(
            part.start // step, stop // step, None if shift is None else shift // step
        )

    def _split(self, records: list[Record]) -> None:
        self.pieces: list[Record] = []
        self.validation, self.calibration = [], []
        for record in records:
            first = int(_TRAINING_SHARE * len(record))
            second = first + int(_VALIDATION_SHARE * len(record))
            edges = np.linspace(0, first, max(1, first // self.options.steps) + 1).astype(int)
            self.pieces += map(record.part, edges[:-1], edges[1:], strict=False)
            self.validation.append(record.part(first, second))
            self.calibration.append(record.part(second))

    def training(self, amount: int, seed: int) -> list[Record]:
        if amount > len(self.pieces):
            raise InputError(
                f"The training records give {len(self.pieces)} pieces of {self.options.steps:,} "
                f"steps, too few for an amount of {amount}. Lower amounts, or options.steps."
            )
        chosen = np.random.default_rng(seed).choice(len(self.pieces), amount, replace=False)
        return [self.pieces[index] for index in sorted(chosen)]

    def test(self, case: str) -> Iterable[Record]:
        return [self._tests[case]]

    @cached_property
    def _tests(self) -> dict[str, Record]:
        return {case: self._read(part, part.shift) for case, part in self.measured.test.items()}


class Fitted(Recorded):
    """The networks see only records drawn from a reduced model of the training record."""

    model: ModalModel

    def _split(self, records: list[Record]) -> None:
        self.model = fit_modes(
            records[0], self.outputs, self.inputs, modes=self.measured.modes or 0
        )
        self.validation = self._draw(self.options.validation, _stream(self.study, "validation"))
        self.calibration = self._draw(self.options.calibration, _stream(self.study, "calibration"))

    def _draw(self, count: int, seed: list[int]) -> list[Record]:
        rng = np.random.default_rng(seed)
        return [self.model.simulate(rng, self.measured.amplitude) for _ in range(count)]

    def training(self, amount: int, seed: int) -> list[Record]:
        return self._draw(amount, [seed])
