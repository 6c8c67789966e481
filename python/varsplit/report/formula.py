"""The report of a mixed model, whose tables an analysis can also show."""

from collections.abc import Iterator

from varsplit.report.document import Block, Columns, back, front, table
from varsplit.report.numbers import intervals, label, number, p_value
from varsplit.report.style import Chart
from varsplit.report.views import key_columns
from varsplit.results.contents import Contents

FIGURES: dict[str, Chart] = {}


def blocks(result: Contents) -> Iterator[Block]:
    yield from front(result, "A mixed model")
    yield from formula_tables(result)
    yield from back(result)


def formula_tables(result: Contents) -> Iterator[Block]:
    left = len(result.about["by"]) + 1
    rows = result.anova
    columns: Columns = {
        "Term": rows.term,
        "df": map(number, rows.df),
        "Error df": map(number, rows.df_error),
        "F": map(number, rows.statistic),
        "p": map(p_value, rows.p_value),
    }
    yield from table(key_columns(result, rows) | columns, "Analysis of variance.", left)
    rows = result.variances
    columns = {
        "Grouping": rows.grouping,
        "Term": map(label, rows.term),
        "With": map(label, rows["with"]),
        "Variance": map(number, rows.variance),
    }
    yield from table(
        key_columns(result, rows) | columns, "Variances of the random effects.", left + 2
    )
    rows = result.marginal_means
    columns = {"Term": rows.term, "Levels": rows.levels, "Mean": intervals(rows)}
    yield from table(key_columns(result, rows) | columns, "Marginal means.", left + 1)
