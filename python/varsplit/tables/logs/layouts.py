"""Take labels out of cells and column names, choose rows, and spread long tables."""

import re

import numpy as np
import pandas as pd

from varsplit.errors import InputError
from varsplit.tables.limits import check_shape
from varsplit.tables.logs.notes import counted, listing, quoted
from varsplit.tables.logs.patterns import Pattern
from varsplit.tables.logs.rows import STEP, Rows
from varsplit.tables.logs.stack import FILE, ROW, TEXT, TWIN

# What a Weights & Biases chart exports beside each line.
_CHART_EXTRA = re.compile(r"(__MIN|__MAX| - _step)$")


def split_column(rows: Rows, name: str, pattern: Pattern) -> None:
    """Add the fields in a column's text as labels, and leave out the rows that do not fit."""
    codes, texts = pd.factorize(rows.cells[name].fillna(""))
    fits = [pattern.match(text) for text in texts]
    unfit = [text for text, fit in zip(texts, fits, strict=True) if fit is None]
    if len(unfit) == len(fits):
        raise InputError(
            f"Nothing in column {quoted(name)} fits {quoted(pattern.text)}. "
            f"It holds {listing(texts)}."
        )
    kept = np.array([fit is not None for fit in fits])[codes]
    if unfit:
        rows.notes.append(
            f"Left out {counted(int((~kept).sum()), 'row')} whose {quoted(name)} does not fit "
            f"{quoted(pattern.text)}: {listing(unfit)}."
        )
    rows.cells = rows.cells[kept]
    rows.add_labels(pd.DataFrame([fit or {} for fit in fits]).iloc[codes[kept]])


def keep_rows(rows: Rows, name: str, patterns: list[Pattern]) -> None:
    """Keep the rows whose cell fits one of the patterns."""
    column = rows.cells[name].fillna("")
    texts = list(column.unique())
    kept = column.isin([t for t in texts if any(p.match(t) is not None for p in patterns)])
    wanted = listing(pattern.text for pattern in patterns)
    if not kept.any():
        raise InputError(f"No row has {wanted} in column {quoted(name)}: only {listing(texts)}.")
    if not kept.all():
        count = counted(int((~kept).sum()), "row")
        rows.notes.append(f"Left out {count} whose {quoted(name)} is {listing(column[~kept])}.")
    rows.cells = rows.cells[kept]


def lengthen(rows: Rows, pattern: Pattern, *, keep_blank: bool) -> None:
    """Make a row of each set of columns whose names give the same labels."""
    if not set(pattern.fields) - {"metric"}:
        raise InputError('`wide` needs a field for a label, as in "split{fold}_test_{metric}".')
    _drop_chart_extras(rows)
    sets: dict[tuple[tuple[str, str], ...], dict[str, str]] = {}
    for name in rows.others():
        if (fields := pattern.match(name.partition(TWIN)[0])) is not None:
            metric = fields.pop("metric", "score")
            columns = sets.setdefault(tuple(fields.items()), {})
            if metric in columns:
                raise InputError(
                    f"The columns {quoted(columns[metric])} and {quoted(name.partition(TWIN)[0])} "
                    "give the same labels. Rename one, or add a field to `wide`."
                )
            columns[metric] = name
    if not sets:
        raise InputError(
            f"No column fits {quoted(pattern.text)}. The columns are {listing(rows.names, 15)}."
        )
    metrics = list(dict.fromkeys(metric for columns in sets.values() for metric in columns))
    taken = [name for columns in sets.values() for name in columns.values()]
    beside = rows.cells.drop(columns=taken)
    if clash := [name for name in metrics if name in beside or name in pattern.fields]:
        raise InputError(f"`wide` would make a second column {listing(clash)}. Rename the first.")
    check_shape(len(sets) * len(beside), beside.shape[1] + len(metrics))
    scores = pd.concat(
        rows.cells[list(columns.values())].set_axis(list(columns), axis="columns")
        for columns in sets.values()
    ).reset_index(drop=True)
    of_set, of_row = np.divmod(np.arange(len(scores)), len(beside))
    filled = scores.notna().any(axis="columns")
    # A file that has nothing in a set's columns does not hold that run.
    held = filled.groupby([of_set, beside[FILE].to_numpy()[of_row]]).transform("any")
    kept = (held & (filled | keep_blank)).to_numpy()
    rows.notes.append(
        f"{counted(len(taken), 'column')} became {listing(metrics)}."
        + (f" Repeated in each row: {listing(same)}." if (same := rows.others(*taken)) else "")
    )
    rows.cells = pd.concat([beside.iloc[of_row].reset_index(drop=True), scores], axis=1)[kept]
    rows.add_labels(pd.DataFrame(map(dict, sets)).iloc[of_set[kept]])


def _drop_chart_extras(rows: Rows) -> None:
    extras = [name for name in rows.names if _CHART_EXTRA.search(name.partition(TWIN)[0])]
    means = [
        name
        for name in rows.others(*extras)
        if {f"{name}__MIN", f"{name}__MAX"} <= set(extras)
        and (rows.cells[f"{name}__MIN"] != rows.cells[f"{name}__MAX"]).any()
    ]
    if means:
        rows.notes.append(
            f"Caution: {listing(means)} differ from their __MIN and __MAX, so they are means over "
            "runs or steps, and scatter too little. Export the chart ungrouped and unsampled."
        )
    if extras:
        rows.notes.append(f"Left out {counted(len(extras), 'column')}: {listing(extras, 2)}.")
    rows.cells = rows.cells.drop(columns=extras)


def spread(rows: Rows, name: str, value: str, step: str | None) -> None:
    """Give each metric that the column ``name`` names a column of its own."""
    if name == value:
        raise InputError("`long` takes two columns: the metrics' names, and their values.")
    if (nameless := rows.cells[name].isna() & rows.cells[value].notna()).any():
        rows.notes.append(f"Left out {counted(nameless.sum(), 'row')} with no {quoted(name)}.")
    rows.cells = rows.cells[rows.cells[name].notna()]
    rows.labels = [label for label in rows.labels if label != name]
    steps = [step] if step else [other for other in rows.others(name) if STEP.search(other)]
    rows.find_labels([name, *steps], [value])
    # Files may each hold some of a run's metrics, if the labels say which run.
    keys = [*rows.labels, *steps]
    if rows.cells.duplicated([*keys, name]).any():
        keys.append(FILE)
    _check_single(rows, [*keys, name], value, lenient=step is not None)
    target = rows.codes(keys)
    codes, metrics = pd.factorize(rows.cells[name])
    if clash := [metric for metric in metrics if metric in keys]:
        raise InputError(f"`long` would make a second column {listing(clash)}. Rename the first.")
    groups = rows.cells.drop(columns=[name, value]).groupby(target)
    check_shape(groups.ngroups, len(metrics))
    varied = [
        other
        for other in rows.others(name, value, *steps)
        if other in metrics or groups[other].nunique().max() > 1
    ]
    source = np.full((len(metrics), groups.ngroups), -1)
    source[codes, target] = np.arange(len(target))
    # A row with no value says that the metric was logged, and was no number.
    values = rows.cells[value].fillna("nan").astype(TEXT).array
    rows.cells = groups.first().drop(columns=varied)
    scores = {m: values.take(at, allow_fill=True) for m, at in zip(metrics, source, strict=True)}
    rows.cells = pd.concat([rows.cells, pd.DataFrame(scores, rows.cells.index)], axis=1)
    rows.notes.append(
        f"Column {quoted(name)} gave {listing(metrics)}."
        + (f" Left out, as they differ by metric: {listing(varied)}." if varied else "")
    )


def _check_single(rows: Rows, keys: list[str], value: str, *, lenient: bool) -> None:
    cells = rows.cells.reset_index(drop=True)
    repeated = cells.duplicated(keys, keep=False)
    if not repeated.any():
        return
    if lenient:
        rows.notes.append("Where a metric was logged twice at one step, the later value counts.")
        return
    groups = cells[repeated].groupby(keys, dropna=False)
    first = next(iter(groups))[1]
    apart = [name for name in rows.others(value) if groups[name].nunique().max() > 1]
    raise InputError(
        f"{rows.paths[first[FILE].iloc[0]]}: Rows {first[ROW].iloc[0]} and {first[ROW].iloc[1]} "
        f"give one run two values of {quoted(first[keys[-1]].iloc[0])}. "
        + (
            f"Name what tells them apart as `label` or `step`: {listing(apart)}."
            if apart
            else "Give each run a label of its own."
        )
    )
