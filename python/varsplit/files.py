"""Write a file so that it is whole or absent, whatever happens on the way."""

import contextlib
import os
import platform
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import psutil

from varsplit.errors import InputError

# R's save_results() gives its unfinished work the same kind of name.
_PARTIAL = re.compile(r"\.varsplit-(?P<host>.*)-(?P<pid>\d+)-[0-9a-f]+\.partial")
_DAY = 86_400


def partial_path(folder: Path) -> Path:
    """Give a new name for unfinished work, which says whose it is."""
    return folder / f".varsplit-{platform.node()}-{os.getpid()}-{uuid.uuid4().hex}.partial"


def clear_leftovers(folder: Path) -> None:
    """Remove the unfinished work of writers that were killed."""
    for path in folder.glob(".varsplit-*.partial"):
        if writer := _PARTIAL.fullmatch(path.name):
            with contextlib.suppress(OSError):
                if _is_abandoned(path, writer["host"], int(writer["pid"])):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()


def _is_abandoned(path: Path, host: str, pid: int) -> bool:
    if host != platform.node():
        return time.time() - path.stat().st_mtime > _DAY
    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


# A run store's folder is too large to list for every file.
_clear_leftovers_once = cache(clear_leftovers)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which becomes ``path`` if the block ends well."""
    partial = partial_path(path.parent)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _clear_leftovers_once(path.parent.absolute())
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
