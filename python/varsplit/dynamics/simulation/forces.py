"""Force histories, drawn a chunk at a time. The built-in ones have an RMS of 1."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import signal

from varsplit.dynamics.arrays import Array

# From consecutive sample numbers to the force, by trajectory and sample.
type Force = Callable[[Array], Array]

# Each kind's default frequency, in multiples of the first mode's.
DEFAULT_FREQUENCY = {"random": 3.0, "sine": 0.9, "sweep": 2.0, "impulse": 0.05}
_SWEEP_CYCLES = 400


def make_force(kind: str, frequency: float, rngs: Sequence[np.random.Generator]) -> Force:
    """Give one trajectory's force for each generator. ``frequency`` is in cycles a sample."""
    if kind == "random":
        return _random(frequency, rngs)
    start = np.array([[rng.random()] for rng in rngs])
    if kind == "sine":
        return lambda t: np.sqrt(2) * np.sin(2 * np.pi * (frequency * t + start))
    if kind == "impulse":
        gap = round(1 / frequency)
        return lambda t: np.sqrt(gap) * ((t + (start * gap).astype(int)) % gap == 0)
    length = 2 * _SWEEP_CYCLES / frequency
    return lambda t: (
        np.sqrt(2) * np.sin(2 * np.pi * _SWEEP_CYCLES * ((t / length + start) % 1) ** 2)
    )


def _random(cutoff: float, rngs: Sequence[np.random.Generator]) -> Force:
    sections = signal.butter(4, cutoff, fs=1, output="sos")
    gain = np.sqrt(np.mean(np.abs(signal.sosfreqz(sections, 2**14)[1]) ** 2))
    memory = np.zeros((len(sections), len(rngs), 2))

    def draw(t: Array) -> Array:
        white = np.array([rng.standard_normal(len(t)) for rng in rngs])
        force, memory[:] = signal.sosfilt(sections, white, zi=memory)
        return np.asarray(force / gain)

    return draw
