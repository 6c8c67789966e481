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
    documents = list(_documents(decode(content)))
    if len(documents) == 1:
        documents = list(enumerate(_rows_of(documents[0][1]), 1))
    for number, row in documents:
        if not isinstance(row, dict):
            raise InputError(f'Row {number} is not a JSON object, such as {{"model": "A", ...}}.')
    rows = [dict(_flattened(row)) for _, row in documents]
    check_shape(len(rows), len(set().union(*rows)))
    return pd.DataFrame(rows, [number for number, _ in documents], dtype=object)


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
            if len(tables) == 1:
                return tables[0]
            if _all(parts, list) and len(set(map(len, parts))) == 1:
                return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
            if _all(parts, dict) and all(key.isdigit() for key in document):
                return parts
            if _all(parts, dict) and all(part.keys() == parts[0].keys() for part in parts):
                return [{name: document[name][key] for name in document} for key in parts[0]]
            if not tables:
                return [document]
    raise InputError("This JSON is not one table. Save a list of objects, one for each row.")


def _all(values: list[Any], kind: type) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _flattened(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, None if value is None else str(value)
