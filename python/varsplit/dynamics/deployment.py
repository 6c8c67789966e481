"""A forecaster at work on one series, under any number of watches that share its passes."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from varsplit.dynamics.feeding import Mask, feed, readings
from varsplit.dynamics.forecaster import Forecaster
from varsplit.dynamics.records import Record
from varsplit.dynamics.sampling import Forecast, Sampler
from varsplit.dynamics.state import State
from varsplit.dynamics.structures import Array
from varsplit.dynamics.watch import Stretch, Verdict, Watch


class Followed(NamedTuple):
    """A whole record's forecast, without features, and each watch's verdict, by row."""

    forecast: Forecast
    verdicts: dict[str, Verdict]


class Deployment:
    """Between readings it feeds on the first watch's predictions, or else on the nominal ones."""

    def __init__(
        self, forecaster: Forecaster, watches: Mapping[str, Watch], passes: int, seed: int
    ) -> None:
        self.forecaster, self.watches = forecaster, watches
        self.sampler, self.state = Sampler(forecaster, passes, seed), State()

    @property
    def seen(self) -> int:
        return int(self.state.get("seen", [0])[0])

    def advance(self, rows: Array, measured: Mask) -> Iterator[tuple[Stretch, dict[str, Verdict]]]:
        channels = self.forecaster.channels
        return feed(self.state, self._predict, rows, measured, len(channels.outputs), channels.lead)

    def _predict(
        self, rows: Array, measured: Mask
    ) -> tuple[Array, tuple[Stretch, dict[str, Verdict]]]:
        full = self.seen + np.arange(len(rows)) - (self.forecaster.window - 1)
        known = measured & (full >= self.forecaster.channels.lead)
        stretch = Stretch(rows, self.sampler.advance(rows), full >= 0, known)
        self.state["seen"] = np.array([self.seen + len(rows)])
        verdicts = {name: watch.judge(stretch) for name, watch in self.watches.items()}
        fed = next(iter(verdicts.values())).prediction if verdicts else stretch.forecast.nominal
        return fed, (stretch, verdicts)

    def along(self, record: Record, every: int) -> Iterator[tuple[Stretch, dict[str, Verdict]]]:
        channels, window = self.forecaster.channels, self.forecaster.window
        rows = channels.rows(channels.scaled(record, window))
        return self.advance(rows, readings(len(rows), every, window + channels.lead - self.seen))

    def follow(self, record: Record, every: int) -> Followed:
        forecasts, verdicts = [], []
        for stretch, judged in self.along(record, every):
            forecasts.append(stretch.forecast._replace(features=np.empty((len(stretch.rows), 0))))
            verdicts.append(judged)
        return Followed(
            Forecast(*map(np.concatenate, zip(*forecasts, strict=True))),
            {
                name: Verdict(*map(np.concatenate, zip(*(v[name] for v in verdicts), strict=True)))
                for name in self.watches
            },
        )
