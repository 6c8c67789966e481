"""The largest files that are read. Each is checked before loading, on the unpacked size."""

from varsplit.errors import InputError

MOST_BYTES = 10**9
# R/input_limits.R holds a data frame in R to the same.
MOST_ROWS = 10**7
MOST_COLUMNS = 20_000
# Rows times columns, with the empty cells that a ragged table is padded with.
MOST_VALUES = 2 * 10**8


def check_bytes(count: int) -> None:
    if count > MOST_BYTES:
        raise InputError(
            f"A table can have at most {MOST_BYTES / 1e9:g} GB, unpacked. Save only the columns "
            "that you need, or save it in parts."
        )


def check_shape(rows: int = 0, columns: int = 0) -> None:
    for count, most, what in [
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_VALUES, "values (rows times columns)"),
    ]:
        if count > most:
            raise InputError(
                f"A table can have at most {most:,} {what}, and this has {count:,} or more. "
                "Save only what you need, or save it in parts."
            )
