"""Feed rows to a predictor, with its own predictions in place of missing measurements."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from varsplit.dynamics.arrays import Array, Mask
from varsplit.dynamics.monitoring.state import State

T = TypeVar("T")

_CHUNK = 2048


def readings(count: int, every: int, window: int) -> Mask:
    """Mark the rows that sensors read: all of the first window, and then every n-th."""
    index = np.arange(count)
    return np.asarray((index < window) | (index % every == 0))


def roll_out[T](
    state: State,
    predict: Callable[[Array, Mask], tuple[Array, T]],
    rows: Array,
    measured: Mask,
    outputs: int,
    lead: int,
) -> Iterator[T]:
    """Call ``predict`` on chunks in which at most the first row lacks its measurement."""
    starts = np.flatnonzero(~measured | (np.arange(len(rows)) % _CHUNK == 0))
    largest = state.array("largest", lambda: np.zeros(outputs))
    for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
        part, read = rows[start:stop].copy(), measured[start:stop]
        if not read[0]:
            # A predictor that feeds on itself must not run away.
            part[0, :outputs] = np.clip(state["pending"][0], -3 * largest, 3 * largest)
        largest[:] = np.maximum(largest, np.abs(part[read, :outputs]).max(axis=0, initial=0))
        prediction, found = predict(part, read)
        state.extended("pending", prediction, lead)
        yield found
