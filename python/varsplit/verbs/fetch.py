"""Run one of R's verbs on a user's table, and bring its result back.

Tables come back the way they come off disk, through the result folder, so there is one writer
and one reader, and Python's tables are R's to the last digit.
"""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from varsplit.rbridge.bridge import call, lock
from varsplit.results import posterior
from varsplit.results.folder import read_folder
from varsplit.tables.read import TableLike
from varsplit.verbs.opening import opened
from varsplit.verbs.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from xarray import DataTree


def run_verb(verb: str, source: TableLike | None, options: Mapping[str, Any]) -> Result:
    if source is None:
        return fetch(call(verb, None, **options))
    with opened(source, options) as table:
        return fetch(call(verb, table, **options))


def fetch(r_result: Any, models: Mapping[str, Any] | None = None) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        call("write_folder", r_result, folder)
        about, tables, files = read_folder(Path(folder))
    posteriors = {}
    if about["kind"] == "analysis":
        cells = tables["design"][[*about["by"], "metric", "model", "amount"]]
        posteriors = dict(_posteriors(r_result, cells))
    return Result(about, tables, files, posteriors, models or {})


def _posteriors(
    r_result: Any, cells: "pd.DataFrame"
) -> Iterator[tuple[str, Callable[[], "DataTree"]]]:
    for method in posterior.FILES:
        with lock:
            draws, rows, keys, quantities, shape = call("stacked_draws", r_result, method)
            if len(rows) == 0:
                continue
            # R's arrays are column-major, so their dimensions read backwards.
            values = np.array(draws.memoryview()).reshape([int(size) for size in shape][::-1])
            own = cells.iloc[[row - 1 for row in rows]]
            tree = partial(posterior.posterior_tree, values, list(quantities), list(keys), own)
        yield method, tree
