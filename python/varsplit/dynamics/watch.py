"""From a forecast and the measurements so far to an alarm, a prediction and an interval."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from varsplit.dynamics import alarms
from varsplit.dynamics.adaptive import adapt
from varsplit.dynamics.feeding import Mask
from varsplit.dynamics.forecaster import Channels
from varsplit.dynamics.intervals import half_widths
from varsplit.dynamics.sampling import Forecast
from varsplit.dynamics.state import State
from varsplit.dynamics.structures import Array
from varsplit.experiment.settings import Count, Fraction, Positive, Settings


class Watching(Settings):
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


class Verdict(NamedTuple):
    """By row: the prediction, half its interval, the alarm, and its statistic over its limit."""

    prediction: Array
    half_width: Array
    alarm: Mask
    statistic: Array


class Stretch(NamedTuple):
    """Rows with their forecast.

    ``ready`` marks those with a full window, and ``known`` those whose outputs were measured and
    had been predicted from one.
    """

    rows: Array
    forecast: Forecast
    ready: Mask
    known: Mask


class Watch:
    """An alarm and a correction, with their state."""

    def __init__(self, settings: Watching, calibration: Calibration, channels: Channels) -> None:
        self.settings, self.calibration, self.channels = settings, calibration, channels
        self.state = calibration.learnt.learnt()

    def judge(self, stretch: Stretch) -> Verdict:
        state, lead, nominal = self.state, self.channels.lead, stretch.forecast.nominal
        statistic = stretch.ready * self._statistic(stretch)
        alarm = statistic > 1
        if self.settings.latch:
            alarm = np.logical_or.accumulate(alarm) | state.get("raised", False)
            state["raised"] = alarm[-1:].copy()
        prediction = self._corrected(stretch, alarm)
        errors = stretch.rows[:, : nominal.shape[1]] - state.delayed("prediction", prediction, lead)
        usual, level = self.calibration.variance, self.settings.level
        widths = half_widths(state, errors, stretch.known, usual, level, lead)
        return Verdict(prediction, widths, alarm, statistic)

    def _statistic(self, stretch: Stretch) -> Array:
        forecast, channels, calibration = stretch.forecast, self.channels, self.calibration
        if self.settings.rule == "relative":
            sd, nominal = channels.in_units(forecast.sd, False), channels.in_units(forecast.nominal)
            return alarms.relative_sd(sd, nominal) / self.settings.relative_sd
        if self.settings.rule == "largest":
            return np.asarray((forecast.sd / calibration.largest_sd).max(axis=1))
        errors, sd = nominal_errors(self.state, stretch, channels.lead)
        sums = alarms.cusum(self.state, errors, sd, stretch.known, calibration.variance_terms)
        chance, per = self.settings.false_alarms, self.settings.per_steps
        return sums / alarms.cusum_threshold(calibration.tail, chance, per)

    def _corrected(self, stretch: Stretch, alarm: Mask) -> Array:
        forecast, correction = stretch.forecast, self.settings.correction
        if correction == "adaptive":
            return self._adapted(stretch, alarm)
        corrections = {
            "nominal": forecast.nominal,
            "mean": forecast.mean,
            "skew": forecast.nominal + forecast.sd * np.sign(forecast.skew),
        }
        return np.where(alarm[:, None], corrections[correction], forecast.nominal)

    def _adapted(self, stretch: Stretch, alarm: Mask) -> Array:
        forecast, calibration = stretch.forecast, self.calibration
        # The filters get a scaling of their own, since a wrapped network's rows have none.
        count = forecast.nominal.shape[1]
        rows = (stretch.rows - calibration.centre) / calibration.scale
        centre, scale = calibration.centre[:count], calibration.scale[:count]
        nominal = (forecast.nominal - centre) / scale
        adapted = adapt(
            self.state,
            rows,
            rows @ calibration.mixing,
            forecast._replace(nominal=nominal),
            stretch.known,
            alarm,
            max(float(np.mean(calibration.variance / scale**2)), 1e-10),
            self.channels.lead,
        )
        return np.asarray(forecast.nominal + scale * (adapted - nominal))


def nominal_errors(state: State, stretch: Stretch, lead: int) -> tuple[Array, Array]:
    """Give the error of the nominal prediction of each row's outputs, and that one's dropout SD."""
    predicted = state.delayed("nominal", stretch.forecast.nominal, lead)
    errors = stretch.rows[:, : predicted.shape[1]] - predicted
    return errors, state.delayed("sd", stretch.forecast.sd, lead)
