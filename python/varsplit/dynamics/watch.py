"""From a forecast and the measurements so far to an alarm, a prediction and an interval."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from varsplit.dynamics import alarms
from varsplit.dynamics.adaptive import adapt
from varsplit.dynamics.feeding import Mask
from varsplit.dynamics.forecaster import Forecaster
from varsplit.dynamics.intervals import half_widths
from varsplit.dynamics.sampling import Forecast
from varsplit.dynamics.screening import LONGEST, screen
from varsplit.dynamics.state import State
from varsplit.dynamics.structures import Array
from varsplit.experiment.settings import Count, Fraction, Positive, Settings

# How the names of the alarm's and the screen's state begin.
_NEVER_UNDONE = ("cusum", "nominal", "sd", "raised", "screen", "learnt screen")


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


class _Seen(NamedTuple):
    """What a correction and its intervals work from, by row."""

    rows: Array
    nominal: Array
    features: Array
    alarm: Mask
    known: Mask
    spoilt: Mask


class Watch:
    """An alarm and a correction, with their state. Without ``intervals``, their widths are NaN."""

    def __init__(
        self,
        settings: Watching,
        calibration: Calibration,
        forecaster: Forecaster,
        intervals: bool = True,
    ) -> None:
        self.settings, self.calibration, self.intervals = settings, calibration, intervals
        self.channels, self.window = forecaster.channels, forecaster.window
        self.state = calibration.learnt.learnt()

    def judge(self, stretch: Stretch) -> Verdict:
        statistic = stretch.ready * self._statistic(stretch)
        alarm = statistic > 1
        if self.settings.latch:
            alarm = np.logical_or.accumulate(alarm) | self.state.get("raised", False)
            self.state["raised"] = alarm[-1:].copy()
        if self.settings.correction == "adaptive":
            prediction, widths = self._screened(stretch, alarm)
        else:
            prediction = _papers_correction(stretch.forecast, self.settings.correction, alarm)
            widths = self._widths(stretch.rows, prediction, stretch.known)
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

    def _widths(self, rows: Array, prediction: Array, known: Mask) -> Array:
        if not self.intervals:
            return np.full_like(prediction, np.nan)
        state, lead = self.state, self.channels.lead
        errors = rows[:, : prediction.shape[1]] - state.delayed("prediction", prediction, lead)
        usual, level = self.calibration.variance, self.settings.level
        return half_widths(state, errors, known, usual, level, lead)

    def _screened(self, stretch: Stretch, alarm: Mask) -> tuple[Array, Array]:
        """Adapt to every reading at once, and take that back if the reading proves wild.

        So a real change is followed without delay. After a wild reading, nothing is learnt until
        it has left the network's window.
        """
        state, forecast, calibration = self.state, stretch.forecast, self.calibration
        rows = (stretch.rows - calibration.centre) / calibration.scale
        usual = calibration.variance / calibration.scale[: len(calibration.variance)] ** 2
        doubted, wild, mended = screen(state, rows, stretch.known, np.maximum(usual, 1e-10))
        none = np.zeros_like(alarm)
        seen = _Seen(stretch.rows, forecast.nominal, forecast.features, alarm, stretch.known, none)
        instead = seen._replace(rows=calibration.centre + calibration.scale * mended, known=none)
        again = [
            state.extended(f"screen mended {name}", part, LONGEST)
            for name, part in instead._asdict().items()
        ]
        pause, found = state.array("screen pause", lambda: np.zeros(1, int)), []
        for start, stop in pairwise(sorted({0, *np.flatnonzero(doubted | wild), len(rows)})):
            if doubted[start]:
                state.mark(but=_NEVER_UNDONE)
            elif wild[start]:
                state.rewind()
                redone = slice(start + LONGEST - wild[start], start + LONGEST)
                self._adapted(_Seen._make(part[redone] for part in again))
                pause[:] = self.window + self.channels.lead
            piece = _Seen._make(part[start:stop] for part in seen)
            spoilt = np.arange(stop - start) < pause
            pause[:] = max(0, pause[0] - (stop - start))
            found.append(self._adapted(piece._replace(known=piece.known & ~spoilt, spoilt=spoilt)))
        prediction, widths = map(np.concatenate, zip(*found, strict=True))
        return prediction, widths

    def _adapted(self, seen: _Seen) -> tuple[Array, Array]:
        calibration, count = self.calibration, seen.nominal.shape[1]
        # The filters get a scaling of their own, since a wrapped network's rows have none.
        rows = (seen.rows - calibration.centre) / calibration.scale
        centre, scale = calibration.centre[:count], calibration.scale[:count]
        nominal = (seen.nominal - centre) / scale
        adapted = adapt(
            self.state,
            rows,
            rows @ calibration.mixing,
            nominal,
            seen.features,
            seen.known,
            seen.alarm,
            seen.spoilt,
            max(float(np.mean(calibration.variance / scale**2)), 1e-10),
            self.channels.lead,
        )
        prediction = seen.nominal + scale * (adapted - nominal)
        return prediction, self._widths(seen.rows, prediction, seen.known)


def _papers_correction(forecast: Forecast, correction: str, alarm: Mask) -> Array:
    corrections = {
        "nominal": forecast.nominal,
        "mean": forecast.mean,
        "skew": forecast.nominal + forecast.sd * np.sign(forecast.skew),
    }
    return np.where(alarm[:, None], corrections[correction], forecast.nominal)


def nominal_errors(state: State, stretch: Stretch, lead: int) -> tuple[Array, Array]:
    """Give the error of the nominal prediction of each row's outputs, and that one's dropout SD."""
    predicted = state.delayed("nominal", stretch.forecast.nominal, lead)
    errors = stretch.rows[:, : predicted.shape[1]] - predicted
    return errors, state.delayed("sd", stretch.forecast.sd, lead)
