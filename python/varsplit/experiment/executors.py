"""Where jobs run: in this process, in local workers, or through another's executor."""

import os
import pickle
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import psutil

from varsplit.errors import InputError, SetupError
from varsplit.experiment import relay
from varsplit.experiment.hardware import Hardware, find_hardware, requested_device
from varsplit.experiment.in_process import borrowed_process
from varsplit.experiment.pool import Pool
from varsplit.experiment.trainer import Trainer
from varsplit.experiment.worker import as_request
from varsplit.files import write_atomically


class Submit(Protocol):
    """Start ``function(trainer, *arguments)`` on a worker."""

    def __call__(self, function: Callable[..., Any], *arguments: object) -> Future[Any]: ...


@dataclass(frozen=True)
class Workers:
    """A run's workers. ``capacity`` says how many calls they can take at once just now."""

    submit: Submit
    capacity: Callable[[], int]
    description: str


@dataclass(frozen=True)
class Placement:
    """Where the user wants jobs to run, as in the arguments of `run`."""

    workers: int | None = None
    threads: int | None = None
    scheduler: str | None = None
    executor: Executor | None = None

    def __post_init__(self) -> None:
        for name, count, least in (("workers", self.workers, 0), ("threads", self.threads, 1)):
            if count is not None and not least <= count <= 1024:
                raise InputError(f"`{name}` must be from {least} to 1024; got {count}.")

    def open(self, trainer: Trainer) -> AbstractContextManager[Workers]:
        """Give the workers. They start with their first call, and all end with the block."""
        if self.scheduler is not None:
            return _cluster(trainer, self.scheduler, self.threads)
        if self.executor is not None:
            # Its workers may be elsewhere, so this machine's GPUs say nothing about them.
            count = max(
                1, Hardware("cpu").default_workers if self.workers is None else self.workers
            )
            return _relayed(trainer, self.executor, lambda: count, self.threads, False)
        hardware = find_hardware(trainer.libraries)
        if self.workers == 0:
            return _in_process(trainer, hardware, self.threads)
        count = self.workers or hardware.default_workers
        return local_workers(trainer, hardware, count, self.threads)


def _described(who: str, hardware: Hardware) -> str:
    return f"{who}, on {hardware}. {hardware.note}".strip()


@contextmanager
def _in_process(trainer: Trainer, hardware: Hardware, threads: int | None) -> Iterator[Workers]:
    with borrowed_process(trainer, threads or hardware.default_threads(1)) as call:

        def submit(function: Callable[..., Any], *arguments: object) -> Future[Any]:
            future: Future[Any] = Future()
            future.set_result(call(function, *arguments))
            return future

        yield Workers(submit, lambda: 1, _described("this process", hardware))


@contextmanager
def local_workers(
    subject: object, hardware: Hardware, count: int, threads: int | None = None
) -> Iterator[Workers]:
    with (
        ThreadPoolExecutor(count) as waiters,
        closing(Pool(pickle.dumps(subject), hardware, count, threads)) as pool,
    ):
        yield Workers(
            lambda function, *arguments: waiters.submit(pool.ask, as_request(function, *arguments)),
            lambda: count,
            _described(f"{count} worker{'s' * (count > 1)}", hardware),
        )


@contextmanager
def _relayed(
    trainer: Trainer,
    executor: Executor,
    capacity: Callable[[], int],
    threads: int | None,
    one_per_gpu: bool,
) -> Iterator[Workers]:
    for stale in trainer.scratch.glob("*.running"):
        stale.unlink()
    device = requested_device()
    lease = relay.Lease(
        token=trainer.scratch / f"{uuid.uuid4().hex}.running",
        leader=(os.getpid(), psutil.Process().create_time()),
        trainer=pickle.dumps(trainer),
        libraries=trainer.libraries,
        device=None if device == "auto" else device,
        threads=threads,
        one_per_gpu=one_per_gpu,
    )
    unfinished: set[Future[Any]] = set()

    def submit(function: Callable[..., Any], *arguments: object) -> Future[Any]:
        try:
            future = executor.submit(relay.relay, lease, as_request(function, *arguments))
        except RuntimeError as error:
            raise InputError(f"The executor takes no more jobs: {error}.") from None
        unfinished.add(future)
        future.add_done_callback(unfinished.discard)
        return future

    write_atomically(lease.token, b"")
    try:
        yield Workers(submit, capacity, "the executor's workers.")
    finally:
        for future in unfinished.copy():
            future.cancel()
        lease.token.unlink(missing_ok=True)
        relay.release(lease.token)


@contextmanager
def _cluster(trainer: Trainer, scheduler: str, threads: int | None) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise SetupError(
            "A cluster needs dask.distributed: in the project's folder, "
            'run pip install ".[cluster]".'
        ) from None
    try:
        client = Client(scheduler, set_as_default=False)
    except OSError, ValueError:
        raise InputError(
            f'No dask scheduler answers at "{scheduler}". Check `scheduler`.'
        ) from None

    def capacity() -> int:
        try:
            return max(1, int(sum(client.nthreads().values())))
        except OSError:
            raise InputError("The scheduler went away. The same command resumes.") from None

    executor = client.get_executor(pure=False)
    with client, _relayed(trainer, executor, capacity, threads, True) as workers:
        yield Workers(workers.submit, capacity, "the cluster's workers.")
