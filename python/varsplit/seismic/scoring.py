"""Candidate picks, and the scores that a threshold and a tolerance make of them."""

import io
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from varsplit.seismic.settings import LOWEST_THRESHOLD

THRESHOLDS = np.round(np.arange(0.05, 0.96, 0.05), 2)


def find_peaks(
    probability: NDArray[np.float32], distance: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Give the (window, sample) of each peak that is at least ``distance`` from a higher one.

    Examples
    --------
    >>> curve = np.array([[0, 0.5, 0.1, 0.9, 0.9, 0, 0, 0.3, 0]], np.float32)
    >>> find_peaks(curve, distance=3)[1].tolist()
    [3, 7]
    """
    middle = probability[:, 1:-1]
    is_peak = (
        (middle > probability[:, :-2])
        & (middle >= probability[:, 2:])
        & (middle > LOWEST_THRESHOLD)
    )
    # Of equal peaks, the earlier counts as the higher.
    heights = np.where(is_peak, middle - 1e-14 * np.arange(middle.shape[1]), 0)
    window, sample = np.nonzero(is_peak & (heights == maximum_filter1d(heights, 2 * distance - 1)))
    return window, sample + 1


@dataclass(frozen=True)
class Candidates:
    """One network's peaks on one split. A peak's ``residual`` is in seconds, and NaN on noise."""

    trace: NDArray[np.intp]
    height: NDArray[np.float32]
    residual: NDArray[np.float64]
    earthquakes: int
    noise_traces: int

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        np.savez(content, **{field.name: getattr(self, field.name) for field in fields(self)})
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**{name: array[()] for name, array in np.load(io.BytesIO(content)).items()})


NO_CANDIDATES = Candidates(np.empty(0, np.intp), np.empty(0, np.float32), np.empty(0), 0, 0)


def scores(candidates: Candidates, threshold: float, tolerance: float) -> dict[str, float | None]:
    """Give the paper's scores and the strict ones. A ratio of 0 / 0 is None.

    The paper counts a false negative only when a trace gets no pick at all. The strict scores
    count every earthquake trace without a true positive.
    """
    picked = candidates.height > threshold
    on_noise = np.isnan(candidates.residual)
    trace = candidates.trace[picked & ~on_noise]
    miss = np.abs(candidates.residual[picked & ~on_noise])
    nearest = np.argsort(miss, kind="stable")
    hit, first = np.unique(trace[nearest], return_index=True)
    errors = miss[nearest][first]
    errors = errors[errors <= tolerance + 1e-9]
    tp, earthquakes = len(errors), int(candidates.earthquakes)
    fp, fn, missed = len(trace) - tp, earthquakes - len(hit), earthquakes - tp
    mean_square = _ratio(float(errors @ errors), tp)
    return {
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "precision": _ratio(tp, tp + fp),
        "recall": _ratio(tp, tp + fn),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn),
        "recall_strict": _ratio(tp, tp + missed),
        "f1_strict": _ratio(2 * tp, 2 * tp + fp + missed),
        "mae": _ratio(float(errors.sum()), tp),
        "rmse": None if mean_square is None else mean_square**0.5,
        "noise_pick_rate": _ratio(
            len(set(candidates.trace[picked & on_noise])), int(candidates.noise_traces)
        ),
    }


def _ratio(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def best_threshold(validation: Candidates, tolerance: float) -> float:
    """Give the threshold with the best strict F1; of several that tie, the middle one."""
    f1 = np.array(
        [scores(validation, threshold, tolerance)["f1_strict"] for threshold in THRESHOLDS]
    )
    best = THRESHOLDS[f1 == f1.max()]
    return float(best[len(best) // 2])
