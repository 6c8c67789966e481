"""Time batches from a data set that is not cached, with and without reading ahead.

    python benchmarks/read_ahead.py

The traces are simulated, and of STEAD's shape. A pause of 1 ms a window stands in for a GPU's work,
so 1,000 windows a second is the most that can be had.
"""

import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import torch
from loky import cpu_count
from varsplit.seismic.data import trace_cache
from varsplit.seismic.data.catalogue import read_catalogue, seisbench_files
from varsplit.seismic.data.waveforms import Waveforms
from varsplit.seismic.pickers.training import Learner, next_batch

TRACES, BATCH, STEPS, PAUSE = 2000, 64, 25, 1e-3


def write(folder: Path) -> None:
    rng, names = np.random.default_rng(0), [f"t{row}" for row in range(TRACES)]
    with h5py.File(folder / "waveforms.hdf5", "w") as file:
        file.update({f"data/{name}": rng.standard_normal((6000, 3), np.float32) for name in names})
    picks = 100 * rng.integers(4, 11, TRACES)
    table = pd.DataFrame({"trace_name": names, "receiver_code": "A", "p_arrival_sample": picks})
    table.to_csv(folder / "metadata.csv", index=False)


def measure(waveforms: Waveforms) -> str:
    learners = [Learner({}, np.arange(TRACES), np.random.default_rng(0))]
    for steps in (3, STEPS):
        wall, cpu = time.perf_counter(), time.process_time()
        for _ in range(steps):
            next_batch(learners, waveforms, BATCH)
            time.sleep(BATCH * PAUSE)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return f"{STEPS * BATCH / wall:,.0f} | {1000 * cpu / STEPS / BATCH:.2f}"


if __name__ == "__main__":
    torch.set_num_threads(1)
    trace_cache.CPU_BYTES = 1
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch))
        catalogue = read_catalogue(seisbench_files(Path(scratch)))
        print("| Readers | Windows a second | The trainer's CPU ms a window |")
        for readers in (0, max(1, cpu_count() - 1)):
            print(f"| {readers} | {measure(Waveforms(catalogue, readers=readers))} |")
