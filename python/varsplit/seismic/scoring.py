"""Candidate picks, and the scores that a threshold and a tolerance make of them."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Self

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
    # The traces on which this phase has a label.
    labelled: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        np.savez(content, **{field.name: getattr(self, field.name) for field in fields(self)})
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**{name: array[()] for name, array in np.load(io.BytesIO(content)).items()})


NO_CANDIDATES = Candidates(np.empty(0, np.intp), np.empty(0, np.float32), np.empty(0), 0, 0)


def scores(candidates: Candidates, threshold: float, tolerance: float) -> dict[str, float | None]:
    """Give the paper's scores and the strict ones. A ratio of 0 / 0 is None."""
    counts = tallies(candidates, threshold, tolerance, lambda trace, weights: weights.sum())
    found: dict[str, float | None] = {}
    for name, (part, whole) in ratios(
        counts, candidates.earthquakes, candidates.noise_traces
    ).items():
        found[name] = int(part) if whole is None else _ratio(float(part), int(whole))
    return found | {"rmse": found["rmse"] and found["rmse"] ** 0.5}


def tallies(
    candidates: Candidates,
    threshold: float,
    tolerance: float,
    total: Callable[[NDArray[np.intp], NDArray[np.float64]], Any],
) -> dict[str, Any]:
    """Count picks and sum their errors. ``total`` adds up values, given the trace of each."""
    picked = candidates.height > threshold
    on_noise = np.isnan(candidates.residual)
    trace = candidates.trace[picked & ~on_noise]
    miss = np.abs(candidates.residual[picked & ~on_noise])
    nearest = np.argsort(miss, kind="stable")
    hit, first = np.unique(trace[nearest], return_index=True)
    errors = miss[nearest][first]
    true = errors <= tolerance + 1e-9
    noisy = np.unique(candidates.trace[picked & on_noise])
    counted = {"picks": trace, "hit": hit, "tp": hit[true], "noisy": noisy}
    return {
        **{name: total(traces, np.ones(len(traces))) for name, traces in counted.items()},
        "errors": total(hit[true], errors[true]),
        "squares": total(hit[true], errors[true] ** 2),
    }


def ratios(counts: dict[str, Any], earthquakes: Any, noise: Any) -> dict[str, tuple[Any, Any]]:
    """Give each score's numerator and denominator: None for a count, and for rmse its square's.

    The paper counts a false negative only when a trace gets no pick at all. The strict scores
    count every earthquake trace without a true positive.
    """
    tp = counts["tp"]
    fp, fn, missed = counts["picks"] - tp, earthquakes - counts["hit"], earthquakes - tp
    return {
        "tp": (tp, None),
        "fp": (fp, None),
        "fn": (fn, None),
        "precision": (tp, tp + fp),
        "recall": (tp, tp + fn),
        "f1": (2 * tp, 2 * tp + fp + fn),
        "recall_strict": (tp, tp + missed),
        "f1_strict": (2 * tp, 2 * tp + fp + missed),
        "mae": (counts["errors"], tp),
        "rmse": (counts["squares"], tp),
        "noise_pick_rate": (counts["noisy"], noise),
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
