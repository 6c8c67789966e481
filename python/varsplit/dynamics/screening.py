"""Tell a wild reading from a real change, by what the next readings do.

A small filter of its own predicts each reading. After one far from that prediction, it feeds on
itself. If the readings soon return to its course, those between were wild: a structure that has
really been struck or changed does not return.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsplit.dynamics.feeding import Mask
from varsplit.dynamics.filters import RIDGE, eliminate, rotate_in
from varsplit.dynamics.kernel import kernel
from varsplit.dynamics.state import State
from varsplit.dynamics.structures import Array

LONGEST = 4  # run of wild readings
_ORDER, _FORGETTING, _FADING = 8, 0.998, 0.97
_FAR = 10.0  # recent RMS errors


class Screened(NamedTuple):
    """By row: whether a doubt begins, and how many rows just before have proved wild.

    ``mended`` are the rows, with predictions in place of the readings in doubt.
    """

    doubted: Mask
    wild: NDArray[np.int64]
    mended: Array


def screen(state: State, rows: Array, known: Mask, usual: Array) -> Screened:
    """Screen scaled rows. No error counts as far unless it is so by the ``usual`` variances too."""
    size, ridge = _ORDER * rows.shape[1] + 1, RIDGE * usual.mean()
    begun = state.delayed("screen begun", np.ones(len(rows), bool), _ORDER)
    return Screened(
        *_screen(
            state.array("learnt screen U", lambda: np.zeros((size, size + len(usual)))),
            state.array("learnt screen D", lambda: np.full(size, ridge)),
            state.array("screen variance", usual.copy),
            state.array("screen doubt", lambda: np.zeros(2)),
            state.array("screen course", lambda: np.zeros((_ORDER, rows.shape[1]))),
            state.extended("screen rows", rows, _ORDER),
            known & begun,
            usual,
            ridge,
        )
    )


@kernel
def _screen(
    upper: Array,
    diagonal: Array,
    variance: Array,
    doubt: Array,
    course: Array,
    rows: Array,
    known: Mask,
    usual: Array,
    ridge: float,
) -> tuple[Mask, NDArray[np.int64], Array]:
    steps, size, count = len(known), len(diagonal), len(usual)
    doubted, wild = np.zeros(steps, np.bool_), np.zeros(steps, np.int64)
    mended, row = rows[_ORDER:].copy(), np.empty(size + count)
    length, farthest = int(doubt[0]), doubt[1]
    for t in range(steps):
        row[0], row[1:size], row[size:] = 1, course[::-1].ravel(), 0
        regressors = row[:size].copy()
        leverage = eliminate(upper, diagonal, row, 0, size)
        predicted, read = course[-1, :count] - row[size:], mended[t, :count]
        squares = (read - predicted) ** 2 / (1 + leverage)
        distance = np.sqrt((squares / np.maximum(variance, usual)).max()) if known[t] else 0.0
        if not length and distance > _FAR:
            doubted[t], length, farthest = True, 1, distance
        elif length and known[t] and _has_returned(distance, farthest, length):
            wild[t], length = length, 0
        elif length == LONGEST:
            course[:], length = rows[t : t + _ORDER], 0
            variance[:] = np.maximum(variance, squares)
        elif length:
            length, farthest = length + 1, max(farthest, distance)
        elif known[t]:
            row[:size], row[size:] = regressors, read - course[-1, :count]
            rotate_in(upper, diagonal, row, _FORGETTING, ridge)
            variance += (1 - _FADING) * (squares - variance)
        if length:
            read[:] = predicted
        course[:-1] = course[1:]
        course[-1] = mended[t]
    doubt[0], doubt[1] = length, farthest
    return doubted, wild, mended


@kernel
def _has_returned(distance: float, farthest: float, length: int) -> bool:
    """Allow for the drift of a course that feeds on itself, but ask for a sharp fall."""
    return distance < min(max(_FAR * length, 0.05 * farthest), 0.25 * farthest)
