"""Detection and correction over systems, noise levels, leads and sparse readings.

Usage: python benchmarks/shift.py [STUDY ...]. Studies run in out/shift, and resume there.
Their seed and shift sizes played no part in the choice of the method's constants.
"""

import sys
from pathlib import Path

import pandas as pd
import varsplit

KINDS = {"WaveNet": "network = 'wavenet'", "Transformer": "network = 'transformer'"}
LARGE = {f"stiffness {factor}": f"stiffness = {factor}" for factor in (0.5, 0.8, 1.2, 2)}
TWO = {name: LARGE[name] for name in ("stiffness 0.8", "stiffness 2")}
OTHERS = {
    **{f"stiffness {factor}": f"stiffness = {factor}" for factor in (0.9, 0.95, 0.98)},
    "gradual 0.8": "stiffness = 0.8, ramp = 4000",
    "force 0.5": "level = 0.5",
    "force 2": "level = 2",
    "noise 1.5": "noise = 1.5",
    "unchanged": "trajectories = 60",
}
JOINT = {"joint": "full = true"}


def models(**variants: str) -> dict[str, str]:
    return {
        f"{kind} {name}": f"{network}\n{keys}"
        for name, keys in variants.items()
        for kind, network in KINDS.items()
    }


def study(
    named: dict[str, str],
    cases: dict[str, str],
    simulation: str = "",
    options: str = "",
    n: int = 2,
) -> str:
    return "\n".join(
        [
            f"trainer = 'dynamics'\nseed = 28\namounts = [4]\nsamples = {n}\ninits = 1",
            "[analysis]\npooled = false",
            *(f"[models.'{name}']\n{keys}" for name, keys in named.items()),
            f"[options]\n{options}\n[options.simulation]\n{simulation}\n[options.cases]",
            *(f"'{name}' = {{ {keys} }}" for name, keys in cases.items()),
        ]
    )


BOTH, DEFAULT = models(default="", plain="lags = 0"), models(default="")
REDUCED = "system = 'reduced-joint'"
STUDIES = {
    "spring": study(BOTH, LARGE | OTHERS),
    "joint": study(BOTH, JOINT | {"unchanged": ""}, REDUCED),
    **{f"spring-{x}": study(DEFAULT, TWO, f"noise = {x}") for x in (0.001, 0.05)},
    **{f"joint-{x}": study(DEFAULT, JOINT, f"{REDUCED}\nnoise = {x}") for x in (0.001, 0.05)},
    "leads": study(models(**{f"lead{n}": f"lead = {n}" for n in (2, 3, 4)}), TWO),
    "sparse": study(
        models(**{f"every{n}": f"every = {n}" for n in (2, 4)}),
        {"stiffness 0.8": "stiffness = 0.8"},
        options="calibration = 1\ntest = 3\ntest_steps = 4000",
    ),
    "physics": study(
        models(default="", off="physics = 0", plain="lags = 0", plain_off="lags = 0\nphysics = 0"),
        {"unchanged": ""},
        options="calibration = 1\ntest = 2\ntest_steps = 1000",
        n=3,
    ),
}


def show(result: varsplit.Result, runs: pd.DataFrame) -> None:
    errors, keys = result.errors.set_index(["case", "model"]), ["case", "model"]
    after = result.errors.pivot_table("mse_after", keys, "method", sort=False)
    before = result.errors.pivot_table("mse_before", keys, "method", sort=False)
    own = errors[errors.method == "adaptive"]
    table = (1e4 * after.assign(floor=own.noise_floor)).assign(
        before_ratio=before.adaptive / before.nominal,
        nominal_over_arx=before.nominal / before.arx,
        coverage=own.coverage_after,
    )
    tests = result.tests.query("candidate == 'adaptive' and test != 'mann_whitney'")
    table = table.join(tests.pivot_table("p_adjusted", keys, "baseline", "max").add_prefix("p_"))
    by_model = runs.groupby("model", sort=False)[["mse_in_domain", "mse_roll_out"]]
    for part in (table, result.alarms.drop(columns="amount"), 1e4 * by_model.agg(["mean", "std"])):
        print(part.to_string(float_format="{:.4g}".format), end="\n\n", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        out = Path("out", "shift", name)
        out.mkdir(parents=True, exist_ok=True)
        (out / "study.toml").write_text(STUDIES[name])
        print(f"== {name}: squared errors in 1e-4 of the in-domain variance", flush=True)
        show(varsplit.run(out / "study.toml", out, pdf=False), pd.read_csv(out / "runs.csv"))
