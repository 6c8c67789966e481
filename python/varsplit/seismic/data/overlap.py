"""Count the sources, stations and traces that pre-training, training and test data share."""

from itertools import combinations

import numpy as np
import pandas as pd

from varsplit.seismic.data.sources import UNNAMED

# Two catalogues' entries are one earthquake if they are this close.
SAME_TIME = pd.Timedelta(seconds=5)
SAME_PLACE = 0.5  # degrees


def overlap_table(target: pd.DataFrame, pretraining: pd.DataFrame | None) -> pd.DataFrame:
    names = {"train": "training pool", "validation": "validation", "test": "test"}
    sets = {name: target[target.split == split] for split, name in names.items()}
    pairs = list(combinations(sets, 2))
    if pretraining is not None:
        renamed = pretraining.assign(source=in_target_ids(pretraining, target))
        others = {"pre-training": renamed, "masked pre-training": renamed[~renamed.masked]}
        pairs = [(other, name) for other in others for name in sets] + pairs
        sets |= others
    keys = {"sources": ["source"], "stations": ["station"], "traces": ["source", "station"]}
    distinct = {
        name: {
            kind: traces[key].dropna().drop_duplicates().astype(str) for kind, key in keys.items()
        }
        for name, traces in sets.items()
    }
    return pd.DataFrame(
        {"first": first, "second": second}
        | {kind: len(distinct[first][kind].merge(distinct[second][kind])) for kind in keys}
        | {f"{kind}_of_second": len(distinct[second][kind]) for kind in keys}
        for first, second in pairs
    )


def in_target_ids(traces: pd.DataFrame, target: pd.DataFrame) -> pd.Series:
    """Give each trace's source by the target's id for it, or nothing.

    Catalogues number their events apart, so events match by origin time and place. Ids are
    compared only where one of them has no time.
    """
    ours, theirs = (
        table.loc[~table.noise, ["source", "origin", "source_lat", "source_lon"]].drop_duplicates(
            "source"
        )
        for table in (traces, target)
    )
    timed = [events.dropna(subset="origin").sort_values("origin") for events in (ours, theirs)]
    pairs = pd.merge_asof(timed[0], timed[1], on="origin", tolerance=SAME_TIME, direction="nearest")
    apart = np.hypot(
        pairs.source_lat_x - pairs.source_lat_y,
        ((pairs.source_lon_x - pairs.source_lon_y + 180) % 360 - 180)
        * np.cos(np.radians(pairs.source_lat_x)),
    )
    matched = pairs[pairs.source_y.notna() & ~(apart > SAME_PLACE)]
    named = ours[~ours.source.str.startswith(UNNAMED)].merge(theirs, on="source")
    untimed = named.source[named.origin_x.isna() | named.origin_y.isna()]
    return traces.source.map(
        dict(zip([*matched.source_x, *untimed], [*matched.source_y, *untimed], strict=True))
    )
