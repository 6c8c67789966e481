"""Geographic splits, data samples and masking.

The unit of every draw is a source with all its traces, or a lone noise trace.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from varsplit.errors import InputError
from varsplit.seismic.settings import Quota, Region, Splits


def with_units(traces: pd.DataFrame) -> pd.DataFrame:
    """Give each unit a number, and mark the traces that are noise with no source."""
    codes, sources = traces.source.factorize()
    lone = codes < 0
    return traces.assign(unit=np.where(lone, len(sources) + np.cumsum(lone) - 1, codes), lone=lone)


def clusters_by_station(traces: pd.DataFrame, splits: Splits) -> bool:
    if splits.cluster_by == "auto":
        return bool(traces.source_lat[~traces.noise].notna().mean() < 0.9)
    return splits.cluster_by == "station"


def split_target(traces: pd.DataFrame, splits: Splits, seed: int) -> pd.DataFrame:
    """Add each trace's ``cluster``, from 1 in the south, and its ``split``.

    The splits are "train" (the pool that samples are drawn from), "validation", "test" and
    "unused". A trace with no place to cluster by is in cluster 0.
    """
    traces = with_units(traces)
    traces["cluster"] = _clusters(traces, splits, seed)
    # A source seen by stations of several clusters keeps the traces of the first one alone.
    placed = traces[traces.cluster > 0]
    units = placed.sort_values("noise", kind="stable").drop_duplicates("unit")[
        ["unit", "cluster", "lone"]
    ]
    home = traces.unit.map(units.set_index("unit").cluster)
    rng = np.random.default_rng([seed, 1])
    chosen: dict[str, list[NDArray[np.int64]]] = {"test": [], "validation": []}
    ends = (
        units.cluster <= splits.test_clusters,
        units.cluster > splits.clusters - splits.test_clusters,
    )
    central = units[~ends[0] & ~ends[1]]
    for lone, kind in ((False, "sources"), (True, "noise")):
        regions = [units.unit[end & (units.lone == lone)].to_numpy() for end in ends]
        size = _count(splits, f"test_{kind}", min(map(len, regions)), "The smaller test region")
        chosen["test"] += [rng.choice(region, size, replace=False) for region in regions]
        for cluster in range(splits.test_clusters + 1, splits.clusters - splits.test_clusters + 1):
            members = central.unit[(central.cluster == cluster) & (central.lone == lone)].to_numpy()
            size = _count(splits, f"validation_{kind}", len(members), f"Cluster {cluster}")
            _count(
                splits, f"train_{kind}", len(members) - size, f"After validation, cluster {cluster}"
            )
            chosen["validation"].append(rng.choice(members, size, replace=False))
    split = np.where(traces.unit.isin(central.unit), "train", "unused").astype(object)
    for name, parts in chosen.items():
        split[traces.unit.isin(np.concatenate(parts))] = name
    split[traces.cluster != home] = "unused"
    traces["split"] = pd.Categorical(split)
    _require_earthquakes(traces, ("train", "validation", "test"), "target")
    return traces


def _clusters(traces: pd.DataFrame, splits: Splits, seed: int) -> NDArray[np.int64]:
    places = traces[["station_lat", "station_lon"]].set_axis(["lat", "lon"], axis="columns")
    if not clusters_by_station(traces, splits):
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
    fit = KMeans(splits.clusters, n_init=4, random_state=seed).fit(points)
    centres = fit.cluster_centers_
    northward = np.argsort(np.argsort(centres[:, 2] / np.linalg.norm(centres, axis=1)))
    clusters = np.zeros(len(traces), np.int64)
    clusters[known] = 1 + northward[fit.labels_][inverse]
    return clusters


def _count(splits: Splits, setting: str, available: int, place: str) -> int:
    """Give the number of units that a quota asks for, if the place has that many."""
    quota: Quota = getattr(splits, setting)
    if quota == "all":
        return available
    if isinstance(quota, float):
        return round(quota * available)
    if quota > available:
        kind = "noise traces" if setting.endswith("noise") else "sources"
        raise InputError(
            f"{place} has {available:,} {kind}, and options.splits.{setting} asks for {quota:,}. "
            'Lower it, give a share such as 0.2 or "all", or use fewer clusters.'
        )
    return quota


def _require_earthquakes(traces: pd.DataFrame, splits: tuple[str, ...], name: str) -> None:
    for split in splits:
        if not (~traces.noise & (traces.split == split)).any():
            raise InputError(
                f"The {split} split of the {name} data has no earthquake. Change options.splits."
            )


def draw_sample(
    traces: pd.DataFrame, splits: Splits, amount: int, data_seed: int
) -> NDArray[np.int64]:
    """Give the rows of one data sample: ``amount`` clusters, and each one's quota of units."""
    pool = traces[traces.split == "train"]
    units = pool.drop_duplicates("unit")
    rng = np.random.default_rng(data_seed)
    chosen = []
    for cluster in rng.choice(np.unique(units.cluster), amount, replace=False):
        draw = rng if splits.redraw_sources else np.random.default_rng(cluster)
        for lone, setting in ((False, "train_sources"), (True, "train_noise")):
            members = units.unit[(units.cluster == cluster) & (units.lone == lone)].to_numpy()
            size = _count(splits, setting, len(members), f"Cluster {cluster}")
            chosen.append(draw.choice(members, size, replace=False))
    return pool.index[pool.unit.isin(np.concatenate(chosen))].to_numpy()


def bounding_box(traces: pd.DataFrame) -> Region:
    """Give the smallest box around all sources and stations."""
    lats = traces[["source_lat", "station_lat"]].to_numpy()
    lons = traces[["source_lon", "station_lon"]].to_numpy()
    lons = np.unique((lons[~np.isnan(lons)] + 180) % 360 - 180)
    gap = np.diff(lons, append=lons[0] + 360).argmax()
    return Region.model_construct(
        south=np.nanmin(lats),
        north=np.nanmax(lats),
        west=lons[(gap + 1) % len(lons)],
        east=lons[gap],
    )


def inside(region: Region, lat: pd.Series, lon: pd.Series) -> pd.Series:
    width = region.east - region.west + 360 * (region.west > region.east)
    return lat.between(region.south, region.north) & (
        (lon - region.west + 1e-9) % 360 <= width + 2e-9
    )


def split_pretraining(
    traces: pd.DataFrame, target: pd.DataFrame, splits: Splits, seed: int
) -> pd.DataFrame:
    """Add ``split``, and ``masked`` where the source or station is in the target's region."""
    traces = with_units(traces)
    units = np.unique(traces.unit)
    size = _count(splits, "pretraining_validation", len(units), "The pretraining set")
    held_out = traces.unit.isin(np.random.default_rng([seed, 2]).choice(units, size, replace=False))
    traces["split"] = pd.Categorical(np.where(held_out, "validation", "train"))
    region = splits.mask or bounding_box(target)
    traces["masked"] = (
        inside(region, traces.source_lat, traces.source_lon)
        | inside(region, traces.station_lat, traces.station_lon)
        # A trace with no coordinates cannot be shown to lie outside.
        | (traces.source_lat.isna() & traces.station_lat.isna())
    )
    _require_earthquakes(traces, ("train", "validation"), "pretraining")
    return traces
