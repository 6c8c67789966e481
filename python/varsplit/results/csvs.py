"""Export tables as CSV files that are safe to open in a spreadsheet."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

# Text that a spreadsheet would take for a formula stands behind an apostrophe.
_SHIELD = re.compile(r"^'(?='*[-=+@\t\r])")


def csv_bytes(table: pd.DataFrame, float_format: Callable[[Any], str] | None = None) -> bytes:
    safe = table.rename(columns=shielded)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).map(shielded)
    return safe.to_csv(index=False, lineterminator="\n", float_format=float_format).encode()


def result_csv_bytes(table: pd.DataFrame) -> bytes:
    """Spell a result's table as R does: TRUE, Inf, and 12 for 12.0."""
    spelt = table.copy()
    for name in table.select_dtypes("bool"):
        spelt[name] = table[name].astype(object).map({True: "TRUE", False: "FALSE"})
    return csv_bytes(spelt, _number)


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0").replace("inf", "Inf")


def shielded(value: object) -> object:
    risky = (
        isinstance(value, str)
        and _SHIELD.match(f"'{value}")
        and not re.fullmatch(r"[-+][0-9.]+", value)
    )
    return f"'{value}" if risky else value


def unshielded(text: str) -> str:
    return _SHIELD.sub("", text)
