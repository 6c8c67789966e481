"""The equations of motion of a chain of masses, whole or reduced to a few modes."""

from dataclasses import dataclass

import numpy as np

from varsplit.dynamics.arrays import Array
from varsplit.dynamics.simulation.friction import sliders
from varsplit.dynamics.simulation.settings import Simulation


@dataclass(frozen=True)
class Structure:
    """mass x'' + damping x' + stiffness x + joint f(joint . x) = load F, f from the sliders.

    ``shapes`` holds the kept modes of the stuck structure, and ``frequencies`` theirs, in rad/s.
    """

    mass: float
    damping: Array
    stiffness: Array
    load: Array
    joint: Array
    sliders: Array
    shapes: Array
    frequencies: Array


def build(simulation: Simulation) -> Structure:
    """Give the structure. A joint takes the place of the spring between the first two masses."""
    size, mass = simulation.size, simulation.mass
    deflections = np.eye(size) - np.eye(size, k=-1)
    springs = np.full(size, float(simulation.stiffness))
    if simulation.system != "spring-mass":
        springs[1] = simulation.joint.stiffness
    squares, shapes = np.linalg.eigh(deflections.T * springs @ deflections / mass)
    kept = simulation.modes if simulation.system == "reduced-joint" else size
    frequencies, shapes = np.sqrt(squares[:kept]), shapes[:, :kept]
    stiffness = mass * shapes * frequencies**2 @ shapes.T
    joint, elements = np.zeros(size), np.zeros((2, 0))
    if simulation.system == "joint":
        joint, elements = deflections[1], sliders(simulation.joint)
        stiffness -= springs[1] * np.outer(joint, joint)
    return Structure(
        mass=float(mass),
        damping=mass * shapes * (2 * simulation.damping * frequencies) @ shapes.T,
        stiffness=stiffness,
        load=shapes @ shapes[-1],
        joint=joint,
        sliders=elements,
        shapes=shapes,
        frequencies=frequencies,
    )
