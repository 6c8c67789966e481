"""Hand R the numbers in text columns. R/input_numbers.R is the other end.

R decides which columns are scores and which rows are runs. So a column stays as typed, and its
reading goes beside it, with the problems that R raises if it keeps their rows.
"""

import json
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from varsplit.tables.header import fold
from varsplit.tables.numbers import Reading, scan_numbers
from varsplit.tables.read import Table

_ADDED = ("varsplit_number:", "varsplit_problem:")


def with_readings(
    table: Table, numbers: Collection[str], categories: Collection[str], scores: Collection[str]
) -> Table:
    """Add a reading of each text column that one of the names in ``numbers`` may mean.

    Those among ``categories``, where "64,32" may be a label, say nothing of the others' decimal
    mark. ``scores`` are never labels, so those without a problem simply become numbers.
    """
    names = [str(name) for name in table.frame.columns]
    frame = table.frame.iloc[:, [not name.startswith(_ADDED) for name in names]].copy(deep=False)
    wanted, apart = set(map(fold, numbers)), set(map(fold, categories))
    chosen = {
        at: fold(str(name))
        for at, (name, column) in enumerate(frame.items())
        if fold(str(name)) in wanted and not pd.api.types.is_float_dtype(column)
    }
    cells = frame.set_axis(frame.index if table.path else pd.RangeIndex(1, len(frame) + 1))
    together = [at for at, name in chosen.items() if name not in apart]
    readings: dict[int, Reading] = {}
    for group in [together, *([at] for at in chosen if at not in together)]:
        readings.update(zip(group, scan_numbers(cells.iloc[:, group]), strict=True))
    for at, reading in readings.items():
        name = str(frame.columns[at])
        if name in scores and reading.problems is None:
            frame.isetitem(at, reading.numbers)
            continue
        for prefix, values in zip(_ADDED, (reading.numbers, reading.problems), strict=True):
            if values is not None:
                column = pd.Series(values, frame.index)
                frame.insert(frame.shape[1], prefix + name, column, allow_duplicates=True)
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
