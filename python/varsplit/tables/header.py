"""Find the header among a table's first rows, below any title."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

SEARCHED_ROWS = 50
# A terminal's colour codes, and all control characters but tabs and line breaks.
CONTROL_CODES = r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"


class Header(NamedTuple):
    """A row's position, and its fit: the wanted names that it holds, then its filled cells."""

    row: int
    fit: tuple[int, int]


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> Header:
    names = {fold(name) for name in wanted}
    fits = [
        (len(names.intersection(map(fold, row))), sum(bool(cell.strip()) for cell in row))
        for row in rows[:SEARCHED_ROWS]
    ]
    if not fits:
        return Header(0, (0, 0))
    matched, widest = max(fits)
    # With no name to go by, take the first full row. A header may leave its index unnamed.
    row = next(
        row
        for row, fit in enumerate(fits)
        if fit[0] == matched and fit[1] >= widest - (not matched)
    )
    return Header(row, fits[row])


def below_header(cells: pd.DataFrame, header: int) -> pd.DataFrame:
    """Give the rows under a header, by its names and with a spreadsheet's row numbers."""
    names = cells.iloc[header]
    body = cells.set_axis(pd.RangeIndex(1, len(cells) + 1)).iloc[header + 1 :]
    # Files joined end to end repeat their header, and its byte-order mark.
    repeats = np.arange(len(body))
    for column, name in enumerate(names):
        own = body.iloc[:, column] if len(repeats) == len(body) else body.iloc[repeats, column]
        repeats = repeats[own.isin([name, f"\ufeff{name}", f'\ufeff"{name}"']).to_numpy()]
        if len(repeats) == 0:
            break
    if len(repeats):
        body = body.drop(body.index[repeats])
    return body.set_axis(list(names), axis="columns")


def fold(name: str) -> str:
    return re.sub(rf"{CONTROL_CODES}|[\W_]", "", name).casefold()
