"""A result folder's CSV files: as R writes them, and as a spreadsheet saves them again."""

import io
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from varsplit.errors import InputError
from varsplit.tables.delimited import read_delimited
from varsplit.tables.header import fold
from varsplit.tables.numbers import refuse_cells

_DTYPES = {"character": "str", "double": "float64", "integer": "Int64", "logical": "boolean"}
_SPELLINGS = {
    "double": (r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf)", "a number"),
    "integer": (r"[-+]?\d+(\.0*)?", "a whole number"),
    "logical": ("true|false", "TRUE or FALSE"),
}
# R's writer shields text that a spreadsheet would take for a formula.
_SHIELD = re.compile(r"^'(?='*[-=+@\t\r])")


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Write a table that R does not make, such as that of the runs, as R's writer would."""
    safe = table.rename(columns=_shielded)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).map(_shielded)
    return safe.to_csv(index=False, lineterminator="\n").encode()


def _shielded(value: object) -> object:
    risky = (
        isinstance(value, str)
        and _SHIELD.match(f"'{value}")
        and not re.fullmatch(r"[-+][0-9.]+", value)
    )
    return f"'{value}" if risky else value


def read_csv(content: bytes, types: Mapping[Any, str], sums: Mapping[str, float]) -> pd.DataFrame:
    """Read a table with these columns and R types, which must still have these checksums."""
    try:
        table = _parse(content, types)
    except (ValueError, TypeError, OverflowError):
        table = _parse(_restored(content, types), types)
    for name, written in sums.items():
        # A spreadsheet keeps fewer digits. That does no harm, but for the columns that join tables.
        rounded = types[name] == "double" and name not in ("amount", "from", "to", "focus")
        if not math.isclose(checksum(table[name]), written, rel_tol=1e-4 if rounded else 1e-12):
            raise InputError(
                f'Column "{name}" is not what the analysis wrote: rows were sorted, added or '
                "removed, or values edited or rounded."
            )
    return table


def checksum(column: pd.Series) -> float:
    """Sum each value's size times its row number, as ``checksum()`` in R/csv.R does."""
    if column.dtype.kind == "O":
        column = column.map({text: sum(text.encode()) for text in column.dropna().unique()})
    sizes = column.to_numpy(float, na_value=np.nan)
    return float(np.sum(np.abs(sizes) * np.arange(1, len(sizes) + 1), where=np.isfinite(sizes)))


def _parse(content: bytes, types: Mapping[Any, str]) -> pd.DataFrame:
    header = pd.read_csv(io.BytesIO(content), nrows=0, index_col=False).columns
    if [_SHIELD.sub("", name) for name in header] != list(types):
        raise ValueError("unexpected columns")
    table = pd.read_csv(
        io.BytesIO(content),
        header=0,
        names=list(types),
        dtype={name: _DTYPES[kind] for name, kind in types.items()},
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
    )
    for name, kind in types.items():
        if kind == "character" and table[name].str.startswith("'").any():
            table[name] = table[name].str.replace(_SHIELD, "", regex=True)
    return table.dropna(how="all", ignore_index=True)


def _restored(content: bytes, types: Mapping[Any, str]) -> bytes:
    """Give a file's table in the form that R wrote, whatever its separator and layout now."""
    cells = read_delimited(content, types)
    header = [fold(name) for name in cells.columns]
    columns = {}
    for name, kind in types.items():
        if header.count(fold(name)) != 1:
            raise InputError(f'The header must name the column "{name}", once.')
        text = cells.iloc[:, header.index(fold(name))].str.strip()
        columns[name] = text if kind == "character" else _values(text, name, *_SPELLINGS[kind])
    return pd.DataFrame(columns).to_csv(index=False).encode()


def _values(typed: pd.Series, name: str, pattern: str, meaning: str) -> pd.Series:
    # R writes no thousands separators, so a comma is a decimal mark.
    text = typed.str.replace(",", ".")
    wrong = ~text.map(re.compile(f"({pattern})?", re.ASCII | re.IGNORECASE).fullmatch).astype(bool)
    refuse_cells(typed.rename(name), wrong, meaning)
    return text
