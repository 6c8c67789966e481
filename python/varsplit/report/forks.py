"""Share work among forked copies of the drawing process, which need no imports or pickles."""

import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor

MOST_FORKS = 8

# Filled in each fork, never in the parent.
_tasks: list[Callable[[], str]] = []


def run_in_forks(tasks: Sequence[Callable[[], str]]) -> list[str]:
    """Give each task's answer, in order. Where forking is unsafe or no faster, they run here."""
    forks = min(len(tasks) // 2, _usable_cores())
    if forks < 2:
        return [task() for task in tasks]
    context = multiprocessing.get_context("fork")
    with warnings.catch_warnings():
        # The threads that Python counts are idle: BLAS's, Arrow's and the sidecar's watch.
        warnings.filterwarnings("ignore", ".* is multi-threaded", DeprecationWarning)
        with ProcessPoolExecutor(forks, context, _tasks.extend, (tasks,)) as pool:
            return list(pool.map(_run, range(len(tasks))))


def _run(index: int) -> str:
    return _tasks[index]()


def _usable_cores() -> int:
    if sys.platform != "linux":
        return 1
    limit = os.environ.get("MC_CORES", "")
    return min(len(os.sched_getaffinity(0)), int(limit) if limit.isdecimal() else MOST_FORKS)
