"""A calibrated forecaster that watches a stream of measurements."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from torch import nn

from varsplit.dynamics.arrays import Array
from varsplit.dynamics.forecasting.forecaster import Forecaster
from varsplit.dynamics.memory import check_memory, run_bytes
from varsplit.dynamics.monitoring import archive, checkpoint
from varsplit.dynamics.monitoring.calibration import calibrate
from varsplit.dynamics.monitoring.deployment import Deployment
from varsplit.dynamics.monitoring.supervisor import Calibration, MonitorSettings, Supervisor
from varsplit.dynamics.records.record import Record
from varsplit.errors import InputError
from varsplit.files import write_atomically

_SOLE = "monitor"  # the name of its deployment's one supervisor


class Step(NamedTuple):
    """Each output's prediction and limits; the alarm, which a ``statistic`` above 1 raises."""

    prediction: Array
    lower: Array
    upper: Array
    alarm: bool
    statistic: float


class Monitor:
    """Predicts, raises an alarm at a shift, and corrects its predictions from then on.

    Get one from `calibrate` or `load`. The network's weights never change.

    Examples
    --------
    >>> import varsplit
    >>> one, two, three = varsplit.simulate(trajectories=3, steps=3000)
    >>> forecaster = varsplit.train_forecaster([one], [two], ["x1"], ["force"], steps=20)
    >>> monitor = Monitor.calibrate(forecaster, [three], false_alarms=0.01)
    >>> [new] = varsplit.simulate(trajectories=1, steps=200, seed=2, shift={"stiffness": 0.5})
    >>> steps = [monitor.step(x, force) for x, force in zip(new["x1"], new["force"][1:])]
    >>> steps[99].alarm, steps[-1].alarm
    (False, True)
    """

    def __init__(
        self, forecaster: Forecaster, calibration: Calibration, settings: MonitorSettings, seed: int
    ) -> None:
        self.forecaster, self.calibration = forecaster, calibration
        self.settings, self.seed = settings, seed
        self.reset()

    @classmethod
    def calibrate(
        cls,
        forecaster: Forecaster,
        records: Sequence[Record],
        training: Iterable[Record] = (),
        *,
        seed: int = 1,
        **settings: Any,
    ) -> Self:
        """Learn what is usual for a forecaster.

        Parameters
        ----------
        forecaster : Forecaster
            From `train_forecaster`, or your own network from `Forecaster.wrap`.
        records : sequence of Record
            In-domain records that it was not trained on: 20,000 steps or more, if you have them.
        training : iterable of Record, optional
            For the rule "largest", which otherwise takes its limit from `records`.
        seed : int
            Seed for the dropout passes.
        **settings
            As in a study file, such as ``false_alarms=0.01``, ``per_steps=10_000``, ``level=0.9``.
        """
        monitor_settings = MonitorSettings.read(settings, "")
        found = calibrate(forecaster, records, training, monitor_settings, seed)
        return cls(forecaster, found, monitor_settings, seed)

    def with_settings(self, **settings: Any) -> Self:
        """Give a monitor with another rule, correction or rate of false alarms, at its start."""
        changed = MonitorSettings.read(self.settings.model_dump() | settings, "")
        if (changed.every, changed.passes) != (self.settings.every, self.settings.passes):
            raise InputError("To change `every` or `passes`, calibrate again.")
        return type(self)(self.forecaster, self.calibration, changed, self.seed)

    def reset(self) -> None:
        """Clear the alarm and forget the stream, as for a new record."""
        self._deployment = self._deployed()

    def _deployed(self) -> Deployment:
        supervisor = Supervisor(self.settings, self.calibration, self.forecaster)
        return Deployment(self.forecaster, {_SOLE: supervisor}, self.settings.passes, self.seed)

    def step(self, measurement: ArrayLike | None, force: ArrayLike = ()) -> Step:
        """Take the latest measurement and the coming force, and predict the coming measurement.

        Parameters
        ----------
        measurement : array_like or None
            The outputs at time t, or None if the sensors were not read.
        force : array_like
            The inputs at t + 1. With a lead of n, those at t + 1 to t + n, a row for each.

        Returns
        -------
        Step
            For time t + lead. Its values are NaN until the first window is full.
        """
        channels, deployment = self.forecaster.channels, self._deployment
        count, ready = len(channels.outputs), deployment.seen + 1 >= self.forecaster.window
        warm_up = self.forecaster.window + channels.lead - 1
        if measurement is None and deployment.seen < warm_up:
            raise InputError(f"The first {warm_up} steps all need a measurement.")
        outputs = (
            np.zeros(count) if measurement is None else _values(measurement, count, "measurement")
        )
        row = channels.row(outputs, _values(force, channels.width - count, "force"))
        [(_, decisions)] = deployment.advance(row[None], np.array([measurement is not None]))
        decision = decisions[_SOLE]
        prediction = channels.in_units(decision.prediction[0]) + (0 if ready else np.nan)
        half = channels.in_units(decision.half_width[0], centred=False)
        alarm, statistic = bool(decision.alarm[0]), float(decision.statistic[0])
        return Step(prediction, prediction - half, prediction + half, alarm, statistic)

    def run(self, record: Record) -> pd.DataFrame:
        """Watch a whole record from a fresh start. The stream that `step` follows is left alone.

        A row holds a sample, counted from 0, and what was known of it before it was measured.
        """
        channels, count = self.forecaster.channels, len(self.forecaster.channels.outputs)
        check_memory(
            len(record) * run_bytes(count, channels.width - count),
            f"{record.name}: Its {len(record):,} samples",
            "Cut the record into shorter parts, or stream it through Monitor.step.",
        )
        forecast, decisions = self._deployed().run(record, self.settings.every)
        decision, samples = decisions[_SOLE], np.arange(channels.lead, len(record))
        prediction = channels.in_units(decision.prediction)
        half = channels.in_units(decision.half_width, centred=False)
        parts = {
            "measured": record.matrix(channels.outputs)[channels.lead :],
            "prediction": prediction,
            "lower": prediction - half,
            "upper": prediction + half,
            "nominal": channels.in_units(forecast.nominal),
            "sd": channels.in_units(forecast.sd, centred=False),
        }
        columns = {
            f"{name}_{part}": values[:, index]
            for index, name in enumerate(channels.outputs)
            for part, values in parts.items()
        }
        times = {"sample": samples, "time": samples / record.rate}
        table = pd.DataFrame(
            times | columns | {"statistic": decision.statistic, "alarm": decision.alarm}
        )
        return table[self.forecaster.window - 1 :].reset_index(drop=True)

    def to_bytes(self) -> bytes:
        return checkpoint.pack(self.calibration, self.settings, self.seed, self._deployment)

    @classmethod
    def from_bytes(cls, content: bytes, network: nn.Module | None = None) -> Self:
        saved = checkpoint.unpack(content, network)
        monitor = cls(saved.forecaster, saved.calibration, saved.settings, saved.seed)
        saved.restore(monitor._deployment)
        return monitor

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the network, the calibration and the stream's state, over no file but a monitor."""
        path = Path(path).expanduser()
        archive.check_replaceable(path)
        write_atomically(path, self.to_bytes())
        return path

    @classmethod
    def load(cls, path: str | os.PathLike[str], network: nn.Module | None = None) -> Self:
        """Carry on where a saved monitor stopped. The file holds numbers and text, and no code.

        So for a network of your own, pass a like one as `network`: it gets the saved weights.
        """
        with archive.monitor_file(Path(path).expanduser()) as content:
            return cls.from_bytes(content, network)


def _values(given: ArrayLike, count: int, name: str) -> Array:
    try:
        values = np.asarray(given, float).ravel()
    except TypeError, ValueError:
        values = np.array([np.nan])
    if len(values) != count or not np.isfinite(values).all():
        hint = " Pass None for a missing one." * (name == "measurement")
        raise InputError(f"`{name}` must be {count} finite numbers; got {given!r}.{hint}")
    return values
