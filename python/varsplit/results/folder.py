"""The files of a result folder: make them from a result, and a result from them."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from varsplit.errors import InputError
from varsplit.results import format_1, posterior
from varsplit.results.contents import Contents
from varsplit.results.csvs import result_csv_bytes
from varsplit.results.machine_copy import column_types, parse_tables, tables_json
from varsplit.results.manifest import read_manifest, sha256
from varsplit.results.publish import FolderKind

if TYPE_CHECKING:
    from xarray import DataTree

FORMAT = 2
ABOUT, TABLES, SECTIONS, REPORT = "result.json", "tables.json", "sections.json", "report.pdf"
RESULT_FOLDER = FolderKind("result.sha256", format_1.recognise)

type Posteriors = Mapping[str, Callable[[], "DataTree"]]


def folder_files(result: Contents, posteriors: Posteriors) -> Iterator[tuple[str, bytes]]:
    """Give the name and content of each file but the report."""
    about = {**result.about, "format": FORMAT, "tables": column_types(result.tables)}
    yield ABOUT, json.dumps(about, indent=2, ensure_ascii=False).encode()
    yield TABLES, tables_json(result.tables)
    if result.study_sections:
        yield SECTIONS, json.dumps(result.study_sections).encode()
    for name, table in result.tables.items():
        yield f"{name}.csv", result_csv_bytes(table)
    for method, tree in posteriors.items():
        yield posterior.file_name(method), posterior.netcdf_bytes(tree())


def read_folder(folder: Path) -> tuple[Contents, Posteriors]:
    """Read a folder's tables. Its draws are read, and checked, when they are asked for."""
    with _reading(folder / ABOUT):
        about = json.loads((folder / ABOUT).read_bytes())
        if about["format"] > FORMAT:
            raise InputError(
                f"{folder / ABOUT} has format {about['format']}, and this varsplit reads up to "
                f"{FORMAT}. Upgrade varsplit."
            )
        if any(Path(name).name != name for name in about["tables"]):
            raise ValueError("a table's name leads out of the folder")
    manifest = folder / RESULT_FOLDER.manifest
    if about["format"] == 1 and not manifest.exists():
        return _read_format_1(folder, about)
    with _reading(manifest):
        hashes = read_manifest(manifest)
        if not hashes.keys() >= {ABOUT, TABLES} or not manifest.read_bytes().endswith(b"\n"):
            raise ValueError("the manifest is cut")

    def checked(name: str) -> bytes:
        return _checked(folder / name, hashes[name])

    checked(ABOUT)
    sections = json.loads(checked(SECTIONS)) if SECTIONS in hashes else {}
    posteriors = _posteriors(folder, hashes)
    return Contents(about, parse_tables(checked(TABLES), about["tables"]), sections), posteriors


def _read_format_1(folder: Path, about: dict[str, Any]) -> tuple[Contents, Posteriors]:
    about.pop("checksums", None)
    tables = {}
    for name, types in about["tables"].items():
        with _reading(folder / f"{name}.csv"):
            tables[name] = format_1.read_csv(folder / f"{name}.csv", types)
    with _reading(folder / SECTIONS):
        content = (folder / SECTIONS).read_bytes() if (folder / SECTIONS).exists() else b"{}"
        sections = dict(json.loads(content))
    present = [folder / name for name in format_1.POSTERIORS if (folder / name).is_file()]
    hashes = {path.name: sha256(path.read_bytes()) for path in present}
    return Contents(about, tables, sections), _posteriors(folder, hashes)


def _posteriors(folder: Path, hashes: Mapping[str, str]) -> Posteriors:
    return {
        method: partial(_read_posterior, folder / name, digest)
        for name, digest in hashes.items()
        if (method := posterior.method_of(name)) and (folder / name).exists()
    }


def _read_posterior(path: Path, digest: str) -> DataTree:
    content = _checked(path, digest)
    with _reading(path):
        return posterior.parse_netcdf(content)


def _checked(path: Path, digest: str) -> bytes:
    with _reading(path):
        content = path.read_bytes()
        if sha256(content) != digest:
            raise ValueError("the hash differs")
    return content


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError:
        raise InputError(
            f"{path.parent} is not a whole result folder: {path.name} cannot be read. "
            "Give the folder that an analysis wrote, with all its files."
        ) from None
    except OSError, ValueError, KeyError, TypeError, AttributeError, RuntimeError:
        # Only a whole manifest tells which files a new result may replace.
        manifest = path.with_name(RESULT_FOLDER.manifest)
        where = "" if manifest.is_file() and path != manifest else " into a new folder"
        raise InputError(
            f"{path} has been changed or damaged. Restore it from a copy, or run the analysis "
            f"again{where}."
        ) from None
