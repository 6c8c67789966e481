"""Continue a trace beyond its ends, so that a crop can put P anywhere.

P lies at a fixed sample in most files, so an end that shows gives P away. Zeros, a mirror image
and a wrap-around all show. Here the trace fades, at a random place, into noise with the
spectrum of that end. A short end cannot show its longest periods, so those are removed.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.signal import windows

type Trace = NDArray[np.float32]

LEAST_LEAD = 3.0  # s before P, below which a slow swell cannot be imitated, and shows the pick
_LONGEST = 10.0  # s of an end that are imitated
_MARGIN = 0.2  # s beside an arrival that stay as they are
# The fewest seconds that are imitated, at the start and at the end, where they may hold an arrival.
_SHORTEST = LEAST_LEAD - _MARGIN, 3.0


def high_pass_corner(lead: float) -> float:
    """Give the frequency above which ``lead`` seconds of noise can be imitated, or 0 for all."""
    return 3 / max(lead, LEAST_LEAD) if lead < _LONGEST else 0


def _high_passed(trace: Trace, corner: float, rate: float) -> Trace:
    """Filter as a Butterworth filter of order 2 does when run both ways, on odd extensions."""
    length = trace.shape[1]
    ramp = np.linspace(0, 1, length, dtype=np.float32)
    pinned = trace - trace[:, :1] - ramp * (trace[:, -1:] - trace[:, :1])
    frequencies = np.arange(1, length + 1, dtype=np.float32) * (rate / 2 / length)
    filtered: Trace = fft.idst(fft.dst(pinned) / (1 + (corner / frequencies) ** 4))
    return filtered


def excerpt(
    trace: Trace,
    limits: tuple[int, int],
    arrivals: tuple[int, int],
    rate: float,
    corner: float,
    seed: int,
) -> Trace:
    """Give the samples within ``limits``, even beyond the trace, high-passed at ``corner``.

    The filter runs first, or a swell would leak into the imitation. A second pass gives
    trace and imitation the same gap in their spectra, and its own ends are cut off.
    """
    margin = round(2 * rate / corner) if corner else 0
    start, length = limits[0] - margin, limits[1] - limits[0] + 2 * margin
    if corner:
        trace, length = _high_passed(trace, corner, rate), fft.next_fast_len(length, True)
    trace = _continued(trace, (-start, start + length - trace.shape[1]), arrivals, rate, seed)
    trace = trace[:, max(start, 0) :][:, :length]
    trace = _high_passed(trace, corner, rate) if corner else trace
    return trace[:, margin : margin + limits[1] - limits[0]]


def _continued(
    trace: Trace, counts: tuple[int, int], arrivals: tuple[int, int], rate: float, seed: int
) -> Trace:
    """Add ``counts`` samples at the start and the end, and keep all between the ``arrivals``."""
    rooms = np.array([arrivals[0], trace.shape[1] - arrivals[1]]) - _MARGIN * rate
    for side, room in enumerate(rooms.clip(0, _LONGEST * rate).astype(int)):
        if counts[side] > 0:
            model = trace[
                :, : fft.prev_fast_len(max(int(room), round(_SHORTEST[side] * rate)), True)
            ]
            trace = _prefixed(trace, counts[side], model, room, np.random.default_rng([seed, side]))
        trace = trace[:, ::-1]
    return trace


def _prefixed(trace: Trace, count: int, model: Trace, room: int, rng: np.random.Generator) -> Trace:
    """Put noise like ``model`` before a trace, and fade within the first ``room`` samples."""
    start, length = round(rng.uniform(0, room / 4)), room // 4
    end = start + length
    level = model.mean(axis=1, keepdims=True)
    # Drawn away from the trace, it is the same near the trace whatever the count.
    noise = _surrogate(model - level, count + end, rng)[:, ::-1]
    noise[:, count + start :] = _fade(noise[:, count + start :], trace[:, start:end] - level)
    return np.concatenate([noise + level, trace[:, end:]], axis=1)


def _fade(first: Trace, second: Trace) -> Trace:
    """Pass from one noise to another. The weights' squares sum to 1, which keeps the variance."""
    # The angle starts and ends at rest, since a kink would click above a low-pass filter.
    angle = np.pi / 2 * np.sin(np.linspace(0, np.pi / 2, first.shape[-1], dtype=np.float32)) ** 2
    return np.asarray(np.cos(angle) * first + np.sin(angle) * second, np.float32)


def _surrogate(model: Trace, count: int, rng: np.random.Generator) -> Trace:
    """Join copies of the model with random phases.

    Random amplitudes too would scatter the spectrum twice, and the trace would be the calm part.
    """
    size = model.shape[1]
    overlap, hop = size // 4, size - size // 4
    taper = windows.tukey(size, 0.3).astype(np.float32)
    amplitudes = np.abs(fft.rfft(taper * model)) * np.sqrt(size / (taper @ taper))
    phases = 2 * np.pi * rng.random((count // hop + 2, *amplitudes.shape), np.float32)
    copies = fft.irfft(amplitudes * (np.cos(phases) + 1j * np.sin(phases)), size)
    copies[1:, :, :overlap] = _fade(copies[:-1, :, hop:], copies[1:, :, :overlap])
    joined: Trace = np.concatenate(copies[1:, :, :hop], axis=1)[:, :count]
    return joined
