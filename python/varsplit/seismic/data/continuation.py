"""Continue a trace beyond its ends, so that a crop can put P anywhere.

P lies at a fixed sample in most files, so an end that shows gives P away. Zeros, a mirror image
and a wrap-around all show. Here the trace fades, at a random place, into Gaussian noise with the
spectrum of that end. A short end cannot show its longest periods, so those are removed first.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

type Trace = NDArray[np.float32]

LEAST_LEAD = 2.0  # s before P, below which the noise's spectrum cannot be told
_LONGEST = 10.0  # s of an end that are imitated
_MARGIN = 0.2  # s beside an arrival that stay as they are
# The fewest seconds that are imitated, at the start and at the end, where they may hold an arrival.
_SHORTEST = LEAST_LEAD - _MARGIN, 3.0
_PERIOD = 4096  # samples, after which the noise repeats


def high_pass_corner(lead: float) -> float:
    """Give the frequency above which ``lead`` seconds of noise can be imitated, or 0 for all."""
    return 2 / max(lead, LEAST_LEAD) if lead < _LONGEST else 0


def high_passed(trace: Trace, corner: float, rate: float) -> Trace:
    """Filter as a Butterworth filter of order 2 does when run both ways, on odd extensions."""
    length = trace.shape[1]
    ramp = np.linspace(0, 1, length, dtype=np.float32)
    pinned = trace - trace[:, :1] - ramp * (trace[:, -1:] - trace[:, :1])
    frequencies = np.arange(1, length + 1, dtype=np.float32) * (rate / 2 / length)
    filtered: Trace = fft.idst(fft.dst(pinned) / (1 + (corner / frequencies) ** 4))
    return filtered


def continued(
    trace: Trace, counts: tuple[int, int], arrivals: tuple[int, int], rate: float, seed: int
) -> Trace:
    """Add ``counts`` samples at the start and the end, and keep all between the ``arrivals``."""
    rooms = np.array([arrivals[0], trace.shape[1] - arrivals[1]]) - _MARGIN * rate
    for side, room in enumerate(rooms.clip(0, min(_LONGEST * rate, _PERIOD)).astype(int)):
        if counts[side] > 0:
            model = trace[:, : max(room, round(_SHORTEST[side] * rate))]
            trace = _prefixed(trace, counts[side], model, room, np.random.default_rng([seed, side]))
        trace = trace[:, ::-1]
    return trace


def _prefixed(trace: Trace, count: int, model: Trace, room: int, rng: np.random.Generator) -> Trace:
    """Put noise like ``model`` before a trace, and fade within the first ``room`` samples."""
    start, length = round(rng.uniform(0, room / 4)), room // 4
    end = start + length
    level = model.mean(axis=1, keepdims=True)
    noise = _surrogate(model - level, rng).take(np.arange(-count, end), axis=1, mode="wrap")
    # The weights' squares sum to 1, so the fade keeps the variance of two independent noises.
    angle = np.linspace(0, np.pi / 2, length, dtype=np.float32)
    noise[:, count + start :] *= np.cos(angle)
    noise[:, count + start :] += np.sin(angle) * (trace[:, start:end] - level)
    return np.concatenate([noise + level, trace[:, end:]], axis=1)


def _surrogate(model: Trace, rng: np.random.Generator) -> Trace:
    """Give one period of Gaussian noise whose spectrum is the model's tapered periodogram."""
    taper = np.hanning(model.shape[1] + 2)[1:-1].astype(np.float32)
    gain = np.abs(fft.rfft(taper * model, _PERIOD)) * np.sqrt(_PERIOD / 2 / (taper @ taper))
    white = rng.standard_normal((*gain.shape, 2), np.float32).view(np.complex64)[..., 0]
    noise: Trace = fft.irfft(gain * white, _PERIOD)
    return noise
