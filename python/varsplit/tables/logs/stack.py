"""Read many files into one frame of text, in which a blank cell is missing."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from varsplit.tables.delimited import delimited_rows
from varsplit.tables.header import CONTROL_CODES
from varsplit.tables.json_rows import json_rows
from varsplit.tables.limits import check_bytes, check_shape
from varsplit.tables.read import opened_file, read_content

# No file's column can have these names, since a zero byte is refused.
FILE, ROW, TWIN = "\0file", "\0row", "\0twin"
TEXT = pd.StringDtype("pyarrow")
# Up to this size, making a frame would take longer than reading the file.
_SMALL = 200_000

type Columns = Sequence[tuple[str, Sequence[str | None] | pa.Array]]


def stack_files(paths: Sequence[str], wanted: Collection[str]) -> pd.DataFrame:
    """Give all files' rows, with the position of each one's ``FILE`` and its ``ROW`` in that."""
    tables: list[pa.Table] = []
    names: set[str] = set()
    headers: dict[str, str] = {}
    rows = size = 0
    for at, path in enumerate(paths):
        with opened_file(Path(path)) as (_, content, kind):
            numbers, columns = _columns(content, kind, wanted, headers)
        table = pa.table(
            {
                **_by_name(columns),
                FILE: np.full(len(numbers), at),
                ROW: np.asarray(numbers, np.int64),
            }
        )
        names.update(table.column_names)
        rows, size = rows + len(numbers), size + len(content)
        check_shape(rows, len(names))
        check_bytes(size)
        tables.append(table)
    stacked = pa.concat_tables(tables, promote_options="default").combine_chunks()
    frame = stacked.to_pandas(types_mapper={pa.large_string(): TEXT}.get)
    cells = frame.drop(columns=[FILE, ROW])
    for name, column in cells.items():
        column = column.str.replace(CONTROL_CODES, "", regex=True).str.strip()
        frame[name] = column.mask(column == "")
    return pd.DataFrame(frame[frame[cells.columns].notna().any(axis="columns")])


def _columns(
    content: bytes, kind: str, wanted: Collection[str], headers: dict[str, str]
) -> tuple[Sequence[int], Columns]:
    if not content.strip():
        return [], []
    if kind == "json":
        numbers, objects = json_rows(content, log=True)
        names = dict.fromkeys(name for row in objects for name in row)
        return numbers, [(name, [row.get(name) for row in objects]) for name in names]
    if kind == "delimited" and len(content) <= _SMALL:
        header, rows = delimited_rows(content, wanted, headers)
        # The csv module passes over an open quotation mark, and a header that comes again.
        joined = rows.count(rows[header]) > 1 or b"\xef\xbb\xbf" in content[1:]
        if not joined and content.count(b'"') % 2 == 0:
            columns = zip_longest(*rows[header:])
            return range(header + 2, len(rows) + 1), [(c[0] or "", c[1:]) for c in columns]
    frame = read_content(content, kind, wanted)
    return list(frame.index), [
        (str(name), pa.array(column.astype(TEXT))) for name, column in frame.items()
    ]


def _by_name(columns: Columns) -> Mapping[str, pa.Array]:
    """Leave out an index that has no name, and tell apart columns that have the same."""
    named, seen = {}, Counter[str]()
    for name, cells in columns:
        if name := name.strip():
            seen[name] += 1
            unique = name if seen[name] == 1 else f"{name}{TWIN}{seen[name]}"
            named[unique] = pa.array(cells, pa.large_string())
    return named
