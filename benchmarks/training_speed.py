"""Training windows a second, loading included, beside SeisBench's PhaseNet with its generator.

    python benchmarks/training_speed.py [FOLDER]

FOLDER is a SeisBench data set; the default is a synthetic one. Each side runs as one process on
each core, with batches of 32 and its traces cached in memory. SeisBench runs as it comes, and
again inside varsplit's workers, whose allocator settings help it too. With a GPU, varsplit is one
process, and SeisBench also runs as one, with a loading process on each core.
"""

import logging
import os
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from loky import ProcessPoolExecutor, cpu_count
from varsplit.experiment.device import CPU, choose_device
from varsplit.experiment.executors import local_workers
from varsplit.experiment.hardware import find_hardware
from varsplit.seismic.data.catalogue import read_catalogue, seisbench_files
from varsplit.seismic.data.synthetic import write_synthetic
from varsplit.seismic.data.waveforms import Waveforms
from varsplit.seismic.pickers import training
from varsplit.seismic.pickers.phasenet import new_network
from varsplit.seismic.settings import Region, Synthetic, Training

BATCH = 32
WINDOWS = 5120
ON_GPU = choose_device() != CPU


def ours(folder: Path, precision: str) -> float:
    device = choose_device()
    size = training.stack_size(Training(batch_size=BATCH, precision=precision), device)

    def run(steps: int) -> float:
        start = time.perf_counter()
        catalogue = read_catalogue(seisbench_files(folder)).assign(offset=0.5)
        rows = np.arange(len(catalogue))
        learners = [
            training.Learner(new_network(seed), rows, np.random.default_rng(seed))
            for seed in range(size)
        ]
        settings = Training(batch_size=BATCH, precision=precision, epoch_steps=steps, max_epochs=1)
        training.train(learners, Waveforms(catalogue, device), rows[:1], settings)
        return steps * size * BATCH / (time.perf_counter() - start)

    run(2)
    return run((40 if ON_GPU else 3) * WINDOWS // BATCH // size)


def seisbench(folder: Path, precision: str, loaders: int = 0) -> float:
    os.environ["SEISBENCH_CACHE_ROOT"] = tempfile.mkdtemp(dir=os.environ["SCRATCH"])
    import seisbench.data
    import seisbench.generate as generate
    import seisbench.models

    logging.getLogger("seisbench").setLevel(logging.ERROR)
    device = choose_device()
    model = seisbench.models.PhaseNet(phases="PSN").to(device)
    optimiser = torch.optim.Adam(model.parameters())
    phases = {"trace_p_arrival_sample": "P", "trace_s_arrival_sample": "S"}

    def run(steps: int) -> float:
        start = time.perf_counter()
        data = seisbench.data.WaveformDataset(folder, sampling_rate=100, cache="full")
        generator = generate.GenericGenerator(data)
        generator.add_augmentations(
            [
                generate.RandomWindow(windowlen=3001, strategy="pad"),
                generate.Normalize(demean_axis=-1, amp_norm_axis=-1, amp_norm_type="std"),
                generate.ChangeDtype(np.float32),
                generate.ProbabilisticLabeller(label_columns=phases, sigma=20, dim=0),
            ]
        )
        sampler = torch.utils.data.RandomSampler(generator, num_samples=steps * BATCH)
        loading = {"num_workers": loaders, "multiprocessing_context": "fork", "pin_memory": True}
        if loaders:
            data.preload_waveforms()
        for batch in torch.utils.data.DataLoader(
            generator, BATCH, sampler=sampler, **(loading if loaders else {})
        ):
            with torch.autocast(device.type, torch.bfloat16, enabled=precision == "bfloat16"):
                predicted = model(batch["X"].to(device))
            loss = -(batch["y"].to(device) * torch.log(predicted + 1e-5)).mean(-1).sum(-1).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        loss.item()
        return steps * BATCH / (time.perf_counter() - start)

    run(2)
    return run((4 if loaders else 1) * WINDOWS // BATCH)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SCRATCH"] = scratch
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        if len(sys.argv) == 1:
            write_synthetic(
                Synthetic(region=Region(south=0, north=6, west=0, east=6), world=9), folder
            )
        hardware, cores = find_hardware(), cpu_count()
        count = hardware.default_workers
        with (
            local_workers(folder, hardware, count) as workers,
            ProcessPoolExecutor(cores, env={"OMP_NUM_THREADS": "1"}) as plain,
        ):

            def in_plain(side, precision):
                return plain.submit(side, folder, precision)

            helped = partial(seisbench, loaders=cores - 1 if ON_GPU else 0)
            cases = {
                "SeisBench, float32": (in_plain, cores, seisbench, "float32"),
                "SeisBench in our workers, float32": (workers.submit, count, helped, "float32"),
                "SeisBench in our workers, bfloat16": (workers.submit, count, helped, "bfloat16"),
                "varsplit, float32": (workers.submit, count, ours, "float32"),
                "varsplit, bfloat16": (workers.submit, count, ours, "bfloat16"),
            }
            rates = {name: [] for name in cases}
            for _ in range(3):
                for name, (submit, copies, side, precision) in cases.items():
                    running = [submit(side, precision) for _ in range(copies)]
                    rates[name].append(sum(one.result() for one in running))
        medians = {name: statistics.median(found) for name, found in rates.items()}
        for name, rate in medians.items():
            print(f"| {name} | {rate:.0f} | {rate / medians['SeisBench, float32']:.2f} |")


if __name__ == "__main__":
    # Workers find a function by its module's name, which must not be __main__.
    import training_speed

    training_speed.main()
