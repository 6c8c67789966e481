"""Read some columns of delimited text that may be too large to hold, such as a catalogue."""

from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import pandas as pd

from varsplit.errors import InputError
from varsplit.tables.delimited import DELIMITERS, check_rows, find_delimiter, split, unparsed
from varsplit.tables.header import SEARCHED_ROWS
from varsplit.tables.text import NOT_TEXT, count, encoding_of


def read_columns(path: Path, key: str, keep: Callable[[str], bool]) -> pd.DataFrame:
    """Give, as text and by row number, the columns to ``keep`` of the table with column ``key``."""
    encoding, marks = _survey(path)
    try:
        with path.open(encoding=encoding) as file:
            head = list(islice(file, SEARCHED_ROWS))
        delimiter, header = find_delimiter(head, [key])
        if not header.fit[0]:
            raise InputError(f"There is no column {key} in the first {SEARCHED_ROWS} rows.")
        cells = pd.read_csv(
            path,
            encoding=encoding,
            sep=delimiter,
            header=header.row,
            usecols=lambda name: keep(str(name)),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            index_col=False,
        )
        with split(head, delimiter) as rows:
            named = len(list(rows)[header.row])
        # pandas drops a row's excess silently. Only a file that is no neat grid is read again.
        if marks[delimiter] != (header.row + 1 + len(cells)) * (named - 1):
            with path.open(encoding=encoding) as file:
                check_rows(file, delimiter, header.row, named)
    except UnicodeError:
        raise InputError(NOT_TEXT) from None
    except pd.errors.ParserError as error:
        raise unparsed(error) from None
    return cells.set_axis(cells.index + header.row + 2)


def _survey(path: Path) -> tuple[str, Counter[str]]:
    """Give the encoding, which shows in the first block beyond ASCII, and count the delimiters."""
    sample, marks = b"", Counter[str]()
    with path.open("rb") as file:
        while block := file.read(2**20):
            if not sample and not block.isascii():
                # No character may be cut, whether it has 2, 3 or 4 bytes.
                while not block[-2:].isascii() and (more := file.read(2)):
                    block += more
                sample = block
            marks.update({mark: count(block, mark) for mark in DELIMITERS})
    return encoding_of(sample), marks
