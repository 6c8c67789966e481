"""Draw a job's data sample: at random, stratified or by group."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from varsplit.errors import InputError


def draw_rows(
    rows: int | ArrayLike,
    amount: object,
    seed: int,
    strata: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> NDArray[np.int64]:
    """Put the units in a random order and take the first, so that one seed's samples are nested.

    Examples
    --------
    >>> labels = np.repeat(["cat", "dog"], [90, 10])
    >>> sorted(labels[draw_rows(100, 10, seed=1, strata=labels)].tolist())[-2:]
    ['cat', 'dog']
    """
    pool = np.arange(int(rows)) if isinstance(rows, Integral) else np.asarray(rows)
    if pool.ndim != 1 or pool.dtype.kind not in "iu" or not len(pool):
        raise InputError("`rows` must be the number of rows, or the row numbers to draw from.")
    unit = np.arange(len(pool)) if groups is None else _codes(groups, "groups", len(pool))
    of_rows = np.zeros_like(unit) if strata is None else _codes(strata, "strata", len(pool))
    stratum = np.zeros(unit.max() + 1, np.int64)
    stratum[unit] = of_rows
    if (stratum[unit] != of_rows).any():
        raise InputError("A group has rows in two strata. Give all its rows one label in `strata`.")
    count = _count(amount, len(stratum), "rows" if groups is None else "groups")
    rng = np.random.default_rng(seed)
    turn = _turns(stratum, rng)[unit]
    return pool[np.argsort(turn, kind="stable")[: (turn < count).sum()]].astype(np.int64)


def _codes(labels: ArrayLike, name: str, count: int) -> NDArray[np.int64]:
    labels = np.asarray(labels)
    if labels.shape != (count,):
        raise InputError(
            f"`{name}` needs one label for each of the {count:,} rows; got shape {labels.shape}."
        )
    # As text, labels of mixed types can be sorted, and the missing ones are one label.
    return np.unique(labels.astype(str) if labels.dtype == object else labels, return_inverse=True)[
        1
    ]


def _count(amount: object, available: int, units: str) -> int:
    match amount:
        case None | "all":
            return available
        case int() if 1 <= amount <= available:
            return amount
        case float() if 0 < amount <= 1:
            return max(1, round(amount * available))
    raise InputError(
        f'An amount must be from 1 to {available:,} {units}, a share such as 0.1, or "all"; '
        f"got {amount!r}."
    )


def _turns(stratum: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
    """Give each unit's place in a random order, along which each stratum is evenly spread."""
    sizes = np.bincount(stratum)
    shuffled = rng.permutation(len(stratum))
    place = np.argsort(shuffled[np.argsort(stratum[shuffled], kind="stable")])
    rank = place - (sizes.cumsum() - sizes)[stratum]
    return np.argsort(np.argsort((rank + rng.random(len(sizes))[stratum]) / sizes[stratum]))
