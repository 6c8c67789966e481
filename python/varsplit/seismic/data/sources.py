"""Tell which traces are of one earthquake, with or without its id."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from varsplit.seismic.data.window import RATE

# How the made-up ids begin: of any source without an id, and of one known by nothing at all.
UNNAMED, UNKNOWN = "unnamed ", "unnamed trace "
SAME_ARRIVAL = pd.Timedelta(seconds=30)


def identify_sources(traces: pd.DataFrame) -> pd.Series:
    """Give each trace's source. Noise has that of the earthquake it was cut from, or none.

    An earthquake without an id is known by its origin time and place or, failing those, by the
    time of its P arrivals. With none of them, each trace must count as a source of its own.
    """
    quakes = traces[~traces.noise]
    source = quakes.source.fillna(_first_of_linked(quakes.source_list.dropna()))
    known = quakes.loc[source.isna(), ["origin", "source_lat", "source_lon"]].dropna(how="all")
    number = known.groupby(list(known.columns), dropna=False).ngroup()
    source = source.fillna(UNNAMED + number.astype("string"))
    source = source.fillna(UNNAMED + "arrival " + _arrival_groups(quakes[source.isna()]))
    source = source.fillna(UNKNOWN + source.index[source.isna()].to_series().astype("string"))
    parents = traces.parent[traces.noise].dropna()
    if len(parents):
        by_name = pd.concat([source.set_axis(quakes[key]) for key in ("name", "original")])
        by_name = by_name[~by_name.index.duplicated() & by_name.index.notna()]
        source = pd.concat([source, parents.map(by_name)])
    return source.reindex(traces.index).astype("string")


def count_unknown(traces: pd.DataFrame) -> int:
    """Count the earthquake traces whose source nothing tells."""
    return int((traces.source.str.startswith(UNKNOWN, na=False) & ~traces.noise).sum())


def _first_of_linked(lists: pd.Series) -> pd.Series:
    """Join traces that share any event of their lists, however indirectly, under one id."""
    ids = lists.str.findall(r"""[^\s,;\[\]()'"]+""").explode().dropna()
    if ids.empty:
        return ids.astype("string")
    codes, names = ids.factorize(sort=True)
    first = pd.Series(codes, ids.index).groupby(level=0).transform("first")
    links = coo_array((np.ones(len(codes)), (codes, first)), (len(names), len(names)))
    group = connected_components(links, directed=False)[1]
    leader = np.unique(group, return_index=True)[1][group]
    return pd.Series(names[leader[codes]], ids.index, "string").groupby(level=0).first()


def _arrival_groups(quakes: pd.DataFrame) -> pd.Series:
    start = pd.to_datetime(quakes.start, format="ISO8601", utc=True, errors="coerce")
    arrival = (start + pd.to_timedelta(quakes.p / RATE, unit="s")).dropna().sort_values()
    return (arrival.diff() > SAME_ARRIVAL).cumsum().astype("string")
