"""The record of the files that varsplit wrote in a folder, in the format of sha256sum."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

_LINE = re.compile(r"^([0-9a-f]{64})  ([^/\\\r\n]+)$", re.MULTILINE)


def read_manifest(path: Path) -> dict[str, str]:
    """Give each file's hash by its name. No name leads out of the folder."""
    text = path.read_text(encoding="utf-8", errors="replace")
    return {name: digest for digest, name in _LINE.findall(text)}


def manifest_bytes(hashes: Mapping[str, str]) -> bytes:
    return "".join(f"{digest}  {name}\n" for name, digest in hashes.items()).encode()


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
