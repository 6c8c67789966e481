"""Read the one sheet of a workbook that holds the table."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable
from xml.parsers.expat import ExpatError

import pandas as pd

from varsplit.errors import InputError
from varsplit.tables.header import below_header, find_header, fold
from varsplit.tables.workbook_layout import Merge, check_layout

_FRACTION = re.compile(r"^[-+]?\d*[.,]\d+")


def read_workbook(content: bytes, wanted: Collection[str]) -> pd.DataFrame:
    """Give the cells as text, from the sheet whose header has most of the ``wanted`` names."""
    sheets = _sheets(content)
    headers = {name: find_header(rows, wanted) for name, rows in sheets.items() if rows}
    if not headers:
        raise InputError("The workbook is empty.")

    def table_of(name: str) -> pd.DataFrame:
        return below_header(pd.DataFrame(sheets[name], dtype=str), headers[name].row)

    fitting = {name: header.fit[0] for name, header in headers.items()}
    best = max(fitting, key=fitting.__getitem__)
    table = table_of(best)
    holding = [
        name
        for name, fit in fitting.items()
        if fit and (fit == fitting[best] or _adds_rows(table_of(name), table, wanted))
    ]
    if len(holding) > 1:
        raise InputError(
            f"The sheets {', '.join(map(repr, holding))} all have rows with columns that were "
            "asked for. Put them on one sheet under one header, or save the one to analyse as a "
            "file of its own."
        )
    return table


def _sheets(content: bytes) -> dict[str, list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        merges = check_layout(content) if content.startswith(b"PK") else None
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=merges is None)
            rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
            _fill_merged(rows, (sheet.merged_cell_ranges or []) if merges is None else merges[name])
            sheets[name] = rows
    except (CalamineError, zipfile.BadZipFile, zlib.error, ExpatError, RuntimeError) as error:
        raise InputError(f"This is not a readable workbook ({error}).") from None
    return sheets


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _fill_merged(rows: list[list[str]], merges: Iterable[Merge]) -> None:
    """Repeat a merged cell down its rows. Across columns it is a title or a remark, said once."""
    for (top, column), (bottom, _) in merges:
        if top < len(rows) and column < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]


def _adds_rows(other: pd.DataFrame, table: pd.DataFrame, wanted: Collection[str]) -> bool:
    """Tell more runs under a slightly different header from a summary or a list of models.

    A summary has one row for each combination of labels, and no label that the runs lack.
    """
    ours, theirs = (_wanted_columns(frame, wanted) for frame in (table, other))
    shared = [name for name in theirs if name in ours]
    scores = [name for name in shared if any(map(_FRACTION.search, theirs[name]))]
    labels = [name for name in shared if name not in scores]
    if not scores and (len(shared) < 2 or 2 * len(shared) < len(ours)):
        return False
    rows = [
        row[: len(labels)]
        for row in zip(*(theirs[name] for name in labels + scores), strict=True)
        if all(row)
    ]
    known = set(zip(*(ours[name] for name in labels), strict=True)) if labels else {()}
    return len(set(rows)) < len(rows) or not known.issuperset(rows)


def _wanted_columns(frame: pd.DataFrame, wanted: Collection[str]) -> dict[str, list[str]]:
    names = set(map(fold, wanted))
    return {
        fold(str(name)): list(cells) for name, cells in frame.items() if fold(str(name)) in names
    }
