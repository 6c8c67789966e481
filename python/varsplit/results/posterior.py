"""Posterior draws in ArviZ's layout."""

from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from varsplit.errors import SetupError

if TYPE_CHECKING:
    from xarray import DataTree

FILES = {"bayes": "posterior.nc", "bayes_pooled": "posterior_pooled.nc"}


def posterior_tree(
    draws: NDArray[np.float64], quantities: Sequence[str], keys: Sequence[str], cells: pd.DataFrame
) -> "DataTree":
    """Label an array of quantities x cells x chains x draws."""
    import xarray as xr

    coords: dict[str, Any] = {
        "chain": np.arange(draws.shape[2]),
        "draw": np.arange(draws.shape[3]),
        "cell": list(keys),
    }
    for name, column in cells.items():
        values = column if pd.api.types.is_float_dtype(column) else column.fillna("")
        # netCDF forbids "/" in a name, and a `by` column may be called "chain".
        label = str(name).replace("/", "_")
        coords[f"by_{label}" if label in coords else label] = ("cell", values.tolist())
    variables = {
        quantity: (("chain", "draw", "cell"), values.transpose(1, 2, 0))
        for quantity, values in zip(quantities, draws, strict=True)
        if not np.isnan(values).all()
    }
    return xr.DataTree.from_dict({"posterior": xr.Dataset(variables, coords)})


def read_posterior(path: Path) -> "DataTree":
    import xarray as xr

    with xr.open_datatree(path, engine="h5netcdf") as tree:
        return tree.load()


def for_arviz(tree: "DataTree") -> Any:
    """Give a DataTree to ArviZ 1 and later, and an InferenceData to earlier versions."""
    try:
        if not version("arviz").startswith("0."):
            return tree
    except PackageNotFoundError:
        raise SetupError("ArviZ is not installed: run pip install arviz.") from None
    import arviz

    return arviz.InferenceData.from_datatree(tree)
