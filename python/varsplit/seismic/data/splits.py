"""Splits by geography or by the data set's own column, data samples, and masking.

The unit of every draw is a source with all its traces, or a lone noise trace.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from varsplit.errors import InputError
from varsplit.seismic.data.clusters import find_clusters
from varsplit.seismic.settings import Quota, Region, Splits

# The fewest earthquake traces and sources that can give an answer.
FEWEST = {"test": (20, 10), "validation": (5, 1), "train": (1, 1)}
_WORLD = Region(south=-90, north=90, west=-180, east=180)
_KINDS = {"sources": False, "noise": True}
_GIVEN = {"train": "train", "training": "train", "test": "test"} | dict.fromkeys(
    ("dev", "val", "valid", "validation"), "validation"
)


def with_units(traces: pd.DataFrame) -> pd.DataFrame:
    """Give each unit a number, and mark the traces that are noise with no source."""
    codes, sources = traces.source.factorize()
    lone = codes < 0
    return traces.assign(unit=np.where(lone, len(sources) + np.cumsum(lone) - 1, codes), lone=lone)


def split_target(traces: pd.DataFrame, splits: Splits, seed: int) -> tuple[pd.DataFrame, list[str]]:
    """Add each trace's ``cluster`` and ``split``, and give notes on what fell short.

    The splits are "train" (the pool that samples are drawn from), "validation", "test" and
    "unused". Clusters count from 1 in the south, and a trace in none is in cluster 0.
    """
    traces = with_units(traces)
    if splits.by == "column":
        traces["cluster"] = 0
        split, notes = _by_column(traces, seed)
    else:
        traces["cluster"] = find_clusters(traces, splits, seed)
        split, notes = _by_geography(traces, splits, seed)
    traces["split"] = pd.Categorical(split)
    _require_earthquakes(traces, FEWEST, "target")
    return traces, notes


def _by_column(traces: pd.DataFrame, seed: int) -> tuple[NDArray[np.object_], list[str]]:
    """Keep the published test set whole, and a source in no split but the last that has it."""
    split = traces.given_split.astype("string").str.lower().map(_GIVEN)
    if split.isna().all():
        raise InputError(
            'options.splits.by is "column", and the target has no column split that holds train, '
            "dev and test."
        )
    notes = []
    if not (split == "validation").any():
        units = traces.unit[split == "train"].unique()
        held_out = np.random.default_rng([seed, 1]).choice(units, len(units) // 10, replace=False)
        split = split.mask((split == "train") & traces.unit.isin(held_out), "validation")
        notes.append("The target has no dev split, so a tenth of its training sources validate.")
    rank = split.map({"train": 0, "validation": 1, "test": 2})
    leaking = rank < rank.groupby(traces.unit).transform("max")
    left_out = {
        "whose split is not train, dev or test": split.isna().sum(),
        "whose source is also in the validation or test split": leaking.sum(),
    }
    notes += left_out_notes(left_out, "target")
    return split.mask(leaking).fillna("unused").to_numpy(object), notes


def left_out_notes(counts: dict[str, int], name: str) -> list[str]:
    return [
        f"Left out of the {name} data: {count:,} traces {why}."
        for why, count in counts.items()
        if count
    ]


def _by_geography(
    traces: pd.DataFrame, splits: Splits, seed: int
) -> tuple[NDArray[np.object_], list[str]]:
    # A source seen by stations of several clusters keeps the traces of the first one alone.
    placed = traces.loc[traces.cluster > 0, ["unit", "cluster", "lone", "noise"]]
    units = placed.sort_values("noise", kind="stable").drop_duplicates("unit")
    home = traces.unit.map(units.set_index("unit").cluster)
    ends = (
        units.cluster <= splits.test_clusters,
        units.cluster > splits.clusters - splits.test_clusters,
    )
    central = units[~ends[0] & ~ends[1]]
    split = np.where(traces.unit.isin(central.unit), "train", "unused").astype(object)
    notes = left_out_notes({"without coordinates": (traces.cluster == 0).sum()}, "target")
    for kind, lone in _KINDS.items():
        # With a stream each, a new test quota leaves the validation split as it was.
        testing, validating = np.random.default_rng([seed, 1, lone]).spawn(2)
        regions = [units.unit[end & (units.lone == lone)].to_numpy() for end in ends]
        pools = {
            cluster: central.unit[(central.cluster == cluster) & (central.lone == lone)].to_numpy()
            for cluster in range(
                splits.test_clusters + 1, splits.clusters - splits.test_clusters + 1
            )
        }
        size, short = _test_size(splits, kind, min(map(len, regions)))
        chosen = [testing.choice(region, size, replace=False) for region in regions]
        split[traces.unit.isin(np.concatenate(chosen))] = "test"
        sizes, small = _validation_sizes(
            splits, kind, {at: len(pool) for at, pool in pools.items()}
        )
        chosen = [validating.choice(pools[at], size, replace=False) for at, size in sizes.items()]
        split[traces.unit.isin(np.concatenate(chosen))] = "validation"
        notes += short + small
    split[traces.cluster != home] = "unused"
    return split, notes


def _count(quota: Quota, available: int) -> int:
    """Give the number of units that a quota takes of those there are."""
    if quota == "all":
        return available
    return round(quota * available) if isinstance(quota, float) else min(quota, available)


def _asked(quota: Quota) -> int:
    return quota if isinstance(quota, int) else 0


def _shortfall(place: str, has: int, kind: str, settings: str, asked: int) -> str:
    """Refuse under half of the sources that were asked for, and say what any other lack is."""
    what = "sources" if kind == "sources" else "noise traces"
    fact = f"{place} has {has:,} {what}, for the {asked:,} of options.splits.{settings}."
    if kind == "sources" and 2 * has < asked:
        raise InputError(
            f'{fact} Ask for fewer, for a share such as 0.2 or "all", or use fewer clusters.'
        )
    return fact


def _test_size(splits: Splits, kind: str, available: int) -> tuple[int, list[str]]:
    quota = getattr(splits, f"test_{kind}")
    if _asked(quota) <= available:
        return _count(quota, available), []
    fact = _shortfall("The smaller test region", available, kind, f"test_{kind}", quota)
    return available, [f"{fact} Both regions give that many."]


def _validation_sizes(
    splits: Splits, kind: str, available: dict[int, int]
) -> tuple[dict[int, int], list[str]]:
    """Give each cluster's units for validation. A small one shares its lack with training."""
    quota, settings = getattr(splits, f"validation_{kind}"), f"validation_{kind}"
    training = 0
    if splits.unit_of_amounts == "clusters":
        training, settings = (
            _asked(getattr(splits, f"train_{kind}")),
            f"{settings} and train_{kind}",
        )
    asked = {at: (_asked(quota) or _count(quota, has)) + training for at, has in available.items()}
    small = [at for at, has in available.items() if has < asked[at]]
    sizes = {at: _count(quota, has) for at, has in available.items()}
    notes = []
    if small:
        least = min(small, key=available.__getitem__)
        fact = _shortfall(f"Cluster {least}", available[least], kind, settings, asked[least])
        which = f"The {len(small)} clusters that fall short give" if small[1:] else "It gives"
        notes.append(f"{fact} {which} less to each split, in proportion.")
        sizes |= {
            at: round(_asked(quota) * available[at] / asked[at]) for at in small if _asked(quota)
        }
    if kind == "sources" and splits.unit_of_amounts == "clusters":
        for at, has in available.items():
            if not _count(splits.train_sources, has - sizes[at]):
                raise InputError(
                    f"Cluster {at} has {has:,} sources, and gives none to train on. Use fewer "
                    "clusters, or change options.splits.validation_sources and train_sources."
                )
    return sizes, notes


def _require_earthquakes(
    traces: pd.DataFrame, fewest: dict[str, tuple[int, int]], name: str
) -> None:
    for split, least in fewest.items():
        units = traces.unit[~traces.noise & (traces.split == split)]
        if len(units) < least[0] or units.nunique() < least[1]:
            raise InputError(
                f"The {split} split of the {name} data has {len(units)} earthquake traces from "
                f"{units.nunique()} sources, and an answer needs at least {least[0]} from "
                f"{least[1]}. Change options.splits."
            )


def largest_amount(traces: pd.DataFrame, splits: Splits) -> int:
    quakes = traces[(traces.split == "train") & ~traces.noise]
    counts = {
        "clusters": quakes.cluster.nunique(),
        "sources": quakes.unit.nunique(),
        "traces": len(quakes),
    }
    return counts[splits.unit_of_amounts]


def draw_sample(
    traces: pd.DataFrame, splits: Splits, amount: int | str, data_seed: int
) -> NDArray[np.int64]:
    """Give the rows of one data sample. The amount "all" is the largest."""
    count = amount if isinstance(amount, int) else largest_amount(traces, splits)
    pool = traces.loc[traces.split == "train", ["unit", "cluster", "lone", "noise"]]
    rng = np.random.default_rng(data_seed)
    if splits.unit_of_amounts == "clusters":
        return _draw_clusters(pool, splits, count, rng)
    quakes = pool.unit[~pool.noise]
    # Traces come a source at a time, as new data would. The last source may be cut short.
    turn = pd.Series(rng.permutation(quakes.nunique()), quakes.unique())
    turns = quakes.map(turn).sort_values(kind="stable")
    chosen = (
        turns.index[:count] if splits.unit_of_amounts == "traces" else turns.index[turns < count]
    )
    cut_from_them = pool.index[pool.noise & pool.unit.isin(quakes[chosen])]
    lone = pool.index[pool.lone]
    noise = rng.choice(lone, round(len(lone) * len(chosen) / len(quakes)), replace=False)
    return np.sort(np.concatenate([chosen, cut_from_them, noise]))


def _draw_clusters(
    pool: pd.DataFrame, splits: Splits, count: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    units = pool.drop_duplicates("unit")
    chosen = []
    for cluster in rng.choice(np.unique(units.cluster), count, replace=False):
        draw = rng if splits.redraw_sources else np.random.default_rng(cluster)
        for kind, lone in _KINDS.items():
            members = units.unit[(units.cluster == cluster) & (units.lone == lone)].to_numpy()
            size = _count(getattr(splits, f"train_{kind}"), len(members))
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
    size = _count(splits.pretraining_validation, len(units))
    held_out = traces.unit.isin(np.random.default_rng([seed, 2]).choice(units, size, replace=False))
    traces["split"] = pd.Categorical(np.where(held_out, "validation", "train"))
    # A target with no coordinates may lie anywhere.
    placed = target[["source_lon", "station_lon"]].notna().any(axis=None)
    region = splits.mask or (bounding_box(target) if placed else _WORLD)
    traces["masked"] = (
        inside(region, traces.source_lat, traces.source_lon)
        | inside(region, traces.station_lat, traces.station_lon)
        # A trace with no coordinates cannot be shown to lie outside.
        | (traces.source_lat.isna() & traces.station_lat.isna())
    )
    _require_earthquakes(traces, {"train": (1, 1), "validation": (1, 1)}, "pretraining")
    return traces
