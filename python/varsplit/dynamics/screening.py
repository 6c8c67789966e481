"""Tell a wild reading from a real change, by what the next readings do.

A small filter of its own predicts each reading. After one far from that prediction, it feeds on
itself. If two readings in a row soon return to its course, those before were wild. A structure
that has really been struck or changed may cross that course, but does not stay on it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsplit.dynamics.feeding import Mask
from varsplit.dynamics.filters import RIDGE, eliminate, rotate_in
from varsplit.dynamics.kernel import kernel
from varsplit.dynamics.state import State
from varsplit.dynamics.structures import Array

LONGEST = 5  # doubt, in rows: up to 4 wild ones, and the first to return
_ORDER, _FORGETTING, _FADING = 8, 0.998, 0.97
_FAR = 10.0  # recent RMS errors


class Screened(NamedTuple):
    """By row: whether a doubt begins, and the length of one that ends in wild readings.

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
            state.array("screen doubt", lambda: np.zeros(3)),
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
    length, jump, was_back = int(doubt[0]), doubt[1], bool(doubt[2])
    for t in range(steps):
        row[0], row[1:size], row[size:] = 1, course[::-1].ravel(), 0
        regressors = row[:size].copy()
        leverage = eliminate(upper, diagonal, row, 0, size)
        predicted, read = course[-1, :count] - row[size:], mended[t, :count]
        squares = (read - predicted) ** 2 / (1 + leverage)
        distance = np.sqrt((squares / np.maximum(variance, usual)).max()) if known[t] else 0.0
        # A course that feeds on itself drifts, so the distance need only fall sharply.
        near = min(max(_FAR * length, 0.05 * jump), 0.25 * jump)
        is_back = length > 0 and known[t] and distance < near
        if not length and distance > _FAR:
            doubted[t], length, jump = True, 1, distance
        elif is_back and was_back:
            wild[t], length = length, 0
        elif length == LONGEST:
            course[:], length = rows[t : t + _ORDER], 0
            variance[:] = np.maximum(variance, squares)
        elif length:
            length += 1
        elif known[t]:
            row[:size], row[size:] = regressors, read - course[-1, :count]
            rotate_in(upper, diagonal, row, _FORGETTING, ridge)
            variance += (1 - _FADING) * (squares - variance)
        if length and not is_back:
            read[:] = predicted
        was_back = is_back
        course[:-1] = course[1:]
        course[-1] = mended[t]
    doubt[0], doubt[1], doubt[2] = length, jump, was_back
    return doubted, wild, mended
