"""Take named channels out of a table's columns."""

import re

import numpy as np
import pandas as pd

from varsplit.dynamics.arrays import Array
from varsplit.dynamics.records.clocks import UNITS, candidates, first_running
from varsplit.dynamics.records.raw import Clock, RawRecord, Request, find_channel
from varsplit.errors import InputError
from varsplit.tables.numbers import MISSING, read_numbers, scan_numbers

_TIME_OF_DAY = r"(\d{1,2}):(\d\d):(\d\d(?:[.,]\d+)?)"


def read_columns(table: pd.DataFrame, request: Request) -> RawRecord:
    request.check_length(len(table))
    known = [str(name) for name in table.columns]
    keys = [find_channel(name, known) for name in request.names]
    clocks = [*candidates(known, keys)]
    times = [find_channel(clock.name, known) for clock in clocks[:1] if clock.kind == "time"]
    # Whatever a logger calls its clock, in whichever language, it comes first.
    if known[0] not in [*keys, *(clock.name for clock in clocks)]:
        clocks.append(Clock(known[0], "counter", None))
    table = table.set_axis(known, axis="columns").loc[:, ~pd.Index(known).duplicated()]
    units = pd.Series("", table.columns)
    if len(table) and _is_units(table[[*keys, *times]].iloc[0]):
        units, table = table.iloc[0].astype(str).str.strip("[]() ").str.lower(), table.iloc[1:]
    needed = table[[*keys, *times]]
    filled = np.flatnonzero((needed.notna() & (needed != "")).any(axis="columns"))
    if len(filled) == 0:
        raise InputError("There are no samples below the header.")
    rows = table.iloc[filled]
    columns: list[Array] = []

    def read_clock(clock: Clock) -> tuple[Clock, Array]:
        if (seconds := _date_times(rows[clock.name])) is not None:
            return Clock(clock.name, "stamp", 1.0), seconds
        # Together, since one column's decimal mark may settle another's.
        cells = rows[[*keys, clock.name]]
        if clock.kind == "stamp":
            # Text counts as missing: a few such cells are refused, and all text is no clock.
            ticks = scan_numbers(cells)[-1].numbers
        else:
            *columns[:], ticks = read_numbers(cells)
        return _with_unit(clock, units[clock.name]), ticks

    timing = first_running(clocks, read_clock)
    # An empty row between samples may be a lost one, which only a fine clock can rule out.
    is_timed = timing is not None and (times or (np.diff(timing[1]) > 0).all())
    if not is_timed and filled[-1] - filled[0] >= len(filled):
        rows, columns = table.iloc[filled[0] : filled[-1] + 1], []
    channels = dict(zip(request.names, columns or read_numbers(rows[keys]), strict=True))
    consecutive = rows.index[-1] - rows.index[0] == len(rows) - 1
    return RawRecord(channels, timing, first_row=int(rows.index[0]) if consecutive else None)


def _is_units(row: pd.Series) -> bool:
    """Tell the row of units that many loggers put under the header from a sample."""
    cells = [str(cell).strip("[]() ").lower() for cell in row]
    has_number = any(re.match(r"[-+−.,]*\d|-?inf|<na>", cell) for cell in cells)
    return not has_number and not set(cells) <= set(MISSING) - {"-"}


def _with_unit(clock: Clock, unit: str) -> Clock:
    if unit.casefold() in UNITS:
        kind = "stamp" if clock.kind == "counter" else clock.kind
        return Clock(clock.name, kind, UNITS[unit.casefold()])
    if clock.kind == "time" and unit not in MISSING:
        raise InputError(f'The time is in "{unit}". Give it in seconds, or leave it out.')
    return clock


def _date_times(column: pd.Series) -> Array | None:
    """Give dates with times, or times of day, in seconds. Give None for any other column."""
    if column.dtype.kind in "mM":
        return np.asarray((column - column.min()).dt.total_seconds(), float)
    if not re.search(_TIME_OF_DAY, str(column.iloc[0])):
        return None
    # The date is left out, so its order of day and month does not matter.
    parts = column.astype(str).str.replace(",", ".").str.extract(_TIME_OF_DAY).astype(float)
    seconds = parts.to_numpy() @ [3600, 60, 1]
    read = np.isfinite(seconds)
    # Midnight, or one o'clock on a 12-hour clock, is no jump.
    seconds[read] = np.unwrap(seconds[read], period=12 * 3600)
    return np.asarray(seconds)
