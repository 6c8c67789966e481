"""Runs that an experiment tracker marks as not finished."""

import numpy as np

from varsplit.tables.header import fold
from varsplit.tables.logs.notes import counted, listing, quoted
from varsplit.tables.logs.rows import Rows

_COLUMNS = ("status", "state", "runstatus", "runstate")
# The words of MLflow, Weights & Biases, Optuna and Slurm.
_UNFINISHED = (
    *("failed", "fail", "error", "crashed", "killed", "aborted", "cancelled", "timeout"),
    *("pruned", "preempted", "running", "scheduled", "pending", "waiting"),
)


def status_columns(rows: Rows) -> list[str]:
    return [name for name in rows.others() if fold(name) in _COLUMNS]


def blank_unfinished(rows: Rows, used: list[str]) -> None:
    """Make them lost runs: a score from half-way through training is not that run's score."""
    for name in status_columns(rows):
        unfinished = rows.cells[name].str.lower().isin(_UNFINISHED).to_numpy(bool)
        if not unfinished.any():
            continue
        numeric = [other for other in rows.others(*used) if rows.is_numeric(other)]
        rows.notes.append(
            f"{counted(int(unfinished.sum()), 'run')} with the {quoted(name)} "
            f"{listing(rows.cells[name][unfinished])}: {rows.described(np.flatnonzero(unfinished))}"
            ". Such a run keeps its labels and none of its numbers, so it counts as lost."
        )
        rows.cells.loc[unfinished, numeric] = None
