"""The user's own lme4 formula."""

from collections.abc import Sequence

from varsplit.tables.read import TableLike
from varsplit.verbs.fetch import run_verb
from varsplit.verbs.result import Result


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
    options = {"formula": formula, "by": by, "factors": factors, "level": level}
    return run_verb("mixed_model", runs, options)
