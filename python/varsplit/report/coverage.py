"""The report of a coverage study."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from varsplit.report.document import Block, Columns, back, figures, front, table
from varsplit.report.labels import wrapped
from varsplit.report.numbers import number
from varsplit.report.style import (
    Chart,
    add_legend,
    dodge,
    key,
    method_styles,
    name_rows,
    panel_grid,
    whiskers,
)
from varsplit.report.views import View, key_columns, split_views
from varsplit.results.contents import Contents


def _draw(views: Sequence[View]) -> Figure:
    figure, panels = panel_grid(len(views), 2.2, 2)
    styles = method_styles(views, "coverage")
    for axes, view in zip(panels, views, strict=True):
        table = view["coverage"]
        quantities = list(table.quantity.unique())
        for index, (method, rows) in enumerate(table.groupby("method", sort=False)):
            values = rows.coverage.to_numpy()[:, None] + np.outer(rows.se, [0, -2, 2])
            heights = rows.quantity.map(quantities.index) + dodge(index, table.method.nunique())
            whiskers(axes, heights, values.clip(0, 1), **styles[str(method)])
        axes.axvline(table.level.iloc[0], color="black", linewidth=0.6)
        name_rows(axes, quantities)
        axes.set(title=wrapped(view.title, among=view.titles), xlabel="coverage")
    add_legend(figure, [key(method, **style) for method, style in styles.items()])
    return figure


def blocks(result: Contents) -> Iterator[Block]:
    yield from front(result, "How well the intervals cover")
    caption = "Simulated coverage, with two standard errors each way. The line is the stated level."
    yield from figures(FIGURES["coverage"], split_views(result), caption)
    rows = result.coverage
    columns: Columns = {
        **key_columns(result, rows),
        "Quantity": rows.quantity,
        "Method": rows.method,
        "Coverage": (f"{value:.3f}" for value in rows.coverage),
        "SE": (f"{value:.3f}" for value in rows.se),
        "Median width": map(number, rows.width),
        "Over moment's": (f"{value:.2f}" for value in rows.relative_width),
        "Cells": map(number, rows.cells),
    }
    yield from table(columns, left=len(result.about["by"]) + 3)
    yield from back(result)


FIGURES = {"coverage": Chart(_draw, height=lambda view: 1.3)}
