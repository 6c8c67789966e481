"""Time the verbs that simulate, train and monitor, on growing inputs, as whole processes.

    python benchmarks/scale_studies.py [simulate | train_forecaster | monitor | run | windows ...]

R has none of these verbs, and `train_forecaster` has no command. It needs 3 GB of scratch space.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import varsplit
from speed import row

TRAINER = """
import random

def train(job):
    return {"y": sum(random.Random(seed).gauss() for seed in (job.data_seed, job.train_seed))}
"""
READ_WINDOWS = """
import numpy as np
from pathlib import Path
from varsplit.seismic.data.catalogue import read_catalogue, seisbench_files
from varsplit.seismic.data.waveforms import Waveforms

reader = Waveforms(read_catalogue(seisbench_files(Path({folder!r})), "ZNE"))
rng = np.random.default_rng(0)
for rows in rng.permutation(len(reader.catalogue)).reshape(-1, 50):
    reader.windows(rows, rng.random(len(rows)), reader.window.training_span)
"""


def by_command(name: str, *words: object) -> None:
    row(f"{name}, command", "varsplit", *map(str, words), repeats=1)


def in_python(name: str, code: str) -> None:
    row(f"{name}, Python", sys.executable, "-c", f"import varsplit\n{code}", repeats=1)


def simulate(folder: Path) -> None:
    for steps in (1000, 10_000, 100_000):
        name = f"simulate, 100 × {steps:,} steps"
        by_command(f"{name}, to a file", "simulate", f"--steps={steps}", f"--out={folder}/runs.h5")
        in_python(f"{name}, to memory", f"varsplit.simulate(steps={steps})")


def train_forecaster(folder: Path) -> None:
    for count, steps in ((4, 1000), (4, 10_000), (40, 10_000)):
        in_python(
            f"train_forecaster, {count} × {steps:,} steps",
            f"records = varsplit.simulate(trajectories={count + 2}, steps={steps})\n"
            "varsplit.train_forecaster(records[2:], records[:2], ['x1'], ['force'])",
        )


def monitor(folder: Path) -> None:
    one, two, three = varsplit.simulate(trajectories=3, steps=5000)
    forecaster = varsplit.train_forecaster([one], [two], ["x1"], ["force"], steps=100)
    model, record = folder / "monitor.pt", folder / "record.h5"
    varsplit.Monitor.calibrate(forecaster, [three]).save(model)
    for steps in (1000, 10_000, 100_000):
        varsplit.simulate(trajectories=1, steps=steps, shift={"stiffness": 0.8}, out=record)
        name = f"monitor, {steps:,} steps"
        by_command(f"{name}, to PDF", "monitor", model, record, f"--out={folder}/out")
        in_python(f"{name}, to a table", f"varsplit.monitor({str(model)!r}, {str(record)!r})")


def run(folder: Path) -> None:
    """Run jobs that take no time: all cost is the runner's, and the analysis of 25 cells."""
    (folder / "trainer.py").write_text(TRAINER)
    study, out = folder / "study.toml", folder / "out"
    for samples, inits in ((3, 2), (12, 4), (120, 4)):
        study.write_text(
            f"trainer = 'trainer.py:train'\nsamples = {samples}\ninits = {inits}\n"
            "amounts = [1, 2, 3, 4, 5]\nmodels = { a = {}, b = {}, c = {}, d = {}, e = {} }"
        )
        name = f"run, {25 * samples * inits:,} jobs, to PDF"
        by_command(name, "run", study, f"--out={out}")
        shutil.rmtree(out)
        in_python(name, f"varsplit.run({str(study)!r}, {str(out)!r})")
        shutil.rmtree(out)


def windows(folder: Path) -> None:
    """Read a training window from every trace once, in random order."""
    bucket = np.random.default_rng(0).standard_normal((1000, 3, 6000), np.float32)
    for count in (1, 10, 40):
        with h5py.File(folder / "waveforms.hdf5", "w") as file:
            file.update({f"data/b{number}": bucket for number in range(count)})
        names = [f"b{number}${index}" for number in range(count) for index in range(len(bucket))]
        table = {"trace_name": names, "trace_p_arrival_sample": 2500, "trace_dt_s": 0.01}
        pd.DataFrame(table).to_csv(folder / "metadata.csv", index=False)
        name = f"training windows, {count * bucket.nbytes / 2**20:,.0f} MB of waveforms"
        in_python(name, READ_WINDOWS.format(folder=str(folder)))


PARTS = {part.__name__: part for part in (simulate, train_forecaster, monitor, run, windows)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[chosen](Path(scratch))
