"""Reduce each run's log to one row: at its end, at a given step, or where a score is best."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from varsplit.errors import InputError
from varsplit.tables.logs.notes import counted, listing, quoted
from varsplit.tables.logs.rows import STEP, Codes, Rows
from varsplit.tables.logs.stack import FILE, ROW, TEXT
from varsplit.tables.numbers import plain_numbers

# The analysis reads this column, and warns if that score is analysed: see R/input_logs.R.
PICKED_BY = "picked_by"

type Filled = NDArray[np.bool_]


def reduce_logs(rows: Rows, step: str, at: str) -> None:
    """Leave one row for each run, with each column's value at the step that ``at`` names."""
    way, _, score = at.partition(":")
    fixed = plain_numbers(pd.Series([at or "?"]))
    if way in ("min", "max") and score:
        score = rows.column(score, "at")
    elif at != "last" and fixed is None:
        raise InputError(f"`at` is last, min:COLUMN, max:COLUMN or a step; got {quoted(at)}.")
    rows.find_labels([step], [score])
    run, steps = _sort_by_step(rows, step)
    ends = np.flatnonzero(np.diff(run, append=-1))
    names = rows.others(step)
    filled = {name: rows.cells[name].notna().to_numpy() for name in names}
    if at == "last":
        chosen, sources = ends, _final_values(rows, run, ends, filled)
        _note_early_ends(rows, step, steps, ends)
    else:
        if fixed is None:
            chosen = _best_rows(rows.numbers(score) * (1 if way == "min" else -1), run)
        else:
            chosen = _last_by_run(steps == fixed[0], run)
        sources = _values_at(rows, chosen, run, steps, filled)
        _note_choice(rows, step, at, chosen, ends)
    labels = rows.cells[[*rows.labels, FILE, ROW]].iloc[ends].reset_index(drop=True)
    values = {
        name: rows.cells[name].array.take(source, allow_fill=True)
        for name, source in {step: chosen, **sources}.items()
    }
    rows.cells = pd.concat([labels, pd.DataFrame(values)], axis=1)
    if score:
        rows.cells[PICKED_BY] = pd.Series(score, rows.cells.index, TEXT)
        rows.notes.append(
            f"Caution: each run's {quoted(step)} was picked by {quoted(score)}, which flatters "
            "that score, and a noisy or long run most. Analyse a score on other data."
        )


def _sort_by_step(rows: Rows, step: str) -> tuple[Codes, NDArray[np.float64]]:
    rows.labels = [name for name in rows.labels if name != step]
    logged = rows.numbers(step)
    # A path such as checkpoint-{step} spreads one log over many files.
    within = pd.Series(logged).groupby(rows.cells[FILE].to_numpy()).nunique().max() > 1
    apart = within or not rows.labels or rows.cells.duplicated([*rows.labels, step]).any()
    run = rows.codes([FILE, *rows.labels] if apart else rows.labels)
    # Lightning logs the learning rate in rows that have no epoch.
    steps = pd.Series(logged).groupby(run).ffill().fillna(-np.inf)
    seen = pd.DataFrame({"run": run, "step": steps}).duplicated()
    again = np.flatnonzero(seen & (steps.groupby(run).diff() < 0))
    if len(again):
        rows.notes.append(
            f"Caution: {quoted(step)} starts again in {rows.described(again)}. That is taken for "
            "one resumed run, whose later values count. Name a `label` if these are several runs."
        )
    order = np.lexsort((steps, run))
    rows.cells = rows.cells.iloc[order]
    return run[order], np.asarray(steps, np.float64)[order]


def _last_by_run(marked: Filled, run: Codes) -> Codes:
    """Give each run's last marked row, or -1."""
    last = np.full(run[-1] + 1, -1)
    np.maximum.at(last, run[marked], np.flatnonzero(marked))
    return last


def _best_rows(loss: NDArray[np.float64], run: Codes) -> Codes:
    """Give each run's first row with the least loss, or -1."""
    order = np.lexsort((np.where(np.isfinite(loss), loss, np.inf), run))
    best = order[np.flatnonzero(np.diff(run, prepend=-1))]
    return np.where(np.isfinite(loss[best]), best, -1)


def _final_values(
    rows: Rows, run: Codes, ends: Codes, filled: dict[str, Filled]
) -> dict[str, Codes]:
    """Give the row of each column's last value, unless a later one was due and is blank.

    Training, validation and test scores stand in rows of their own, so the last row lacks most.
    But pandas writes NaN as a blank too, and a diverged run must not get its last good score.
    """
    firsts = np.full((len(filled), len(ends)), len(run))
    for first, marked in zip(firsts, filled.values(), strict=True):
        np.minimum.at(first, run[marked], np.flatnonzero(marked))
    sources, stopped = {}, {}
    for name, marked in filled.items():
        last, at = _last_by_run(marked, run), np.flatnonzero(marked)
        gap = np.zeros(len(ends), int)
        np.maximum.at(gap, run[at[1:]], np.diff(at) * (np.diff(run[at]) == 0))
        # Rows from where a new column starts, such as a final test, are not rows of training.
        trained = np.minimum(ends, np.where(firsts > last, firsts, len(run)).min(axis=0) - 1)
        overdue = (gap > 0) & (trained - last >= gap)
        sources[name] = np.where(overdue, -1, last)
        if overdue.any():
            stopped[name] = ends[overdue]
    if stopped:
        rows.notes.append(
            f"Left blank, as their values stop before the log does: {listing(stopped)} of "
            f"{rows.described(np.unique(np.concatenate(list(stopped.values()))))}."
        )
    return sources


def _values_at(
    rows: Rows, chosen: Codes, run: Codes, steps: NDArray[np.float64], filled: dict[str, Filled]
) -> dict[str, Codes]:
    """Give the row of each column's value at the chosen step, or of a value logged only once."""
    reached = chosen >= 0
    at_step = reached[run] & (steps == steps[chosen][run])
    sources, once = {}, []
    for name, marked in filled.items():
        source = np.where(reached & marked[chosen], chosen, _last_by_run(marked & at_step, run))
        counts = np.bincount(run[marked], minlength=len(chosen))
        if counts.max() == 1 and (reached & (source < 0) & (counts == 1)).any():
            source = np.where(reached, _last_by_run(marked, run), -1)
            once.append(name)
        sources[name] = source
    if once:
        rows.notes.append(f"Logged only once, so taken from another step: {listing(once)}.")
    return sources


def _note_early_ends(rows: Rows, step: str, steps: NDArray[np.float64], ends: Codes) -> None:
    replicates = ("init", "seed", "sample", "fold")
    setting = rows.codes(name for name in rows.labels if name not in replicates)[ends]
    final = pd.Series(steps[ends])
    early = ends[final < final.groupby(setting).transform("max")]
    rows.notes.append(f"Each run is taken at its last {quoted(step)}.")
    if len(early):
        rows.notes.append(
            f"Caution: {counted(len(early), 'log')} end before others of the same setting: "
            f"{rows.described(early)}. Unless those were stopped early on purpose, give `at` the "
            "final step, which makes them lost runs."
        )


def _note_choice(rows: Rows, step: str, at: str, chosen: Codes, ends: Codes) -> None:
    if (chosen < 0).all():
        raise InputError(f"No run has a {quoted(step)} for `at` {quoted(at)}.")
    if (chosen < 0).any():
        lost = rows.described(ends[chosen < 0])
        rows.notes.append(f"Lost, for having no {quoted(step)} at {quoted(at)}: {lost}.")


def note_unreduced(rows: Rows) -> None:
    """Point to ``step`` if a run still has a row for each epoch."""
    run = rows.codes([FILE, *rows.labels])
    for name in filter(STEP.search, rows.others()):
        gaps = pd.Series(rows.reading(name).numbers).groupby(run).diff().round(6)
        gaps = gaps[gaps.abs() > 0]
        # The epochs at which runs were stopped are not evenly spaced.
        if len(gaps) and (gaps == gaps.mode()[0]).mean() > 0.5:
            rows.notes.append(
                f"Caution: runs have a row for each {quoted(name)}. Name it as `step` to get one."
            )
            return
