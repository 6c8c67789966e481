"""Find the header among a table's first rows, below any title."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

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


def find_delimiter(text: str, wanted: Collection[str]) -> tuple[str, Header]:
    """Give the delimiter under which the text has the best header, and that header."""
    headers = {
        delimiter: find_header(list(islice(split(text, delimiter), SEARCHED_ROWS)), wanted)
        for delimiter in ",\t;|"
    }
    return max(headers.items(), key=lambda pair: pair[1].fit)


def split(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)


def fold(name: str) -> str:
    return re.sub(rf"{CONTROL_CODES}|[\W_]", "", name).casefold()
