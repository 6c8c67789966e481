import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import typst
import varsplit

NAMES = ["[a]_50% & $x^2$", "#b|*c*\\", '"d" <e> {f}']


@pytest.fixture(scope="module")
def runs(make_runs):
    runs = make_runs(dict(zip(NAMES, (-8.7, -8, -7), strict=True)), amounts=[1, 2])
    return runs.assign(mse=np.exp(runs.y))


@pytest.fixture(scope="module")
def folder(runs, tmp_path_factory):
    fit = varsplit.analyze(runs, ["mse", "y"], scale={"mse": "log"}, pooled=False)
    return fit.save(tmp_path_factory.mktemp("paper"), title="Our #1 $study", author="R. Fisher")


def test_figures_and_text_on_the_log_scale_are_in_the_metrics_own_unit(runs, folder, pdf_text):
    means = np.exp(runs.groupby(["model", "amount"], sort=False).y.mean())
    fit = varsplit.load(folder)
    (axes,) = fit.figure("curves", metric="mse").axes
    np.testing.assert_allclose([line.get_ydata() for line in axes.lines], means.unstack(sort=False))
    gap = fit.figure("contrasts", metric="mse").axes[0].lines[1].get_xdata()
    np.testing.assert_allclose(gap, means[NAMES[1], 2] - means[NAMES[0], 2])
    assert "log(mse)" not in pdf_text(folder / "report.pdf")


def test_no_axis_has_a_multiplier(make_runs):
    runs = make_runs({"A": 0, "B": 1})
    fit = varsplit.analyze(runs.assign(y=runs.y * 1e-11), "y", pooled=False)
    figure = fit.figure("variance")
    figure.draw_without_rendering()
    assert {axes.yaxis.get_offset_text().get_text() for axes in figure.axes} == {""}
    assert "e−1" in figure.axes[0].get_yticklabels()[1].get_text()


def test_a_redrawn_report_keeps_its_title_and_author(folder, command, tmp_path, pdf_text):
    pdf = tmp_path / "again.PDF"
    assert command("report", folder, "--pdf", pdf, "--author", "J. Neyman").returncode == 0
    assert pdf_text(folder / "report.pdf").startswith("Our #1 $study R. Fisher")
    assert pdf_text(pdf).startswith("Our #1 $study J. Neyman")
    assert "Appendix" not in pdf_text(pdf)


@pytest.mark.parametrize("name", ["report.html", "report"])
def test_a_name_that_does_not_end_in_pdf_is_refused(name, folder, tmp_path):
    with pytest.raises(varsplit.InputError, match=r"must end in \.pdf"):
        varsplit.load(folder).report(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_the_typst_table_compiles_and_keeps_its_names(folder, command, tmp_path, pdf_text):
    table = command("table", folder, "--format", "typst", "--metric", "mse").stdout
    typst.compile(table.encode(), output=tmp_path / "table.pdf")
    text = pdf_text(tmp_path / "table.pdf", "-layout")
    assert all(name in text for name in NAMES)
    assert [text.count(word) for word in ("Table", "Standing", f"{NAMES[0]} 0.000")] == [1, 1, 1]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX with booktabs")
def test_the_latex_table_compiles(folder, tmp_path, pdf_text):
    tables = varsplit.load(folder).results_table("latex")
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(rf"{start}{tables}\end{{document}}")
    words = ["pdflatex", "-halt-on-error", "paper.tex"]
    subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)
    text = pdf_text(tmp_path / "paper.pdf")
    assert [text.count(name) for name in ("50% &", NAMES[1])] == [2, 2]


def test_what_has_no_table_or_paragraph_says_so(folder):
    fit = varsplit.load(folder)
    assert "Scores of mse were analysed on the log scale" in fit.methods_text()
    with pytest.raises(varsplit.InputError, match="markdown, latex, typst"):
        fit.results_table("html")
    with pytest.raises(varsplit.InputError, match='no metric "f1"'):
        fit.results_table(metric="f1")
    with pytest.raises(varsplit.InputError, match="analyse its table again"):
        varsplit.load(Path(__file__).with_name("format_1")).methods_text()
