"""A function's scores for each test item, as its job stores them. Workers need no pandas."""

import json
import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

ITEMS = "item_scores.json"
# The column of the table of runs that names the metrics which have scores for each item.
PER_ITEM = "scored_by_item"


def split_items(returned: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Give the run's row, with each sequence of scores as its mean, and the artefact to keep.

    Examples
    --------
    >>> split_items({"hit": [1, 0], "weight": [3, 1], "epochs": 7})[0]
    {'hit': 0.75, 'epochs': 7, 'scored_by_item': 'hit'}
    """
    lists = {name: _as_list(value) for name, value in returned.items()}
    columns = {str(name): values for name, values in lists.items() if values is not None}
    if not columns:
        return dict(returned), {}
    if len(lengths := set(map(len, columns.values()))) > 1:
        sizes = {name: len(values) for name, values in columns.items()}
        raise ValueError(f"Scores for each item must be equally many; got {sizes}.")
    count = lengths.pop()
    labels = list(map(str, columns.pop("item", range(1, count + 1))))
    for name, values in columns.items():
        if not all(isinstance(value, Real) for value in values):
            raise TypeError(f'The metric "{name}" must be a number, or one for each test item.')
    columns = {name: list(map(float, values)) for name, values in columns.items()}
    weights = columns.pop("weight", [1.0] * count)
    if not all(0 <= weight < math.inf for weight in weights) or not any(weights):
        raise ValueError('Each "weight" must be 0 or more, and some must be above 0.')
    means = {
        name: sum(w * value for w, value in zip(weights, values, strict=True) if w) / sum(weights)
        for name, values in columns.items()
    }
    row = {
        name: means.get(name, value)
        for name, value in returned.items()
        if name in means or lists[name] is None
    }
    stored = json.dumps({"item": labels, "weight": weights, "scores": columns})
    return row | {PER_ITEM: ", ".join(columns)}, {ITEMS: stored.encode()}


def _as_list(value: Any) -> list[Any] | None:
    """Give a list, tuple, array, tensor or series of several values as a list."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range) and len(value) > 1:
        return [one.item() if hasattr(one, "item") else one for one in value]
    return None
