"""The verbs of a study: run it, look ahead, and take files out of its store."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path

from varsplit.errors import InputError, load_module
from varsplit.experiment import collect
from varsplit.experiment.executors import default_workers, open_executor
from varsplit.experiment.function import FunctionTrainer
from varsplit.experiment.jobs import Job, expand
from varsplit.experiment.progress import Status, is_final, show_progress, survey
from varsplit.experiment.schedule import run_jobs
from varsplit.experiment.store import Store
from varsplit.experiment.study import read_study
from varsplit.experiment.trainer import Trainer
from varsplit.files import write_atomically
from varsplit.results.csvs import csv_bytes
from varsplit.verbs.result import Result

# Loaded by name, so that the runner knows nothing of what they train.
BUILT_IN = {
    "seismic": ("varsplit.seismic.study.trainer", "SeismicTrainer"),
    "dynamics": ("varsplit.dynamics.study.trainer", "DynamicsTrainer"),
}


@contextmanager
def _opened(study: str | os.PathLike[str], out: Path) -> Iterator[tuple[Trainer, list[Job], Store]]:
    """Lock the store, and check the study and its data."""
    path, store = Path(study).expanduser(), Store(out)
    with _about(path):
        design = read_study(path)
        if design.trainer not in BUILT_IN and ":" not in design.trainer:
            names = ", ".join(f'"{name}"' for name in BUILT_IN)
            raise InputError(
                f'trainer must be {names} or "file.py:function"; got "{design.trainer}".'
            )
    if (out / collect.RUNS).exists() and not store.exists():
        raise InputError(f"{out / collect.RUNS} was not written by a run. Choose another `out`.")
    with store.locked():
        with _about(path):
            module, name = BUILT_IN.get(design.trainer, (None, ""))
            kind = getattr(load_module(module), name) if module else FunctionTrainer
            trainer = kind(design, store.scratch.resolve())
        yield trainer, expand(design, trainer.identify), store


@contextmanager
def _about(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def run(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    pdf: bool = True,
) -> Result:
    """Train a study's unfinished jobs, write ``runs.csv``, and analyse it.

    Parameters
    ----------
    study : path
        The study file.
    out : path
        The folder for the run store and the results. Running again resumes.
    workers : int, optional
        Local worker processes: by default one for each GPU, or else for each core. With 0, jobs
        run in this process.
    scheduler : str, optional
        The address of a dask.distributed scheduler, whose workers to use instead.
    executor : concurrent.futures.Executor, optional
        Any other executor, which is then given `workers` batches at a time.
    pdf : bool
        Whether to write the report.

    Returns
    -------
    Result
        The analysis, as from `analyze`.
    """
    out, count = Path(out).expanduser(), _worker_count(workers)
    with _opened(study, out) as (trainer, jobs, store):
        pending = [job for job in jobs if not is_final(store.record(job.key))]
        store.write_index(jobs, max(1, count))
        if pending:
            with open_executor(count, scheduler, executor) as (place, capacity):
                store.write_index(jobs, capacity())
                show_progress(run_jobs(pending, trainer, store, place, capacity), pending, capacity)
        runs = collect.runs_table(jobs, trainer, store)
        write_atomically(out / collect.RUNS, csv_bytes(runs))
        result = collect.analyse(runs, jobs, trainer, store)
        result.save(out, pdf=pdf)
    return result


def dry_run(
    study: str | os.PathLike[str], out: str | os.PathLike[str], *, workers: int | None = None
) -> Status:
    """Check a study and its data, count its jobs and estimate their time, without training."""
    with _opened(study, Path(out).expanduser()) as (trainer, jobs, store):
        one_of_each = {
            (job.model, job.amount): job for job in jobs if not is_final(store.record(job.key))
        }
        priors = {cell: trainer.seconds(job) for cell, job in one_of_each.items()}
        return survey([job.entry for job in jobs], store, max(1, _worker_count(workers)), priors)


def _worker_count(workers: int | None) -> int:
    if workers is not None and not 0 <= workers <= 1024:
        raise InputError(f"`workers` must be from 0 to 1024; got {workers}.")
    return default_workers() if workers is None else workers


def export(out: str | os.PathLike[str], to: str | os.PathLike[str], **labels: object) -> list[Path]:
    """Copy one run's artefacts, such as its weights, out of the store in ``out``.

    The run is chosen by its ``model``, ``amount``, ``sample`` and ``init`` in ``runs.csv``.
    """
    store = Store(Path(out).expanduser())
    wanted = {role: str(label) for role, label in labels.items() if label is not None}
    jobs = [
        job
        for job in store.index()["jobs"]
        if all(str(job.get(role)) == label for role, label in wanted.items())
    ]
    if len(jobs) != 1:
        raise InputError(
            f"{len(jobs)} runs have the labels {wanted}. Give one run's `model`, `amount`, "
            "`sample` and `init` as in runs.csv."
        )
    record = store.record(jobs[0]["key"])
    if record is None or record.status != "done":
        state = "is waiting" if record is None else record.status
        raise InputError(f"That run has no artefacts: it {state}.")
    if not (artefacts := store.artefacts(jobs[0]["key"])):
        raise InputError("That run has no artefacts. To keep files, return an Outcome with them.")
    paths = [Path(to).expanduser() / name for name in artefacts]
    if taken := [str(path) for path in paths if path.exists()]:
        raise InputError(f"{taken[0]} exists. Choose another folder for `to`.")
    for path, content in zip(paths, artefacts.values(), strict=True):
        write_atomically(path, content)
    return paths
