"""Time a call within this process."""

import time
from collections.abc import Callable


def timed(
    work: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.process_time
) -> float:
    """Give the least time. Other programs disturb processor time least, but it misses a GPU's."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)
