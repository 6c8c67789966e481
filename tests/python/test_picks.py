import numpy as np
import pandas as pd
import pytest
from varsplit.seismic.scoring import Candidates, best_threshold, find_peaks, scores
from varsplit.seismic.study.earthquakes import by_earthquake


def candidates(peaks, earthquakes, noise_traces=0):
    trace, height, residual = np.array(peaks, float).reshape(-1, 3).T
    return Candidates(trace.astype(int), height, residual, earthquakes, noise_traces)


def test_the_papers_scores_miss_only_traces_without_any_pick():
    peaks = [
        (0, 0.9, 0.2),
        (0, 0.8, -0.1),
        (0, 0.6, 4),
        (1, 0.7, 0.31),
        (2, 0.2, 0),
        (3, 0.9, 0.3),
        (9, 0.8, np.nan),
    ]
    found = scores(
        Candidates.from_bytes(candidates(peaks, 5, 4).to_bytes()), threshold=0.5, tolerance=0.3
    )
    # Traces 0 and 3 are found, 1 has a wrong pick alone, 2 and 4 have none, and 9 is noise.
    assert found == pytest.approx(
        {"tp": 2, "fp": 3, "fn": 2, "precision": 2 / 5, "recall": 2 / 4, "f1": 4 / 9}
        | {
            "recall_strict": 2 / 5,
            "f1_strict": 4 / 10,
            "mae": 0.2,
            "rmse": 0.05**0.5,
            "noise_pick_rate": 1 / 4,
        }
    )


def test_a_ratio_of_nothing_is_missing():
    found = scores(candidates([], 3), 0.5, 0.3)
    assert [name for name, score in found.items() if score is None] == [
        "precision",
        "mae",
        "rmse",
        "noise_pick_rate",
    ]
    assert found["f1"] == 0


def test_the_threshold_falls_between_true_and_false_peaks():
    assert best_threshold(candidates([(0, 0.62, 0), (0, 0.38, 5), (1, 0.7, 0)], 2), 0.3) == 0.5


def test_peaks_are_those_with_no_higher_peak_nearby():
    curves = np.random.default_rng(0).random((5, 400)).astype(np.float32)
    expected = []
    for window, curve in enumerate(curves):
        peaks = [t for t in range(1, 399) if curve[t - 1] < curve[t] > curve[t + 1]]
        expected += [
            (window, t)
            for t in peaks
            if not any(abs(t - u) < 20 and curve[u] > curve[t] for u in peaks)
        ]
    assert list(zip(*find_peaks(curves, 20), strict=True)) == expected


def test_the_earthquakes_weighted_scores_average_to_the_networks():
    traces = pd.DataFrame(
        {
            "source": [*"xaabc", None],
            "noise": [False] * 5 + [True],
            "split": ["train"] + ["test"] * 5,
        }
    )
    residuals = np.array([0.1, 2.0, -0.2, 3.0, np.nan])
    picks = Candidates(
        np.array([1, 1, 2, 3, 5]), np.ones(5, np.float32), residuals, 4, 1, np.arange(1, 5)
    )
    found = by_earthquake({"": (picks, 0.5)}, traces, 0.3)
    assert list(found.item) == [*"abc", "noise 5"]
    assert found.scores["f1_strict"][:3].tolist() == [4 / 5, 0, 0]
    for name, score in scores(picks, 0.5, 0.3).items():
        weights = found.weights[name]
        mean = np.average(np.nan_to_num(found.scores[name]), weights=weights)
        assert mean == pytest.approx(score)
