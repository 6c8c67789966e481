"""What is carried from one chunk of a series to the next: named arrays, which can be saved."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MARKED = "marked "


class State(dict[str, NDArray[Any]]):
    """Arrays by name, each made on first use. The names are part of a saved monitor's format."""

    def array(self, name: str, make: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """Give an array to update in place."""
        if name not in self:
            self[name] = make()
        return self[name]

    def extended(self, name: str, values: NDArray[Any], reach: int) -> NDArray[Any]:
        """Put the ``reach`` values before these in front of them, zeros at first."""
        past = self.array(name, lambda: np.zeros((reach, *values.shape[1:]), values.dtype))
        joined = np.concatenate([past, values])
        self[name] = joined[len(values) :].copy()
        return joined

    def delayed(self, name: str, values: NDArray[Any], delay: int) -> NDArray[Any]:
        return self.extended(name, values, delay)[: len(values)]

    def mark(self, but: tuple[str, ...]) -> None:
        """Keep a copy for `rewind` of all arrays, but those whose names begin so."""
        names = [name for name in self if not name.startswith((_MARKED, *but))]
        self.update({_MARKED + name: self[name].copy() for name in names})

    def rewind(self) -> None:
        for name in [name for name in self if name.startswith(_MARKED)]:
            self[name.removeprefix(_MARKED)] = self.pop(name)

    def learnt(self) -> State:
        """Copy what filters have learnt, which outlasts a record, without its latest values."""
        return State({name: self[name].copy() for name in self if name.startswith("learnt ")})
