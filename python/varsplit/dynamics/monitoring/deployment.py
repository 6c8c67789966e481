"""A forecaster at work on one series, under any number of supervisors that share its passes."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from varsplit.dynamics.arrays import Array, Mask
from varsplit.dynamics.forecasting.forecaster import Forecaster
from varsplit.dynamics.forecasting.mc_dropout import Forecast, Sampler
from varsplit.dynamics.monitoring.roll_out import readings, roll_out
from varsplit.dynamics.monitoring.state import State
from varsplit.dynamics.monitoring.supervisor import Chunk, Decision, Supervisor
from varsplit.dynamics.records.record import Record


class Deployed(NamedTuple):
    """A whole record's forecast, without features, and each supervisor's decisions, by row."""

    forecast: Forecast
    decisions: dict[str, Decision]


class Deployment:
    """Between readings it feeds on the first supervisor's predictions, or else the nominal ones."""

    def __init__(
        self, forecaster: Forecaster, supervisors: Mapping[str, Supervisor], passes: int, seed: int
    ) -> None:
        self.forecaster, self.supervisors = forecaster, supervisors
        self.sampler, self.state = Sampler(forecaster, passes, seed), State()

    @property
    def seen(self) -> int:
        return int(self.state.get("seen", [0])[0])

    def advance(self, rows: Array, measured: Mask) -> Iterator[tuple[Chunk, dict[str, Decision]]]:
        channels = self.forecaster.channels
        return roll_out(
            self.state, self._predict, rows, measured, len(channels.outputs), channels.lead
        )

    def _predict(
        self, rows: Array, measured: Mask
    ) -> tuple[Array, tuple[Chunk, dict[str, Decision]]]:
        full = self.seen + np.arange(len(rows)) - (self.forecaster.window - 1)
        known = measured & (full >= self.forecaster.channels.lead)
        chunk = Chunk(rows, self.sampler.advance(rows), full >= 0, known)
        self.state["seen"] = np.array([self.seen + len(rows)])
        decisions = {
            name: supervisor.update(chunk) for name, supervisor in self.supervisors.items()
        }
        fed = next(iter(decisions.values())).prediction if decisions else chunk.forecast.nominal
        return fed, (chunk, decisions)

    def chunks(self, record: Record, every: int) -> Iterator[tuple[Chunk, dict[str, Decision]]]:
        channels, window = self.forecaster.channels, self.forecaster.window
        rows = channels.rows(channels.scaled(record, window))
        return self.advance(rows, readings(len(rows), every, window + channels.lead - self.seen))

    def run(self, record: Record, every: int) -> Deployed:
        forecasts, decisions = [], []
        for chunk, decided in self.chunks(record, every):
            forecasts.append(chunk.forecast._replace(features=np.empty((len(chunk.rows), 0))))
            decisions.append(decided)
        return Deployed(
            Forecast(*map(np.concatenate, zip(*forecasts, strict=True))),
            {
                name: Decision(
                    *map(np.concatenate, zip(*(v[name] for v in decisions), strict=True))
                )
                for name in self.supervisors
            },
        )
