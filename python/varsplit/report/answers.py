"""The short reports: paired tests, plans, coverage and formulas."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from varsplit.report.document import Block, Columns, back, figures, front, table
from varsplit.report.numbers import intervals, label, number, p_value, percent
from varsplit.report.style import (
    COLOURS,
    GREY,
    METHOD_STYLES,
    Chart,
    add_legend,
    key,
    name_rows,
    panel_grid,
    short,
    whiskers,
    wrapped,
)
from varsplit.report.views import View, split_views
from varsplit.stats.results import Result


def blocks(result: Result) -> Iterator[Block]:
    kind = result.about["kind"]
    title, body = _REPORTS[kind]
    yield from front(result, title)
    yield from body(result)
    yield from back(result)


def _keys(result: Result, rows: pd.DataFrame) -> Columns:
    names = [name for name in (*result.about["by"], "metric") if name in rows]
    return {f"{name} ": list(map(label, rows[name])) for name in names}


def _draw_paired(views: Sequence[View]) -> Figure:
    tests, differences = views[0]["tests"], views[0]["differences"]
    candidates = list(tests.candidate.unique())
    figure, (axes,) = panel_grid(1, 0.5 + 0.55 * len(candidates))
    styles = {
        "t": {"color": COLOURS[0], "marker": "o"},
        "wilcoxon": {"color": COLOURS[1], "marker": "s"},
    }
    for row, candidate in enumerate(candidates):
        values = np.sort(differences.difference[differences.candidate == candidate])
        values = values[np.linspace(0, len(values) - 1, min(len(values), 500)).astype(int)]
        # The golden ratio spreads neighbours evenly, with no random jitter.
        heights = row - 0.35 + 0.3 * (np.arange(len(values)) * 0.618 % 1)
        axes.plot(values, heights, "o", color=GREY, alpha=0.6, markersize=2.4)
    axes.axvline(0, color="black", linewidth=0.6)
    ends = axes.get_xlim()
    for offset, (test, style) in zip((0.1, 0.28), styles.items(), strict=True):
        limits = tests.loc[tests.test == test, ["estimate", "lower", "upper"]]
        limits = limits.replace({-np.inf: ends[0], np.inf: ends[1]})
        whiskers(axes, np.arange(len(candidates)) + offset, limits, **style, markersize=4)
    name_rows(axes, candidates)
    axes.set_xlabel(f"minus {short(views[0].about['settings']['baseline'], 60)}")
    pairs = key("pairs", color=GREY, marker="o", linestyle="")
    add_legend(figure, [pairs, *(key(test, **style) for test, style in styles.items())])
    return figure


def _paired(result: Result) -> Iterator[Block]:
    caption = "Each pair's difference, and the two paired estimates with their intervals."
    yield from figures(FIGURES["paired"]["paired"], split_views(result), caption)
    rows = result.tests
    columns: Columns = {
        "Candidate": rows.candidate,
        "Test": rows.test,
        "n": map(label, rows.n),
        "Estimate": intervals(rows),
        "Statistic": (number(value, 4) for value in rows.statistic),
        "p": map(p_value, rows.p_value),
        "Adjusted": map(p_value, rows.p_adjusted),
        "Note": map(label, rows.note),
    }
    yield from table(columns, left=2)


def _draw_plan(views: Sequence[View]) -> Figure:
    figure, panels = panel_grid(len(views), 2.3)
    for axes, view in zip(panels, views, strict=True):
        amounts = list(view["options"].groupby("amount", sort=False, dropna=False))
        for index, (_, rows) in enumerate(amounts):
            shade = str(0.7 - 0.7 * (index + 1) / len(amounts))
            best = rows.loc[[rows.cost.idxmin()]]
            rows = rows[rows.inits <= max(8, 2 * best.inits.iloc[0])]
            axes.plot(rows.inits, rows.cost, color=shade, marker="o", markersize=2)
            axes.plot(best.inits, best.cost, "D", color=COLOURS[1], markersize=4)
            if len(amounts) <= 8:
                end = (rows.inits.iloc[-1], rows.cost.iloc[-1])
                axes.annotate(
                    label(rows.amount.iloc[0]), end, (3, 0), textcoords="offset points", va="center"
                )
        axes.set(
            title=wrapped(view.title),
            xlabel="initialisations a sample",
            ylabel="cost",
            ylim=(0, None),
        )
        axes.xaxis.get_major_locator().set_params(integer=True, nbins=8)  # type: ignore[call-arg]
    return figure


def _plan(result: Result) -> Iterator[Block]:
    rows = result.plan
    power = "power" in result.about["settings"]
    achieved = percent if power else number
    columns: Columns = {
        **_keys(result, rows),
        f"{result.about['columns'].get('amount')}  ": map(label, rows.amount),
        "Hardest": map(label, rows.limited_by),
        "Data variance": map(number, rows.var_data),
        "Training variance": map(number, rows.var_train),
        "Samples": map(label, rows.samples),
        "Inits": map(label, rows.inits),
        "Cost": map(number, rows.cost),
        "Power" if power else "Width": map(achieved, rows.achieved),
        "At worst": map(achieved, rows.achieved_worst),
    }
    caption = "The cheapest design, and the variances of the model or difference that sets it."
    yield from table(columns, caption, left=len(result.about["by"]) + 3)
    caption = (
        "The cost of reaching the goal with each number of initialisations: a line for each "
        "amount, darker for the larger, and a diamond at the cheapest."
    )
    yield from figures(FIGURES["plan"]["plan"], split_views(result), caption)


def _draw_coverage(views: Sequence[View]) -> Figure:
    figure, panels = panel_grid(len(views), 2.2, 2)
    for axes, view in zip(panels, views, strict=True):
        table = view["coverage"]
        quantities = list(table.quantity.unique())
        for index, (method, rows) in enumerate(table.groupby("method", sort=False)):
            values = rows.coverage.to_numpy()[:, None] + np.outer(rows.se, [0, -2, 2])
            heights = rows.quantity.map(quantities.index) + 0.18 * (index - 1.5)
            whiskers(axes, heights, values.clip(0, 1), **METHOD_STYLES[str(method)])
        axes.axvline(table.level.iloc[0], color="black", linewidth=0.6)
        name_rows(axes, quantities)
        axes.set(title=wrapped(view.title), xlabel="coverage")
    methods = dict.fromkeys(method for view in views for method in view["coverage"].method)
    add_legend(figure, [key(method, **METHOD_STYLES[method]) for method in methods])
    return figure


def _coverage(result: Result) -> Iterator[Block]:
    caption = "Simulated coverage, with two standard errors each way. The line is the stated level."
    yield from figures(FIGURES["coverage"]["coverage"], split_views(result), caption)
    rows = result.coverage
    columns: Columns = {
        **_keys(result, rows),
        "Quantity": rows.quantity,
        "Method": rows.method,
        "Coverage": (f"{value:.3f}" for value in rows.coverage),
        "SE": (f"{value:.3f}" for value in rows.se),
        "Median width": map(number, rows.width),
        "Over moment's": (f"{value:.2f}" for value in rows.relative_width),
        "Cells": map(number, rows.cells),
    }
    yield from table(columns, left=len(result.about["by"]) + 3)


def formula_tables(result: Result) -> Iterator[Block]:
    left = len(result.about["by"]) + 1
    rows = result.anova
    columns: Columns = {
        "Term": rows.term,
        "df": map(number, rows.df),
        "Error df": map(number, rows.df_error),
        "F": map(number, rows.statistic),
        "p": map(p_value, rows.p_value),
    }
    yield from table(_keys(result, rows) | columns, "Analysis of variance.", left)
    rows = result.variances
    columns = {
        "Grouping": rows.grouping,
        "Term": map(label, rows.term),
        "With": map(label, rows["with"]),
        "Variance": map(number, rows.variance),
    }
    yield from table(_keys(result, rows) | columns, "Variances of the random effects.", left + 2)
    rows = result.marginal_means
    columns = {"Term": rows.term, "Levels": rows.levels, "Mean": intervals(rows)}
    yield from table(_keys(result, rows) | columns, "Marginal means.", left + 1)


FIGURES: dict[str, dict[str, Chart]] = {
    "paired": {"paired": Chart(_draw_paired)},
    "plan": {"plan": Chart(_draw_plan, lambda view: len(view["options"]) > 0, lambda view: 0.9)},
    "coverage": {"coverage": Chart(_draw_coverage, height=lambda view: 1.3)},
    "formula": {},
}
_REPORTS = {
    "paired": ("Paired tests", _paired),
    "plan": ("The cheapest design", _plan),
    "coverage": ("How well the intervals cover", _coverage),
    "formula": ("A mixed model", formula_tables),
}
