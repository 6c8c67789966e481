"""Open a file or a data frame as a table.

Text stays text here: which columns are labels and which are numbers is the caller's to say.
"""

import gzip
import hashlib
import io
import os
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import pandas as pd

from varsplit.errors import InputError
from varsplit.tables.columnar import read_feather, read_parquet
from varsplit.tables.delimited import DELIMITERS, read_delimited
from varsplit.tables.header import SEARCHED_ROWS
from varsplit.tables.json_rows import read_json
from varsplit.tables.limits import MOST_BYTES, MOST_COLUMNS, check_bytes, check_shape
from varsplit.tables.text import count
from varsplit.tables.workbook import read_workbook

# Each kind of file, by how it starts and, for a damaged one, by its name.
_KINDS = {
    "workbook": (rb"PK\x03\x04|\xd0\xcf\x11\xe0", (".xlsx", ".xlsm", ".xls", ".ods")),
    "parquet": (rb"PAR1\x15", (".parquet", ".pq")),
    "feather": (rb"ARROW1\0", (".feather", ".arrow", ".ipc")),
    "json": (rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', (".json", ".jsonl", ".ndjson")),
}
_UNREAD = {
    rb"(RD[XAB]\d\n)?[XB]\n\0|A\n[23]\n\d{6}\n": (
        "This is R's own format. Analyse it in R, after readRDS() or load(), or save it there "
        "with write.csv()."
    ),
    rb"\x80[\x02-\x05]": (
        "This is a Python pickle, which could run any code. Load it yourself and pass the data "
        "frame, or save it as Parquet."
    ),
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": (
        "This is compressed in another way than gzip. Unpack it first."
    ),
    rb"\x89HDF|SQLite format|%PDF|\x93NUMPY|\x89PNG": (
        "This is not a kind of table that can be read. Save it as CSV, Parquet or xlsx."
    ),
}


class _Convertible(Protocol):
    def to_pandas(self, *, use_pyarrow_extension_array: bool) -> pd.DataFrame: ...


@dataclass(frozen=True)
class Table:
    """A user's table. From a file, its index holds the row numbers that a spreadsheet shows."""

    frame: pd.DataFrame
    path: Path | None = None
    sha256: str | None = None


type TableLike = Table | pd.DataFrame | _Convertible | str | os.PathLike[str]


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
    with opened_file(path) as (stored, content, kind):
        frame = read_content(content, kind, wanted)
    return Table(frame, path, hashlib.sha256(stored).hexdigest())


@contextmanager
def opened_file(path: Path) -> Iterator[tuple[bytes, bytes, str]]:
    """Give a file as stored and as unpacked, and its kind. Any refusal gets the file's name."""
    try:
        stored, kind = _load(path)
        yield stored, _unpacked(io.BytesIO(stored)).read(), kind
    except EOFError, zlib.error, gzip.BadGzipFile:
        raise InputError(f"{path}: This gzip file is cut short or damaged.") from None
    except MemoryError:
        raise InputError(f"{path}: Unpacked, this table does not fit in memory.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _with_index_columns(frame: pd.DataFrame) -> pd.DataFrame:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def _load(path: Path) -> tuple[bytes, str]:
    """Give a file as it is stored, and its kind, once it is known to be within the limits."""
    check_bytes(path.stat().st_size)
    with path.open("rb") as opened:
        # A pipe can be read only once.
        stored = opened if opened.seekable() else io.BytesIO(opened.read(MOST_BYTES + 1))
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        kind = _kind(_unpacked(stored).read(1024), suffix)
        _check_stated_size(stored)
        _measure(_unpacked(stored), kind)
        stored.seek(0)
        return stored.read(), kind


def _unpacked(stored: io.BufferedIOBase) -> io.BufferedIOBase:
    """Give a file from its start, through gzip if it is packed."""
    stored.seek(0)
    packed = stored.read(2) == b"\x1f\x8b"
    stored.seek(0)
    return gzip.GzipFile(fileobj=stored) if packed else stored


def _kind(start: bytes, suffix: str) -> str:
    for pattern, reason in _UNREAD.items():
        if re.match(pattern, start):
            raise InputError(reason)
    by_start = [kind for kind, (pattern, _) in _KINDS.items() if re.match(pattern, start)]
    by_name = [kind for kind, (_, suffixes) in _KINDS.items() if suffix in suffixes]
    return [*by_start, *by_name, "delimited"][0]


def _check_stated_size(stored: io.BufferedIOBase) -> None:
    """Refuse by the size that a gzip file ends with, which spares unpacking a gigabyte."""
    if _unpacked(stored) is stored:
        return
    packed = stored.seek(-4, os.SEEK_END)
    stated = int.from_bytes(stored.read(4), "little")
    if stated > MOST_BYTES:
        # A file that was cut short ends with anything, so its start must bear the size out.
        unpacked = _unpacked(stored).seek(MOST_BYTES // 10)
        check_bytes(min(stated, unpacked * packed // stored.tell()))


def _measure(file: io.BufferedIOBase, kind: str) -> None:
    """Hold a file to the limits, a block at a time."""
    size = lines = 0
    while block := file.read(2**20):
        size += len(block)
        check_bytes(size)
        if kind in ("delimited", "json"):
            ends = count(block, "\n") or count(block, "\r")
            lines += ends
            check_shape(rows=lines - SEARCHED_ROWS)
            if kind == "delimited" and len(block) > MOST_COLUMNS * ends and b'"' not in block:
                check_shape(columns=max(count(block, mark) for mark in DELIMITERS) // (ends + 1))


def read_content(content: bytes, kind: str, wanted: Collection[str]) -> pd.DataFrame:
    if not content:
        raise InputError("The file is empty.")
    if kind in ("parquet", "feather"):
        frame = (read_parquet if kind == "parquet" else read_feather)(content)
        return _with_index_columns(frame).set_axis(pd.RangeIndex(1, len(frame) + 1))
    if kind == "json":
        return read_json(content)
    return (read_workbook if kind == "workbook" else read_delimited)(content, wanted)
