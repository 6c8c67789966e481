"""tables.json, the exact copy of a result's tables: each column as a list of its values."""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

_DTYPES = {"character": "str", "integer": "Int64", "logical": "boolean"}
_R_TYPES = {"f": "double", "i": "integer", "u": "integer", "b": "logical"}


def column_types(tables: Mapping[str, pd.DataFrame]) -> dict[str, dict[str, str]]:
    return {
        name: {str(key): _r_type(column) for key, column in table.items()}
        for name, table in tables.items()
    }


def _r_type(column: pd.Series) -> str:
    return _R_TYPES.get(column.dtype.kind, "character")


def tables_json(tables: Mapping[str, pd.DataFrame]) -> bytes:
    columns = {
        name: {str(key): _values(column) for key, column in table.items()}
        for name, table in tables.items()
    }
    return json.dumps(columns, separators=(",", ":"), allow_nan=False).encode()


def _values(column: pd.Series) -> list[Any]:
    kinds: dict[str, Callable[[Any], object]]
    kinds = {"character": str, "double": _double, "integer": int, "logical": bool}
    plain = kinds[_r_type(column)]
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    return [None if missing else plain(value) for value, missing in pairs]


def _double(value: float) -> float | str:
    # JSON has no infinity.
    return float(value) if math.isfinite(value) else "Inf" if value > 0 else "-Inf"


def parse_tables(content: bytes, types: Mapping[str, Mapping[str, str]]) -> dict[str, pd.DataFrame]:
    stored = json.loads(content)
    return {
        name: pd.DataFrame(
            {key: typed_column(stored[name][key], kind) for key, kind in kinds.items()}
        )
        for name, kinds in types.items()
    }


def typed_column(values: list[Any], kind: str) -> pd.Series:
    if kind == "double":
        return pd.Series(np.array(values, dtype=float))
    return pd.Series(values, dtype=_DTYPES[kind])


def as_stored(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Give tables the types that they will have when they are read back."""
    return parse_tables(tables_json(tables), column_types(tables))
