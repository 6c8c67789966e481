import pandas as pd
import pytest
import varsplit


def estimate(fit, quantity, where="True"):
    rows = fit.estimates.query("method == 'moment' and quantity == @quantity")
    return (rows if where == "True" else rows.query(where)).estimate.to_numpy()


def test_t_few_has_more_data_variance_than_training_variance(shared, tmp_path):
    fit = varsplit.analyze(
        shared / "tables/tfew/tfew_11b_runs.csv",
        ["accuracy", "matthews_correlation"],
        by="dataset",
        amount="shots_per_class",
        sample="split",
        init="seed",
        shared_inits=False,
    )
    cell = "dataset == 'SentEval-CR' and amount == 8"
    assert estimate(fit, "var_data", cell) == pytest.approx(1.88e-4, abs=5e-7)
    assert estimate(fit, "var_train", cell) == pytest.approx(2.55e-5, abs=5e-8)
    assert sum(estimate(fit, "var_data") > estimate(fit, "var_train")) == 9
    assert fit.design.lost.sum() == 6
    assert fit.report(tmp_path / "report.pdf").stat().st_size > 0


@pytest.mark.parametrize("shared_inits", [True, False])
def test_lcdb_gives_one_verdict_against_a_reference(shared, shared_inits):
    runs = pd.read_csv(shared / "tables/lcdb/lcdb_554_mnist_784.csv").query("size_train == 32768")
    roles = {"model": "learner", "sample": "outer_seed", "init": "inner_seed"}
    fit = varsplit.analyze(
        runs, "score_test", **roles, reference="SVC_rbf", shared_inits=shared_inits, pooled=False
    )
    assert fit.contrasts.verdict.tolist() == ["worse"] * 19
    assert "SVC_rbf is best" in str(fit)


def test_berts_give_their_published_mean_and_sd_without_the_summary_rows(
    shared, tmp_path, pdf_text
):
    path = shared / "tables/berts_of_a_feather/berts_of_a_feather_accuracies_by_run.csv"
    fit = varsplit.analyze(path, "MNLI dev acc.", init="Run")
    assert estimate(fit, "mean") == pytest.approx(0.843392765, abs=1e-9)
    assert estimate(fit, "var_train") ** 0.5 == pytest.approx(0.00241974, abs=1e-8)
    assert "100 runs" in pdf_text(fit.report(tmp_path / "report.pdf"))


def test_setfit_gives_only_total_variance_and_shows_its_misspelt_groups(shared, tmp_path, pdf_text):
    path = shared / "tables/setfit/setfit_runs.csv"
    fit = varsplit.analyze(path, "score", by="dataset", amount="shots_per_class", sample="split")
    assert set(fit.estimates.dropna(subset="estimate").quantity) == {"mean", "var_total"}
    assert 'PERFECT has no runs in "SentEval-CR"' in pdf_text(fit.report(tmp_path / "report.pdf"))


def test_lcdb_with_twenty_unbalanced_models_reaches_a_pdf(shared, tmp_path, pdf_text):
    fit = varsplit.analyze(
        shared / "tables/lcdb/lcdb_554_mnist_784.csv",
        "score_test",
        model="learner",
        amount="size_train",
        sample="outer_seed",
        init="inner_seed",
        pooled=False,
    )
    assert not (fit.estimates.lower > fit.estimates.upper).any()
    assert "10,299 runs of 20 models" in pdf_text(fit.report(tmp_path / "report.pdf"), "-l", "1")


def test_a_runs_export_without_replicates_is_refused_for_that_reason(shared):
    with pytest.raises(varsplit.InputError, match="no replicates"):
        varsplit.analyze(shared / "tables/wandb/wandb_runs_table.csv", "f1_val")
