"""Where jobs run. Each place is a `concurrent.futures.Executor`."""

import os
import queue
import shutil
import subprocess
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, ParamSpec, TypeVar

from loky import ProcessPoolExecutor, cpu_count

from varsplit.errors import InputError, SetupError

P = ParamSpec("P")
T = TypeVar("T")


class InProcess(Executor):
    """Runs each call at once, in this thread, where a debugger can see it."""

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


class LocalWorkers(ThreadPoolExecutor):
    """Worker processes, each with its own GPU or share of the cores.

    Each is a pool of one, so a worker that dies is replaced without harm to the others' jobs.
    """

    def __init__(self, count: int) -> None:
        super().__init__(count)
        # loky replaces a worker that has grown by 300 MB, between jobs, so nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", module="loky")
        threads = str(max(1, cpu_count() // count))
        shared = dict.fromkeys(
            ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), threads
        )
        # Without these, glibc returns each large tensor's pages and faults them in again.
        shared |= {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**30)}
        gpus = visible_gpus()
        self._environments = [
            shared | ({"CUDA_VISIBLE_DEVICES": gpus[slot % len(gpus)]} if gpus else {})
            for slot in range(count)
        ]
        self._pools = [self._start(slot) for slot in range(count)]
        self._idle: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._closing = False
        for slot in range(count):
            self._idle.put(slot)

    def _start(self, slot: int) -> Any:
        return ProcessPoolExecutor(
            1, initializer=_exit_with, initargs=(os.getpid(),), env=self._environments[slot]
        )

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        def in_worker() -> T:
            slot = self._idle.get()
            try:
                return self._pools[slot].submit(fn, *args, **kwargs).result()  # type: ignore[no-any-return]
            except BrokenExecutor:
                if not self._closing:
                    self._pools[slot] = self._start(slot)
                raise
            finally:
                self._idle.put(slot)

        return super().submit(in_worker)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closing = True
        super().shutdown(wait=False, cancel_futures=True)
        for pool in self._pools:
            pool.shutdown(wait, kill_workers=True)


def _exit_with(parent: int) -> None:
    """Make this worker exit when its parent does, even by kill -9."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def visible_gpus() -> list[str]:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [
            gpu for gpu in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if gpu not in ("", "-1")
        ]
    if shutil.which("nvidia-smi") is None:
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True, check=False).stdout
    return [gpu for gpu in listed.split() if gpu.startswith("GPU-")]


def default_workers() -> int:
    return len(visible_gpus()) or int(cpu_count(only_physical_cores=True))


@contextmanager
def open_executor(
    workers: int, scheduler: str | None, given: Executor | None
) -> Iterator[tuple[Executor, Callable[[], int]]]:
    """Give an executor, and a function that says how many jobs it can run at once just now."""
    if scheduler is None:
        local = partial(LocalWorkers, workers) if workers else InProcess
        with nullcontext(given) if given else local() as executor:
            yield executor, lambda: max(1, workers)
        return
    try:
        from distributed import Client
    except ImportError:
        raise SetupError(
            "A cluster needs dask.distributed: in the project's folder, "
            'run pip install ".[cluster]".'
        ) from None
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f'No dask scheduler answers at "{scheduler}". Check `scheduler`.'
        ) from None
    with client:
        yield client.get_executor(pure=False), lambda: max(1, sum(client.nthreads().values()))
