from itertools import product

import pytest
import varsplit
from matplotlib.text import Text
from varsplit.report.labels import short

SWEEP = "resnet50_pretrained_lr{}_bs64_wd0.0001_cosine_warmup5_ema0.999"


@pytest.mark.parametrize("width", [10, 26, 40])
@pytest.mark.parametrize(
    "names",
    [
        [SWEEP.format(rate) for rate in (0.1, 0.2, "1e-3")] + ["SVM", "a" * 60],
        [f"experiments/{lab}/checkpoints/final/best_classifier" for lab in ("north", "south")],
        [f"{'VeryLongName' * 3}{middle}{'AndItsEnding' * 3}" for middle in "AB"],
        ["_".join(words) + "_tail" * 9 for words in product(["a" * 30, "b" * 30], repeat=4)],
        ["a b", "a  b"],
    ],
)
def test_shortened_names_fit_and_stay_distinct(names, width):
    labels = {short(name, width, names) for name in names}
    assert len(labels) == len(names)
    assert max(map(len, labels)) <= width


def shown(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize(("models", "amounts"), [(2, [1]), (2, [1, 2]), (9, [1, 2])])
def test_every_figure_shows_what_long_names_differ_in(models, amounts, make_runs):
    rates = [f"0.{digit + 1}" for digit in range(models)]
    runs = make_runs({SWEEP.format(rate): 0 for rate in rates}, amounts, samples=3, inits=2)
    fit = varsplit.analyze(runs, "y", pooled=False)
    figures = [
        "curves",
        "variance",
        "standings",
        "scatter",
        "methods",
        "contrasts",
        *["ranks"] * (models == 2),
    ]
    pairs = varsplit.paired(runs, runs.model[0], method="model", metric="y", unit="sample")
    for text in map(shown, [*map(fit.figure, figures), pairs.figure("paired")]):
        assert all(f"lr{rate}" in text for rate in rates)


def test_panels_of_groups_with_long_names_have_different_titles(make_runs):
    runs = make_runs({"A": 0, "B": 1}, samples=2)
    runs["task"] = runs.model.map(lambda model: "long_name_" * 5 + f"set{model}" + "_ending" * 9)
    fit = varsplit.analyze(runs.drop(columns="model"), "y", by="task", pooled=False)
    for name in ("curves", "variance", "methods", "residuals"):
        assert all(task in shown(fit.figure(name)) for task in ("setA", "setB"))
