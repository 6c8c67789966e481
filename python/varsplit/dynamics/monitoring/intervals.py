"""Prediction intervals that find their level again after a shift."""

import numpy as np
from scipy import special

from varsplit.dynamics.arrays import Array, Mask
from varsplit.dynamics.kernel import kernel
from varsplit.dynamics.monitoring.state import State

_FADING, _RATE = 0.97, 0.02


def half_widths(
    state: State, errors: Array, known: Mask, in_domain: Array, level: float, lead: int
) -> Array:
    """Give a multiple of the recent errors' RMS, starting from the ``in_domain`` variance.

    The multiple rises with each miss and falls with each hit, so that in the long run the share
    of hits is the level, whatever the errors' distribution (Gibbs and Candes 2021).
    """
    variance = state.array("variance", in_domain.copy)
    multiple = state.array(
        "multiple", lambda: np.full(len(in_domain), special.ndtri((1 + level) / 2))
    )
    widths = np.r_[state.array("widths", lambda: np.zeros((lead, len(in_domain)))), errors]
    _track(widths, errors, known, variance, multiple, level)
    state["widths"] = widths[-lead:].copy()
    return np.asarray(widths[lead:])


@kernel
def _track(
    widths: Array,
    errors: Array,
    known: Mask,
    variance: Array,
    multiple: Array,
    level: float,
) -> None:
    lead = len(widths) - len(errors)
    for t in range(len(errors)):
        for i, error in enumerate(errors[t]):
            if known[t]:
                variance[i] = _FADING * variance[i] + (1 - _FADING) * error**2
                moved = multiple[i] * np.exp(_RATE * (level - (abs(error) <= widths[t, i])))
                # Bounded, or a dead sensor's endless hits would shrink it to nothing.
                multiple[i] = min(max(moved, 0.05), 20)
            widths[t + lead, i] = multiple[i] * np.sqrt(variance[i])
