"""Cluster a catalogue by place, into clusters that are large enough to use."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from varsplit.errors import InputError
from varsplit.seismic.settings import Splits

SMALLEST = 0.25  # of the mean cluster's sources
_MOST_FITS = 30


def find_clusters(traces: pd.DataFrame, splits: Splits, seed: int) -> NDArray[np.int64]:
    """Give each trace's cluster, from 1 in the south, or 0 if it has no place."""
    places = traces[["station_lat", "station_lon"]].set_axis(["lat", "lon"], axis="columns")
    if not _by_station(traces, splits):
        sources = traces.groupby("unit")[["source_lat", "source_lon"]].transform("first").to_numpy()
        places = places.where(traces.lone, pd.DataFrame(sources, places.index, places.columns))
    known = places.notna().all(axis="columns").to_numpy()
    distinct, inverse = np.unique(places[known].to_numpy() @ [1, 1j], return_inverse=True)
    if len(distinct) < splits.clusters:
        raise InputError(
            f"The target has {len(distinct)} distinct places to cluster, fewer than the "
            f"{splits.clusters} clusters. Lower options.splits.clusters, or add coordinates."
        )
    # On the unit sphere, distances are true at any latitude and across the date line.
    lat, lon = np.radians(distinct.real), np.radians(distinct.imag)
    points = np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    placed = traces.loc[known, ["unit", "noise"]]
    first_of_source = ~placed.duplicated() & ~placed.noise
    fit = _kmeans(
        points, np.bincount(inverse[first_of_source], minlength=len(points)), splits.clusters, seed
    )
    centres = fit.cluster_centers_
    northward = np.argsort(np.argsort(centres[:, 2] / np.linalg.norm(centres, axis=1)))
    clusters = np.zeros(len(traces), np.int64)
    clusters[known] = 1 + northward[fit.predict(points)][inverse]
    return clusters


def _by_station(traces: pd.DataFrame, splits: Splits) -> bool:
    if splits.cluster_by == "auto":
        return bool(traces.source_lat[~traces.noise].notna().mean() < 0.9)
    return splits.cluster_by == "station"


def _kmeans(
    points: NDArray[np.float64], sources: NDArray[np.int64], count: int, seed: int
) -> KMeans:
    """Fit again without the places of clusters that are too small, until there are none.

    K-means gives a few far events a cluster of their own. Left out of the fit, they join the
    nearest. If small clusters remain, the fit whose smallest is largest is kept.
    """
    fitted = np.ones(len(points), bool)
    fits: list[tuple[float, KMeans]] = []
    while len(fits) < _MOST_FITS and fitted.sum() >= count:
        fit = KMeans(count, n_init=4, random_state=seed).fit(points[fitted])
        labels = fit.predict(points)
        sizes = np.bincount(labels, sources, count)
        fits.append((sizes.min(), fit))
        small = sizes < SMALLEST * sizes.mean()
        if not small.any():
            break
        fitted &= ~small[labels]
    return max(fits, key=lambda found: found[0])[1]
