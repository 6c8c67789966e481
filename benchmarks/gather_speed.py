"""Time `varsplit gather` on made-up Lightning logs, beside the usual loop over pandas."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

PANDAS = """
from pathlib import Path
import pandas as pd
rows = [
    pd.read_csv(path).ffill().tail(1).assign(model=path.parts[1], init=path.parts[2])
    for path in Path("logs").glob("*/*/metrics.csv")
]
pd.concat(rows).to_csv("peer.csv", index=False)
"""
PATTERN = "logs/{model}/version_{init}/metrics.csv"
COMMANDS = {
    "varsplit": ["varsplit", "gather", PATTERN, "--step", "epoch", "--out", "runs.csv"],
    "pandas": [sys.executable, "-c", PANDAS],
}


def write_logs(folder: Path, files: int, epochs: int) -> None:
    rng = np.random.default_rng(0)
    for run in range(files):
        lines = ["epoch,step,train_loss,val_acc,val_loss"]
        for epoch, (a, b, c) in enumerate(rng.random((epochs, 3))):
            lines += [f"{epoch},{99 * epoch},,{a},{b}", f"{epoch},{99 * epoch},{c},,"]
        path = folder / PATTERN.format(model=f"m{run % 10}", init=run // 10)
        path.parent.mkdir(parents=True)
        path.write_text("\n".join(lines) + "\n")


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


if __name__ == "__main__":
    for files in (50, 5000):
        with tempfile.TemporaryDirectory() as folder:
            write_logs(Path(folder), files, epochs=50)
            for name, words in COMMANDS.items():
                wall, cpu = time.perf_counter(), cpu_seconds()
                subprocess.run(words, cwd=folder, check=True, capture_output=True)
                wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
                print(f"{files} files, {name}: {wall:.1f} s, {cpu:.1f} s of CPU")
