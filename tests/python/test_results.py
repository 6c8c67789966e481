import pickle
import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import arviz
import numpy as np
import pandas as pd
import pytest
import varsplit
from scipy import stats


@pytest.fixture(scope="module")
def fit(make_runs):
    return varsplit.analyze(make_runs({"A": 0, "B": 1}), "y", target=0.5)


def test_the_tables_have_the_documented_columns(fit):
    assert list(fit.estimates.columns) == [
        *("metric", "model", "amount", "quantity", "method"),
        *("estimate", "lower", "upper", "level", "note"),
    ]
    assert set(fit.estimates.method) == {"moment", "reml", "bayes", "bayes_pooled"}
    with pytest.raises(AttributeError, match="It has: estimates"):
        _ = fit.estimate


def test_results_print_their_findings_as_plain_text(make_runs):
    fit = varsplit.analyze(make_runs({"A": 0, "<b>B": 1}), "y", pooled=False)
    assert "<b>B is best" in repr(fit)
    assert "<b>B" not in fit._repr_html_()
    assert "&lt;b&gt;B is best" in fit._repr_html_()


@pytest.mark.parametrize("method", ["bayes", "bayes_pooled"])
def test_arviz_gets_the_draws_of_each_cell(fit, method):
    draws = fit.to_arviz(method)
    rows = fit.estimates.query("method == @method and quantity == 'mean'")
    assert list(draws.posterior.cell.values[:2]) == ["y,A,1", "y,A,3"]
    medians = draws.posterior["mean"].median(["chain", "draw"])
    np.testing.assert_allclose(medians, rows.estimate, atol=0.01)
    assert arviz.summary(draws, var_names=["var_data"]).ess_bulk.min() > 400


def test_a_saved_result_opens_whole(fit, tmp_path):
    for copy in (varsplit.load(fit.save(tmp_path, pdf=False)), pickle.loads(pickle.dumps(fit))):
        for name, table in fit.tables.items():
            pd.testing.assert_frame_equal(copy.tables[name], table)
        assert copy.to_arviz().identical(fit.to_arviz())
    assert arviz.from_netcdf(tmp_path / "posterior.nc").posterior.sizes["cell"] == 6


def test_a_folder_of_format_1_still_opens(tmp_path, pdf_text):
    stored = varsplit.load(Path(__file__).with_name("format_1"))
    assert stored.ranks.query("standing == 'best'").model.tolist() == ["=B", "=B"]
    assert stored.estimates.estimate[0] == pytest.approx(stored.ranks["mean"][1])
    assert "=B is best" in pdf_text(stored.report(tmp_path / "report.pdf"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("result.json", '{"format": 99}', "Upgrade varsplit"),
        ("result.json", "{", "changed or damaged"),
        ("ranks.csv", "a,b\n1,2\n", "ranks.csv has been changed"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused(fit, tmp_path, name, content, message):
    (fit.save(tmp_path, pdf=False) / name).write_text(content)
    with pytest.raises(varsplit.InputError, match=message):
        varsplit.load(tmp_path)


@pytest.mark.parametrize(
    "save",
    [
        lambda table: "\ufeff" + table.to_csv(index=False, lineterminator="\r\n"),
        lambda table: table.to_csv(index=False, sep=";", decimal=",", float_format="%.9G"),
        lambda table: "My results\n\n" + table.to_csv(index=False, sep="\t"),
        lambda table: table.iloc[:, ::-1].rename(columns=str.upper).assign(mine=1).to_csv(),
        lambda table: table.to_csv(index=False) + "," * (table.shape[1] - 1) + "\n",
    ],
)
def test_tables_that_a_spreadsheet_saved_again_open_the_same(fit, tmp_path, save):
    fit.save(tmp_path, pdf=False)
    for name, table in fit.tables.items():
        (tmp_path / f"{name}.csv").write_bytes(save(table).encode())
    for name, table in varsplit.load(tmp_path).tables.items():
        pd.testing.assert_frame_equal(table, fit.tables[name], rtol=1e-8, atol=0)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda table: table.sort_values("amount", ascending=False), "rows were sorted"),
        (lambda table: table[:-1], "added or removed"),
        (lambda table: table.round({"mean": 0}), '"mean" is not what the analysis wrote'),
        (lambda table: table.replace("A", "a"), '"model" is not what the analysis wrote'),
        (lambda table: table.drop(columns="rank"), 'must name the column "rank"'),
        (lambda table: table.assign(p_best_run="99%"), '"p_best_run" holds "99%" in row 2'),
    ],
)
def test_an_edited_table_is_refused_with_the_cause(fit, tmp_path, edit, message):
    edit(fit.ranks).to_csv(fit.save(tmp_path, pdf=False) / "ranks.csv", index=False)
    with pytest.raises(varsplit.InputError, match=f"ranks.csv has been changed.*{message}"):
        varsplit.load(tmp_path)


def test_a_failure_while_saving_leaves_the_earlier_result(fit, tmp_path, monkeypatch):
    before = {path.name: path.read_bytes() for path in fit.save(tmp_path, pdf=False).iterdir()}

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(varsplit.Result, "report", full_disk)
    other = varsplit.paired(pd.DataFrame({"a": [1, 2, 3], "b": [2, 5, 4]}), "a", "b")
    with pytest.raises(varsplit.InputError, match="No space left"):
        other.save(tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_r_and_python_write_the_same_tables_for_the_same_seed(make_runs, tmp_path, pdf_text):
    runs = make_runs({"A": 0, "B": 0.1})
    runs.loc[3, "y"] = -5
    runs.to_csv(tmp_path / "runs.csv", index=False)
    script = """
        fit <- varsplit::analyze(read.csv("runs.csv"), "y", seed = 7, target = 0.1)
        varsplit::save_results(fit, "from_r")
        varsplit::report(fit, "from r.pdf")
    """
    subprocess.run(["Rscript", "-"], input=script, text=True, cwd=tmp_path, check=True)
    fit = varsplit.analyze(tmp_path / "runs.csv", "y", seed=7, target=0.1)
    from_r = varsplit.load(tmp_path / "from_r")
    assert list(from_r.tables) == list(fit.tables)
    for name in set(fit.tables) - {"outliers"}:
        pd.testing.assert_frame_equal(from_r.tables[name], fit.tables[name], check_exact=True)
    # A file's rows count its header, and a data frame's do not.
    assert (fit.outliers.row - from_r.outliers.row).tolist() == [1]
    assert fit.findings.text[fit.findings.topic == "winner"].iloc[0] in pdf_text(
        tmp_path / "from r.pdf"
    )
    other = varsplit.analyze(tmp_path / "runs.csv", "y", seed=8)
    assert not other.ranks.p_best_run.equals(fit.ranks.p_best_run)


def test_other_threads_get_the_same_result(make_runs):
    runs = make_runs({"A": 0, "B": 1})
    with ThreadPoolExecutor(3) as pool:
        fits = list(pool.map(lambda _: varsplit.analyze(runs, "y", pooled=False), range(3)))
    for fit in fits:
        pd.testing.assert_frame_equal(fit.ranks, varsplit.analyze(runs, "y", pooled=False).ranks)


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize(("n", "decimals"), [(12, 9), (12, 0), (40, 9), (200, 0)])
def test_paired_tests_match_scipy(n, decimals, alternative):
    old, new = np.random.default_rng(n).normal([[0], [0.8]], 2, (2, n)).round(decimals)
    table = pd.DataFrame({"old": old, "new": new})
    tests = varsplit.paired(table, "old", "new", alternative=alternative).tests
    exact = n < 50 and decimals > 0
    peers = [
        stats.ttest_rel(new, old, alternative=alternative),
        stats.wilcoxon(new, old, alternative=alternative, correction=True),
        stats.mannwhitneyu(
            new, old, alternative=alternative, method="exact" if exact else "asymptotic"
        ),
    ]
    np.testing.assert_allclose(tests.p_value, [peer.pvalue for peer in peers], rtol=1e-9)


def test_importing_and_asking_for_help_load_neither_r_nor_pandas():
    script = """
import sys, varsplit.cli
sys.argv = ["varsplit", "--help"]
try:
    varsplit.cli.main()
except SystemExit:
    print(sorted({"rpy2", "pandas", "torch", "matplotlib"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("[]\n")


def test_both_packages_and_their_results_state_one_version(root, fit):
    python = tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]
    r = re.search(r"Version: (.*)", (root / "DESCRIPTION").read_text())[1]
    assert python == r == fit.about["versions"]["varsplit"]
