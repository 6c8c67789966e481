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

import re
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from varsplit.errors import InputError
from varsplit.seismic.phasenet import RATE

# Each of our columns, with a pattern for what the three layouts call it.
_COLUMNS = {
    "name": "trace_name",
    "original": "trace_name_original",
    "parent": "trace_noise_parent",
    "category": "trace_category",
    "source": "source_id",
    "origin": "source_origin_time",
    "network": "(station_)?network_code",
    "station": "station_code|receiver_code",
    "components": "trace_component_order",
    "source_lat": "source_latitude(_deg)?",
    "source_lon": "source_longitude(_deg)?",
    "station_lat": "(station|receiver)_latitude(_deg)?",
    "station_lon": "(station|receiver)_longitude(_deg)?",
    "rate": "trace_sampling_rate_hz",
    "dt": "trace_dt_s",
    "p": "(trace_)?p[gn1]?_arrival_sample",
    "s": "(trace_)?s[gn1]?_arrival_sample",
}
COORDINATES = ["source_lat", "source_lon", "station_lat", "station_lon"]
_NUMBERS = [*COORDINATES, "rate", "dt", "p", "s"]


def seisbench_files(folder: Path) -> list[tuple[Path, Path]]:
    """Give the metadata and waveform file of each chunk in a SeisBench folder."""
    if (folder / "chunks").is_file():
        chunks = (folder / "chunks").read_text(encoding="utf-8-sig").split() or [""]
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
    table, is_stead = _read_metadata(metadata)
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
        origin=_times(table.origin, metadata),
    )


def _times(text: pd.Series, path: Path) -> pd.Series:
    """Read origin times. A stray bad one is unknown, but another format would blind the audit."""
    times = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    wrong = text.notna() & times.isna()
    if wrong.sum() > 0.01 * text.notna().sum():
        raise InputError(
            f'{path}: source_origin_time holds "{text[wrong].iloc[0]}" in row {_first_row(wrong)}. '
            "Write times as in 2008-05-10T08:51:12.5."
        )
    return times.astype("datetime64[us, UTC]")


def _read_metadata(path: Path) -> tuple[pd.DataFrame, bool]:
    def ours(column: object) -> str | None:
        name = str(column).strip().lower()
        return next((key for key, pattern in _COLUMNS.items() if re.fullmatch(pattern, name)), None)

    try:
        # Text throughout: NA is a network's code, and an id may start with 0.
        raw = pd.read_csv(
            path,
            usecols=lambda name: ours(name) is not None,
            dtype=str,
            na_filter=False,
            skipinitialspace=True,
            index_col=False,
        )
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not a comma-separated UTF-8 table: {error}.") from None
    if "name" not in map(ours, raw.columns):
        raise InputError(
            f"{path} has no column trace_name. Its first line must be a comma-separated header."
        )
    is_stead = "receiver_code" in raw.columns.str.strip().str.lower()
    raw = raw[(raw != "").any(axis="columns")]
    if raw.empty:
        raise InputError(f"{path} lists no traces.")
    table = pd.DataFrame(index=raw.index)
    for key in _COLUMNS:
        columns = [raw[column].str.strip() for column in raw.columns if ours(column) == key]
        columns = [text.mask(text.isin(["", "None", "nan", "NaN"])) for text in columns]
        if key in _NUMBERS:
            # Of several picks of one phase, the first arrival counts.
            numbers = [_numbers(text, path) for text in columns]
            table[key] = (
                pd.concat(numbers, axis="columns").min(axis="columns") if numbers else np.nan
            )
        else:
            table[key] = columns[0] if columns else pd.Series(index=raw.index, dtype="string")
            table[key] = table[key].astype("string")
    if table["name"].isna().any():
        raise InputError(f"{path}: row {_first_row(table['name'].isna())} has no trace_name.")
    return table, is_stead


def _numbers(text: pd.Series, path: Path) -> pd.Series:
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    wrong = text.notna() & (text != "NA") & ~numbers.abs().lt(np.inf)
    if wrong.any():
        raise InputError(
            f'{path}: column {text.name} holds "{text[wrong].iloc[0]}" in row {_first_row(wrong)}, '
            "which is not a number."
        )
    return numbers


def _first_row(found: pd.Series) -> int:
    return int(found.idxmax()) + 2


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
