"""What is carried from one stretch of a series to the next: named arrays, which can be saved."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


class State(dict[str, NDArray[Any]]):
    """Arrays by name, each made on first use."""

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

    def learnt(self) -> "State":
        """Copy what filters have learnt, which outlasts a record, without its latest values."""
        return State({name: self[name].copy() for name in self if name.startswith("learnt ")})
