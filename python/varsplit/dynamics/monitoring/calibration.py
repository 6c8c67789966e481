"""Learn, from in-domain records, what is usual for a forecaster."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from varsplit.dynamics.arrays import Array
from varsplit.dynamics.forecasting.forecaster import Channels, Forecaster
from varsplit.dynamics.monitoring import alarms
from varsplit.dynamics.monitoring.deployment import Deployment
from varsplit.dynamics.monitoring.state import State
from varsplit.dynamics.monitoring.supervisor import (
    Calibration,
    MonitorSettings,
    Supervisor,
    nominal_errors,
)
from varsplit.dynamics.records.record import Record
from varsplit.errors import InputError

WARM_STEPS = 10_000  # that the filters learn from before they are deployed


def calibrate(
    forecaster: Forecaster,
    records: Sequence[Record],
    training: Iterable[Record],
    settings: MonitorSettings,
    seed: int,
) -> Calibration:
    """Calibrate on held-out ``records``. ``training`` serves the rule "largest" alone."""
    if not records:
        raise InputError("There are no records to calibrate on.")
    channels, rng = forecaster.channels, np.random.default_rng(seed)

    def deployed() -> Deployment:
        return Deployment(forecaster, {}, settings.passes, int(rng.integers(2**62)))

    tracks, warming, steps = [], [], 0
    for record in records:
        state, parts, kept = State(), [], []
        for chunk, _ in deployed().chunks(record, settings.every):
            parts.append((*nominal_errors(state, chunk, channels.lead), chunk.known))
            kept += [chunk] * (steps < WARM_STEPS)
            steps += len(chunk.rows)
        tracks.append([np.concatenate(part) for part in zip(*parts, strict=True)])
        warming += [kept] * bool(kept)
    errors, sd, known = (np.concatenate(part) for part in zip(*tracks, strict=True))
    errors, sd = errors[known], sd[known]
    if not np.isfinite(errors).all() or not np.isfinite(sd).all():
        raise InputError("The network's predictions on the calibration records are not finite.")
    if len(sd) and (sd.max(axis=0) <= 1e-4 * errors.std(axis=0)).any():
        raise InputError("The network's passes do not differ. It needs dropout, at a rate above 0.")
    if len(sd) < 500:
        raise InputError(f"Calibration needs 500 readings after the first window; got {len(sd)}.")
    terms = alarms.variance_terms(errors, sd)
    sums = [alarms.cusum(State(), error, spread, read, terms) for error, spread, read in tracks]
    in_training = [
        chunk.forecast.sd[chunk.ready].max(axis=0, initial=0)
        for record in training
        for chunk, _ in deployed().chunks(record, 1)
    ]
    rows = np.concatenate([chunk.rows for kept in warming for chunk in kept])
    scale = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1)
    calibration = Calibration(
        variance_terms=terms,
        variance=np.mean(errors**2, axis=0),
        tail=alarms.peak_tail(sums),
        largest_sd=np.max(in_training or sd, axis=0),
        centre=rows.mean(axis=0),
        scale=scale,
        mixing=_mixing((rows - rows.mean(axis=0)) / scale, scale, channels),
        learnt=State(),
    )
    silent = np.array([np.inf, 0, 1])
    for kept in warming:
        supervisor = Supervisor(
            MonitorSettings(), replace(calibration, tail=silent), forecaster, intervals=False
        )
        for chunk in kept:
            supervisor.update(chunk)
        calibration = replace(calibration, learnt=supervisor.state.learnt())
    return calibration


def _mixing(rows: Array, scale: Array, channels: Channels) -> Array:
    """Give the first output, the differences of neighbouring outputs, and the inputs, at unit SD.

    In a chain, these are the deflections of its links.
    """
    count, size = len(channels.outputs), len(channels.names)
    mixing = np.eye(rows.shape[1], size)
    units = channels.in_units(scale[:count], centred=False)
    mixing[:count, :count] = (np.eye(count) - np.eye(count, k=1)) * (units / units.max())[:, None]
    spread = (rows @ mixing).std(axis=0)
    return np.asarray(mixing / np.where(spread > 0, spread, 1))
