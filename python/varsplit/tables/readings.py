"""Hand R the numbers in text columns. R/input_numbers.R is the other end.

R decides which columns are scores and which rows are runs. So a column stays as typed, and its
reading goes beside it, with the problems that R raises if it keeps their rows.
"""

import json
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from varsplit.tables.numbers import scan_numbers
from varsplit.tables.read import Table

_ADDED = ("varsplit_number:", "varsplit_problem:")


def with_readings(
    table: Table, may_be_numbers: Callable[[str], bool], scores: Collection[str] = ()
) -> Table:
    """Add a reading of each text column whose name passes ``may_be_numbers``.

    Columns named in ``scores`` are never labels, so those without a problem simply become numbers.
    """
    names = [str(name) for name in table.frame.columns]
    frame = table.frame.iloc[:, [not name.startswith(_ADDED) for name in names]].copy(deep=False)
    chosen = [
        at
        for at, (name, column) in enumerate(frame.items())
        if may_be_numbers(str(name)) and not pd.api.types.is_float_dtype(column)
    ]
    cells = frame.iloc[:, chosen]
    if table.path is None:
        cells = cells.set_axis(pd.RangeIndex(1, len(cells) + 1))
    for at, reading in zip(chosen, scan_numbers(cells), strict=True):
        name = str(frame.columns[at])
        if name in scores and reading.problems is None:
            frame.isetitem(at, reading.numbers)
            continue
        for prefix, values in zip(_ADDED, (reading.numbers, reading.problems), strict=True):
            if values is not None:
                frame.insert(frame.shape[1], prefix + name, values, allow_duplicates=True)
    # Arrow would hold on to the parser's scratch memory while R computes.
    pa.default_memory_pool().release_unused()
    return replace(table, frame=frame)


def answer_r(question: bytes) -> str:
    """Give the readings that an R session asks the command for.

    Examples
    --------
    >>> answer_r(b'{"rows": [1, 2], "columns": [["91%", "OOM"]]}')
    '[{"number": ["0x1.d1eb851eb851fp-1", "nan"], "problem": ["", "text"]}]'
    """
    asked = json.loads(question)
    cells = pd.DataFrame(dict(enumerate(asked["columns"])), asked["rows"], dtype=object)
    return json.dumps(
        [
            {
                # R reads hexadecimal to the last bit, which it does not promise for decimals.
                "number": [float(number).hex() for number in reading.numbers],
                "problem": [""] * len(cells)
                if reading.problems is None
                else np.where(reading.problems.isna(), "", reading.problems).tolist(),
            }
            for reading in scan_numbers(cells)
        ]
    )
