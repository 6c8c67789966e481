"""Time the simulator beside SciPy's solve_ivp, on one core."""

from functools import partial

import numpy as np
import varsplit
from scipy import integrate, signal
from timing import timed

STEPS, TRAJECTORIES = 100_000, 100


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


if __name__ == "__main__":
    simulation()
