"""The adaptive correction: recursive filters beside the frozen network, blended by recent skill.

Three filters each give a ladder of ever larger models. A steady one corrects the network, and
learns all the time. A fresh one starts at the alarm, so that the old domain cannot hold it back.
A quick one follows whatever keeps changing.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from varsplit.dynamics.filters import Filter
from varsplit.dynamics.regressors import lags, nonlinear
from varsplit.dynamics.sampling import Forecast
from varsplit.dynamics.feeding import Mask
from varsplit.dynamics.state import State
from varsplit.dynamics.structures import Array

_STEADY, _FRESH, _QUICK = 0.9995, 0.9998, 0.99  # forgetting
_SKILL, _SCATTER = 0.99, 0.95  # how the blend's scores and its error variance fade
_FREEDOM = 4.0  # of the Student t that scores an error


def adapt(
    state: State,
    rows: Array,
    signals: Array,
    forecast: Forecast,
    known: Mask,
    alarm: Mask,
    variance: float,
    lead: int,
) -> Array:
    """Predict each row's target from measurements up to that row.

    ``signals`` may drive nonlinear forces, and ``variance`` is the network's in-domain error's.
    """
    nominal = forecast.nominal
    latest = rows[:, : nominal.shape[1]]
    one, two, four, eight, sixteen, rest = lags(state, "lags", rows, [1, 2, 4, 8, 16, 32])
    bent_now, bent_before = lags(state, "bent", nonlinear(state, signals), [1, 3])
    one = np.c_[one, np.ones(len(rows))]
    network = np.c_[nominal - latest, forecast.features]
    raised = alarm & ~state.delayed("alarm", alarm, 1)
    restart = np.where(raised, P["keep"], 1.0)
    ladders = [
        ("steady", P["steady"], nominal, None, [np.c_[one, two, network], four, bent_now, eight, bent_before, sixteen, rest]),
        ("fresh", P["fresh"], latest, restart, [one, two, four, bent_now, eight, bent_before, sixteen, network, rest] if P["o"] else [one, two, four, eight, bent_now, sixteen, network, rest, bent_before]),
        ("quick", P["quick"], latest, restart, [one, two, four, eight, sixteen]),
    ]
    candidates, leverages = [nominal[:, None]], [np.zeros((len(rows), 1))]
    for name, forgetting, base, keep, groups in ladders:
        targets = latest - state.delayed(f"{name} base", base, lead)
        recursion = Filter(name, forgetting, variance*P["ridge"], lead)
        found, leverage = recursion.advance(state, groups, targets, known, keep)
        candidates.append(base[:, None] + found)
        leverages.append(leverage)
    offered = state.extended("candidates", np.hstack(candidates), lead)
    doubt = state.extended("doubt", 1 + np.hstack(leverages), lead)
    losses = state.array("learnt skill", lambda: np.full((2, *offered.shape[1:]), variance))
    age = state.array("age", lambda: np.full(1, 1e9))
    return np.asarray(_blend(offered, doubt, latest.copy(), known, raised, losses, age, np.array([P["m1"],P["m2"]],float), np.array([P["p1"],P["p2"]],float), float(P["g"])))

P=dict(keep=1e-4,steady=.9995,fresh=.9999,quick=.995,ridge=30,m1=10,m2=500,p1=1,p2=10,g=.15,o=0)

@njit(cache=True, fastmath=True, nogil=True)
def _blend(offered, doubt, measured, known, raised, losses, age, memories, powers, g):
    lead, blended = len(offered) - len(measured), np.empty_like(measured)
    for t in range(len(measured)):
        if raised[t]:
            age[0] = 0
        if known[t]:
            age[0] += 1
        for output in range(measured.shape[1]):
            risk = np.zeros(offered.shape[1])
            for scale in range(2):
                memory = min(memories[scale], 1 + g * (age[0] - 1)) if age[0] else 1.0
                own = losses[scale, :, output]
                if known[t]:
                    own += ((measured[t, output] - offered[t, :, output]) ** 2 / doubt[t] - own) / memory
                risk += min(powers[scale], memory) * np.log(own * doubt[t + lead] + 1e-30)
            weights = np.exp(risk.min() - risk)
            blended[t, output] = (weights * offered[t + lead, :, output]).sum() / weights.sum()
    return blended
