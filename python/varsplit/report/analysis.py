"""The report of an analysis: findings first, then the evidence, then the full tables."""

from collections.abc import Iterator, Sequence

from varsplit.report import comparisons, curves, items, overall, schools, tables
from varsplit.report.document import Block, back, bullets, figures, front, heading, paragraph
from varsplit.report.formula import formula_tables
from varsplit.report.views import View, split_views
from varsplit.results.contents import Contents

FIGURES = {
    "curves": curves.CURVES,
    "variance": curves.VARIANCE,
    "totals": curves.TOTALS,
    "methods": comparisons.METHODS,
    "contrasts": comparisons.CONTRASTS,
    "ranks": comparisons.RANKS,
    "residuals": comparisons.RESIDUALS,
    "items": items.ITEMS,
    "overall": overall.DIAGRAM,
    "groups": overall.GROUPS,
}


def blocks(result: Contents) -> Iterator[Block]:
    views = split_views(result)
    level = f"{100 * result.about['settings']['level']:g}%"
    findings = result.findings
    # Results of version 0.1.0 lack the tables of the noise's shape and the Bayesian contrasts.
    current = "advice" in result.tables
    yield from front(result, "What the runs show")

    # A study with questions of its own gives the evidence for them first.
    leading = bool(result.sections("answers"))
    yield from result.sections("blocks") if leading else []

    across = overall.overall_views(result)
    yield from overall.overall_blocks(across, level)

    yield heading("The design, as understood")
    yield bullets(list(findings.text[findings.topic == "audit"]))
    # Many groups have had their one figure, and get no sections of their own.
    summed_up = {view.key["metric"] for view in across if overall.has_many_groups(view)}
    every, views = views, [view for view in views if view.key["metric"] not in summed_up]
    if not views:
        asked = tables.targets(every), tables.named_contrasts(every)
        yield from _section("Targets and named contrasts", *asked)
        yield from _section("Outliers", tables.outliers(every))
        yield from _closing(result, leading)
        return
    yield from tables.design(views)

    curved = any(map(curves.has_curves, views))
    yield from _section(
        "Learning curves" if curved else "Means",
        figures(curves.CURVES, views, _curves_caption(views, level)),
        _said(views, "efficiency", "effects", "next_run"),
        tables.targets(views),
    )
    yield from _section(
        "Where the scatter comes from",
        figures(
            curves.VARIANCE,
            views,
            f"Posterior medians with {level} intervals. "
            + _STACKS * (any(map(curves.has_total, views)) and not any(map(curves.crowded, views))),
        ),
        figures(curves.TOTALS, views, f"Each panel has its own scale. {_STACKS}"),
        _said(views, "variance", "scatter", "stability"),
    )
    yield from _section(
        "Which model is better",
        figures(
            comparisons.CONTRASTS,
            views,
            f"Differences in the mean, with simultaneous {level} intervals. A difference is clear "
            "when its interval misses 0."
            + " The grey band is the margin."
            * ("margin" in result.about["settings"]),
        ),
        _said(views, "contrasts"),
        figures(
            comparisons.RANKS,
            views,
            "Two rankings: the chance of being best on average, and of winning a comparison of "
            "single runs. Models that stay under 1% are not shown.",
        ),
        tables.named_contrasts(views),
    )
    yield from items.item_blocks(views, level)
    yield from _section(
        "Frequentist and Bayesian intervals",
        figures(
            comparisons.METHODS,
            views,
            f"Estimates and {level} intervals by each method. Means are centred on the moment "
            "estimate, and a negative variance is drawn at 0. A large design shows the cells of "
            "page one and the first that disagree.",
        ),
        _said(views, "disagreement"),
        tables.disagreements(views),
        *(
            [
                schools.posterior_contrasts(views),
                _said(views, "prior"),
                schools.prior_changes(views),
                _said(views, "advice"),
                schools.advice(views),
            ]
            if current
            else []
        ),
    )
    yield from _section("The pooled model", _said(views, "pooled"))
    yield from _section(
        "Residual checks",
        figures(
            comparisons.RESIDUALS,
            views,
            "Studentised residuals, as normal scores. Under the model they follow the line; "
            "ends that bend away from it are heavy tails.",
        ),
        tables.collapses(views) if current else tables.heavy_tails(views),
        tables.outliers(views),
    )
    yield from _closing(result, leading)

    yield heading("Tables", new_page=True)
    yield paragraph(
        f"Brackets hold {level} intervals, and an empty cell cannot be estimated. The CSV files of "
        "the result folder hold every method, every pair and all digits."
    )
    for view in views:
        yield heading(view.title, level=2)
        yield from tables.full(view, all_methods=len(result.design) <= 60)


def _closing(result: Contents, leading: bool) -> Iterator[Block]:
    if "anova" in result.tables:
        yield heading("The formula")
        yield bullets(list(result.findings.text[result.findings.topic == "formula"]))
        yield from formula_tables(result)
    yield from [] if leading else result.sections("blocks")
    yield from back(result)


_STACKS = (
    "Bars stack the medians: solid for data variance, pale for training variance, grey for "
    "any test variance, open where the total cannot be split. With fixed data "
    "there is only training variance."
)


def _curves_caption(views: Sequence[View], level: str) -> str:
    if not any(map(curves.has_curves, views)):
        return f"Means with {level} intervals (thick), and where the next run should fall (thin)."
    return (
        f"Means with {level} intervals."
        + " Dashed bands are baselines." * any(view["design"].baseline.any() for view in views)
        + " The dotted line is the target." * ("target" in views[0].about["settings"])
    )


def _section(title: str, *parts: Iterator[Block]) -> Iterator[Block]:
    content = [block for part in parts for block in part]
    return iter([heading(title), *content] if content else [])


def _said(views: Sequence[View], *topics: str) -> Iterator[Block]:
    """Give each analysis's sentences on some topics, once for all that say the same."""
    titles: dict[str, list[str]] = {}
    for view in views:
        if sentences := view.sentences(*topics):
            titles.setdefault(" ".join(sentences), []).append(view.title)
    for text, own in titles.items():
        yield paragraph(text, lead=None if len(own) == len(views) else "; ".join(own))
