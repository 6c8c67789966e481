"""Start R inside this process."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from varsplit.errors import SetupError

# Later releases of rpy2 call functions that R has had only since 4.5.
_PINS = '"rpy2==3.6.4" "rpy2-rinterface==3.6.3" "rpy2-robjects==3.6.3"'


@cache
def start_r() -> Any:
    """Start R, once, and give rpy2's low-level interface.

    That starts faster than the high-level one, and has no converters that mangle missing values.
    """
    beside_python = Path(sys.prefix, "lib", "R")
    if beside_python.is_dir():
        os.environ.setdefault("R_HOME", str(beside_python))
    # A logger without any handler prints rpy2's search for R.
    log, quiet = logging.getLogger("rpy2"), logging.NullHandler()
    log.addHandler(quiet)
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except Exception as error:
        raise SetupError(advice(_r_version(), str(error).strip().partition("\n")[0])) from None
    finally:
        log.removeHandler(quiet)
    return rinterface


def advice(r_version: tuple[int, ...] | None, reason: str) -> str:
    """Say how to mend an R that rpy2 could not start."""
    if r_version and r_version >= (4, 2):
        found = ".".join(map(str, r_version))
        if r_version < (4, 5):
            return f"R {found} needs an older rpy2: run pip install {_PINS}."
        return (
            f"rpy2 could not start R {found} ({reason}): run pip install --force-reinstall "
            '--no-cache-dir "rpy2>=3.6.7".'
        )
    return (
        f"Analysis needs R, which did not start ({reason}). "
        "Install R 4.2 or later, or use ./run, which installs it for you."
    )


def _r_version() -> tuple[int, ...] | None:
    home = os.environ.get("R_HOME")
    words = [
        Path(home, "bin", "Rscript") if home else "Rscript",
        "-e",
        "cat(format(getRversion()))",
    ]
    try:
        printed = subprocess.run(words, capture_output=True, text=True, check=True).stdout
        return tuple(map(int, printed.split()[-1].split(".")))
    except OSError, ValueError, IndexError, subprocess.CalledProcessError:
        return None


def package_versions(packages: Iterable[str]) -> dict[str, str]:
    """Give the version of each R package, or say how to install those that are missing."""
    version = start_r().evalr(
        "function(name) if (nzchar(system.file(package = name))) "
        "format(utils::packageVersion(name)) else ''"
    )
    versions = {name: str(version(name)[0]) for name in packages}
    if missing := [name for name, number in versions.items() if not number]:
        names = ", ".join(f'"{name}"' for name in missing)
        raise SetupError(f"R lacks {', '.join(missing)}: in R, run install.packages(c({names})).")
    return versions
