"""Read the metadata of the STEAD, INSTANCE and SeisBench layouts into one table.

A catalogue has a row for each trace:

    file, name                  where its samples are
    components, time_first      the order of its channels, and whether time is its first axis
    rate                        its sampling rate, in Hz
    p, s                        its picks, in samples at 100 Hz
    noise                       whether it holds no earthquake
    source, station, origin     its source's id, its station's code and the origin time
    source_lat, source_lon, station_lat, station_lon

A noise window cut from an earthquake's trace has that earthquake's source, so the two can never
land in different splits. Other noise has none.
"""

from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from varsplit.errors import InputError
from varsplit.seismic.data.metadata import read_metadata
from varsplit.seismic.data.window import RATE
from varsplit.tables.text import decode


def seisbench_files(folder: Path) -> list[tuple[Path, Path]]:
    """Give the metadata and waveform file of each chunk in a SeisBench folder."""
    if (folder / "chunks").is_file():
        chunks = decode((folder / "chunks").read_bytes()).split() or [""]
    else:
        chunks = [
            path.stem.removeprefix("metadata") for path in sorted(folder.glob("metadata*.csv"))
        ]
    if not chunks:
        raise InputError(
            f"{folder} holds no metadata.csv. List STEAD's or INSTANCE's own files as files."
        )
    return [
        (folder / f"metadata{chunk}.csv", folder / f"waveforms{chunk}.hdf5") for chunk in chunks
    ]


def read_catalogue(files: Sequence[tuple[Path, Path]]) -> pd.DataFrame:
    traces = pd.concat([_read_pair(*pair) for pair in files], ignore_index=True)
    # An event without an id is known by its time and place, or failing those by its trace.
    unnamed = traces.source.isna() & ~traces.noise
    if unnamed.any():
        known = traces.loc[unnamed, ["origin", "source_lat", "source_lon"]]
        number = known.groupby(list(known.columns), dropna=False).ngroup()
        number = number.where(known.notna().any(axis="columns"), -1 - known.index.to_series())
        traces.loc[unnamed, "source"] = "unnamed " + number.astype(str)
    traces.loc[traces.noise, "source"] = None
    if traces.parent.notna().any():
        quakes = traces[~traces.noise]
        sources = pd.concat([quakes.source.set_axis(quakes[key]) for key in ("name", "original")])
        sources = sources[~sources.index.duplicated() & sources.index.notna()]
        traces.loc[traces.noise, "source"] = traces.parent[traces.noise].map(sources)
    traces = traces.drop(columns=["original", "parent"])
    return traces.astype(dict.fromkeys(("file", "components", "station"), "category"))


def _read_pair(metadata: Path, waveforms: Path) -> pd.DataFrame:
    table, is_stead = read_metadata(metadata)
    stated = _data_format(waveforms)
    rate = table.rate.fillna((1 / table.dt).round(6)).fillna(
        float(stated.get("sampling_rate", "nan"))
    )
    rate = rate.fillna(RATE) if is_stead else rate
    if not (rate > 0).all():
        raise InputError(
            f"{metadata} gives no sampling rate for {table['name'][~(rate > 0)].iloc[0]}. "
            "Add the column trace_sampling_rate_hz."
        )
    unpicked = table.p.isna() & table.s.isna()
    noise = table.category.str.lower().eq("noise").fillna(unpicked)
    return table.drop(columns=["category", "network", "dt"]).assign(
        file=str(waveforms),
        # STEAD and INSTANCE state no format, and both are east, north, up.
        components=table.components.fillna(stated.get("component_order", "ENZ")).str.upper(),
        time_first=stated.get("dimension_order", "WC" if is_stead else "CW") == "WC",
        rate=rate,
        p=table.p * RATE / rate,
        s=table.s * RATE / rate,
        noise=noise.astype(bool),
        station=table.network.fillna("") + "." + table.station,
    )


def _data_format(waveforms: Path) -> dict[str, str]:
    try:
        with h5py.File(waveforms) as file:
            values = {key: item[()] for key, item in file.get("data_format", {}).items()}
    except OSError:
        reason = "is not a readable HDF5 file" if waveforms.exists() else "does not exist"
        raise InputError(f"{waveforms} {reason}.") from None
    return {
        key: b"".join(np.atleast_1d(value)).decode()
        if np.asarray(value).dtype.kind in "SO"
        else str(value)
        for key, value in values.items()
    }
