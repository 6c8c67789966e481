"""Run a call that another's executor was given in a worker process of ours, on that machine.

Threads of one process would share torch's, NumPy's and Python's generators, the working folder
and every cache. So each thread only relays its call, and all of them can work at once.
"""

import contextlib
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from varsplit.experiment.hardware import find_hardware, requesting
from varsplit.experiment.pool import Pool
from varsplit.experiment.reaper import TICK, is_alive

IDLE_SECONDS = 60

_pools: dict[Path, Pool] = {}
_last_used: dict[Path, float] = {}
_lock = threading.RLock()


@dataclass(frozen=True)
class Lease:
    """What a machine needs to start a run's workers, and to know when to end them.

    The file ``token`` exists while the run trains. ``leader`` is the id and start time of its
    process, which only that machine will find.
    """

    token: Path
    leader: tuple[int, float]
    trainer: bytes
    libraries: frozenset[str]
    device: str | None
    threads: int | None
    one_per_gpu: bool


def relay(lease: Lease, request: bytes) -> Any:
    with _lock:
        if lease.token not in _pools:
            with requesting(lease.device):
                hardware = find_hardware(lease.libraries)
            size = len(hardware.gpus) if lease.one_per_gpu and hardware.gpus else None
            _pools[lease.token] = Pool(lease.trainer, hardware, size, lease.threads)
            signs = (lease.token, lease.token.exists(), _local_process(*lease.leader))
            threading.Thread(target=_end_with_run, args=signs, daemon=True).start()
        pool, _last_used[lease.token] = _pools[lease.token], time.monotonic()
    return pool.ask(request)


def release(token: Path) -> None:
    """End the workers that this process keeps for a run."""
    with _lock:
        if token in _pools:
            del _last_used[token]
            _pools.pop(token).close()


def _local_process(pid: int, started: float) -> psutil.Process | None:
    with contextlib.suppress(psutil.Error):
        if abs((process := psutil.Process(pid)).create_time() - started) < 1:
            return process
    return None


def _end_with_run(token: Path, sees_token: bool, leader: psutil.Process | None) -> None:
    while (not sees_token or token.exists()) and (leader is None or is_alive(leader)):
        with _lock:
            if token in _pools and not _pools[token].is_idle:
                _last_used[token] = time.monotonic()
            # Idleness is the only sign that a leader on another machine was killed.
            if token not in _pools or time.monotonic() > _last_used[token] + IDLE_SECONDS:
                release(token)
                return
        time.sleep(3 * TICK)
    release(token)
