"""Regressors made from recent rows: lags, polynomials, and the states of friction elements."""

from collections.abc import Sequence
from itertools import combinations_with_replacement, pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from varsplit.dynamics.arrays import Array
from varsplit.dynamics.kernel import kernel
from varsplit.dynamics.monitoring.state import State

_SLIPS = np.array([0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2])  # SDs of the signal


def lags(state: State, name: str, rows: Array, orders: Sequence[int]) -> list[Array]:
    """Give the latest rows, newest first, in groups that end at each order."""
    windows = sliding_window_view(state.extended(name, rows, orders[-1] - 1), orders[-1], axis=0)
    recent = windows[:, :, ::-1].transpose(0, 2, 1)
    return [recent[:, start:stop].reshape(len(rows), -1) for start, stop in pairwise([0, *orders])]


def polynomials(state: State, rows: Array) -> Array:
    """Give all products of degree 2 and 3 within a row, and the powers of the 3 rows before."""
    terms = [
        rows[:, factors].prod(axis=1)
        for degree in (2, 3)
        for factors in combinations_with_replacement(range(rows.shape[1]), degree)
    ]
    return np.column_stack([*terms, lags(state, "powers", np.c_[rows**2, rows**3], [1, 4])[1]])


def nonlinear(state: State, signals: Array) -> Array:
    """Give each signal's square and cube, and the deflection of Jenkins elements that it drives."""
    change = np.diff(state.extended("signals", signals, 1), axis=0)
    deflection = state.array("held", lambda: np.zeros((signals.shape[1], len(_SLIPS))))
    deflections = np.empty((len(signals), *deflection.shape))
    _stops(deflection, change, _SLIPS, deflections)
    return np.hstack([signals**2, signals**3, deflections.reshape(len(signals), -1)])


@kernel
def _stops(deflection: Array, change: Array, slips: Array, deflections: Array) -> None:
    for t in range(len(change)):
        for i in range(deflection.shape[0]):
            for j, slip in enumerate(slips):
                deflection[i, j] = deflections[t, i, j] = min(
                    max(deflection[i, j] + change[t, i], -slip), slip
                )
