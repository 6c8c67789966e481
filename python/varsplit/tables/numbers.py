"""The one parser of numbers as people spell them.

It knows decimal commas, thousands separators, percent signs, the Unicode minus and words for a
missing value. "1,250" is read by the decimal mark that the rest of its column, or failing that
the other columns, can be seen to use.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from varsplit.errors import InputError
from varsplit.tables.header import CONTROL_CODES

MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "-nan", "+nan", "<na>", "null", "none", "missing"),
    *("-", "--", "–", "—", ".", "#n/a", "#div/0!", "#num!", "#value!"),
)
# The problem of a cell that is no number in any spelling. Any other problem ends a refusal.
TEXT = "text"

_WORDS = {"true": "1", "false": "0"}
_INFINITE = r"[-+]?inf(inity)?"
_SPACES = " \t\r\n\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
_GROUPING = "'’ \u00a0\u2007\u2009\u202f"
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_STRINGS = pd.StringDtype("pyarrow")

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Reading:
    """A column's numbers, NaN where a cell is missing or has one of the ``problems``."""

    numbers: NDArray[np.float64]
    problems: pd.Categorical[str] | None = None


def read_numbers(cells: pd.DataFrame) -> list[NDArray[np.float64]]:
    """Give each column's numbers, with NaN for missing ones. The index holds the row numbers.

    Examples
    --------
    >>> read_numbers(pd.DataFrame({"x": ["1.200,5", "0,25", "n/a"]}))[0].tolist()
    [1200.5, 0.25, nan]
    """
    readings = scan_numbers(cells)
    for (name, column), reading in zip(cells.items(), readings, strict=True):
        if reading.problems is not None:
            first = int(np.argmax(reading.problems.codes >= 0))
            problem = reading.problems[first]
            ending = ", which is not a number." if problem == TEXT else problem
            raise InputError(f'Column "{name}" holds {_cell(column, first)}{ending}')
    return [reading.numbers for reading in readings]


def scan_numbers(cells: pd.DataFrame) -> list[Reading]:
    """Read what can be read, for a caller who may yet leave out the rows that cannot.

    A column's spelling is that of most of its cells, so a summary row does not change it.
    """
    columns = [column for _, column in cells.items()]
    plain = [plain_numbers(column) for column in columns]
    scans = {at: _Scan(columns[at]) for at, numbers in enumerate(plain) if numbers is None}
    if any(scan.mark == "," or scan.has_comma.any() for scan in scans.values()):
        # Beside decimal commas, even "1.250" is in doubt.
        scans |= {
            at: _Scan(column)
            for at, column in enumerate(columns)
            if at not in scans and not pd.api.types.is_numeric_dtype(column)
        }
    marks = {scan.mark for scan in scans.values() if scan.mark and scan.is_numeric}
    table_mark = marks.pop() if len(marks) == 1 else None
    return [
        Reading(numbers) if numbers is not None and at not in scans else scans[at].read(table_mark)
        for at, numbers in enumerate(plain)
    ]


def plain_numbers(column: pd.Series) -> NDArray[np.float64] | None:
    """Give the numbers of a column that holds only such as a program prints, or else None."""
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_complex_dtype(column):
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    try:
        return _floats(_as_text(column))
    except pa.ArrowInvalid:
        return None


def refuse_cells(column: pd.Series, wrong: pd.Series, meaning: str = "a number") -> None:
    if wrong.any():
        first = _cell(column, int(np.argmax(wrong)))
        raise InputError(f'Column "{column.name}" holds {first}, which is not {meaning}.')


class _Scan:
    """Which readings each cell allows: with a decimal point, with a decimal comma, or both."""

    def __init__(self, column: pd.Series) -> None:
        self.column = column
        text = _as_text(column).fillna("").str.replace(CONTROL_CODES, "", regex=True)
        if _mask(text.str.contains("[！-～]")).any():
            text = text.str.translate(_FULL_WIDTH)
        text = text.str.strip(_SPACES).str.lower().str.replace("−", "-")
        self.missing = _mask(text.isin(MISSING))
        self.percent = _mask(text.str.endswith("%"))
        if self.percent.any():
            text = text.str.removesuffix("%").str.rstrip(_SPACES)
        self.point = _mask(text.str.fullmatch(_pattern(".", ",")))
        self.comma = _mask(text.str.fullmatch(_pattern(",", ".")))
        self.word = _mask(text.isin(list(_WORDS)) | text.str.fullmatch(_INFINITE))
        self.has_comma = _mask(text.str.contains(",", regex=False)) & (self.point | self.comma)
        self.text = text.replace(_WORDS) if self.word.any() else text
        self.shows = {".": self.point & ~self.comma, ",": self.comma & ~self.point}
        self.mark = _commonest(self.shows)
        self.is_numeric = 2 * (self.point | self.comma).sum() >= (~self.missing).sum()

    def read(self, table_mark: str | None) -> Reading:
        digits = self.point | self.comma
        problems = {TEXT: ~(digits | self.word | self.missing)}
        mark = self.mark or table_mark
        if self.mark:
            problems[self._beside(self.shows[self.mark], "Use one decimal mark throughout.")] = (
                self.shows["." if self.mark == "," else ","]
            )
        elif not mark:
            problems[
                ", where the comma may mark decimals or thousands. Save the numbers with a "
                "decimal point and no thousands separator."
            ] = self.has_comma
        signs = {"%": digits & self.percent, "none": digits & ~self.percent}
        if sign := _commonest(signs):
            fix = "Put a percent sign on all values or none."
            problems[self._beside(signs[sign], fix)] = digits & ~signs[sign]
        codes = np.select(list(problems.values()), list(range(len(problems))), -1)
        text = self.text.mask(self.missing | (codes >= 0))
        text = text.str.replace(f"[{_GROUPING}{'.' if mark == ',' else ','}]", "", regex=True)
        numbers = _floats(text.str.replace(",", ".")) / np.where(self.percent, 100, 1)
        if (codes < 0).all():
            return Reading(numbers)
        return Reading(numbers, pd.Categorical.from_codes(codes, pd.Index(list(problems))))

    def _beside(self, usual: Mask, fix: str) -> str:
        return f" and {_cell(self.column, int(np.argmax(usual)))}. {fix}"


def _pattern(decimal: str, grouping: str) -> str:
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}([{grouping}{_GROUPING}][0-9]{{3}})+)"
    return f"[-+]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)(e[-+]?[0-9]+)?"


def _commonest(kinds: dict[str, Mask]) -> str | None:
    """Give the kind of most cells, or of the earlier cells in a tie."""
    seen = [kind for kind, cells in kinds.items() if cells.any()]
    return max(seen, key=lambda kind: (kinds[kind].sum(), -kinds[kind].argmax()), default=None)


def _as_text(column: pd.Series) -> pd.Series:
    try:
        return column.astype(_STRINGS)
    except UnicodeError:
        return column.map(ascii).astype(_STRINGS)


def _floats(text: pd.Series) -> NDArray[np.float64]:
    filled = pa.array(text.mask(_mask(text == "")))
    return np.array(filled.cast(pa.float64()).to_numpy(zero_copy_only=False))


def _mask(cells: pd.Series) -> Mask:
    return np.asarray(cells.to_numpy(bool, na_value=False))


def _cell(column: pd.Series, position: int) -> str:
    return f'"{str(column.iloc[position]).strip()}" in row {column.index[position]}'
