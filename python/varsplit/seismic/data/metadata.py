"""Read the columns that a catalogue needs from a metadata file, which may be too large to hold."""

import re
from functools import reduce
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from varsplit.errors import InputError
from varsplit.tables.numbers import read_numbers, refuse_cells
from varsplit.tables.streamed import read_columns

type Layout = Literal["STEAD", "INSTANCE", "SeisBench"]

# A phase that travels as P, or as S, all the way: Pg, PmP, pwP, PKiKP, Pdiff, P_1, SmS, SKS.
_PHASE = "(trace_)?{0}([{0}gnbmwkic]|dif+|ab|df)*_?[0-9]*_arrival_sample(_[0-9]+)?"
# Each of our columns, with a pattern for what the three layouts call it.
_COLUMNS = {
    "name": "trace_name",
    "original": "trace_name_original",
    "parent": "trace_noise_parent",
    "category": "trace_category",
    "source": "source_id|event_id",
    "source_list": "source_id_list",
    "start": "trace_start_time",
    "given_split": "(trace_)?split",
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
    "p": _PHASE.format("p"),
    "s": _PHASE.format("s"),
    "other_pick": ".*arrival_sample.*",
}
# A column that only each data set's own files have.
_LAYOUTS: dict[str, Layout] = {"receiver_code": "STEAD", "trace_e_median_counts": "INSTANCE"}
# A spreadsheet's summary row, or the fence around pasted text.
_NO_TRACE = "((grand )?total|sum|mean|average|```)"
_NUMBERS = ["source_lat", "source_lon", "station_lat", "station_lon", "rate", "dt", "p", "s"]


def read_metadata(path: Path) -> tuple[pd.DataFrame, Layout]:
    """Give our columns, indexed by a spreadsheet's row numbers, and whose layout it is.

    ``other_pick`` is the name of a column with a pick that is neither P nor S.
    """
    try:
        raw = _read_text(path)
        layouts = [layout for column, layout in _LAYOUTS.items() if column in raw]
        return _our_columns(raw), layouts[0] if layouts else "SeisBench"
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name).strip("_").lower()


def _name(written: str) -> str:
    """Give a column's plain name. A pick's keeps its case, since one file may have P and p."""
    plain = _plain(written)
    return written.strip() if "arrival_sample" in plain else plain


def _ours(name: str) -> str | None:
    plain = _plain(name)
    return next((key for key, pattern in _COLUMNS.items() if re.fullmatch(pattern, plain)), None)


def _is_wanted(name: str) -> bool:
    return _ours(name) is not None or _plain(name) in _LAYOUTS


def _read_text(path: Path) -> pd.DataFrame:
    # Text throughout: NA is a network's code, and an id may start with 0.
    raw = read_columns(path, "trace_name", _is_wanted)
    raw = raw.apply(lambda column: column.str.strip())
    # Files joined end to end repeat their header.
    raw = raw[
        (raw != "").any(axis="columns") & (raw != raw.columns.str.strip()).any(axis="columns")
    ]
    raw = raw.rename(columns=_name)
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
        # In reverse order of their names, source_id comes before event_id.
        names = sorted((name for name in raw.columns if _ours(name) == key), reverse=True)
        columns = [raw[name] for name in names]
        if key == "other_pick":
            columns = [column.mask(column.notna(), str(column.name)) for column in columns]
        if key not in _NUMBERS:
            table[key] = reduce(pd.Series.fillna, columns or [pd.Series(index=raw.index)]).astype(
                "string"
            )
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
