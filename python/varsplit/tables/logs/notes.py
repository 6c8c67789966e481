"""Word what was matched and what was left out."""

import re
from collections.abc import Iterable

from varsplit.tables.header import CONTROL_CODES


def quoted(text: object) -> str:
    return f'"{re.sub(CONTROL_CODES, "", str(text))}"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listing(names: Iterable[object], most: int = 5) -> str:
    """Name the first few.

    Examples
    --------
    >>> listing("abcd", most=2)
    '"a", "b" and 2 more'
    """
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(map(quoted, distinct[:most]))
    return shown if len(distinct) <= most else f"{shown} and {len(distinct) - most:,} more"
