"""The verbs of a study: run it, look ahead, and take files out of its store."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from varsplit.errors import InputError, load_module
from varsplit.experiment import collect
from varsplit.experiment.backlog import Backlog, find_backlog
from varsplit.experiment.executors import Placement
from varsplit.experiment.function import FunctionTrainer
from varsplit.experiment.hardware import requesting
from varsplit.experiment.jobs import Job, expand
from varsplit.experiment.migration import adopt_released_runs
from varsplit.experiment.progress import Status, damage, show_progress, survey
from varsplit.experiment.schedule import loaded, run_jobs, start_workers
from varsplit.experiment.store import DamagedError, Store
from varsplit.experiment.study import read_study
from varsplit.experiment.trainer import Trainer
from varsplit.experiment.work import estimates
from varsplit.files import write_atomically
from varsplit.results.csvs import csv_bytes
from varsplit.results.folder import ABOUT, REPORT, RESULT_FOLDER, SECTIONS, TABLES
from varsplit.verbs.result import Result

# Loaded by name, so that the runner knows nothing of what they train.
BUILT_IN = {
    "seismic": ("varsplit.seismic.study.trainer", "SeismicTrainer"),
    "dynamics": ("varsplit.dynamics.study.trainer", "DynamicsTrainer"),
}


@dataclass(frozen=True)
class _Plan:
    """A checked study beside its locked store. ``notes`` tell the user what was found there."""

    trainer: Trainer
    jobs: list[Job]
    store: Store
    backlog: Backlog
    notes: list[str]


@contextmanager
def _planned(path: Path, out: Path) -> Iterator[_Plan]:
    store = Store(out)
    with _about(path):
        design = read_study(path)
        if design.trainer not in BUILT_IN and ":" not in design.trainer:
            names = ", ".join(f'"{name}"' for name in BUILT_IN)
            raise InputError(
                f'trainer must be {names} or "file.py:function"; got "{design.trainer}".'
            )
    if (out / collect.RUNS).exists() and not store.has_run():
        raise InputError(f"{out / collect.RUNS} was not written by a run. Choose another `out`.")
    with store.locked():
        notes = []
        try:
            if store.has_run():
                store.index()
        except DamagedError:
            notes.append("The store's index is damaged or missing; a run rebuilds it.")
        with _about(path):
            module, name = BUILT_IN.get(design.trainer, (None, ""))
            kind = getattr(load_module(module), name) if module else FunctionTrainer
            trainer: Trainer = kind(design, store.scratch.resolve())
        jobs = expand(design, trainer.identify, trainer.identify_evaluation, trainer.baseline_runs)
        notes += adopt_released_runs(jobs, trainer, store)
        backlog = find_backlog(jobs, trainer, store)
        try:
            yield _Plan(trainer, jobs, store, backlog, notes + damage(store))
        finally:
            trainer.unload()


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
    device: str | None = None,
    threads: int | None = None,
    pdf: bool = True,
    title: str | None = None,
    author: str | None = None,
    appendix: bool | None = None,
) -> Result:
    """Train a study's unfinished jobs, write ``runs.csv``, and analyse it.

    Parameters
    ----------
    study : path
        The study file.
    out : path
        The folder for the run store and the results. Running again resumes.
    workers : int, optional
        Local worker processes: by default one for each GPU that can be used, or else for each
        core. With 0, jobs run in this process.
    scheduler : str, optional
        The address of a dask.distributed scheduler, whose workers to use instead.
    executor : concurrent.futures.Executor, optional
        Any other executor, which is then given `workers` batches at a time.
    device : {"auto", "cpu", "cuda", "mps"}, optional
        Where jobs compute. By default, as the variable VARSPLIT_DEVICE says, or else "auto": a
        CUDA GPU that works, or the CPU.
    threads : int, optional
        Threads for each worker's arithmetic. On a CPU the default is 1, with which results do not
        depend on where jobs run. Beside a GPU it is the worker's share of the cores.
    pdf : bool
        Whether to write the report.
    title, author, appendix : optional
        For the report, as in `Result.report`.

    Returns
    -------
    Result
        The analysis, as from `analyze`.
    """
    # A trainer in this process may change the working folder.
    path, out = Path(study).expanduser(), Path(out).expanduser().absolute()
    placement = Placement(workers, threads, scheduler, executor)
    # Saving would refuse these too, but only after the training.
    RESULT_FOLDER.check_free(out, [ABOUT, TABLES, SECTIONS, *[REPORT] * pdf])
    with requesting(device), _planned(path, out) as plan:
        _train(plan, placement, path)
        runs = collect.runs_table(plan.jobs, plan.backlog.records, plan.trainer, plan.store)
        write_atomically(out / collect.RUNS, csv_bytes(runs))
        result = collect.analyse(runs, plan.jobs, plan.trainer, plan.store)
        result.save(out, pdf=pdf, title=title, author=author, appendix=appendix)
    return result


def _train(plan: _Plan, placement: Placement, path: Path) -> None:
    jobs, store, backlog = plan.jobs, plan.store, plan.backlog
    summary = backlog.summary(len(jobs))
    if not backlog.pending:
        print(*plan.notes, f"{summary}.", sep="\n", file=sys.stderr)
        store.write_index(jobs, placement.workers or 1)
        return
    with placement.open(plan.trainer) as workers:
        print(*plan.notes, f"{summary} in {workers.description}", sep="\n", file=sys.stderr)
        # An earlier run's index stays until the trainer is known to load.
        if not store.has_run():
            store.write_index(jobs, workers.capacity())
        with _about(path):
            sizes = start_workers(workers, len(backlog.pending))
        store.write_index(jobs, workers.capacity())
        show_progress(run_jobs(backlog, sizes, store, workers), backlog.pending, workers.capacity)


def dry_run(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Status:
    """Check a study and its data, count its jobs and estimate their time, without training."""
    path, placement = Path(study).expanduser(), Placement(workers, threads)
    with requesting(device), _planned(path, Path(out).expanduser().absolute()) as plan:
        backlog = plan.backlog
        untrained = (job for job in backlog.pending if job.key not in backlog.trained)
        one_of_each = {(job.model, job.amount): job for job in untrained}
        with placement.open(plan.trainer) as place, _about(path):
            seconds = (
                loaded(place.submit(estimates, [*one_of_each.values()])) if one_of_each else []
            )
            count = place.capacity()
        if not plan.store.has_run():
            plan.store.write_index(plan.jobs, count, planned=True)
        entries, priors = (
            [job.entry for job in plan.jobs],
            dict(zip(one_of_each, seconds, strict=True)),
        )
        found = survey(entries, backlog.records, count, priors, backlog.trained)
        return replace(found, notes=tuple(plan.notes), overview=tuple(plan.trainer.overview()))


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
    for sentence in damage(store):
        raise InputError(sentence)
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
