"""Turn a user's bytes into text."""

import math

import numpy as np
from charset_normalizer import CharsetMatch, from_bytes

from varsplit.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# The library's own default. Other scripts' code pages read as cp1252 too, but as a mess.
_MOST_MESS = 0.2
NOT_TEXT = "This is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."


def decode(content: bytes) -> str:
    r"""Give the text of a file, without its byte-order mark.

    Examples
    --------
    >>> decode(b"model,note\nResNet,5 \xb5s\n")
    'model,note\nResNet,5 µs\n'
    """
    text = str(_match(content))
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"Line {line} has a zero byte, as damaged files do. {NOT_TEXT}")
    return text


def encoding_of(sample: bytes) -> str:
    """Name the encoding of a file that is too large to hold."""
    return _match(sample).encoding.replace("utf_8", "utf_8_sig")


def count(block: bytes, character: str) -> int:
    """Count an ASCII character, several times as fast as ``bytes.count``."""
    if character.encode() not in block:
        return 0
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _match(content: bytes) -> CharsetMatch:
    # The library ranks by likeness to prose, which a table lacks: its best() takes some valid
    # UTF-8 for cp1252. So it is asked for all that fit, and our order decides.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos >= _MOST_MESS):
        raise InputError(NOT_TEXT)
    return match
