"""Scores by test item from a trainer, and the overall answer, through to their reports."""

import numpy as np
import pandas as pd
import pytest
import varsplit
from varsplit.experiment import item_table as joining
from varsplit.experiment.item_scores import split_items
from varsplit.experiment.trainer import ItemScores
from varsplit.report.overall import cliques

TRAINER = """
import numpy as np

def train(job):
    if (job.model, job.init) == ("b", 2):
        raise MemoryError
    hit = np.arange(40) % 4 > 0 if job.model == "a" else np.arange(40) % 8 > 2
    noise = np.random.default_rng(job.train_seed).normal()
    return {"accuracy": hit, "item": np.arange(40) // 2, "loss": 5 + noise}
"""


def test_a_study_analyses_the_scores_by_item_that_its_trainer_returns(tmp_path, pdf_text):
    (tmp_path / "t.py").write_text(TRAINER)
    study = 'trainer = "t.py:train"\nsamples = 1\ninits = 3\nanalysis.pooled = false\n'
    (tmp_path / "s.toml").write_text(study + "[models.a]\n[models.b]\n")
    fit = varsplit.run(tmp_path / "s.toml", tmp_path / "out", workers=0)
    runs = pd.read_csv(tmp_path / "out" / "runs.csv")
    assert runs.accuracy.dropna().tolist() == [0.75] * 3 + [0.625] * 2
    assert fit.design.lost.tolist() == [0, 1, 0, 1]
    variances = fit.estimates.query("quantity == 'var_test'")
    assert set(variances.metric) == {"accuracy"}
    assert variances.estimate.iloc[0] == pytest.approx(np.var([0.5, 1] * 10, ddof=1) / 20)
    assert len(pd.read_parquet(tmp_path / "out/store/items.parquet")) == 6 * 20
    text = pdf_text(tmp_path / "out" / "report.pdf")
    assert "like this one of 20 items" in text
    assert "on new items" in text


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ({"a": [1, 2], "b": [1, 2, 3]}, "equally many"),
        ({"a": ["x", "y"]}, "must be a number"),
        ({"a": [1, 2], "weight": [1, -1]}, "0 or more"),
    ],
)
def test_unusable_scores_by_item_fail_their_job_with_the_cause(returned, message):
    with pytest.raises((TypeError, ValueError), match=message):
        split_items(returned)


def test_a_large_test_set_is_bundled_without_moving_a_runs_score(monkeypatch):
    monkeypatch.setattr(joining, "MOST_ROWS", 60)
    runs = pd.DataFrame({"init": [1, 2], "status": "done", "y": 0.0})
    scores = np.random.default_rng(0).random((2, 100))
    order = [np.arange(100), np.arange(100)[::-1]]
    table = joining.item_table(
        runs, ["y"], lambda row: ItemScores(order[row], {"y": scores[row, order[row]]})
    )
    assert table.frame.y.iloc[30] == pytest.approx(scores[1, ::30].mean())
    means = table.frame.groupby("init").apply(lambda run: np.average(run.y, weights=run.y_weight))
    assert means.tolist() == pytest.approx(scores.mean(axis=1))
    apart = joining.item_table(runs, ["y"], lambda row: ItemScores([row, 5], {"y": [1, 2]}))
    assert apart.frame is None
    assert "different test items" in apart.cautions[0]


def test_a_bar_joins_only_neighbours_of_which_no_two_differ():
    pairs = pd.DataFrame({"model": list("aab"), "versus": list("cdd"), "verdict": "better"})
    assert cliques("abcd", pairs) == [(0, 1), (1, 2), (2, 3)]
    assert cliques("abcd", pairs[:0]) == [(0, 3)]


def test_many_data_sets_agree_with_autorank_and_take_few_pages(shared, tmp_path, pdf_text):
    from autorank import autorank

    runs = pd.read_csv(shared / "tables/ucr/results-ucr-128.csv")
    runs = runs[runs.dataset_name.isin(runs.dataset_name.unique()[:12])]
    roles = {"model": "classifier_name", "by": "dataset_name", "init": "iteration"}
    fit = varsplit.analyze(runs, "accuracy", pooled=False, **roles)
    means = runs.pivot_table("accuracy", "dataset_name", "classifier_name").round(12)
    peer = autorank(means, alpha=0.1, force_mode="nonparametric")
    assert fit.overall.set_index("model").mean_rank.to_dict() == pytest.approx(
        peer.rankdf.meanrank.to_dict()
    )
    assert fit.overall_tests.p_value.item() == pytest.approx(peer.pvalue, rel=1e-9, abs=0)
    assert fit.overall_tests.critical_difference.item() == pytest.approx(peer.cd, rel=1e-3)
    # autorank's signed-rank test is one-sided, and exact only without ties, as in this pair.
    pair = autorank(means[["fcn", "twiesn"]], force_mode="nonparametric")
    ours = fit.overall_contrasts.set_index(["model", "versus"]).p_value
    assert ours["fcn", "twiesn"] == pytest.approx(2 * pair.pvalue)
    text = pdf_text(fit.report(tmp_path / "report.pdf"))
    assert text.index("Over 12 data sets") < text.index("Critical-difference diagram")
    assert pdf_text(tmp_path / "report.pdf", "-f", "1", "-l", "5") == text
