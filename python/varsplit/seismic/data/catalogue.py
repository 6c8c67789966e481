"""Read the metadata of the STEAD, INSTANCE and SeisBench layouts into one table.

A catalogue has a row for each trace:

    file, name                  where its samples are
    components, time_first      the order of its channels, and whether time is its first axis
    rate                        its sampling rate, in Hz
    high_pass                   the corner, in Hz, of the filter that short traces need, or 0
    p, s                        its picks, in samples at 100 Hz
    noise                       whether it holds no earthquake
    other_pick                  a column in which it has a pick that is neither P nor S
    given_split                 what the data set's split column says of it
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
from varsplit.seismic.data.continuation import high_pass_corner
from varsplit.seismic.data.metadata import read_metadata
from varsplit.seismic.data.sources import identify_sources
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


def read_catalogue(
    files: Sequence[tuple[Path, Path]], component_order: str | None = None
) -> pd.DataFrame:
    """Read pairs of files. ``component_order`` is for those that state none."""
    traces = pd.concat([_read_pair(*pair, component_order) for pair in files], ignore_index=True)
    traces["source"] = identify_sources(traces)
    # One filter for all, or noise could be told from earthquakes by its spectrum.
    traces["high_pass"] = high_pass_corner(traces.p.median() / RATE)
    traces = traces.drop(columns=["original", "parent", "source_list", "start"])
    repetitive = "file", "components", "station", "other_pick", "given_split"
    return traces.astype(dict.fromkeys(repetitive, "category"))


def _read_pair(metadata: Path, waveforms: Path, component_order: str | None) -> pd.DataFrame:
    table, layout = read_metadata(metadata)
    is_stead = layout == "STEAD"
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
    # STEAD and INSTANCE state no format, and their makers give east, north, up.
    order = stated.get("component_order") or component_order or ("ENZ" * (layout != "SeisBench"))
    components = table.components.fillna(order).str.upper()
    if (components == "").any():
        raise InputError(
            f"{waveforms} states no component order. Beside the data set's folder or files in the "
            'study file, give it as in component_order = "ZNE".'
        )
    for unknown in (one for one in components.unique() if not set(one) & set("ZNE12")):
        raise InputError(f'{waveforms} has the components "{unknown}", and none is Z, N or E.')
    picked = table[["p", "s", "other_pick"]].notna().any(axis="columns")
    located = table[["origin", "source_lat"]].notna().any(axis="columns") & table.parent.isna()
    noise = ~picked & table.category.str.lower().eq("noise").fillna(~located)
    return table.drop(columns=["category", "network", "dt"]).assign(
        file=str(waveforms),
        components=components,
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
