"""Read a result folder. R writes it; reading needs no R."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from varsplit.errors import InputError
from varsplit.results.csvs import checksum, csv_bytes, read_csv

FORMAT = 1
ABOUT = "result.json"
# A study's own part of the report: answers and cautions for page one, and blocks.
SECTIONS = "sections.json"


def with_tables(
    about: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]
) -> tuple[dict[str, Any], dict[str, pd.DataFrame], dict[str, bytes]]:
    """Give a folder's description with more tables, those as they will be read, and the files."""
    kinds = {"f": "double", "i": "integer", "b": "logical"}
    types = {
        name: {key: kinds.get(dtype.kind, "character") for key, dtype in table.dtypes.items()}
        for name, table in tables.items()
    }
    files = {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
    read = {name: read_csv(files[f"{name}.csv"], types[name], {}) for name in tables}
    sums = {
        name: {key: checksum(column) for key, column in table.items()}
        for name, table in read.items()
    }
    about = {**about, "tables": about["tables"] | types, "checksums": about["checksums"] | sums}
    return about, read, {**files, ABOUT: json.dumps(about, indent=2).encode()}


def read_folder(folder: Path) -> tuple[dict[str, Any], dict[str, pd.DataFrame], dict[str, bytes]]:
    """Give the folder's description, its tables, and the bytes of their files."""
    name = ABOUT
    try:
        files = {name: (folder / name).read_bytes()}
        about = json.loads(files[name])
        if about["format"] > FORMAT:
            raise InputError(
                f"It has format {about['format']}, and this varsplit reads up to {FORMAT}. "
                "Upgrade varsplit."
            )
        sums = about.setdefault("checksums", {})
        tables = {}
        for table, types in about["tables"].items():
            name = f"{Path(table).name}.csv"
            files[name] = (folder / name).read_bytes()
            tables[table] = read_csv(files[name], types, sums.get(table, {}))
        name = SECTIONS
        if (folder / name).exists():
            files[name] = (folder / name).read_bytes()
            json.loads(files[name])
    except InputError as error:
        if name == ABOUT:
            raise InputError(f"{folder / name}: {error}") from None
        raise InputError(
            f"{folder / name} has been changed. {error} Undo the change, or run the analysis again."
        ) from None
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
