"""The report shows whichever methods R's tables hold."""

import re
import subprocess

import pytest
import varsplit
from varsplit.report import tables
from varsplit.report.views import split_views

WITH_A_FIFTH_METHOD = """
for (file in setdiff(Sys.glob("R/*.R"), "R/package.R")) source(file)
for (file in Sys.glob("tests/testthat/helper-*.R")) source(file)
listed <- c(estimators(), list(toy = toy_estimator))
estimators <- function() listed
out <- commandArgs(TRUE)
set.seed(1)
save_results(analyze(simulated_runs(c(A = 0, B = 1)), "y"), file.path(out, "analysis"))
covered <- coverage(samples = 3, inits = 2, data_share = 0.5, replicates = 20)
save_results(covered, file.path(out, "coverage"))
"""


@pytest.fixture(scope="module")
def folders(root, tmp_path_factory):
    out = tmp_path_factory.mktemp("toy")
    words = ["Rscript", "-", str(out)]
    subprocess.run(words, input=WITH_A_FIFTH_METHOD, text=True, cwd=root, check=True)
    return out


@pytest.mark.parametrize(("kind", "figure"), [("analysis", "methods"), ("coverage", "coverage")])
def test_a_new_estimator_reaches_the_figure_and_the_table(kind, figure, folders, command, pdf_text):
    legend = varsplit.load(folders / kind).figure(figure).legends[0]
    assert [text.get_text() for text in legend.texts] == ["moment", "reml", "bayes", "toy"]
    assert len({line.get_color() for line in legend.get_lines()}) == 4
    pdf = folders / f"{kind}.pdf"
    assert command("report", folders / kind, "--pdf", pdf, "--appendix").returncode == 0
    assert re.search(r"toy \W?\d", pdf_text(pdf, "-layout"))


def test_a_large_design_tabulates_only_the_methods_that_page_one_quotes(make_runs):
    fit = varsplit.analyze(make_runs({"A": 0, "B": 1}), "y", pooled=False)
    (view,) = split_views(fit)
    printed = str(list(tables.full(view, all_methods=False)))
    assert [method in printed for method in ("moment", "reml", "bayes")] == [True, False, True]
