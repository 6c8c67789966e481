"""The user's own lme4 formula, fitted through pymer4."""

import contextlib
import io
import re
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

from varsplit.errors import InputError, SetupError
from varsplit.rbridge.bridge import call, lock, require_r_packages, start_r
from varsplit.tables.read import Table, TableLike
from varsplit.verbs.fetch import fetch
from varsplit.verbs.opening import opened
from varsplit.verbs.result import Result

PYTHON_PACKAGES = ("pymer4", "formulae", "great_tables", "polars", "sklearn")
R_PACKAGES = (
    *("lme4", "lmerTest", "emmeans", "broom", "broom.mixed", "insight", "parameters"),
    *("performance", "report", "tibble", "boot"),
)


def mixed_model(
    runs: TableLike,
    formula: str,
    *,
    by: str | Sequence[str] | None = None,
    factors: str | Sequence[str] | None = None,
    level: float = 0.9,
) -> Result:
    """Fit an lme4 formula by REML, with its ANOVA and marginal means.

    Such a model has one residual variance for all cells. `analyze` does not assume that.

    Parameters
    ----------
    runs : DataFrame or path
        The table, as for `analyze`.
    formula : str
        With at least one random effect. It is run as R code. Put odd names in backticks.
    by : str or sequence of str, optional
        Columns whose groups are fitted apart.
    factors : str or sequence of str, optional
        Numeric columns to take as categories, with levels in numeric order. Text, grouping
        columns, and columns named model, amount, sample or init are so already, unless the
        formula computes with them, as in ``log(amount)``.
    level : float
        The level of all intervals.

    Returns
    -------
    Result
        With the tables ``anova``, ``marginal_means``, ``coefficients`` and ``variances``, and
        the pymer4 models in ``models``.

    Examples
    --------
    >>> import varsplit
    >>> fit = mixed_model(varsplit.example_table(), "f1 ~ model * amount + (1 | amount:sample)")
    >>> fit.anova.term.tolist()
    ['model', 'amount', 'model:amount']
    """
    with opened(runs, {"by": by, "formula": formula}) as table:
        return fetch(*fit_formula(table, formula, by, factors, level))


def fit_formula(
    table: Table,
    formula: str,
    by: str | Sequence[str] | None,
    factors: str | Sequence[str] | None,
    level: float,
) -> tuple[Any, dict[str, Any]]:
    """Give R's result, and the pymer4 model of each group."""
    missing = [name for name in PYTHON_PACKAGES if find_spec(name) is None]
    if missing:
        raise SetupError(
            f"A formula needs {', '.join(missing)}: in the project's folder, "
            'run pip install ".[formula]".'
        )
    require_r_packages(R_PACKAGES)
    with lock:
        prepared = call("prepare_formula", table, formula, by, factors, level)
        text, frames = prepared[0][0], prepared[1]
        with _pymer4_contained():
            models = {
                name: _fit(text, frame) for name, frame in zip(frames.names, frames, strict=True)
            }
        r_models = {str(index): model.r_model for index, model in enumerate(models.values())}
        return call("summarise_formula", prepared, r_models), models


def _fit(formula: str, r_frame: Any) -> Any:
    import polars as pl
    from pymer4.models import lmer
    from rpy2.rinterface_lib.embedded import RRuntimeError

    columns = {}
    for name, column in zip(r_frame.names, r_frame, strict=True):
        if "factor" in column.rclass:
            # pymer4 would sort the levels as text: 1, 12, 3. An Enum keeps R's order.
            levels = list(column.do_slot("levels"))
            columns[name] = pl.Series([levels[code - 1] for code in column], dtype=pl.Enum(levels))
        else:
            columns[name] = pl.Series(list(column))
    model = lmer(formula, pl.DataFrame(columns))
    try:
        model.fit()
    except RRuntimeError as error:
        reason = " ".join(re.sub(r"^Error.*?: ", "", str(error), flags=re.DOTALL).split())
        raise InputError(f"lme4 cannot fit `formula`: {reason}") from None
    return model


@contextlib.contextmanager
def _pymer4_contained() -> Iterator[None]:
    """Keep pymer4 from printing, and from holding on to rpy2's console."""
    from rpy2 import robjects
    from rpy2.rinterface_lib import callbacks

    with (
        _warnings_at_once(),
        callbacks.replace_in_module(callbacks, "consolewrite_print", lambda text: None),
        callbacks.replace_in_module(callbacks, "consolewrite_warnerror", lambda text: None),
        contextlib.redirect_stdout(io.StringIO()),
        robjects.default_converter.context(),
    ):
        yield


@contextlib.contextmanager
def _warnings_at_once() -> Iterator[None]:
    """Keep R from holding its warnings back until the process ends."""
    options = start_r().baseenv["options"]
    earlier = options(warn=1)
    try:
        yield
    finally:
        options(earlier)
