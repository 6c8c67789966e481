"""Turn stored jobs into the table of runs, and that into the result folder."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from varsplit.errors import InputError, SetupError
from varsplit.experiment.item_table import ITEMS_TABLE, ItemTable, item_table
from varsplit.experiment.jobs import Job
from varsplit.experiment.store import Record, Store
from varsplit.experiment.trainer import ItemScores, Trainer
from varsplit.files import replacing
from varsplit.results.machine_copy import as_stored
from varsplit.tables.read import Table
from varsplit.verbs.inference import analyze
from varsplit.verbs.result import Result

RUNS = "runs.csv"


def runs_table(
    jobs: Sequence[Job], records: Mapping[str, Record], trainer: Trainer, store: Store
) -> pd.DataFrame:
    """Give one row for each job. A job that failed or diverged has its row, without scores."""
    rows = []
    for job in jobs:
        record = records[job.key]
        scores = (
            trainer.score(record.row, partial(store.artefact, job.key))
            if record.status == "done"
            else {}
        )
        ending = {
            "status": record.status,
            "seconds": round(record.seconds, 3),
            "error": record.error,
        }
        rows.append({**job.labels, **scores, **ending})
    runs = pd.DataFrame(rows, dtype=object).convert_dtypes().dropna(axis="columns", how="all")
    last = ["status", "seconds", "error"]
    return runs[[*runs.columns.drop(last), *last]]


def analyse(runs: pd.DataFrame, jobs: Sequence[Job], trainer: Trainer, store: Store) -> Result:
    from varsplit.report.drawing import stored_sections

    path = store.folder.parent / RUNS
    if not (runs.status == "done").any():
        raise InputError(f"No job succeeded. The first ended with: {runs.error.iloc[0]}")
    options = trainer.analysis(runs) | trainer.study.analysis
    items = _items(runs, jobs, trainer, store, options)
    frame, options = runs if items.frame is None else items.frame, options | items.options
    table = Table(
        frame.set_axis(frame.index + 2), path, hashlib.sha256(path.read_bytes()).hexdigest()
    )
    try:
        # Every job has a training seed of its own, whatever its init label.
        result = analyze(
            table, shared_samples=trainer.study.shared_samples, shared_inits=False, **options
        )
    except (InputError, SetupError) as error:
        raise type(error)(f"Training is finished, and {path} is written. {error}") from None

    def artefact(row: int, name: str) -> bytes:
        return store.artefact(jobs[row].key, name)

    result = replace(result, tables={**result.tables, **as_stored(trainer.tables(runs, artefact))})

    def blocks() -> Iterator[dict[str, Any]]:
        yield from _failures(runs)
        yield from trainer.sections(runs, result, artefact)

    lost = runs.status[runs.status != "done"].value_counts()
    cautions = [
        f"{count:,} of {len(runs):,} runs {state}; they are listed below."
        for state, count in lost.items()
    ]
    sections: dict[str, list[Any]] = {
        "answers": trainer.answers(result),
        "cautions": [*trainer.cautions(runs), *items.cautions, *cautions],
        "blocks": stored_sections(result, blocks),
    }
    return replace(result, study_sections=sections)


def _items(
    runs: pd.DataFrame,
    jobs: Sequence[Job],
    trainer: Trainer,
    store: Store,
    options: Mapping[str, Any],
) -> ItemTable:
    """Give the runs' scores by test item, and keep their table in the store."""
    # A formula is written for one row a run.
    if options.get("formula"):
        return ItemTable()
    rows, metrics = runs.to_dict("records"), options["metrics"]

    def scores_of(row: int) -> ItemScores | None:
        run = {str(name): value for name, value in rows[row].items()}
        return trainer.item_scores(run, partial(store.artefact, jobs[row].key))

    items = item_table(runs, [metrics] if isinstance(metrics, str) else metrics, scores_of)
    if items.frame is not None:
        with replacing(store.folder / ITEMS_TABLE) as path:
            items.frame.to_parquet(path, index=False)
    return items


def _failures(runs: pd.DataFrame) -> Iterator[dict[str, Any]]:
    from varsplit.report.document import heading, table
    from varsplit.report.numbers import label

    lost = runs[runs.status != "done"]
    if len(lost):
        roles = [role for role in ("model", "amount", "sample", "init", "status") if role in lost]
        columns: dict[str, Any] = {role.title(): map(label, lost[role][:50]) for role in roles}
        columns["Reason"] = [error[:200] for error in lost.error[:50]]
        yield heading("Runs that failed or diverged")
        yield from table(columns, f"The first 50; {RUNS} has all." * (len(lost) > 50), left=5)
