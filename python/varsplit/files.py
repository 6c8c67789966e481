"""Write a file so that it is whole or absent, whatever happens on the way."""

import contextlib
import os
import uuid
from pathlib import Path

from varsplit.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
