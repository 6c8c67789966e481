"""Time each verb through each interface on simulated tables of growing size, as whole processes.

python benchmarks/scale.py
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from speed import row

SHAPES = {
    "usual": (5, 5, 12, 4),
    "10 times the cells": (10, 25, 12, 4),
    "80 times the cells": (40, 50, 12, 4),
    "10,000 rows": (10, 10, 10, 10),
    "100,000 rows": (10, 10, 100, 10),
    "1,000,000 rows": (10, 10, 1000, 10),
}
VERBS = {"analyze": {}, "plan": {"difference": 0.5}, "coverage": {}}


def simulated(models: int, amounts: int, samples: int, inits: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    levels = [range(1, count + 1) for count in (models, amounts, samples, inits)]
    runs = pd.MultiIndex.from_product(levels, names=["model", "amount", "sample", "init"])
    runs = runs.to_frame(index=False)
    scatter = np.repeat(rng.normal(size=len(runs) // inits), inits) + rng.normal(size=len(runs))
    return runs.assign(y=(runs.model / 3 + np.log(runs.amount) + scatter).round(6))


def time_verb(name: str, verb: str, table: Path, options: dict, interfaces: bool) -> None:
    # The command's options are singular, and repeat.
    flags = [f"--{key.removesuffix('s')}={value}" for key, value in options.items()]
    command = ["varsplit", verb, str(table), *flags, f"--out={table.parent}/out"]
    row(f"{verb}, {name}, command to tables", *command, "--no-pdf", repeats=1)
    if interfaces:
        row(f"{verb}, {name}, command to PDF", *command, repeats=1)
        given = ", ".join(f"{key}={value!r}" for key, value in options.items())
        in_python = f"import varsplit; varsplit.{verb}('{table}', {given})"
        row(f"{verb}, {name}, Python", sys.executable, "-c", in_python, repeats=1)
        in_r = f"varsplit::{verb}(read.csv('{table}'), {given})"
        row(f"{verb}, {name}, R", "Rscript", "-e", in_r, repeats=1)


if __name__ == "__main__":
    row("`varsplit --help`", "varsplit", "--help", repeats=5)
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "runs.csv")
        for name, shape in SHAPES.items():
            simulated(*shape).to_csv(table, index=False)
            everything = name in ("usual", "10 times the cells")
            for verb in VERBS if everything else ["analyze"]:
                time_verb(name, verb, table, {"metrics": "y", **VERBS[verb]}, everything)
        for pairs in (100, 10_000):
            scores = np.random.default_rng(0).normal(size=(pairs, 2))
            pd.DataFrame(scores, columns=["old", "new"]).to_csv(table, index=False)
            options = {"baseline": "old", "candidates": "new"}
            time_verb(f"{pairs:,} pairs", "paired", table, options, True)
