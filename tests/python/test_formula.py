import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import varsplit
from scipy import stats


@pytest.fixture(scope="module")
def runs(make_runs):
    return make_runs({"A": 0}, amounts=[12, 1, 3]).rename(columns={"y": "top 1"})


def test_a_balanced_nested_formula_is_the_anova_of_sample_means(runs):
    fit = varsplit.mixed_model(runs, "`top 1` ~ amount + (1 | amount:sample)")
    means = runs.groupby(["amount", "sample"])["top 1"].mean().unstack()
    peer = stats.f_oneway(*means.to_numpy())
    assert fit.anova.statistic.item() == pytest.approx(peer.statistic, rel=1e-4)
    assert fit.anova.p_value.item() == pytest.approx(peer.pvalue, rel=1e-3)
    marginal = fit.marginal_means.query("term == 'amount'")
    assert list(marginal.levels) == ["1", "3", "12"]
    np.testing.assert_allclose(marginal.estimate, means.mean(axis=1))
    half = stats.t.ppf(0.95, 12) * np.sqrt(means.var(axis=1).mean() / 5)
    np.testing.assert_allclose(marginal.upper - marginal.estimate, half, rtol=1e-3)
    within = runs.groupby(["amount", "sample"])["top 1"].var().mean()
    assert fit.variances.variance.iloc[-1] == pytest.approx(within, rel=1e-4)


def test_factors_have_lme4s_own_coding_in_the_tables_and_in_pymer4s_model():
    runs = pd.read_csv(Path(__file__).with_name("cases") / "random_slope.csv")[::-1]
    fit = varsplit.mixed_model(runs, "y ~ model + (model | sample)")
    assert fit.coefficients.term.tolist() == ["(Intercept)", "modelb"]
    assert fit.coefficients.estimate[1] == pytest.approx(0.9381, abs=1e-4)
    assert fit.variances.variance[1] == pytest.approx(1.3278, abs=1e-3)
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    model = fit.models["all"]
    assert signal.signal(signal.SIGINT, handler) is signal.SIG_IGN
    assert type(model).__module__.startswith("pymer4")
    np.testing.assert_allclose(model.params["estimate"], fit.coefficients.estimate, rtol=1e-6)


def test_an_amount_inside_a_function_is_a_number(runs, tmp_path, pdf_text):
    fit = varsplit.mixed_model(runs, "`top 1` ~ log(amount) + (1 | sample)")
    slope = np.polyfit(np.log(runs.amount), runs["top 1"], 1)[0]
    assert fit.coefficients.estimate[1] == pytest.approx(slope)
    assert "log(amount)" in pdf_text(fit.report(tmp_path / "report.pdf"))


def test_analyze_adds_the_formula_for_each_group(runs, tmp_path, pdf_text):
    both = pd.concat([runs.assign(task="a"), runs.assign(task="b")])
    fit = varsplit.analyze(both, "top 1", by="task", formula="`top 1` ~ amount + (1 | sample)")
    assert list(fit.anova.task) == ["a", "b"]
    assert "Marginal means" in pdf_text(fit.save(tmp_path) / "report.pdf")


def test_the_command_prints_the_findings_and_none_of_rs_warnings(runs, command, tmp_path):
    runs.to_csv(tmp_path / "runs.csv", index=False)
    done = command(
        *("analyze", tmp_path / "runs.csv", "--metric", "top 1", "--out", tmp_path / "out"),
        *("--formula", "`top 1` ~ amount + (1 | sample)", "--no-pdf"),
    )
    assert done.stderr == f"{varsplit.load(tmp_path / 'out')}\n\n"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("`top 1` ~ amount", "random effect"),
        ("`top 1` ~ amont + (1 | sample)", 'Did you mean "amount"'),
        ("`top 1` ~ amount + (1 | model)", "lme4 cannot fit.*sampled level"),
    ],
)
def test_a_bad_formula_is_refused_with_the_cause(runs, formula, message):
    with pytest.raises(varsplit.InputError, match=message):
        varsplit.mixed_model(runs, formula)
