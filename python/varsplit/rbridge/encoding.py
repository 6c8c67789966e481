"""Turn a verb's arguments into messages for R."""

from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from varsplit.errors import InputError
from varsplit.rbridge.messages import Doubles, Frame, Labels
from varsplit.tables.read import Table


def encode(value: object) -> object:
    match value:
        case None:
            return None
        case bool() | np.bool_():
            return bool(value)
        case Real():
            return float(value)
        case str() | Path():
            return _text(value)
        case Table():
            return _frame(value)
        case Mapping():
            return {_text(key): encode(item) for key, item in value.items()}
        case Iterable():
            return [_text(item) for item in value]
    raise InputError(f"{value!r} is not a name, a number or a list of names.")


def _text(value: object) -> str:
    # R's strings hold neither NUL nor the surrogates that stand for a file name's odd bytes.
    return str(value).replace("\0", "").encode(errors="replace").decode()


def _frame(table: Table) -> Frame:
    names = [_text(name) for name in table.frame.columns]
    columns = [_column(column) for _, column in table.frame.items()]
    if table.path is None:
        return Frame(names, columns)
    rows = _doubles(table.frame.index)
    return Frame(
        names, columns, {"name": _text(table.path.name), "sha256": table.sha256, "rows": rows}
    )


def _column(column: pd.Series) -> Doubles | Labels:
    if pd.api.types.is_float_dtype(column):
        return _doubles(column.to_numpy(np.float64, na_value=np.nan))
    # All else goes as text: R's integers are too small for seeds, and its doubles round them.
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    try:
        codes, labels = (
            (column.cat.codes, column.cat.categories) if categorical else column.factorize()
        )
    except TypeError, NotImplementedError:
        codes, labels = column.map(str).factorize()
    positions = np.where(np.asarray(codes) < 0, np.nan, np.asarray(codes, np.float64) + 1)
    return Labels(list(map(_text, labels.tolist())), _doubles(positions), categorical)


def _doubles(values: Any) -> Doubles:
    return Doubles(np.asarray(values, dtype=np.float64).tobytes())
