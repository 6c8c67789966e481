"""The result of every verb: tables, findings, and ways to keep and show them."""

import html
import os
import shutil
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from varsplit.errors import InputError
from varsplit.files import write_atomically
from varsplit.report import DRAWING
from varsplit.results import posterior
from varsplit.results.contents import Contents
from varsplit.results.folder import REPORT, RESULT_FOLDER, Posteriors, folder_files, read_folder
from varsplit.results.format_1 import is_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Result(Contents):
    """Result tables, each also an attribute: ``fit.estimates``, ``fit.ranks`` and so on.

    Attributes
    ----------
    tables : mapping of str to pandas.DataFrame
        The tables by name, as in the result folder.
    about : mapping
        The input's name and hash, its columns' roles, the settings and the versions.
    models : mapping
        A formula's pymer4 models, by the label of their `by` group. Each is fitted when it is
        first asked for, in an R that then starts inside this process.

    Examples
    --------
    >>> import varsplit
    >>> fit = varsplit.analyze(varsplit.example_table(), "f1", pooled=False)
    >>> list(fit.estimates.columns[:5])
    ['metric', 'model', 'amount', 'quantity', 'method']
    """

    posteriors: Posteriors = field(default_factory=dict)
    models: Mapping[str, Any] = field(default_factory=dict)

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
        """Write the PDF report, and give its path. It replaces no file but an earlier report."""
        path = Path(path).expanduser()
        if path.name == REPORT and path.with_name(RESULT_FOLDER.manifest).is_file():
            RESULT_FOLDER.publish(path.parent, [(REPORT, self._pdf())], add=True)
        elif path.is_file() and path.stat().st_size and not is_report(path):
            raise InputError(
                f'"{path}" exists, and is not a report of varsplit\'s. Move it away, or choose '
                "another name."
            )
        else:
            write_atomically(path, self._pdf())
        return path

    def _pdf(self) -> bytes:
        contents = Contents(self.about, self.tables, self.study_sections)
        return bytes(DRAWING.call("report_pdf", contents))

    def figure(self, name: str, **where: str) -> Figure:
        """Draw one of the report's figures.

        Parameters
        ----------
        name : str
            For an analysis: "curves", "variance", "totals", "methods", "contrasts", "ranks",
            "residuals", "items", "overall" or "groups". Otherwise "paired", "plan" or "coverage".
        **where
            The metric or `by` groups to keep, such as ``metric="f1"``. The default is all.
        """
        from varsplit.report.drawing import draw_figure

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
        out = Path(out).expanduser()
        if pdf:
            RESULT_FOLDER.check_free(out, [REPORT])
            DRAWING.start()

        def files() -> Iterator[tuple[str, bytes]]:
            yield from folder_files(self, self.posteriors)
            if pdf:
                yield REPORT, self._pdf()

        RESULT_FOLDER.publish(out, files())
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
    contents, posteriors = read_folder(Path(folder).expanduser().absolute())
    return Result(contents.about, contents.tables, contents.study_sections, posteriors)
