"""Time the simulator, dropout sampling and the streaming step beside plain ways, on one core."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import varsplit
from scipy import integrate, signal
from varsplit.dynamics.sampling import Sampler

STEPS, TRAJECTORIES, PASSES = 100_000, 100, 48


def timed(work: Callable[[], object], repeats: int = 1) -> float:
    """Give the least processor time, which other programs disturb less than the clock's."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def solve(records: list[varsplit.Record], steps: int, method: str, rtol: float) -> np.ndarray:
    """Solve the records as one system, with the force linear between samples."""
    count, rate = len(records), records[0].rate
    force = np.array([record["force"][:steps] for record in records]).T.copy()
    slope = np.diff(force, axis=0, append=0)
    start = np.array([record[name][0] for name in ("x1", "v1") for record in records])
    damping = 0.04 * np.sqrt(1e5)

    def slopes(t: float, state: np.ndarray) -> np.ndarray:
        index, part = divmod(t * rate, 1)
        x, v = state[:count], state[count:]
        now = force[int(index)] + part * slope[int(index)]
        return np.concatenate([v, now - 1e5 * x - damping * v])

    times, scale = np.arange(steps) / rate, np.repeat([6e-4, 0.2], count)
    options = {"method": method, "t_eval": times, "rtol": rtol, "atol": rtol * scale}
    return integrate.solve_ivp(slopes, (0, times[-1]), start, **options).y[0]


def simulation() -> None:
    draw = partial(varsplit.simulate, trajectories=TRAJECTORIES, steps=STEPS, noise=0)
    records, steps = draw(), 2000
    first, system = records[0], ([[0, 1], [-1e5, -0.04 * np.sqrt(1e5)]], [[0], [1]], [[1, 0]], 0)
    times, start = np.arange(steps) / first.rate, [first["x1"][0], first["v1"][0]]
    exact = signal.lsim(system, first["force"][:steps], times, start)[1]

    def error(x: np.ndarray) -> float:
        return float((x[:steps] - exact).std() / exact.std())

    ours = timed(draw, 3)
    print(f"varsplit: {ours:.2f} s with its forces, relative error {error(first['x1']):.1e}")
    for name, group in (("all at once", records), ("one at a time", records[:1])):
        choices = []
        for method in ("RK23", "RK45", "DOP853", "LSODA"):
            # The loosest tolerance that comes within twice our error.
            for rtol in 10 ** -np.arange(3, 11, 0.5):
                if (found := error(solve(group, steps, method, rtol))) < 2 * error(first["x1"]):
                    break
            choices.append((timed(partial(solve, group, steps, method, rtol)), method, rtol, found))
        _, method, rtol, found = min(choices)
        seconds = timed(partial(solve, group, STEPS, method, rtol)) * TRAJECTORIES / len(group)
        print(
            f"solve_ivp, {name} ({method}, rtol {rtol:.0e}, error {found:.1e}): "
            f"{seconds:.0f} s, {seconds / ours:.0f} times ours"
        )


@torch.no_grad()
def plain_passes(forecaster: varsplit.Forecaster, rows: np.ndarray) -> None:
    windows = torch.tensor(rows, dtype=torch.float32).unfold(0, forecaster.window, 1).mT
    for batch in windows.split(256):
        for _ in range(PASSES):
            forecaster.network(batch, partial(torch.nn.functional.dropout, p=0.1))


def sampling() -> None:
    records = varsplit.simulate(trajectories=3, steps=20_000)
    for network, window in [(n, w) for n in ("wavenet", "transformer") for w in (32, 64, 128)]:
        settings = {"network": network, "windows": [window], "steps": 5}
        forecaster = varsplit.train_forecaster(
            records[:1], records[1:2], ["x1"], ["force"], **settings
        )
        rows = forecaster.channels.rows(forecaster.channels.scaled(records[2], window))
        ours = timed(partial(Sampler(forecaster, PASSES, 0).advance, rows)) / len(rows)
        plain = timed(partial(plain_passes, forecaster, rows[: 255 + window])) / 256
        monitor = varsplit.Monitor.calibrate(forecaster, [records[2].part(0, 3000)])
        x, force, times = records[2]["x1"], records[2]["force"], []
        for t in range(1200):
            start = time.perf_counter()
            monitor.step(x[t], force[t + 1])
            times.append(1e3 * (time.perf_counter() - start))
        median, slow = np.percentile(times[200:], [50, 99])
        print(
            f"{network}, window {window}: {1e6 * ours:.0f} µs a step against {1e6 * plain:.0f}, "
            f"{plain / ours:.0f} times; streaming {median:.2f} ms, 99th percentile {slow:.2f}"
        )


if __name__ == "__main__":
    torch.set_num_threads(1)
    simulation()
    sampling()
