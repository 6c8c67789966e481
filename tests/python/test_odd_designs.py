import numpy as np
import pandas as pd
import pytest
import varsplit


def odd_table(rng):
    """Give a small table with a random mix of gaps, ties, baselines and collapsed runs."""
    amounts = [[None], [5], [0, 1, 4], [0.1, 10, 1000], ["small", "large"]][rng.integers(5)]
    cells = []
    for task in ["a", "b"][: rng.integers(1, 3)]:
        for model in ["A", "B", "C"][: rng.integers(1, 4)]:
            baseline = rng.random() < 0.2
            for amount in [None] if baseline else amounts:
                samples, inits = 1 if baseline else rng.choice([1, 2, 3, 6]), rng.choice([1, 2, 4])
                sample = np.repeat(np.arange(samples), inits)
                y = rng.choice([0, 1, 1]) * rng.normal(size=samples)[sample]
                y = y + rng.choice([0, 1, 1, 1]) * rng.standard_t(2, len(sample))
                y = (1 / (1 + np.exp(-y))).round(rng.choice([1, 6]))
                y[rng.random(len(y)) < rng.choice([0, 0, 0.3, 1], p=[0.4, 0.3, 0.25, 0.05])] = (
                    np.nan
                )
                labels = {
                    "task": task,
                    "model": model,
                    "amount": amount,
                    "sample": sample + rng.choice([0, 0, 1, 9]),
                }
                cells.append(
                    pd.DataFrame(
                        {**labels, "init": np.tile(np.arange(inits), samples), "y": y}, dtype=object
                    )
                )
    return pd.concat(cells).sample(frac=1, random_state=rng)


def check_odd_design(seed, folder):
    rng = np.random.default_rng(seed)
    runs = odd_table(rng)
    roles = {"by": "task", "scale": rng.choice([None, None, "logit", "log"])}
    options = {
        "pooled": rng.random() < 0.1,
        "lower_is_better": rng.choice([None, "y"]),
        "margin": 0.3,
    }
    if (
        rng.random() < 0.5
        and runs.amount.map(lambda amount: isinstance(amount, int | float)).sum()
        and runs.amount.nunique() == 3
    ):
        options["target"] = 0.5
    if runs.model.nunique() > 1:
        options |= [
            {},
            {"compare": "best"},
            {"reference": "B"},
            {"contrasts": {"x": {"A": 1, "B": -1}}},
        ][rng.integers(4)]
    verbs = [
        lambda: varsplit.analyze(runs, "y", **roles, **options),
        lambda: varsplit.plan(
            runs, "y", **roles, **{str(rng.choice(["width", "difference"])): 0.3}
        ),
        lambda: varsplit.coverage(
            runs, "y", **roles, replicates=10, pooled_tables=0, lost=rng.choice([0, 0.4])
        ),
    ]
    results = []
    for verb in verbs:
        try:
            results.append(verb())
        except varsplit.InputError as error:
            if not any(
                cause in str(error) for cause in ("no replicates", "no scores", "nothing to")
            ):
                raise
    for result in results:
        assert not result.findings.text.str.contains(r"\b(?:NA|NaN|Inf|NULL)\b").any()
        for table in result.tables.values():
            assert "lower" not in table or not (table.lower > table.upper).any()
        if "estimates" in result.tables:
            assert not (result.estimates.query("quantity != 'mean'").lower < 0).any()
            assert result.estimates.note[result.estimates.estimate.isna()].notna().all()
        if folder:
            result.report(folder / "report.pdf")


@pytest.mark.parametrize("seed", [*range(20), 37, 46])
def test_any_design_gives_sound_intervals_and_a_report_or_a_reason(seed, tmp_path):
    check_odd_design(seed, tmp_path if seed < 6 else None)
