"""Read a result folder. R writes it; reading needs no R."""

import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from varsplit.errors import InputError

FORMAT = 1
ABOUT = "result.json"
# A study's own part of the report: answers and cautions for page one, and blocks.
SECTIONS = "sections.json"

_DTYPES = {"character": "str", "double": "float64", "integer": "Int64", "logical": "boolean"}
# R's writer shields text that a spreadsheet would take for a formula.
_SHIELD = re.compile(r"^'(?='*[-=+@\t\r])")


def _shielded(value: object) -> object:
    risky = (
        isinstance(value, str)
        and _SHIELD.match(f"'{value}")
        and not re.fullmatch(r"[-+][0-9.]+", value)
    )
    return f"'{value}" if risky else value


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Write a table that R does not make, such as that of the runs, as R's writer would."""
    safe = table.rename(columns=_shielded)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).map(_shielded)
    return safe.to_csv(index=False, lineterminator="\n").encode()


def with_tables(
    about: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]
) -> tuple[dict[str, Any], dict[str, pd.DataFrame], dict[str, bytes]]:
    """Give a folder's description with more tables, those as they will be read, and the files."""
    kinds = {"f": "double", "i": "integer", "b": "logical"}
    types = {
        name: {key: kinds.get(dtype.kind, "character") for key, dtype in table.dtypes.items()}
        for name, table in tables.items()
    }
    about = {**about, "tables": {**about["tables"], **types}}
    files = {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
    read = {name: _read_csv(files[f"{name}.csv"], types[name]) for name in tables}
    return about, read, {**files, ABOUT: json.dumps(about, indent=2).encode()}


def read_folder(folder: Path) -> tuple[dict[str, Any], dict[str, pd.DataFrame], dict[str, bytes]]:
    """Give the folder's description, its tables, and the bytes of their files."""
    name = ABOUT
    try:
        files = {name: (folder / name).read_bytes()}
        about = json.loads(files[name])
        if about["format"] > FORMAT:
            raise InputError(
                f"{folder} has format {about['format']}, and this varsplit reads up to {FORMAT}. "
                "Upgrade varsplit."
            )
        tables = {}
        for table, types in about["tables"].items():
            name = f"{Path(table).name}.csv"
            files[name] = (folder / name).read_bytes()
            tables[table] = _read_csv(files[name], types)
        name = SECTIONS
        if (folder / name).exists():
            files[name] = (folder / name).read_bytes()
            json.loads(files[name])
    except InputError:
        raise
    except OSError:
        raise InputError(
            f"{folder} is not a whole result folder: {name} cannot be read. "
            "Give the folder that an analysis wrote."
        ) from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(
            f"{folder / name} has been changed or damaged. Run the analysis again."
        ) from None
    return about, tables, files


def _read_csv(content: bytes, types: Mapping[Any, str]) -> pd.DataFrame:
    table = pd.read_csv(
        io.BytesIO(content),
        dtype={index: _DTYPES[kind] for index, kind in enumerate(types.values())},
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
    ).rename(columns=lambda name: _SHIELD.sub("", name))
    if list(table.columns) != list(types):
        raise ValueError("unexpected columns")
    for name, kind in types.items():
        if kind == "character" and table[name].str.startswith("'").any():
            table[name] = table[name].str.replace(_SHIELD, "", regex=True)
    return table
