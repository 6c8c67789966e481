"""From a forecast and the measurements so far to an alarm, a prediction and an interval."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from varsplit.dynamics.arrays import Array, Mask
from varsplit.dynamics.forecasting.forecaster import Forecaster
from varsplit.dynamics.forecasting.mc_dropout import Forecast
from varsplit.dynamics.monitoring import alarms
from varsplit.dynamics.monitoring.adaptive import adapt
from varsplit.dynamics.monitoring.intervals import half_widths
from varsplit.dynamics.monitoring.outliers import LONGEST_RUN, screen
from varsplit.dynamics.monitoring.state import State
from varsplit.experiment.settings import Count, Fraction, Positive, Settings

# How the names of the alarm's and the screen's state begin.
_NEVER_REWOUND = ("cusum", "nominal", "sd", "raised", "screen", "learnt screen")
# What saved monitors call the fields of `_Observed`.
_HISTORY_KEYS = ("rows", "nominal", "features", "alarm", "known", "spoilt")


class MonitorSettings(Settings):
    """The alarm and the correction, with sensors read at ``every`` n-th step."""

    correction: Literal["adaptive", "mean", "skew", "nominal"] = "adaptive"
    rule: Literal["cusum", "largest", "relative"] = "cusum"
    latch: bool = True
    false_alarms: Fraction = 0.01
    per_steps: Count = 10_000
    relative_sd: Positive = 0.1
    passes: Annotated[int, Field(ge=3, le=10_000, strict=True)] = 48
    every: Count = 1
    level: Fraction = 0.9


@dataclass(frozen=True, eq=False)
class Calibration:
    """What in-domain records have shown, in the forecaster's scaled units.

    ``mixing`` turns a row into the signals that may drive nonlinear forces, and ``learnt`` is
    where the filters start.
    """

    variance_terms: Array
    variance: Array
    tail: Array
    largest_sd: Array
    centre: Array
    scale: Array
    mixing: Array
    learnt: State


class Decision(NamedTuple):
    """By row: the prediction, half its interval, the alarm, and its statistic over its limit."""

    prediction: Array
    half_width: Array
    alarm: Mask
    statistic: Array


class Chunk(NamedTuple):
    """Rows with their forecast.

    ``ready`` marks those with a full window, and ``known`` those whose outputs were measured and
    had been predicted from one.
    """

    rows: Array
    forecast: Forecast
    ready: Mask
    known: Mask


class _Observed(NamedTuple):
    """What a correction and its intervals work from, by row."""

    rows: Array
    nominal: Array
    features: Array
    alarm: Mask
    known: Mask
    contaminated: Mask


class Supervisor:
    """An alarm and a correction, with their state. Without ``intervals``, their widths are NaN."""

    def __init__(
        self,
        settings: MonitorSettings,
        calibration: Calibration,
        forecaster: Forecaster,
        intervals: bool = True,
    ) -> None:
        self.settings, self.calibration, self.intervals = settings, calibration, intervals
        self.channels, self.window = forecaster.channels, forecaster.window
        self.state = calibration.learnt.learnt()

    def update(self, chunk: Chunk) -> Decision:
        statistic = chunk.ready * self._statistic(chunk)
        alarm = statistic > 1
        if self.settings.latch:
            alarm = np.logical_or.accumulate(alarm) | self.state.get("raised", False)
            self.state["raised"] = alarm[-1:].copy()
        if self.settings.correction == "adaptive":
            prediction, widths = self._screened(chunk, alarm)
        else:
            prediction = _papers_correction(chunk.forecast, self.settings.correction, alarm)
            widths = self._widths(chunk.rows, prediction, chunk.known)
        return Decision(prediction, widths, alarm, statistic)

    def _statistic(self, chunk: Chunk) -> Array:
        forecast, channels, calibration = chunk.forecast, self.channels, self.calibration
        if self.settings.rule == "relative":
            sd, nominal = channels.in_units(forecast.sd, False), channels.in_units(forecast.nominal)
            return alarms.relative_sd(sd, nominal) / self.settings.relative_sd
        if self.settings.rule == "largest":
            return np.asarray((forecast.sd / calibration.largest_sd).max(axis=1))
        errors, sd = nominal_errors(self.state, chunk, channels.lead)
        sums = alarms.cusum(self.state, errors, sd, chunk.known, calibration.variance_terms)
        chance, per = self.settings.false_alarms, self.settings.per_steps
        return sums / alarms.cusum_threshold(calibration.tail, chance, per)

    def _widths(self, rows: Array, prediction: Array, known: Mask) -> Array:
        if not self.intervals:
            return np.full_like(prediction, np.nan)
        state, lead = self.state, self.channels.lead
        errors = rows[:, : prediction.shape[1]] - state.delayed("prediction", prediction, lead)
        in_domain, level = self.calibration.variance, self.settings.level
        return half_widths(state, errors, known, in_domain, level, lead)

    def _screened(self, chunk: Chunk, alarm: Mask) -> tuple[Array, Array]:
        """Adapt to every reading at once, and take that back if the reading proves an outlier.

        So a real change is followed without delay. After an outlier, nothing is learnt until
        it has left the network's window.
        """
        state, forecast, calibration = self.state, chunk.forecast, self.calibration
        rows = (chunk.rows - calibration.centre) / calibration.scale
        in_domain = calibration.variance / calibration.scale[: len(calibration.variance)] ** 2
        suspected, outlier_run, imputed = screen(
            state, rows, chunk.known, np.maximum(in_domain, 1e-10)
        )
        none = np.zeros_like(alarm)
        observed = _Observed(
            chunk.rows, forecast.nominal, forecast.features, alarm, chunk.known, none
        )
        replaced = observed._replace(
            rows=calibration.centre + calibration.scale * imputed, known=none
        )
        history = [
            state.extended(f"screen mended {key}", part, LONGEST_RUN)
            for key, part in zip(_HISTORY_KEYS, replaced, strict=True)
        ]
        pause, found = state.array("screen pause", lambda: np.zeros(1, int)), []
        for start, stop in pairwise(
            sorted({0, *np.flatnonzero(suspected | outlier_run), len(rows)})
        ):
            if suspected[start]:
                state.mark(but=_NEVER_REWOUND)
            elif outlier_run[start]:
                state.rewind()
                redone = slice(start + LONGEST_RUN - outlier_run[start], start + LONGEST_RUN)
                self._adapted(_Observed._make(part[redone] for part in history))
                pause[:] = self.window + self.channels.lead
            piece = _Observed._make(part[start:stop] for part in observed)
            contaminated = np.arange(stop - start) < pause
            pause[:] = max(0, pause[0] - (stop - start))
            found.append(
                self._adapted(
                    piece._replace(known=piece.known & ~contaminated, contaminated=contaminated)
                )
            )
        prediction, widths = map(np.concatenate, zip(*found, strict=True))
        return prediction, widths

    def _adapted(self, observed: _Observed) -> tuple[Array, Array]:
        calibration, count = self.calibration, observed.nominal.shape[1]
        # The filters get a scaling of their own, since a wrapped network's rows have none.
        rows = (observed.rows - calibration.centre) / calibration.scale
        centre, scale = calibration.centre[:count], calibration.scale[:count]
        nominal = (observed.nominal - centre) / scale
        adapted = adapt(
            self.state,
            rows,
            rows @ calibration.mixing,
            nominal,
            observed.features,
            observed.known,
            observed.alarm,
            observed.contaminated,
            max(float(np.mean(calibration.variance / scale**2)), 1e-10),
            self.channels.lead,
        )
        prediction = observed.nominal + scale * (adapted - nominal)
        return prediction, self._widths(observed.rows, prediction, observed.known)


def _papers_correction(forecast: Forecast, correction: str, alarm: Mask) -> Array:
    corrections = {
        "nominal": forecast.nominal,
        "mean": forecast.mean,
        "skew": forecast.nominal + forecast.sd * np.sign(forecast.skew),
    }
    return np.where(alarm[:, None], corrections[correction], forecast.nominal)


def nominal_errors(state: State, chunk: Chunk, lead: int) -> tuple[Array, Array]:
    """Give the error of the nominal prediction of each row's outputs, and that one's dropout SD."""
    predicted = state.delayed("nominal", chunk.forecast.nominal, lead)
    errors = chunk.rows[:, : predicted.shape[1]] - predicted
    return errors, state.delayed("sd", chunk.forecast.sd, lead)
