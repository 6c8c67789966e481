"""The adaptive correction: recursive filters beside the frozen network, blended by recent skill.

Three filters each give a series of nested models. A steady one corrects the network, and
learns all the time. A fresh one starts again at the alarm, so that the old domain cannot hold it
back. A quick one follows whatever keeps changing.
"""

import numpy as np
from scipy import signal

from varsplit.dynamics.arrays import Array, Mask
from varsplit.dynamics.kernel import kernel
from varsplit.dynamics.monitoring.least_squares import RIDGE, RecursiveLeastSquares
from varsplit.dynamics.monitoring.regressors import lags, nonlinear
from varsplit.dynamics.monitoring.state import State

_STEADY, _FRESH, _QUICK = 0.9995, 0.9999, 0.995  # forgetting
_KEPT = 1e-4  # of a filter's information, when it starts again
_MEMORY, _GROWTH = 200.0, 0.15  # the blend's memory in steps, and its growth a step after an alarm
_POWER = 20.0
_EXCLUDED = 1e12  # as a leverage
_CLEARLY = 0.9  # of the network's squared error


def adapt(
    state: State,
    rows: Array,
    signals: Array,
    nominal: Array,
    features: Array,
    known: Mask,
    alarm: Mask,
    contaminated: Mask,
    variance: float,
    lead: int,
) -> Array:
    """Predict each row's target from measurements up to that row.

    ``signals`` may drive nonlinear forces, and ``variance`` is the network's in-domain error's.
    Where the network's window is ``contaminated`` by an outlier, models that use it are left out.
    """
    latest = rows[:, : nominal.shape[1]]
    one, two, four, eight, sixteen, rest = lags(state, "lags", rows, [1, 2, 4, 8, 16, 32])
    nonlinear_now, nonlinear_before = lags(state, "bent", nonlinear(state, signals), [1, 3])
    one = np.hstack([one, np.ones((len(rows), 1))])
    network = np.hstack([nominal - latest, features])
    middle = [four, nonlinear_now, eight, nonlinear_before, sixteen]
    raised = alarm & ~state.delayed("alarm", alarm, 1)
    filters = [
        ("steady", _STEADY, 1, nominal, [np.hstack([one, two, network]), *middle, rest]),
        ("fresh", _FRESH, _KEPT, latest, [one, two, *middle, network, rest]),
        ("quick", _QUICK, _KEPT, latest, [one, two, four, eight, sixteen]),
    ]
    penalty = _EXCLUDED * contaminated[:, None]
    candidates, leverages = [nominal[:, None]], [penalty]
    for name, forgetting, kept, base, groups in filters:
        targets = latest - state.delayed(f"{name} base", base, lead)
        recursion = RecursiveLeastSquares(name, forgetting, RIDGE * variance, lead)
        keep = np.where(raised, kept, 1.0)
        found, leverage = recursion.advance(state, groups, targets, known, keep)
        candidates.append(base[:, None] + found)
        uses_network = np.cumsum([base is nominal or group is network for group in groups]) > 0
        leverages.append(leverage + penalty * uses_network)
    forecasts = state.extended("candidates", np.hstack(candidates), lead)
    inflation = state.extended("doubt", 1 + np.hstack(leverages), lead)
    losses = state.array("learnt losses", lambda: np.full(forecasts.shape[1:], variance))
    memory = state.array("memory", lambda: np.full(1, _MEMORY))
    blended = np.empty(latest.shape)
    _blend(forecasts, inflation, latest.copy(), known, raised, losses, memory, blended)
    errors = latest - state.delayed("rivals", np.stack([blended, nominal], 1), lead).swapaxes(0, 1)
    ahead = _is_ahead(state, errors**2 * known[:, None], variance)
    return np.where((alarm | contaminated)[:, None] | ahead, blended, nominal)


def _is_ahead(state: State, squares: Array, variance: float) -> Mask:
    """Mark where the blend's recent squared error is clearly below the network's.

    A quieter domain raises no alarm, though the network may do far worse there than it could.
    """
    past = state.array("recent", lambda: np.full((2, 1, squares.shape[2]), _MEMORY * variance))
    recent, past[:] = signal.lfilter([1], [1, 1 / _MEMORY - 1], squares, axis=1, zi=past)
    return np.asarray(recent[0] < _CLEARLY * recent[1])


@kernel
def _blend(
    forecasts: Array,
    inflation: Array,
    measured: Array,
    known: Mask,
    raised: Mask,
    losses: Array,
    memory: Array,
    blended: Array,
) -> None:
    """Weigh each candidate by a negative power of its expected squared error.

    That is its recent loss times its ``inflation``: one plus the leverage of the row at hand.
    """
    lead = len(forecasts) - len(measured)
    for t in range(len(measured)):
        if raised[t]:
            memory[0] = 1
        elif known[t]:
            memory[0] = min(_MEMORY, memory[0] + _GROWTH)
        for output in range(measured.shape[1]):
            loss = losses[:, output]
            if known[t]:
                errors = measured[t, output] - forecasts[t, :, output]
                loss += (errors**2 / inflation[t] - loss) / memory[0]
            risk = min(_POWER, memory[0]) * np.log(loss * inflation[t + lead] + 1e-30)
            weights = np.exp(risk.min() - risk)
            blended[t, output] = (weights * forecasts[t + lead, :, output]).sum() / weights.sum()
