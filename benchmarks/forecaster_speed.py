"""Time training, dropout sampling beside a plain loop, and the streaming step.

It runs on one core, and on the GPU if there is one.
"""

import time
from functools import partial

import numpy as np
import timing
import torch
import varsplit
from varsplit.dynamics.forecasting.mc_dropout import Sampler
from varsplit.experiment.device import CPU, choose_device

PASSES = 48
# Windows in a batch of the plain loop: as many as stay in a CPU's cache, or fill a GPU.
BATCH = 256 if choose_device() == CPU else 8192

timed = partial(timing.timed, clock=time.perf_counter)


@torch.no_grad()
def plain_passes(forecaster: varsplit.Forecaster, rows: np.ndarray) -> torch.Tensor:
    series = torch.tensor(rows, dtype=torch.float32, device=choose_device())
    windows = series.unfold(0, forecaster.window, 1).mT
    drop = partial(torch.nn.functional.dropout, p=0.1)
    return torch.cat([forecaster.network(windows, drop)[0] for _ in range(PASSES)]).cpu()


def streaming(forecaster: varsplit.Forecaster, record: varsplit.Record) -> np.ndarray:
    monitor = varsplit.Monitor.calibrate(forecaster, [record.part(0, 3000)])
    steps = [partial(monitor.step, record["x1"][t], record["force"][t + 1]) for t in range(1200)]
    return np.percentile([timed(step, 1) for step in steps][200:], [50, 99])


def main() -> None:
    torch.set_num_threads(1)
    first, second, test = varsplit.simulate(trajectories=3, steps=20_000)
    train = partial(varsplit.train_forecaster, [first], [second], ["x1"], ["force"])
    for network in ("wavenet", "transformer"):
        for window in (32, 64, 128):
            forecaster = train(network=network, windows=[window], steps=5)
            seconds = timed(partial(train, network=network, windows=[window]), 1)
            rows = forecaster.channels.rows(forecaster.channels.scaled(test, window))
            ours = timed(partial(Sampler(forecaster, PASSES, 0).advance, rows), 2) / len(rows)
            plain = timed(partial(plain_passes, forecaster, rows[: BATCH + window - 1]), 2) / BATCH
            median, slow = 1e3 * streaming(forecaster, test)
            print(
                f"| {network} | {window} | {seconds:.1f} s | {1e6 * ours:.1f} µs "
                f"| {plain / ours:.0f} | {median:.2f}, {slow:.2f} ms |",
                flush=True,
            )


if __name__ == "__main__":
    main()
