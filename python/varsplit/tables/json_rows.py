"""Read JSON Lines, and JSON in the layouts that pandas, polars and jsonlite write."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from varsplit.errors import InputError
from varsplit.tables.limits import check_shape
from varsplit.tables.text import decode

# Numbers stay as typed, as in any other text file.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
_VALUE = re.compile(r"\S")


def read_json(content: bytes) -> pd.DataFrame:
    """Give a row for each object, with nested keys as columns such as ``config.seed``."""
    numbers, rows = json_rows(content)
    return pd.DataFrame(rows, numbers, dtype=object)


def json_rows(
    content: bytes, *, log: bool = False
) -> tuple[list[int], list[dict[str, str | None]]]:
    """Give the rows and their numbers. A ``log`` is the record of one run, and not a table."""
    documents = list(_documents(decode(content)))
    if len(documents) == 1:
        documents = list(enumerate((_rows_of_log if log else _rows_of)(documents[0][1]), 1))
    for number, row in documents:
        if not isinstance(row, dict):
            raise InputError(f'Row {number} is not a JSON object, such as {{"model": "A", ...}}.')
    rows = [dict(_flattened(row)) for _, row in documents]
    check_shape(len(rows), len(set().union(*rows)))
    return [number for number, _ in documents], rows


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    """Give each top-level value, with the line that it starts on."""
    line, counted, end = 1, 0, 0
    while start := _VALUE.search(text, end):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        try:
            document, end = _DECODER.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            raise InputError(
                f"The JSON that starts in line {line} is cut short or faulty ({error})."
            ) from None
        except RecursionError:
            raise InputError(f"The JSON in line {line} is nested too deeply.") from None
        yield line, document


def _rows_of(document: Any) -> list[Any]:
    match document:
        case list():
            return document
        case {"columns": list(names), "data": list(rows)}:
            if all(isinstance(row, list) and len(row) == len(names) for row in rows):
                return [dict(zip(map(str, names), row, strict=True)) for row in rows]
        case dict():
            parts = list(document.values())
            tables = [part for part in parts if isinstance(part, list) and _all(part, dict)]
            columns = _all(parts, list) and len(set(map(len, parts))) == 1
            # One of the many columns of scikit-learn's cv_results_ is a list of objects.
            if len(tables) == 1 and not (columns and len(parts) > 2):
                return tables[0]
            if columns:
                return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
            if _all(parts, dict) and all(key.isdigit() for key in document):
                return parts
            if _all(parts, dict) and all(part.keys() == parts[0].keys() for part in parts):
                return [{name: document[name][key] for name in document} for key in parts[0]]
            if not tables:
                return [document]
    raise InputError("This JSON is not one table. Save a list of objects, one for each row.")


def _rows_of_log(document: Any) -> list[Any]:
    """Take {"val": {...}, "test": {...}} for one row, and repeat what stands beside a history."""
    if not isinstance(document, dict) or {"columns", "data"} <= document.keys():
        return _rows_of(document)
    parts = list(document.values())
    if _all(parts, dict) and not all(map(str.isdigit, parts[0])) and not min(document).isdigit():
        return [document]
    beside = {name: part for name, part in document.items() if not isinstance(part, list)}
    rows = _rows_of(document)
    return rows if _all(parts, dict) else [beside | row for row in rows]


def _all(values: list[Any], kind: type) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _flattened(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, None if value is None else str(value)
