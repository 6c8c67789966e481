"""Figures and the PDF. Everything here works from result tables alone, without R."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from matplotlib.figure import Figure

from varsplit.errors import InputError
from varsplit.files import write_atomically
from varsplit.report import analysis, coverage, formula, paired, plan
from varsplit.report.document import Block, compile_pdf, rendered
from varsplit.report.fonts import font_families, labels_of
from varsplit.report.style import Chart, house_style
from varsplit.report.views import split_views
from varsplit.verbs.result import Result

# For each kind of result, a module with its report's `blocks` and its `FIGURES` by name.
_REPORTS = {
    "analysis": analysis,
    "coverage": coverage,
    "formula": formula,
    "paired": paired,
    "plan": plan,
}


def write_report(result: Result, path: Path) -> Path:
    families = font_families(labels_of(result))
    blocks = _REPORTS[result.about["kind"]].blocks
    with house_style(families):
        write_atomically(path, compile_pdf(rendered(blocks(result)), families))
    return path


def stored_sections(result: Result, blocks: Callable[[], Iterable[Block]]) -> list[Block]:
    """Draw a study's own blocks in the report's style, as data for its result folder."""
    with house_style(font_families(labels_of(result))):
        return rendered(blocks())


def draw_figure(result: Result, name: str, where: Mapping[str, str]) -> Figure:
    figures: Mapping[str, Chart] = _REPORTS[result.about["kind"]].FIGURES
    if name not in figures:
        raise InputError(f"There is no figure {name!r}. This result has: {', '.join(figures)}.")
    every = split_views(result)
    views = [
        view for view in every if {k: str(v) for k, v in where.items()}.items() <= view.key.items()
    ]
    if not views:
        keys = "; ".join(str(view.key) for view in every[:6])
        raise InputError(f"Nothing matches {dict(where)}. This result has {keys}.")
    views = [view for view in views if figures[name].applies(view)]
    if not views:
        raise InputError(f"This design has nothing to show in the figure {name!r}.")
    with house_style(font_families(labels_of(result))):
        return figures[name].draw(views)
