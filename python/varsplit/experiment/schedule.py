"""Hand batches of jobs to the workers, parents first, and store what comes back."""

from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import replace
from itertools import groupby
from typing import Any

from varsplit.errors import InputError, SetupError
from varsplit.experiment.backlog import Backlog
from varsplit.experiment.executors import Workers
from varsplit.experiment.jobs import Job
from varsplit.experiment.store import Record, Store
from varsplit.experiment.trainer import Outcome
from varsplit.experiment.work import Ending, batch_sizes, work
from varsplit.experiment.worker import WorkerDiedError

_GONE = "The scheduler went away. The same command resumes."


def start_workers(workers: Workers, jobs: int) -> dict[str, int]:
    """Have them load the trainer side by side, and give the first one's batch sizes."""
    loading = [workers.submit(batch_sizes) for _ in range(min(jobs, workers.capacity()))]
    first = next(iter(wait(loading, return_when=FIRST_COMPLETED).done))
    sizes: dict[str, int] = loaded(first)
    return sizes


def loaded(future: Future[Any]) -> Any:
    """Give the answer of a worker that has yet to load the trainer."""
    try:
        return future.result()
    except CancelledError:
        raise InputError(_GONE) from None
    except WorkerDiedError as error:
        raise InputError(f"A worker died while it imported the trainer ({error}).") from None


def _batches(backlog: Backlog, sizes: Mapping[str, int]) -> Iterator[list[Job]]:
    for (model, _), cell in groupby(backlog.pending, lambda job: (job.model, job.amount)):
        jobs, size = list(cell), sizes[model]
        for is_trained in (True, False):
            alike = [job for job in jobs if (job.key in backlog.trained) == is_trained]
            yield from (alike[start : start + size] for start in range(0, len(alike), size))


def _supplied(job: Job, backlog: Backlog, store: Store) -> Job | Record:
    """Give the job with the stored files that it needs, or its record if it need not run."""
    if key := backlog.trained.get(job.key):
        earlier = store.record(key)
        assert earlier is not None
        if earlier.status == "diverged":
            return earlier
        return replace(job, trained=Outcome(earlier.row, store.artefacts(key)))
    if job.parent is None:
        return job
    if (status := backlog.records[job.parent].status) != "done":
        return Record("failed", error=f"The run that it starts from {status}.")
    return replace(job, inherited=store.artefacts(job.parent))


def _completed(job: Job, record: Record, backlog: Backlog, store: Store) -> Record:
    """Add what only the leading process knows."""
    about = {**record.about, **job.labels, "settings": job.settings, "parent": job.parent}
    if parent := backlog.records.get(job.parent or ""):
        about["imported"] = {**parent.about.get("imported", {}), **about.get("imported", {})}
    if job.trained and (earlier := store.record(backlog.trained[job.key])):
        # A run's time stays that of making it, so that estimates for new jobs hold.
        about["scoring_seconds"] = record.seconds
        record = replace(record, seconds=earlier.seconds)
    return replace(record, about=about)


def run_jobs(
    backlog: Backlog, sizes: Mapping[str, int], store: Store, workers: Workers
) -> Iterator[tuple[Job, Record]]:
    """Run the pending jobs, and give each as soon as it is stored and in ``backlog.records``."""
    waiting = deque(_batches(backlog, sizes))
    unfinished = {job.key for job in backlog.pending}
    running: dict[Future[list[Ending]], list[Job]] = {}
    retried: set[str] = set()

    def finish(job: Job, record: Record, artefacts: Mapping[str, bytes]) -> tuple[Job, Record]:
        record = backlog.records[job.key] = _completed(job, record, backlog, store)
        store.save(job.key, record, artefacts)
        unfinished.remove(job.key)
        return job, record

    while waiting or running:
        # Batches are in order of dependence, so the first that must wait can hold up the rest.
        while (
            waiting
            and len(running) < workers.capacity()
            and not any(job.parent in unfinished for job in waiting[0])
        ):
            batch = []
            for job in waiting.popleft():
                if isinstance(supplied := _supplied(job, backlog, store), Record):
                    yield finish(job, supplied, {})
                else:
                    batch.append(supplied)
            if batch:
                running[workers.submit(work, batch)] = batch
        # The timeout lets workers that join a cluster be given work.
        for future in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
            batch = running.pop(future)
            try:
                endings = future.result()
            except CancelledError:
                raise InputError(_GONE) from None
            except SetupError:
                raise
            except Exception as error:
                if batch[0].key not in retried:
                    retried.update(job.key for job in batch)
                    waiting.extendleft([job] for job in batch)
                    continue
                cause = error if isinstance(error, WorkerDiedError) else type(error).__name__
                endings = [(Record("failed", error=f"Its worker died twice ({cause})."), {})]
            # All at once: the rest of a stack, trained again without them, would round differently.
            yield from [finish(job, *ending) for job, ending in zip(batch, endings, strict=True)]
