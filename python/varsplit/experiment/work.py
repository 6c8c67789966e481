"""What a worker does with its trainer."""

import os
import platform
import signal
import sys
import time
import traceback
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version

from varsplit.experiment.jobs import Job
from varsplit.experiment.process_state import job_settings, restoring, seed_globals
from varsplit.experiment.store import Record
from varsplit.experiment.trainer import DivergedError, Trainer

type Ending = tuple[Record, Mapping[str, bytes]]

_LONGEST_ERROR = 2000  # characters


def batch_sizes(trainer: Trainer) -> dict[str, int]:
    """Check that the trainer loads, and give each model's batch size on this worker's device."""
    trainer.load()
    return {model: trainer.batch_size(model) for model in trainer.study.models}


def estimates(trainer: Trainer, jobs: Sequence[Job]) -> list[float | None]:
    trainer.load()
    return [trainer.seconds(job) for job in jobs]


def work(trainer: Trainer, jobs: Sequence[Job]) -> list[Ending]:
    """Run a batch, in parts if it was cut for a larger device than this worker's."""
    size = trainer.batch_size(jobs[0].model)
    parts = (jobs[start : start + size] for start in range(0, len(jobs), size))
    return [ending for part in parts for ending in _attempt(trainer, part)]


def _attempt(trainer: Trainer, jobs: Sequence[Job]) -> list[Ending]:
    """If a batch fails, its jobs run alone, so one cannot fail another."""
    start, process = time.perf_counter(), os.getpid()
    try:
        trainer.load()
        start = time.perf_counter()
        with restoring(job_settings()):
            seed_globals(jobs[0].train_seed)
            outcomes = trainer.train(jobs)
    except BaseException as error:
        if _is_request_to_stop(error):
            raise
        if len(jobs) == 1:
            about = {**_circumstances(trainer), "traceback": traceback.format_exc()}
            seconds = time.perf_counter() - start
            if isinstance(error, DivergedError):
                return [(Record("diverged", seconds, {}, str(error)[:_LONGEST_ERROR], about), {})]
            return [(Record("failed", seconds, {}, describe(error)[:_LONGEST_ERROR], about), {})]
    else:
        seconds = (time.perf_counter() - start) / len(jobs)
        about = _circumstances(trainer)
        return [
            (Record("done", seconds, dict(one.row), "", about), one.artefacts) for one in outcomes
        ]
    finally:
        # A fork of the trainer that comes back here must not carry on as a second worker.
        if os.getpid() != process:
            os._exit(0)
    return [ending for job in jobs for ending in _attempt(trainer, [job])]


def _is_request_to_stop(error: BaseException) -> bool:
    """Tell Ctrl-C, or an exit by the caller's signal handler, from an exit by the trainer."""
    if not isinstance(error, SystemExit):
        return isinstance(error, KeyboardInterrupt)
    handlers = {getattr(signal.getsignal(one), "__code__", None) for one in signal.valid_signals()}
    return any(frame.f_code in handlers for frame, _ in traceback.walk_tb(error.__traceback__))


def describe(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"The trainer called exit({error.code!r})."
    try:
        return f"{type(error).__name__}: {error}"
    except Exception:
        return type(error).__name__


@cache
def _varsplit_version() -> str:
    return version("varsplit")


def _circumstances(trainer: Trainer) -> dict[str, object]:
    loaded = [name for name in ("numpy", "torch", "sklearn") if name in sys.modules]
    versions: dict[str, str] = {
        name: str(getattr(sys.modules[name], "__version__", "")) for name in loaded
    }
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {
            "varsplit": _varsplit_version(),
            "python": platform.python_version(),
            **versions,
        },
        "imported": trainer.imported(),
    }
