"""Score predictions and alarms on one record. Squared errors are shares of in-domain variance."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import ndimage, stats

from varsplit.dynamics.arrays import Array, Mask
from varsplit.dynamics.forecasting.forecaster import Channels
from varsplit.dynamics.records.record import Record

SETTLING = 500  # steps after a shift, from which coverage counts
_BANDS, _ENVELOPE = 4, 201


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores by row: row i has seen sample i, and predicts sample i + ``lead``."""

    record: Record
    in_domain: Channels
    lead: int
    warm_up: int

    @cached_property
    def _truth(self) -> Array:
        return self.record.matrix(self.in_domain.outputs)[self.lead :]

    @property
    def _sds(self) -> Array:
        return np.array(self.in_domain.sds[: len(self.in_domain.outputs)])

    @property
    def _shift(self) -> int:
        return self.record.shift or 0

    def _phases(self, lead: int) -> tuple[slice, slice]:
        cut = max(self._shift, self.warm_up) - lead
        return slice(self.warm_up - lead, cut), slice(cut, None)

    def squares(self, predicted: Array) -> Array:
        return np.asarray((((self._truth - predicted) / self._sds) ** 2).mean(axis=1))

    def errors(self, predicted: Array) -> dict[str, float]:
        squares, (before, after) = self.squares(predicted), self._phases(self.lead)
        return {"mse_before": _mean(squares[before]), "mse_after": _mean(squares[after])}

    def coverage(self, predicted: Array, half_width: Array) -> dict[str, float]:
        hits = (np.abs(self._truth - predicted) <= half_width).mean(axis=1)
        before, after = self._phases(self.lead)
        return {
            "coverage_before": _mean(hits[before]),
            "coverage_after": _mean(hits[after][SETTLING:]),
        }

    def bands(self, predicted: Array) -> list[dict[str, float]]:
        """Give the error in equally long bands of the running RMS, in in-domain SDs."""
        centred = (self._truth - self._truth.mean(axis=0)) / self._sds
        power = ndimage.uniform_filter1d((centred**2).mean(axis=1), _ENVELOPE)
        scored = slice(self.warm_up - self.lead, None)
        amplitude, squares = np.sqrt(power.clip(0))[scored], self.squares(predicted)[scored]
        return [
            {"band": number, "amplitude": np.median(amplitude[rows]), "mse": squares[rows].mean()}
            for number, rows in enumerate(np.array_split(amplitude.argsort(), _BANDS), 1)
        ]

    def detection(self, statistic: Array, shifted: bool) -> dict[str, Any]:
        """Judge the first alarm. Without a shift, or before it, an alarm is false.

        ``exposure`` counts the in-domain steps up to it, and ``delay`` the shifted measurements.
        """
        fired: Mask = statistic > 1
        first = int(fired.argmax()) if fired.any() else None
        in_domain = self._shift if shifted else len(fired)
        false = first is not None and first < in_domain
        detected = first is not None and not false
        before, after = self._phases(0)
        return {
            "false_alarm": false,
            "detected": detected,
            "delay": (first or 0) - self._shift + 1.0 if detected else np.nan,
            "exposure": min(in_domain, len(fired) if first is None else first + 1),
            "auroc": auroc(statistic[before], statistic[after]),
            "firing_before": _mean(fired[before]),
            "firing_after": _mean(fired[after]),
        }


def auroc(negatives: Array, positives: Array) -> float:
    """Give the chance that a positive outranks a negative, with half for a tie.

    Examples
    --------
    >>> auroc(np.array([1.0, 2.0]), np.array([2.0, 3.0]))
    0.875
    """
    if not len(negatives) or not len(positives):
        return np.nan
    ranks = stats.rankdata(np.r_[positives, negatives])[: len(positives)]
    return float((ranks.mean() - (len(positives) + 1) / 2) / len(negatives))


def _mean(values: Array | Mask) -> float:
    return float(values.mean()) if len(values) else np.nan
