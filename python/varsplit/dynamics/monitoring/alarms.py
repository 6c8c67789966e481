"""Three rules for an alarm, and what they learn from in-domain records."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from varsplit.dynamics.arrays import Array, Mask
from varsplit.dynamics.monitoring.state import State
from varsplit.errors import InputError

RULES = ("cusum", "largest", "relative")
_DRIFT = 3.0  # the squared standardised error above which the sum grows
_CAP = 100.0  # on one step's, so that an unlatched sum can come down again
_PEAKS = 40
_OFFSET = 10.0  # added to the peaks, or those near 0 would steepen the power law without bound


def relative_sd(sd: Array, nominal: Array) -> Array:
    """Give the paper's statistic: the dropout SD over the size of the prediction."""
    return np.asarray((sd / np.maximum(np.abs(nominal), 1e-300)).max(axis=1))


def variance_terms(errors: Array, sd: Array) -> Array:
    """Fit each output's error variance as a + b SD^2, by maximum likelihood. Rows are a and b.

    The dropout SD alone would leave out the sensor's noise.
    """
    terms = []
    for squares, spread in zip(errors.T**2, sd.T**2, strict=True):
        shape = spread / spread.mean()

        def deviance(share: float, squares: Array = squares, shape: Array = shape) -> float:
            variance = 1 - share + share * shape
            return float(np.log(variance).mean() + np.log((squares / variance).mean() + 1e-300))

        share = optimize.minimize_scalar(deviance, bounds=(0, 0.999), method="bounded").x
        size = (squares / (1 - share + share * shape)).mean() + 1e-300
        terms.append([size * (1 - share), size * share / spread.mean()])
    return np.transpose(terms)


def cusum(state: State, errors: Array, sd: Array, known: Mask, terms: Array) -> Array:
    """Page's S <- max(0, S + z^2 - drift), on the mean squared standardised error."""
    squares = errors**2 / (terms[0] + terms[1] * sd**2)
    last = state.array("cusum", lambda: np.zeros(1))
    steps = np.where(known, np.minimum(squares.mean(axis=1), _CAP) - _DRIFT, 0)
    walk = last + np.cumsum(steps)
    sums = walk - np.minimum(0, np.minimum.accumulate(walk))
    last[:] = sums[-1]
    return np.asarray(sums)


def peak_tail(sums: Sequence[Array]) -> Array:
    """Fit a power law to the highest peaks of in-domain sums, by Hill's estimator.

    Give where it starts, the 95% upper limit of its exponent, and its peaks a step. Normal errors
    would give an exponential tail, but a network's grow at rare, large amplitudes.
    """
    series = np.concatenate([np.r_[0, record_sums] for record_sums in sums])
    starts = np.flatnonzero((series[:-1] == 0) & (series[1:] > 0))
    if len(starts) <= _PEAKS:
        raise InputError(
            f"The calibration records' {len(series) - len(sums):,} steps hold {len(starts)} "
            f"runs of high errors, and the alarm needs more than {_PEAKS}. Give longer records."
        )
    base, *highest = np.sort(np.maximum.reduceat(series, starts))[-_PEAKS - 1 :] + _OFFSET
    exponent = np.log(np.divide(highest, base)).sum() / special.gammaincinv(_PEAKS, 0.05)
    return np.array([base, exponent, _PEAKS / len(series)])


def cusum_threshold(tail: Array, false_alarms: float, per: int) -> float:
    """Give a level that in-domain sums pass with at most this chance in ``per`` steps.

    Its floor stands for amplitudes too rare for the calibration records to show: it is 100 at 1%
    per 10,000 steps, as the paper's plain networks need on a simulated chain.
    """
    base, exponent, rate = tail
    wanted = -np.log1p(-false_alarms) / per
    return float(max(base * max(1, rate / wanted) ** exponent - _OFFSET, 0.1 / np.sqrt(wanted)))
