"""Frictional joints as Jenkins elements in parallel: springs, each in series with a slider."""

import numpy as np

from varsplit.dynamics.arrays import Array
from varsplit.dynamics.simulation.settings import Joint

# Evenly spaced thresholds would overstate the loss at small amplitudes several times.
_EDGES = np.r_[0, np.geomspace(5e-4, 1, 47)]


def sliders(joint: Joint) -> Array:
    """Give each element's stiffness and slip force, as two rows.

    The Iwan joint (Segalman 2005) has slip thresholds of density R phi^chi up to phi_max, and a
    point mass S there. Each element stands for a band of thresholds, at their mean.

    Examples
    --------
    >>> sliders(Joint(slip_force=100, stiffness=1e5)).sum(axis=1).round(6).tolist()
    [100000.0, 100.0]
    """
    if joint.kind == "jenkins":
        return np.array([[joint.stiffness], [joint.slip_force]], float)
    chi, beta = joint.chi, joint.beta
    c = (chi + 1) / (chi + 2)
    phi_max = joint.slip_force * (1 + beta) / (joint.stiffness * (beta + c))
    stiffness = np.r_[np.diff(_EDGES ** (chi + 1)), beta] / phi_max
    slip_force = np.r_[c * np.diff(_EDGES ** (chi + 2)), beta]
    return np.asarray(np.array([stiffness, slip_force]) * joint.slip_force / (beta + c))
