"""Call the R package's code through rpy2.

The sources are read into a private environment, so the R package need not be installed and the
user's own R session is left alone. Only rpy2's low-level interface is used: it starts faster,
and has no converters that mangle missing values or vanish in other threads.
"""

import logging
import os
import sys
import threading
from collections.abc import Iterable, Mapping
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from varsplit.bundled import bundled
from varsplit.errors import InputError, SetupError
from varsplit.tables.read import Table

R_PACKAGES = ("digest", "glue", "jsonlite", "posterior", "utf8", "withr")

# R can do one thing at a time.
lock = threading.RLock()

# Left to itself, R byte-compiles most of the package as it runs, which takes longer than it
# saves. Only the inner loops repay it.
_COMPILED = ("grouped.R", "likelihood.R", "pooled_sampler.R")

_LOADER = """
function(files, compiled) {
  package <- new.env(parent = asNamespace("stats"))
  for (file in files) for (code in parse(file, keep.source = FALSE)) {
    eval(if (any(endsWith(file, compiled))) compiler::compile(code, package) else code, package)
  }
  function(name, arguments) {
    jit <- compiler::enableJIT(0)
    on.exit(compiler::enableJIT(jit))
    tryCatch(list(do.call(package[[name]], arguments)), varsplit_input_error = conditionMessage)
  }
}
"""


@cache
def start_r() -> Any:
    """Start R, once, and give rpy2's low-level interface."""
    own = Path(sys.prefix, "lib", "R")
    if own.is_dir():
        os.environ.setdefault("R_HOME", str(own))
    # R otherwise searches a list for each object that Python lets go, and pymer4 holds many.
    os.environ.setdefault("R_HASH_PRECIOUS", "1")
    # A logger without any handler prints rpy2's search for R.
    log, quiet = logging.getLogger("rpy2"), logging.NullHandler()
    log.addHandler(quiet)
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except Exception as error:
        raise SetupError(
            f"Analysis needs R, which did not start ({str(error).strip().splitlines()[0]}). "
            "Install R 4.2 or later, or use ./run, which installs it for you."
        ) from error
    finally:
        log.removeHandler(quiet)
    return rinterface


def r_package_version(name: str) -> str | None:
    with lock:
        versions = start_r().evalr(
            "function(name) if (nzchar(system.file(package = name))) "
            "format(utils::packageVersion(name)) else character()"
        )(name)
        return str(versions[0]) if len(versions) else None


def install_command(packages: Iterable[str]) -> str:
    names = ", ".join(f'"{name}"' for name in packages)
    return f"in R, run install.packages(c({names}))"


def require_r_packages(packages: Iterable[str]) -> None:
    missing = [name for name in packages if r_package_version(name) is None]
    if missing:
        raise SetupError(f"R lacks {', '.join(missing)}: {install_command(missing)}.")


@cache
def _dispatcher() -> Any:
    require_r_packages(R_PACKAGES)
    # package.R holds only the installed package's imports.
    files = [str(file) for file in bundled("R").glob("*.R") if file.name != "package.R"]
    return start_r().evalr(_LOADER)(_to_r(sorted(files)), _to_r(_COMPILED))


def call(name: str, /, *arguments: object, **options: object) -> Any:
    """Call a function of the R package. Options that are None keep R's defaults."""
    given = {key: value for key, value in options.items() if value is not None}
    with lock:
        values = _named_list([""] * len(arguments) + list(given), [*arguments, *given.values()])
        answer = _dispatcher()(name, values)
        if isinstance(answer, start_r().StrSexpVector):
            raise InputError(answer[0])
        return answer[0]


def _to_r(value: object) -> Any:
    r = start_r()
    match value:
        case r.Sexp():
            return value
        case None:
            return r.NULL
        case bool() | np.bool_():
            return r.BoolSexpVector([bool(value)])
        case Real():
            return r.FloatSexpVector([float(value)])
        case str() | Path():
            return r.StrSexpVector([str(value)])
        case Table():
            return _table_to_r(value)
        case Mapping():
            return _named_list([str(key) for key in value], value.values())
        case Iterable():
            return r.StrSexpVector([str(item) for item in value])
    raise InputError(f"{value!r} is not a name, a number or a list of names.")


def _named_list(names: list[str], values: Iterable[object]) -> Any:
    r = start_r()
    items = r.ListSexpVector([_to_r(value) for value in values])
    return r.baseenv["names<-"](items, r.StrSexpVector(names))


def _table_to_r(table: Table) -> Any:
    r = start_r()
    names = [str(name) for name in table.frame.columns]
    columns = _named_list(names, [_column_to_r(column) for _, column in table.frame.items()])
    frame = r.baseenv["list2DF"](columns)
    if table.path is None:
        return frame
    source = {"name": table.path.name, "sha256": table.sha256, "rows": _doubles(table.frame.index)}
    return r.baseenv["attr<-"](frame, "varsplit_source", _to_r(source))


def _column_to_r(column: pd.Series) -> Any:
    if pd.api.types.is_float_dtype(column):
        return _doubles(column.to_numpy(np.float64, na_value=np.nan))
    # All else goes as text: R's integers are too small for seeds, and its doubles round them.
    r = start_r()
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    try:
        codes, labels = (
            (column.cat.codes, column.cat.categories) if categorical else column.factorize()
        )
    except (TypeError, NotImplementedError):
        codes, labels = column.map(str).factorize()
    levels = _strings(labels.tolist())
    positions = _doubles(np.where(np.asarray(codes) < 0, np.nan, np.asarray(codes, np.float64) + 1))
    text = r.baseenv["["](levels, positions)
    return r.baseenv["factor"](text, r.baseenv["unique"](levels)) if categorical else text


def _strings(values: Iterable[object]) -> Any:
    """Pass many labels as one block of bytes. rpy2 would make several calls for each."""
    r = start_r()
    texts = [str(value).replace("\0", "") for value in values]
    block = np.frombuffer(bytearray("\0".join(texts) + "\0", "utf-8"), np.uint8)
    strings = r.baseenv["readBin"](
        r.ByteSexpVector.from_memoryview(block.data), "character", len(texts)
    )
    return r.baseenv["Encoding<-"](strings, "UTF-8")


def _doubles(values: Any) -> Any:
    array = np.array(values, dtype=np.float64)
    vector = start_r().FloatSexpVector
    return vector.from_memoryview(array.data) if len(array) else vector([])
