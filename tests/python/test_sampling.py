"""A job draws its own data sample."""

import numpy as np
import pytest
import varsplit
from studies import run, write_study
from varsplit.experiment.sampling import draw_rows

LABELS = np.repeat(["a", "b", "c"], [60, 30, 10])


@pytest.mark.parametrize(("amount", "size"), [(20, 20), (0.5, 50), (1.0, 100), ("all", 100)])
def test_strata_keep_their_shares(amount, size):
    for seed in range(20):
        rows = draw_rows(100, amount, seed, strata=LABELS)
        counts = np.unique(LABELS[np.unique(rows)], return_counts=True)[1]
        assert counts.tolist() == pytest.approx([0.6 * size, 0.3 * size, 0.1 * size])


@pytest.mark.parametrize("strata", [None, LABELS])
def test_every_row_is_as_likely_as_any_other(strata):
    drawn = np.concatenate([draw_rows(100, 15, seed, strata) for seed in range(2000)])
    # A binomial count of mean 300 and SD 16.
    assert np.abs(np.bincount(drawn, minlength=100) - 300).max() < 4 * 16


def test_groups_are_drawn_whole_from_the_given_rows():
    groups = np.arange(100) // 5
    rows = draw_rows(np.arange(500, 600), 10, 0, strata=LABELS, groups=groups) - 500
    assert np.unique(groups[rows], return_counts=True)[1].tolist() == [5] * 10
    assert np.unique(LABELS[rows], return_counts=True)[1].tolist() == [30, 15, 5]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"amount": 101}, "from 1 to 100 rows"),
        ({"amount": "1k"}, "got '1k'"),
        ({"amount": 4, "groups": LABELS}, "from 1 to 3 groups"),
        ({"strata": LABELS[1:]}, "one label for each of the 100 rows"),
        ({"strata": LABELS, "groups": np.arange(100) % 7}, "rows in two strata"),
        ({"rows": LABELS == "a"}, "row numbers"),
    ],
)
def test_a_sample_that_cannot_be_drawn_is_refused(arguments, message):
    with pytest.raises(varsplit.InputError, match=message):
        draw_rows(**{"rows": 100, "amount": 1, "seed": 0} | arguments)


def test_a_sample_is_shared_by_its_inits_and_models_and_nested_only_on_request(tmp_path):
    trainer = """
def train(job):
    plain, nested = (" ".join(map(str, job.draw(1000, nested=flag))) for flag in (False, True))
    return {"y": job.train_seed, "plain": plain, "nested": nested}
"""
    runs = run(write_study(tmp_path, trainer, "amounts = [5, 20]", "[models.a]\n[models.b]"))
    samples = runs[["amount", "sample", "plain", "nested"]].drop_duplicates()
    assert len(samples) == samples.plain.nunique() == samples.nested.nunique() == 4
    for _, (small, large) in (
        samples.groupby("sample").apply(lambda rows: [*rows.itertuples()]).items()
    ):
        assert set(small.nested.split()) < set(large.nested.split())
        assert not set(small.plain.split()) < set(large.plain.split())
