"""What passes between the caller and R's process, which loads neither numpy nor pandas."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Doubles:
    """Numbers, as native 8-byte floats."""

    content: bytes


@dataclass(frozen=True)
class Labels:
    """Text, as each row's position among the distinct labels: from 1, and NaN if missing."""

    levels: list[str]
    positions: Doubles
    factor: bool


@dataclass(frozen=True)
class Frame:
    """A data frame. ``source`` holds its file's name, hash and row numbers."""

    names: list[str]
    columns: list[Doubles | Labels]
    source: dict[str, object] | None = None


@dataclass(frozen=True)
class Draws:
    """One method's draws, of the shape quantities x cells x chains x draws."""

    values: Doubles
    shape: list[int]
    quantities: list[str]
    keys: list[str]
    design_rows: list[int]


@dataclass(frozen=True)
class Answer:
    """A verb's result: result.json, tables.json, the draws, and what a formula was fitted to."""

    about: bytes
    tables: bytes
    draws: dict[str, Draws]
    formula: str
    frames: dict[str, Frame]
