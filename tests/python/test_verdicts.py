from pathlib import Path

import baycomp
import numpy as np
import pandas as pd
import pytest
import varsplit
from scipy import stats

CASES = Path(__file__).with_name("cases")


def best(fit):
    return fit.ranks.query("standing == 'best'").model.tolist()


@pytest.mark.parametrize(("repetitions", "folds"), [(10, 10), (5, 2), (1, 10)])
def test_the_fold_test_is_baycomps_correlated_t(repetitions, folds):
    rng = np.random.default_rng(folds + repetitions)
    old, new = rng.normal([[0.8], [0.81]], 0.02, (2, repetitions * folds))
    repetition, fold = np.divmod(np.arange(len(old)), folds)
    wide = pd.DataFrame({"rep": repetition, "fold": fold, "old": old, "new": new})
    runs = wide.melt(["rep", "fold"], var_name="model", value_name="acc")
    higher = baycomp.two_on_single(old, new, runs=repetitions)[1]
    within = baycomp.two_on_single(old, new, rope=0.01, runs=repetitions)[1]

    test = varsplit.paired(wide, "old", "new", margin=0.01).tests.iloc[0]
    contrast = varsplit.analyze(runs, "acc", reference="old", margin=0.01).contrasts.iloc[0]
    expected = pytest.approx([higher, within, 2 * min(higher, 1 - higher)], abs=1e-9)
    assert test[["p_higher", "p_equivalent", "p_value"]].tolist() == expected
    assert contrast[["p_better", "p_equivalent", "p_adjusted"]].tolist() == expected


def test_repeated_folds_need_their_test_share(command, tmp_path, pdf_text):
    options = "--method model --metric acc --unit fold --baseline left --out"
    arguments = ["paired", CASES / "repeated_cv.csv", *options.split(), tmp_path]
    refusal = command(*arguments)
    assert refusal.returncode == 2
    assert "--test-share" in refusal.stderr
    assert command(*arguments, "--test-share", 0.1).returncode == 0
    assert varsplit.load(tmp_path).tests.p_value[0] == pytest.approx(0.299, abs=5e-4)
    assert "Nadeau and Bengio" in pdf_text(tmp_path / "report.pdf")


def test_an_error_is_best_when_lowest_and_the_report_says_so(tmp_path, pdf_text):
    fit = varsplit.analyze(CASES / "error_metric.csv", "rmse", by="task")
    assert best(fit) == ["good", "good"]
    text = pdf_text(fit.report(tmp_path / "report.pdf", appendix=True))
    assert "good is best in every analysis" in text
    assert text.count("Lower is better, going by the metric") == 2
    assert "minus the leader; lower is better" in text
    fit = varsplit.analyze(CASES / "error_metric.csv", "rmse", by="task", higher_is_better="rmse")
    assert best(fit) == ["bad", "bad"]


def test_losing_the_hard_samples_does_not_put_a_model_first():
    assert best(varsplit.analyze(CASES / "lost_hard_samples.csv", "y")) == ["A"]


def test_seven_amounts_are_one_family():
    runs = pd.read_csv(CASES / "null_7_amounts.csv")
    scores = runs.pivot(index="sample", columns=["model", "amount"], values="y")
    p = np.sort(stats.ttest_rel(scores["A"], scores["B"]).pvalue)
    holm = np.maximum.accumulate(p * np.arange(7, 0, -1)).clip(max=1)
    fit = varsplit.analyze(runs, "y")
    assert np.sort(fit.contrasts.p_adjusted) == pytest.approx(holm)
    assert len(best(fit)) == sum(holm < 0.1) < sum(p < 0.1)


def test_a_constant_gain_is_higher():
    assert set(varsplit.paired(CASES / "constant_gain.csv", "old", "new").tests.verdict) == {
        "higher"
    }
