"""The study's two questions, answered in sentences from its tables."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from varsplit.dynamics.study.settings import ModelSettings
from varsplit.dynamics.study.summaries import alarm_scores
from varsplit.report.numbers import number, observed
from varsplit.verbs.result import Result

_MOST_MODELS = 3
# A ratio nearer 1 than this prints as 1.00, and gets no verdict however sure it is.
_LEAST_CHANGE = 0.005


def at_largest(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep each model's largest amount."""
    return rows[rows.amount == rows.groupby("model").amount.transform("max")]


def answers(
    result: Result, settings: Mapping[str, ModelSettings]
) -> list[tuple[str | None, list[str]]]:
    errors, detection = at_largest(result.errors), at_largest(result.detection)
    models = list(errors.model.unique())
    scope = (
        f"Networks trained on {errors.amount.max()} trajectories are deployed on "
        f"{_counted(errors.case.nunique(), 'case')}: {', '.join(errors.case.unique())}."
    )
    if len(models) > _MOST_MODELS:
        scope += f" This page has the first {_MOST_MODELS} of {len(models)} models."
    models = models[:_MOST_MODELS]
    tests = at_largest(result.tests) if "tests" in result.tables else None
    alpha = 1 - result.about["settings"]["level"]
    detected = [
        f"{model}. {_detection(detection[detection.model == model], settings[model])}"
        for model in models
    ]
    corrected = [
        f"{model}. {_correction(errors[errors.model == model], tests, alpha)}" for model in models
    ]
    return [
        (None, [scope]),
        ("Does uncertainty detect the loss of accuracy?", detected),
        ("Does correction help?", corrected),
    ]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _detection(rows: pd.DataFrame, settings: ModelSettings) -> str:
    def scores(rule: str, shifted: bool) -> dict[str, float]:
        of_rule = rows[rows.rule == rule]
        chosen = of_rule[of_rule.change == "structure"] if shifted else of_rule
        return alarm_scores(chosen, of_rule[of_rule.change == "nothing"], settings.per_steps)

    said = []
    if (rows.change == "structure").any():
        cusum, largest, relative = (scores(rule, True) for rule in ("cusum", "largest", "relative"))
        if not np.isnan(largest["auroc"]):
            said.append(
                f"The dropout SD alone tells shifted steps from earlier ones with an AUROC of "
                f"{largest['auroc']:.2f}, where 0.5 is chance."
            )
        if np.isnan(cusum["f1"]):
            said.append(
                f"The paper's relative rule fires in {observed(relative['detection_rate'])} of "
                f"deployments, and its largest-SD rule in {observed(largest['detection_rate'])}; "
                "no in-domain steps were tested, so false alarms cannot be counted."
            )
        else:
            said.append(
                f"The paper's relative rule has an F1 of {relative['f1']:.2f}, its largest-SD rule "
                f"{largest['f1']:.2f}, and the CUSUM of standardised errors {cusum['f1']:.2f}."
            )
        found = round(cusum["detection_rate"] * cusum["trajectories"])
        said.append(
            f"The CUSUM finds {found:,} of {_counted(int(cusum['trajectories']), 'shift')}."
        )
        if not np.isnan(cusum["delay"]):
            said.append(f"Its median delay is {_counted(math.ceil(cusum['delay']), 'step')}.")
    overall = scores("cusum", False)
    if overall["exposure"]:
        said.append(
            f"The CUSUM raises {_counted(int(overall['false_alarms']), 'false alarm')} in "
            f"{overall['exposure']:,} in-domain steps, at a stated rate of "
            f"{100 * settings.false_alarms:g}% per {settings.per_steps:,}."
        )
    return " ".join(said)


def _correction(rows: pd.DataFrame, tests: pd.DataFrame | None, alpha: float) -> str:
    if (rows.change == "structure").any():
        rows = rows[rows.change == "structure"]
    after = rows.pivot(index="case", columns="method", values="mse_after")

    def compared(candidate: str, baseline: str) -> str:
        ratios = after[candidate] / after[baseline]
        changed = ratios.index[(ratios - 1).abs() >= _LEAST_CHANGE]
        span = _span(ratios)
        if changed.empty:
            return f"{span} (a change of under {_LEAST_CHANGE:.1%})"
        if tests is None:
            return span
        pairs = tests[tests.model.isin(rows.model) & tests.case.isin(after.index)]
        pairs = pairs[(pairs.candidate == candidate) & (pairs.baseline == baseline)]
        # No signed-rank test of so few pairs could be significant.
        if (
            2.0 ** (1 - pairs.n.max()) * (after.shape[1] - 1 if baseline == "nominal" else 1)
            >= alpha
        ):
            return f"{span} (too few pairs to test)"
        pairs = pairs[pairs.case.isin(changed)]
        counts = {side: pairs.case[pairs.verdict == side].nunique() for side in ("lower", "higher")}
        sides = [
            f"{side} in {count} of {len(after)}" if len(after) > 1 else side
            for side, count in counts.items()
            if count
        ]
        return f"{span} ({'clearly ' + ', '.join(sides) if sides else 'no clear difference'})"

    said = (
        "After the shift, the paper's corrections multiply the squared error by "
        f"{compared('mean', 'nominal')} with the mean, and by {compared('skew', 'nominal')} with "
        f"the skew. The adaptive correction multiplies it by {compared('adaptive', 'nominal')}. "
        f"Its ratio to the error of a tuned ARX model is {compared('adaptive', 'arx')}"
    )
    if "arx_hindsight" in after:
        said += f", and to one tuned with hindsight {_span(after.adaptive / after.arx_hindsight)}"
    return f"{said}."


def _span(ratios: pd.Series) -> str:
    def text(ratio: float) -> str:
        return f"{ratio:.2f}" if 0.1 <= ratio < 2 else number(float(f"{ratio:.2g}"))

    return " to ".join(dict.fromkeys([text(ratios.min()), text(ratios.max())]))
