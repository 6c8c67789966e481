"""A network's scores for each test earthquake, whose traces are not independent."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from varsplit.experiment.trainer import ItemScores
from varsplit.seismic.scoring import Candidates, ratios, tallies


def by_earthquake(
    phases: Mapping[str, tuple[Candidates, float]], traces: pd.DataFrame, tolerance: float
) -> ItemScores:
    """Give each source's ratios, weighted by their denominators.

    ``phases`` has picks and their threshold, by the prefix of their scores. A noise trace with no
    source is an item of its own.
    """
    test = np.flatnonzero(traces.split == "test")
    names = traces.source.iloc[test].astype("string")
    source = np.zeros(len(traces), int)
    source[test], labels = pd.factorize(names.fillna("noise " + names.index.to_series().map(str)))

    def total(trace: NDArray[np.intp], values: NDArray[np.float64] | None = None) -> NDArray[Any]:
        return np.bincount(source[trace], values, len(labels))

    noise = total(test[traces.noise.to_numpy()[test]])
    scores, weights = {}, {}
    for prefix, (picks, threshold) in phases.items():
        if len(picks.labelled) != picks.earthquakes:
            continue
        counts, earthquakes = tallies(picks, threshold, tolerance, total), total(picks.labelled)
        for name, (part, whole) in ratios(counts, earthquakes, noise).items():
            if whole is None:
                # A count is its mean over the earthquakes times their number.
                whole = earthquakes > 0
                part = part * whole.sum()
            scores[prefix + name] = part / np.where(whole == 0, np.nan, whole)
            weights[prefix + name] = whole
        # The square root's tangent at the mean square gives pseudo-values whose mean is the rmse.
        rmse = np.sqrt(counts["squares"].sum() / max(1, counts["tp"].sum()))
        scores[f"{prefix}rmse"] = (rmse + scores[f"{prefix}rmse"] / (rmse or 1)) / 2
    return ItemScores(labels, scores, weights)
