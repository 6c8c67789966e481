"""Patterns such as ``{model}-s{init}``, which take labels out of paths, cells and column names."""

import re
from dataclasses import dataclass

from varsplit.errors import InputError
from varsplit.tables.logs.notes import quoted

_TOKEN = re.compile(r"(\{\{|\}\}|\{[^{}]*\}|\*\*/|\*+|[{}])")
_FIELD = re.compile(r"\{(?P<name>[^\W\d]\w*)(?::(?P<kind>[dw]))?\}")
_KINDS = {"d": r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?", "w": r"[^\W_]+"}
# Where a name fits in two ways, the one that gives these a number is meant.
_NUMBERED = ("init", "seed", "sample", "fold", "amount")


@dataclass(frozen=True)
class Pattern:
    """Text with ``{fields}``, and ``*`` for what does not matter.

    Examples
    --------
    >>> Pattern.of("{model}-s{init}").match("vit-small-s3")
    {'model': 'vit-small', 'init': '3'}
    """

    text: str
    fields: tuple[str, ...]
    # Pairs that match greedily and lazily. They agree only if there is one way to match.
    readings: tuple[tuple[re.Pattern[str], re.Pattern[str]], ...]

    @classmethod
    def of(cls, text: str, *, path: bool = False) -> Pattern:
        """Compile a pattern. In a ``path``, only ``**/`` reaches across folders."""
        letter = "[^/]" if path else "."
        readings = tuple(
            (_compile(text, letter, "", numbered), _compile(text, letter, "?", numbered))
            for numbered in ((), _NUMBERED)
        )
        return cls(text, tuple(readings[0][0].groupindex), readings)

    def match(self, name: str) -> dict[str, str] | None:
        """Give the fields' values, or None if the name does not fit."""
        ways = []
        for greedy, lazy in self.readings:
            first, second = greedy.fullmatch(name), lazy.fullmatch(name)
            if first is None or second is None:
                break
            if first.groupdict() == second.groupdict():
                return first.groupdict()
            ways = [first.groupdict(), second.groupdict()]
        if not ways:
            return None
        field = next(field for field in self.fields if ways[0][field] != ways[1][field])
        raise InputError(
            f"{quoted(name)} fits {quoted(self.text)} in two ways: {field} may be "
            f"{quoted(ways[0][field])} or {quoted(ways[1][field])}. Write a field as {{name:d}} "
            "if it is a number, or as {name:w} if it has only letters and digits."
        )


def is_literal(text: str) -> bool:
    return not _TOKEN.search(text)


def _compile(text: str, letter: str, lazy: str, numbered: tuple[str, ...]) -> re.Pattern[str]:
    parts: list[str] = []
    seen: set[str] = set()
    for at, token in enumerate(_TOKEN.split(text)):
        if at % 2 == 0 or token in ("{{", "}}"):
            parts.append(re.escape(token[: 1 if at % 2 else None]))
        elif token == "**/":
            parts.append(f"(?:[^/]+/)*{lazy}")
        elif token.startswith("*") or token == "{}":
            parts.append(f"{letter}*{lazy}")
        elif (field := _FIELD.fullmatch(token)) is None:
            raise InputError(
                f"The pattern {quoted(text)} has {quoted(token)}, which is no field. Write "
                "{name}, {name:d} or {name:w}, and double a brace that is only text."
            )
        elif (name := field["name"]) in seen:
            parts.append(f"(?P={name})")
        else:
            seen.add(name)
            kind = field["kind"] or ("d" if name in numbered else "")
            parts.append(f"(?P<{name}>{_KINDS.get(kind, f'{letter}+')}{lazy})")
    return re.compile("".join(parts), re.DOTALL)
