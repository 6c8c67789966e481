"""The result of every verb: tables, findings, and ways to keep and show them."""

import html
import json
import os
import shutil
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from varsplit.errors import InputError
from varsplit.results import posterior
from varsplit.results.folder import SECTIONS, read_folder

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from xarray import DataTree


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Result tables, each also an attribute: ``fit.estimates``, ``fit.ranks`` and so on.

    Attributes
    ----------
    tables : mapping of str to pandas.DataFrame
        The tables by name, as in the result folder.
    about : mapping
        The input's name and hash, its columns' roles, the settings and the versions.
    models : mapping
        The pymer4 models behind a formula, by the label of their `by` group.

    Examples
    --------
    >>> import varsplit
    >>> fit = varsplit.analyze(varsplit.example_table(), "f1", pooled=False)
    >>> list(fit.estimates.columns[:5])
    ['metric', 'model', 'amount', 'quantity', 'method']
    """

    about: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]
    files: Mapping[str, bytes]
    posteriors: Mapping[str, Callable[[], "DataTree"]] = field(default_factory=dict)
    models: Mapping[str, Any] = field(default_factory=dict)

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables = self.__dict__.get("tables", {})
        if name not in tables:
            raise AttributeError(f"This result has no table {name!r}. It has: {', '.join(tables)}.")
        return tables[name]  # type: ignore[no-any-return]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def front_page(self) -> Iterator[tuple[str | None, list[str]]]:
        """Give the findings of the report's first page, as headings with their paragraphs."""
        page = self.about["front_page"]
        yield from map(tuple, self.sections("answers"))
        yield "The networks" if self.sections("answers") else None, page["design"]
        for answer in page["answers"]:
            yield answer["heading"], answer["text"]
        if cautions := [*self.sections("cautions"), *page["cautions"]]:
            yield "Cautions", cautions

    def sections(self, part: str) -> list[Any]:
        """Give the "answers", the "cautions" or the report "blocks" that a study added."""
        return list(self._sections.get(part, []))

    @cached_property
    def _sections(self) -> dict[str, list[Any]]:
        return dict(json.loads(self.files.get(SECTIONS, "{}")))

    def __str__(self) -> str:
        width = min(shutil.get_terminal_size().columns, 100)
        parts = []
        for heading, paragraphs in self.front_page():
            indent = "  " if heading else ""
            fill = partial(
                textwrap.fill, width=width, initial_indent=indent, subsequent_indent=indent
            )
            parts.append("\n".join([*filter(None, [heading]), *map(fill, paragraphs)]))
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return f"{self}\n\n{textwrap.fill(self._table_list(), subsequent_indent='  ')}"

    def _repr_html_(self) -> str:
        parts = []
        for heading, paragraphs in self.front_page():
            parts += [f"<h4>{html.escape(heading)}</h4>"] if heading else []
            parts += [f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs]
        table = self.tables.get("headline", next(iter(self.tables.values())))
        parts += [
            table.to_html(max_rows=20, na_rep="", index=False),
            f"<p>{self._table_list()}</p>",
        ]
        # These classes keep MathJax off labels such as $x_1$.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _table_list(self) -> str:
        return "Tables: " + ", ".join(name for name, table in self.tables.items() if len(table))

    def report(self, path: str | os.PathLike[str] = "report.pdf") -> Path:
        """Write the PDF report, and give its path."""
        from varsplit.report import write_report

        return write_report(self, Path(path).expanduser())

    def figure(self, name: str, **where: str) -> "Figure":
        """Draw one of the report's figures.

        Parameters
        ----------
        name : str
            For an analysis: "curves", "variance", "totals", "methods", "contrasts", "ranks" or
            "residuals". Otherwise "paired", "plan" or "coverage".
        **where
            The metric or `by` groups to keep, such as ``metric="f1"``. The default is all.
        """
        from varsplit.report import draw_figure

        return draw_figure(self, name, where)

    def to_arviz(self, method: str = "bayes") -> Any:
        """Give the draws of "bayes" or "bayes_pooled", with the dimensions chain, draw and cell."""
        if method not in self.posteriors:
            have = " and ".join(map(repr, self.posteriors)) or "none"
            raise InputError(f"This result has no draws for {method!r}. It has {have}.")
        return posterior.for_arviz(self.posteriors[method]())

    def save(self, out: str | os.PathLike[str], *, pdf: bool = True) -> Path:
        """Write the result folder, and give its path.

        An earlier result in the folder is replaced only when the new one is complete. No other
        file there is touched.
        """
        from varsplit.rbridge.bridge import call

        out = Path(out).expanduser()
        staging = Path(call("open_staging", out)[0])
        try:
            for name, content in self.files.items():
                (staging / name).write_bytes(content)
            for method, tree in self.posteriors.items():
                tree().to_netcdf(staging / posterior.FILES[method], engine="h5netcdf")
            if pdf:
                self.report(staging / "report.pdf")
            call("publish", staging, out)
        except OSError as error:
            raise InputError(f"Cannot write to {out}: {error.strerror or error}.") from None
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        return out


def load(folder: str | os.PathLike[str]) -> Result:
    """Open a result folder that Python, R or the command wrote. This does not start R.

    Examples
    --------
    >>> import tempfile, varsplit
    >>> result = varsplit.coverage(samples=3, inits=2, data_share=0.5, replicates=20)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     load(result.save(folder, pdf=False)).coverage.equals(result.coverage)
    True
    """
    folder = Path(folder).expanduser().absolute()
    posteriors = {
        method: partial(posterior.read_posterior, folder / name)
        for method, name in posterior.FILES.items()
        if (folder / name).exists()
    }
    return Result(*read_folder(folder), posteriors)
