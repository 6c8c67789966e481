"""Folders of format 1, which have no manifest, and whose CSV files are the tables' only copy."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from varsplit.errors import InputError
from varsplit.results.csvs import unshielded
from varsplit.results.machine_copy import typed_column
from varsplit.tables.header import fold
from varsplit.tables.numbers import read_numbers
from varsplit.tables.read import read_table

_REPORT = re.compile(
    rb">(What the runs show|What the monitor saw|How well the intervals cover|Paired tests"
    rb"|A mixed model|The cheapest design): [^<]*</rdf:li>.*?<xmp:CreatorTool>Typst"
    rb"|<pdf:Keywords>varsplit<"
)
_POSTERIOR = re.compile(rb"\A\x89HDF.*var_(total|train)", re.DOTALL)
POSTERIORS = ("posterior.nc", "posterior_pooled.nc")


def is_report(path: Path) -> bool:
    """Say whether varsplit drew this PDF: by its keyword or, in format 1, by its title."""
    return _holds(path, _REPORT)


def _holds(path: Path, pattern: re.Pattern[bytes]) -> bool:
    return path.is_file() and bool(pattern.search(path.read_bytes()))


def recognise(folder: Path) -> Iterator[str]:
    """Give the names of an earlier result's files. The optional ones are told by their content."""
    try:
        about = json.loads((folder / "result.json").read_bytes())
        tables = [f"{Path(name).name}.csv" for name in about["tables"]]
        if about["format"] != 1:
            return
    except OSError, ValueError, KeyError, TypeError:
        return
    yield from (*tables, "result.json")
    if _holds(folder / "sections.json", re.compile(rb'\A\{"answers": ')):
        yield "sections.json"
    yield from (name for name in POSTERIORS if _holds(folder / name, _POSTERIOR))
    if is_report(folder / "report.pdf"):
        yield "report.pdf"


def read_csv(path: Path, types: Mapping[str, str]) -> pd.DataFrame:
    """Read a table with these columns and R types."""
    cells = read_table(path, types).frame
    cells = cells[(cells != "").any(axis="columns")]
    header = [fold(name) for name in cells.columns]
    columns = {}
    for name, kind in types.items():
        exact = [at for at, typed in enumerate(cells.columns) if unshielded(typed) == name]
        if not exact and header.count(fold(name)) != 1:
            raise InputError(f'{path}: The header must name the column "{name}", once.')
        text = cells.iloc[:, exact[0] if exact else header.index(fold(name))]
        try:
            columns[name] = typed_column(_values(text, kind), kind)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return pd.DataFrame(columns)


def _values(text: pd.Series, kind: str) -> list[object]:
    if kind == "character":
        return [unshielded(cell) or None for cell in text]
    if kind == "logical":
        return [{"true": True, "false": False, "": None}[cell.lower()] for cell in text]
    return list(read_numbers(text.to_frame())[0])
