"""Hand batches of jobs to an executor, parents first, and store what comes back."""

import platform
import sys
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from itertools import groupby
from typing import TypeAlias

from varsplit.errors import InputError
from varsplit.experiment.jobs import Job
from varsplit.experiment.store import Record, Store
from varsplit.experiment.trainer import DivergedError, Trainer

Ending: TypeAlias = tuple[Record, Mapping[str, bytes]]


def batches(jobs: Sequence[Job], trainer: Trainer) -> Iterator[list[Job]]:
    for (model, _), alike in groupby(jobs, lambda job: (job.model, job.amount)):
        own, size = list(alike), trainer.batch_size(model)
        yield from (own[start : start + size] for start in range(0, len(own), size))


def run_jobs(
    jobs: Sequence[Job],
    trainer: Trainer,
    store: Store,
    executor: Executor,
    capacity: Callable[[], int],
) -> Iterator[tuple[Job, Record]]:
    """Run the jobs, and give each as soon as it is stored."""
    waiting = deque(batches(jobs, trainer))
    unfinished = {job.key for job in jobs}
    running: dict[Future[list[Ending]], list[Job]] = {}
    retried: set[str] = set()

    def finish(job: Job, record: Record, artefacts: Mapping[str, bytes]) -> tuple[Job, Record]:
        about = {**record.about, **job.labels, "settings": job.settings, "parent": job.parent}
        store.save(job.key, replace(record, about=about), artefacts)
        unfinished.remove(job.key)
        return job, record

    while waiting or running:
        # Batches are in order of dependence, so the first that must wait can hold up the rest.
        while (
            waiting
            and len(running) < capacity()
            and not any(job.parent in unfinished for job in waiting[0])
        ):
            batch = []
            for job in waiting.popleft():
                parent = store.record(job.parent) if job.parent else None
                if parent is not None and parent.status != "done":
                    error = f"The run that it starts from {parent.status}."
                    yield finish(job, Record("failed", error=error), {})
                else:
                    batch.append(
                        replace(job, inherited=store.artefacts(job.parent) if job.parent else {})
                    )
            if batch:
                running[executor.submit(work, trainer, batch)] = batch
        # The timeout lets workers that join a cluster be given work.
        for future in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
            batch = running.pop(future)
            try:
                endings = future.result()
            except CancelledError:
                raise InputError("The scheduler went away. The same command resumes.") from None
            except Exception as error:
                if batch[0].key not in retried:
                    retried.update(job.key for job in batch)
                    waiting.extendleft([job] for job in batch)
                    continue
                reason = f"Its worker died twice ({type(error).__name__}). Is memory short?"
                endings = [(Record("failed", error=reason), {})]
            for job, ending in zip(batch, endings, strict=True):
                yield finish(job, *ending)


def work(trainer: Trainer, jobs: Sequence[Job]) -> list[Ending]:
    """Train a batch, on a worker. If it fails, its jobs run alone, so one cannot fail another."""
    start = time.perf_counter()
    try:
        outcomes = trainer.train(jobs)
    except Exception as error:
        if len(jobs) == 1:
            diverged = isinstance(error, DivergedError)
            reason = str(error) if diverged else f"{type(error).__name__}: {error}"
            about = {**_circumstances(), "traceback": traceback.format_exc()}
            seconds = time.perf_counter() - start
            return [(Record("diverged" if diverged else "failed", seconds, {}, reason, about), {})]
    else:
        seconds = (time.perf_counter() - start) / len(jobs)
        about = _circumstances()
        return [
            (Record("done", seconds, dict(one.row), "", about), one.artefacts) for one in outcomes
        ]
    return [ending for job in jobs for ending in work(trainer, [job])]


@cache
def _own_version() -> str:
    return version("varsplit")


def _circumstances() -> dict[str, object]:
    loaded = [name for name in ("numpy", "torch", "sklearn") if name in sys.modules]
    versions = {name: str(sys.modules[name].__version__) for name in loaded}
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {
            "varsplit": _own_version(),
            "python": platform.python_version(),
            **versions,
        },
    }
