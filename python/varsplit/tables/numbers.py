"""Read the numbers in a table's cells, whichever decimal mark they have."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from varsplit.errors import InputError

MISSING = ("", "nan", "na", "n/a", "null", "none", "#n/a")


def read_numbers(cells: pd.DataFrame) -> list[NDArray[np.float64]]:
    """Give each column's numbers, with NaN for missing ones. The index holds the row numbers.

    Examples
    --------
    >>> read_numbers(pd.DataFrame({"x": ["1.200,5", "0,25", "n/a"]}))[0].tolist()
    [1200.5, 0.25, nan]
    """
    try:
        return [_plain(column) for _, column in cells.items()]
    except (ValueError, TypeError, NotImplementedError):
        text = _with_decimal_points(cells.astype(str).apply(lambda column: column.str.strip()))
    columns = []
    for (_, typed), (_, column) in zip(cells.items(), text.items(), strict=True):
        values = pd.to_numeric(column, errors="coerce")
        wrong = values.isna() & ~column.fillna("").str.lower().isin(MISSING)
        refuse_cells(typed, wrong)
        columns.append(values.to_numpy(float))
    return columns


def refuse_cells(column: pd.Series, wrong: pd.Series, meaning: str = "a number") -> None:
    if wrong.any():
        raise InputError(
            f'Column "{column.name}" holds "{column[wrong].iloc[0]}" in row {wrong.idxmax()}, '
            f"which is not {meaning}."
        )


def _plain(column: pd.Series) -> NDArray[np.float64]:
    return np.asarray(column.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan))


def _with_decimal_points(text: pd.DataFrame) -> pd.DataFrame:
    def replaced(cells: pd.DataFrame, old: str, new: str) -> pd.DataFrame:
        return pd.DataFrame(cells.apply(lambda column: column.str.replace(old, new)))

    def holding(part: str) -> pd.Series:
        columns: list[pd.Series] = [
            column[column.str.contains(part, regex=False, na=False)] for _, column in text.items()
        ]
        return pd.Series(pd.concat(columns))

    if len(holding("−")):
        text = replaced(text, "−", "-")
    with_comma = holding(",")
    if with_comma.empty:
        return text
    if with_comma.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?").all():
        if not with_comma.str.contains(".", regex=False).any():
            raise InputError(
                f'The comma in "{with_comma.iloc[0]}" may mark decimals or thousands. Save the '
                "numbers with a decimal point and no thousands separator."
            )
        return replaced(text, ",", "")
    points = holding(".")
    if not points.str.fullmatch(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?").all():
        raise InputError("The numbers mix decimal points and commas. Use one throughout.")
    return replaced(replaced(text, ".", ""), ",", ".")
