"""Open the table that a verb is given."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from varsplit.errors import InputError
from varsplit.tables.read import Table, TableLike, read_table
from varsplit.tables.readings import with_readings

_NAME = r"`[^`]+`|[\w.]+"
_LABELS = ("model", "sample", "init", "fold")
_SCORES = ("metrics", "metric", "weight")
_NUMBERS = (*_SCORES, "baseline", "candidates", "amount", "formula")


@contextmanager
def opened(source: TableLike, options: Mapping[str, Any]) -> Iterator[Table]:
    """Read the table that ``options`` speak of, and put its file's name on any refusal."""
    table = read_table(source, ["amount", *_LABELS, *_names(options, options)])
    formula = str(options.get("formula") or "")
    grouping = re.findall(_NAME, " ".join(re.findall(r"\|([^)]*)", formula)))
    categories = [*_LABELS, *_names(options, [*_LABELS, "factors"]), *grouping] if formula else []
    scores = [] if formula else _names(options, _SCORES)
    try:
        table = with_readings(table, ["amount", *_names(options, _NUMBERS)], categories, scores)
        # Arrow would hold on to the scores' text and the parser's scratch memory while R computes.
        pa.default_memory_pool().release_unused()
        yield table
    except InputError as error:
        raise InputError(f"{table.path}: {error}" if table.path else str(error)) from None


def _names(options: Mapping[str, Any], keys: Iterable[str]) -> list[str]:
    """Give the words in some options that may name a column."""
    names: list[str] = []
    for key in keys:
        value = options.get(key)
        if isinstance(value, str):
            names += re.findall(_NAME, value) if key == "formula" else [value]
        elif key == "weight" and isinstance(value, Mapping):
            names += map(str, value.values())
        elif isinstance(value, Iterable) and not isinstance(value, Iterator):
            names += map(str, value)
    return names
