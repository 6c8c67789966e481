"""Read the columns that a catalogue needs from a metadata file, which may be too large to hold."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from varsplit.errors import InputError
from varsplit.tables.numbers import read_numbers, refuse_cells
from varsplit.tables.streamed import read_columns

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
# A spreadsheet's summary row, or the fence around pasted text.
_NO_TRACE = "((grand )?total|sum|mean|average|```)"
_NUMBERS = ["source_lat", "source_lon", "station_lat", "station_lon", "rate", "dt", "p", "s"]


def read_metadata(path: Path) -> tuple[pd.DataFrame, bool]:
    """Give our columns, indexed by a spreadsheet's row numbers, and whether it is STEAD's."""
    try:
        raw = _read_text(path)
        return _our_columns(raw), "receiver_code" in raw
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name).strip("_").lower()


def _ours(name: str) -> str | None:
    return next((key for key, pattern in _COLUMNS.items() if re.fullmatch(pattern, name)), None)


def _read_text(path: Path) -> pd.DataFrame:
    # Text throughout: NA is a network's code, and an id may start with 0.
    raw = read_columns(path, "trace_name", lambda name: _ours(_plain(name)) is not None)
    raw = raw.apply(lambda column: column.str.strip())
    # Files joined end to end repeat their header.
    raw = raw[
        (raw != "").any(axis="columns") & (raw != raw.columns.str.strip()).any(axis="columns")
    ]
    raw = raw.rename(columns=_plain)
    if list(raw.columns).count("trace_name") == 1:
        raw = raw[~raw.trace_name.str.fullmatch(_NO_TRACE, case=False)]
    if raw.empty:
        raise InputError("There are no traces below the header.")
    return pd.DataFrame(raw)


def _our_columns(raw: pd.DataFrame) -> pd.DataFrame:
    if "trace_name" not in raw:
        raise InputError("There is no column trace_name.")
    if raw.columns.has_duplicates:
        raise InputError(f"Two columns are named {raw.columns[raw.columns.duplicated()][0]}.")
    raw = raw.apply(lambda column: column.mask(column.isin(["", "None", "nan", "NaN"])))
    numeric = [name for name in raw.columns if _ours(name) in _NUMBERS]
    for name, numbers in zip(numeric, read_numbers(raw[numeric]), strict=True):
        refuse_cells(raw[name], pd.Series(np.isinf(numbers), raw.index))
        raw[name] = numbers
    table = pd.DataFrame(index=raw.index)
    for key in _COLUMNS:
        columns = [raw[name] for name in raw.columns if _ours(name) == key]
        if key not in _NUMBERS:
            table[key] = (columns[0] if columns else pd.Series(index=raw.index)).astype("string")
        elif columns:
            # Of several picks of one phase, the first arrival counts.
            table[key] = np.fmin.reduce(columns)
        else:
            table[key] = np.nan
    if table["name"].isna().any():
        raise InputError(f"Row {table['name'].isna().idxmax()} has no trace_name.")
    return table.assign(origin=_times(table.origin))


def _times(text: pd.Series) -> pd.Series:
    """Read origin times. A stray bad one is unknown, but another format would blind the audit."""
    times = pd.to_datetime(text.str.replace(",", "."), format="ISO8601", utc=True, errors="coerce")
    wrong = text.notna() & times.isna()
    if wrong.sum() > 0.01 * text.notna().sum():
        raise InputError(
            f'Column "source_origin_time" holds "{text[wrong].iloc[0]}" in row {wrong.idxmax()}. '
            "Write times as in 2008-05-10T08:51:12.5."
        )
    return times.astype("datetime64[us, UTC]")
