"""Hash input files, and remember what was worked out from them."""

import contextlib
import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from varsplit.errors import InputError
from varsplit.experiment.jobs import digest
from varsplit.files import write_atomically

_LARGE = 100_000_000  # bytes


def content_hash(path: Path, scratch: Path) -> str:
    """Hash a file, or the names and contents of a folder's files.

    A large file is read only when it has changed.
    """
    try:
        if path.is_dir():
            files = [file for file in sorted(path.rglob("*")) if file.is_file()]
            files = [file for file in files if "__pycache__" not in file.parts]
            return digest([(file.relative_to(path), content_hash(file, scratch)) for file in files])
        state = path.stat()
        memo = scratch / f"{digest(path, state.st_size, state.st_mtime_ns, state.st_ctime_ns)}.hash"
        if memo.exists() and len(known := memo.read_text(errors="replace")) == 64:
            return known
        with path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if state.st_size > _LARGE:
        write_atomically(memo, found.encode())
    return found


def remembered(memo: Path, compute: Callable[[], object]) -> Any:
    """Give the JSON data in ``memo``, computing them first if it is absent or damaged."""
    with contextlib.suppress(FileNotFoundError, ValueError):
        return json.loads(memo.read_bytes())
    content = json.dumps(compute())
    write_atomically(memo, content.encode())
    return json.loads(content)
