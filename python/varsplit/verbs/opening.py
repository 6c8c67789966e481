"""Open the table that a verb is given."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from varsplit.errors import InputError
from varsplit.tables.read import Table, TableLike, read_table


@contextmanager
def opened(source: TableLike, options: Mapping[str, Any]) -> Iterator[Table]:
    """Read the table that ``options`` speak of, and put its file's name on any refusal."""
    wanted = ["model", "amount", "sample", "init"]
    for value in options.values():
        values = value if isinstance(value, list | tuple) else [value]
        wanted += [name for name in values if isinstance(name, str)]
    table = read_table(source, wanted)
    try:
        yield table
    except InputError as error:
        raise InputError(f"{table.path}: {error}" if table.path else str(error)) from None
