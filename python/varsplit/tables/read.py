"""Open a file or a data frame as a table.

Text stays text here. R decides what is a label, a number or a missing value, so that its own
users get the same answers.
"""

import csv
import gzip
import hashlib
import io
import os
import re
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np
import pandas as pd

from varsplit.errors import InputError
from varsplit.tables.header import find_delimiter, find_header, split

MOST_BYTES = 10**9


class _Convertible(Protocol):
    def to_pandas(self, *, use_pyarrow_extension_array: bool) -> pd.DataFrame: ...


@dataclass(frozen=True)
class Table:
    """A user's table. From a file, its index holds the row numbers that a spreadsheet shows."""

    frame: pd.DataFrame
    path: Path | None = None
    sha256: str | None = None


TableLike: TypeAlias = Table | pd.DataFrame | _Convertible | str | os.PathLike[str]


def read_table(source: TableLike, wanted: Collection[str]) -> Table:
    """Read a table whose header should hold the ``wanted`` column names."""
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return Table(_with_index_columns(source))
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "to_pandas"):
            raise InputError(
                f"The table must be a data frame or a path; got {type(source).__name__}."
            )
        # Arrow-backed columns keep large integers exact beside missing values.
        return Table(source.to_pandas(use_pyarrow_extension_array=True))
    path = Path(source).expanduser()
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError("A table can have at most 1 GB. Save it as Parquet, or in parts.")
        content = path.read_bytes()
        reader = _READERS.get(path.suffix.lower(), read_text)
        frame = reader(content, wanted)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Table(frame, path, hashlib.sha256(content).hexdigest())


def _with_index_columns(frame: pd.DataFrame) -> pd.DataFrame:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def read_text(content: bytes, wanted: Collection[str]) -> pd.DataFrame:
    """Give the cells of delimited text, from below the header that holds the ``wanted`` names."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f'Line {line} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    if "\0" in text:
        raise InputError('This is not UTF-8 text. Save it as "CSV UTF-8".')
    if not text:
        raise InputError("The file is empty.")
    try:
        delimiter, (header, _) = find_delimiter(text, wanted)
        # pandas needs the widest row's width beforehand, and would drop the excess silently.
        widths = list(map(len, split(text, delimiter)))
        cells = pd.read_csv(
            io.StringIO(text, newline=None),
            sep=delimiter,
            names=range(max(widths) or 1),
            index_col=False,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        row = re.search(r"row (\d+)", str(error))
        where = f" in row {int(row[1]) + 1}" if row else ""
        raise InputError(f"A quotation mark{where} is never closed. Close or remove it.") from None
    named = widths[header]
    excess = (cells.iloc[header + 1 :, named:] != "").any(axis="columns")
    if excess.any():
        raise InputError(
            f"Row {int(excess.idxmax()) + 1} has more fields than the header's {named}. "
            f"Put text that contains {delimiter!r} in double quotes."
        )
    return _below_header(cells, header)


def _read_gzipped(content: bytes, wanted: Collection[str]) -> pd.DataFrame:
    try:
        return read_text(gzip.decompress(content), wanted)
    except (EOFError, zlib.error):
        raise InputError("This gzip file is cut short or damaged.") from None


def _read_workbook(content: bytes, wanted: Collection[str]) -> pd.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            name: [
                [_cell_text(cell) for cell in row]
                for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            ]
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"This is not a readable workbook ({error}).") from None
    headers = {name: find_header(rows, wanted) for name, rows in sheets.items() if rows}
    if not headers:
        raise InputError("The workbook is empty.")
    most = max(header.fit[0] for header in headers.values())
    best = [name for name, header in headers.items() if header.fit[0] == most]
    if len(best) > 1 and most > 0:
        raise InputError(
            f"The sheets {', '.join(map(repr, best))} all have the columns asked for. "
            "Save the one to analyse as a file of its own."
        )
    return _below_header(pd.DataFrame(sheets[best[0]], dtype=str), headers[best[0]].row)


def _cell_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _read_parquet(content: bytes, wanted: Collection[str]) -> pd.DataFrame:
    try:
        frame = pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")
    except ValueError:
        raise InputError("This is not a readable Parquet file.") from None
    return _with_index_columns(frame).set_axis(np.arange(len(frame)) + 1)


def _below_header(cells: pd.DataFrame, header: int) -> pd.DataFrame:
    names = cells.iloc[header]
    body = cells.set_axis(np.arange(len(cells)) + 1).iloc[header + 1 :]
    # Files joined end to end repeat their header.
    return body[~(body == names).all(axis="columns")].set_axis(list(names), axis="columns")


_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _read_workbook),
    **dict.fromkeys((".parquet", ".pq"), _read_parquet),
    ".gz": _read_gzipped,
}
