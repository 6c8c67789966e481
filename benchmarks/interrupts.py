"""Send Ctrl-C to each command at several moments, and time how long it and its processes last.

python benchmarks/interrupts.py [COMMAND ...]
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import varsplit

MOMENTS = (0.3, 0.7, 1.2, 2, 3, 4.5, 6, 9)
ROOT = Path(__file__).parents[1]


def commands(folder: Path) -> dict[str, list[object]]:
    example, out = varsplit.example_table(), ["--out", folder / "out"]
    rng = np.random.default_rng(1)
    levels = [range(10), range(10), range(100), range(100)]
    runs = pd.MultiIndex.from_product(levels, names=["model", "amount", "sample", "init"])
    runs.to_frame().assign(y=rng.normal(size=len(runs))).to_csv(folder / "runs.csv", index=False)
    pd.DataFrame(rng.normal(size=(10**6, 2)), columns=["a", "b"]).to_csv(folder / "pairs.csv")
    varsplit.analyze(example, ["f1", "recall", "tp", "fp"]).save(folder / "result", pdf=False)
    one, two, three = varsplit.simulate(trajectories=3, steps=5000)
    forecaster = varsplit.train_forecaster([one], [two], ["x1"], ["force"], steps=100)
    varsplit.Monitor.calibrate(forecaster, [three]).save(folder / "monitor.pt")
    varsplit.simulate(trajectories=1, steps=10**6, out=folder / "record.h5")
    return {
        "demo": ["demo", *out],
        "analyze": ["analyze", folder / "runs.csv", "--metric=y", *out],
        "paired": ["paired", folder / "pairs.csv", "--baseline=a", "--candidate=b", *out],
        "plan": ["plan", folder / "runs.csv", "--metric=y", "--difference=0.1", *out],
        "coverage": ["coverage", example, "--metric=f1", "--metric=tp", *out],
        "report": ["report", folder / "result"],
        "doctor": ["doctor"],
        "simulate": ["simulate", "joint", "--steps=1000000", "--out", folder / "out" / "runs.h5"],
        "monitor": ["monitor", folder / "monitor.pt", folder / "record.h5", *out],
        "run-own": ["run", ROOT / "examples" / "digits.toml", *out],
        "run-seismic": ["run", ROOT / "reports" / "seismic-quick.toml", *out],
        "run-dynamics": ["run", ROOT / "reports" / "joint-quick.toml", *out],
    }


def survivors(mark: str) -> list[psutil.Process]:
    """Find a command's processes by their environment, which orphans keep."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            found += [process] * (process.environ().get("INTERRUPTED") == mark)
    return found


def interrupt(words: list[object], moment: float) -> tuple[float, bool] | None:
    """Give the seconds until the last process ends, and whether the end was quiet."""
    mark = str(time.time())
    with tempfile.TemporaryFile() as errors:
        leader = subprocess.Popen(
            ["varsplit", *map(str, words)],
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=os.environ | {"INTERRUPTED": mark},
            start_new_session=True,
        )
        time.sleep(moment)
        if leader.poll() is not None:
            return None
        os.killpg(leader.pid, signal.SIGINT)
        start = time.perf_counter()
        leader.wait()
        while survivors(mark) and time.perf_counter() < start + 30:
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        errors.seek(0)
        return seconds, b"Traceback" not in errors.read()


if __name__ == "__main__":
    # A shell starts a background job with Ctrl-C ignored, and the commands would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        for name, words in commands(Path(scratch)).items():
            if name in (sys.argv[1:] or [name]):
                ends = []
                for moment in MOMENTS:
                    if (end := interrupt(words, moment)) is None:
                        break
                    ends.append(end)
                    shutil.rmtree(Path(scratch, "out"), ignore_errors=True)
                times = " ".join(f"{seconds:.2f}" for seconds, _ in ends)
                noisy = sum(not quiet for _, quiet in ends)
                print(f"{name}: {times} s; {noisy} tracebacks", flush=True)
