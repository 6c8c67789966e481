"""Train PhaseNets on a "P" that is only a fixed sample of simulated noise.

    python benchmarks/position_leak.py [white] [red]

Each case trains 2 networks for 300 steps, and gives the higher strict F1 on 300 test traces.
Red noise is white noise through a sharp 10 Hz low-pass filter, plus a far stronger 0.2 Hz swell.
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import varsplit
from scipy import signal

TRACES = 900
CASES = ((3000, 500), (400, 200), (600, 300), (1500, 500), (3001, 1500), (6000, 500))
STUDY = """
trainer = "seismic"
amounts = [4]
samples = 2
inits = 1
settings = { batch_size = 16, learning_rate = 0.01, epoch_steps = 100, max_epochs = 3 }
models.Standard = {}
analysis = { metrics = "validation_loss", pooled = false }
[options.target]
folder = "."
[options.splits]
clusters = 6
test_clusters = 1
validation_sources = 0.15
validation_noise = 0
train_sources = "all"
train_noise = 0
"""


def noise(colour: str, length: int, rng: np.random.Generator) -> np.ndarray:
    white = rng.normal(size=(TRACES, 3, length + 2000))
    if colour == "white":
        return white[..., -length:]
    hiss = signal.sosfilt(signal.butter(6, 10, fs=100, output="sos"), white)
    swell = signal.sosfilt(signal.butter(2, [0.15, 0.3], "bandpass", fs=100, output="sos"), white)
    return (hiss + 40 * swell)[..., -length:]


def best_f1(colour: str, length: int, p: int, folder: Path) -> float:
    rng, rows = np.random.default_rng([length, p]), np.arange(TRACES)
    with h5py.File(folder / "waveforms.hdf5", "w") as file:
        file["data/all"] = noise(colour, length, rng).astype("f4")
        file["data_format/component_order"] = "ZNE"
    columns = {
        "trace_name": [f"all${row}" for row in rows],
        "source_id": rows,
        "source_latitude_deg": rows % 6,
        "source_longitude_deg": rng.normal(0, 0.02, TRACES),
        "trace_sampling_rate_hz": 100,
        "trace_p_arrival_sample": p,
    }
    pd.DataFrame(columns).to_csv(folder / "metadata.csv", index=False)
    (folder / "study.toml").write_text(STUDY)
    with contextlib.redirect_stderr(io.StringIO()):
        varsplit.run(folder / "study.toml", folder / "out", workers=0, pdf=False)
    return pd.read_csv(folder / "out" / "runs.csv").f1_strict.max()


if __name__ == "__main__":
    for colour in sys.argv[1:] or ("white", "red"):
        for length, p in CASES:
            with tempfile.TemporaryDirectory() as scratch:
                found = best_f1(colour, length, p, Path(scratch))
            print(f"| {colour} | {length:,} samples, P at {p:,} | {found:.3f} |", flush=True)
