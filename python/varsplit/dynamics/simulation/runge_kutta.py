"""The classical Runge-Kutta method, over many trajectories at once.

The trajectory is every array's last axis, so the innermost loops become vector instructions.
"""

from dataclasses import dataclass

import numpy as np

from varsplit.dynamics.arrays import Array
from varsplit.dynamics.kernel import batches, kernel
from varsplit.dynamics.simulation.structures import Structure

# The method is stable while a step spans less than 2.6 radians of the fastest mode.
STABLE_RADIANS = 2.6


@dataclass(frozen=True)
class Motion:
    """Displacements and velocities by mass, and the force in each slider."""

    displacement: Array
    velocity: Array
    slider_forces: Array

    @classmethod
    def starting(cls, structure: Structure, displacement: Array, velocity: Array) -> Motion:
        """Start with the joint deflected straight from rest."""
        stiffness, limit = structure.sliders[:, :, None]
        slider_forces = np.clip(stiffness * (structure.joint @ displacement), -limit, limit)
        return cls(displacement.copy(), velocity.copy(), slider_forces)


def advance(
    structure: Structure, motion: Motion, force: Array, factor: Array, step: float, substeps: int
) -> tuple[Array, Array]:
    """Advance ``motion`` through ``len(factor)`` samples, and give the values at each one's start.

    ``force`` has one sample more, and is linear between samples. ``factor`` scales the springs.
    The results are displacement, velocity and acceleration by mass, sample and trajectory, and
    the joint's force by sample and trajectory.
    """
    states = np.empty((3, len(motion.displacement), len(factor), force.shape[1]))
    joint_force = np.empty((len(factor), force.shape[1]))
    system = (
        structure.stiffness / structure.mass,
        structure.damping / structure.mass,
        structure.load / structure.mass,
        structure.joint,
        structure.sliders,
        structure.mass,
    )
    now = (motion.displacement, motion.velocity, motion.slider_forces)
    # A short vector of trajectories takes about as long as one of 16.
    operations = (
        4 * max(16, force.shape[1]) * (structure.stiffness.size + structure.sliders.size + 8)
    )
    for batch in batches(len(factor) * substeps, operations):
        span = (batch.start, batch.stop, substeps)
        _advance(system, *now, force, factor, step / substeps, span, states, joint_force)
    return states, joint_force


@kernel
def _advance(
    system: tuple[Array, Array, Array, Array, Array, float],
    x: Array,
    v: Array,
    slider_forces: Array,
    force: Array,
    factor: Array,
    h: float,
    span: tuple[int, int, int],
    states: Array,
    joint_force: Array,
) -> None:
    """Take the substeps of a ``span``: its first, its stop, and how many a sample has."""
    stiffness, damping, load, joint, sliders, mass = system
    first, stop, substeps = span
    masses, count = x.shape
    stage_x, stage_v, next_x, next_v = x.copy(), v.copy(), x.copy(), v.copy()
    a, deflection, friction = np.empty_like(x), np.empty(count), np.zeros(count)
    nodes, weights = (0.0, 0.5, 0.5, 1.0, 0.0), (1 / 6, 1 / 3, 1 / 3, 1 / 6)
    for t in range(first // substeps, (stop - 1) // substeps + 1):
        for substep in range(max(0, first - t * substeps), min(substeps, stop - t * substeps)):
            for stage in range(4):
                if slider_forces.size:
                    _deflection(joint, stage_x, x, deflection)
                    _jenkins(sliders, slider_forces, deflection, friction, False)
                along = (substep + nodes[stage]) / substeps
                for i in range(masses):
                    early, late, drag = load[i] * (1 - along), load[i] * along, joint[i] / mass
                    for b in range(count):
                        a[i, b] = early * force[t, b] + late * force[t + 1, b] - drag * friction[b]
                    for j in range(masses):
                        k, c = factor[t] * stiffness[i, j], damping[i, j]
                        for b in range(count):
                            a[i, b] -= k * stage_x[j, b] + c * stage_v[j, b]
                if substep == stage == 0:
                    for b in range(count):
                        joint_force[t, b] = friction[b]
                    for i in range(masses):
                        for b in range(count):
                            states[0, i, t, b] = x[i, b]
                            states[1, i, t, b] = v[i, b]
                            states[2, i, t, b] = a[i, b]
                weight, reach = h * weights[stage], h * nodes[stage + 1]
                for i in range(masses):
                    for b in range(count):
                        next_x[i, b] += weight * stage_v[i, b]
                        next_v[i, b] += weight * a[i, b]
                    for b in range(count):
                        stage_x[i, b] = x[i, b] + reach * stage_v[i, b]
                        stage_v[i, b] = v[i, b] + reach * a[i, b]
            if slider_forces.size:
                _deflection(joint, next_x, x, deflection)
                _jenkins(sliders, slider_forces, deflection, friction, True)
            for i in range(masses):
                for b in range(count):
                    x[i, b] = stage_x[i, b] = next_x[i, b]
                for b in range(count):
                    v[i, b] = stage_v[i, b] = next_v[i, b]


@kernel
def _deflection(joint: Array, now: Array, before: Array, deflection: Array) -> None:
    deflection[:] = 0
    for i in range(len(joint)):
        for b in range(len(deflection)):
            deflection[b] += joint[i] * (now[i, b] - before[i, b])


@kernel
def _jenkins(
    sliders: Array, slider_forces: Array, deflection: Array, total: Array, keep: bool
) -> None:
    """Sum f <- clip(f + k du, -Fs, Fs) over the sliders."""
    total[:] = 0
    for j in range(len(slider_forces)):
        stiffness, limit = sliders[0, j], sliders[1, j]
        for b in range(len(deflection)):
            force = min(max(slider_forces[j, b] + stiffness * deflection[b], -limit), limit)
            total[b] += force
            if keep:
                slider_forces[j, b] = force


def hysteresis(sliders: Array, deflection: Array) -> Array:
    """Give a joint's force along a history of its deflection, from rest."""
    slider_forces, forces = np.zeros((sliders.shape[1], 1)), np.empty((len(deflection), 1))
    for change, force in zip(np.diff(deflection, prepend=0)[:, None], forces, strict=True):
        _jenkins(sliders, slider_forces, change, force, True)
    return forces[:, 0]
