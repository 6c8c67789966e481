from math import inf, nan

import numpy as np
import pandas as pd
import pytest
import varsplit
from varsplit.tables.numbers import read_numbers


def read(**columns):
    cells = pd.DataFrame(columns)
    return read_numbers(cells.set_axis(cells.index + 1))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0,5", "1.234,5", "1,250"], [0.5, 1234.5, 1.25]),
        (["0.5", "1,234.5", "1,250"], [0.5, 1234.5, 1250]),
        (["50%", " 12.5 %", "N/A", "", "inf"], [0.5, 0.125, nan, nan, inf]),
        (["−1e-3", "1 000", "1'000", "1\u202f000"], [-0.001, 1000, 1000, 1000]),
        (["０．５", "－２"], [0.5, -2]),
        (["50%", "TRUE"], [0.5, 1]),
        (["1,5E3", ",5", "+2,"], [1500, 0.5, 2]),
        (["TRUE", "false", "+Infinity", "-inf", "1."], [1, 0, inf, -inf, 1]),
        (["-", "#DIV/0!", "None", "n.a.", "—", None, "1"], [*[nan] * 6, 1]),
        (["\x1b[32m0.5\x1b[0m", "\u00a00.25"], [0.5, 0.25]),
        ([0.1 + 0.2, "0.5", None], [0.1 + 0.2, 0.5, nan]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, numbers):
    np.testing.assert_array_equal(read(y=cells)[0], numbers)


def test_a_column_that_shows_no_decimal_mark_takes_that_of_the_others():
    assert read(y=["0,5"], n=["1.000"])[1] == 1000
    assert read(y=["0.5"], n=["1,000"])[1] == 1000
    assert read(y=["1.000.000"], n=["1.250"])[1] == 1250
    assert read(y=["0,5"], n=["0.25"])[1] == 0.25


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,250", "2,500"], '"1,250" in row 1, where the comma may mark decimals or thousands'),
        (["0,5", "0.5"], '"0.5" in row 2 and "0,5" in row 1. Use one decimal mark'),
        (["50%", "0.5"], '"0.5" in row 2 and "50%" in row 1. Put a percent sign'),
        (["1", "0x1A"], '"0x1A" in row 2, which is not a number'),
        (["1", "1,23,4"], '"1,23,4" in row 2, which is not a number'),
    ],
)
def test_a_doubtful_number_is_refused_in_the_same_words_everywhere(cells, message):
    runs = pd.DataFrame({"init": [1, 2], "y": cells, "old": [1, 2]}, index=[7, 7])
    for attempt in (
        lambda: read(y=cells),
        lambda: varsplit.analyze(runs, "y"),
        lambda: varsplit.paired(runs, "old", "y"),
    ):
        with pytest.raises(varsplit.InputError, match=f'Column "y" holds {message}'):
            attempt()


def test_summary_rows_do_not_change_how_the_runs_are_read(tmp_path):
    (tmp_path / "runs.csv").write_text(
        "init;amount;Y\n1;1.000;90,5%\n01;1.000;91,5%\n2;1.000;92,5%\n"
        "Mean;;91,5 ± 1\nSD;;0.01\nCount;;3\n",
        encoding="utf-8",
    )
    fit = varsplit.analyze(tmp_path / "runs.csv", "y", pooled=False)
    assert fit.design[["amount", "runs"]].to_numpy().tolist() == [[1000, 3]]
    assert fit.estimates.estimate[0] == pytest.approx(0.915)
    assert "Left out rows 5, 6 and 7" in str(fit)


def test_labels_with_commas_do_not_turn_a_formulas_scores_into_thousands(make_runs):
    runs = make_runs({"64,32": 2, "32,16": 3})
    fit = varsplit.mixed_model(runs.assign(y=runs.y.map("{:.3f}".format)), "y ~ model + (1|sample)")
    means = fit.marginal_means.query("term == 'model'").estimate
    assert sorted(means) == pytest.approx([2, 3], abs=0.1)


def test_a_formula_reads_spelled_numbers(make_runs):
    runs = make_runs({"A": 0, "B": 1}).assign(x=lambda runs: runs.init / 2)
    spelled = runs.astype(str).apply(lambda column: column.str.replace(".", ","))
    formula = "`the y` ~ model + x + (1 | sample)"
    found, expected = (
        varsplit.mixed_model(table.rename(columns={"y": "the y"}), formula).coefficients
        for table in (spelled, runs)
    )
    pd.testing.assert_frame_equal(found, expected)
