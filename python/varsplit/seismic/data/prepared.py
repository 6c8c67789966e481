"""Check a study's data sets and split them, once, before any training."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from varsplit.errors import InputError
from varsplit.experiment.device import choose_device
from varsplit.experiment.executors import local_workers
from varsplit.experiment.hardware import Hardware
from varsplit.experiment.hashes import content_hash, remembered
from varsplit.experiment.jobs import digest
from varsplit.experiment.study import Study
from varsplit.experiment.worker import WorkerDiedError
from varsplit.files import write_atomically
from varsplit.seismic.data import splits, synthetic
from varsplit.seismic.data.catalogue import read_catalogue, seisbench_files
from varsplit.seismic.data.continuation import LEAST_LEAD
from varsplit.seismic.data.reader import problems
from varsplit.seismic.data.sources import count_unknown
from varsplit.seismic.data.waveforms import Waveforms
from varsplit.seismic.data.window import RATE, Window
from varsplit.seismic.settings import DataSet, Options

# Raise it when a change to the code alters which traces, picks or samples are read.
READING_VERSION = 3


@dataclass(frozen=True)
class Prepared:
    """A split catalogue on disk.

    ``identity`` changes with its samples, labels or splits. ``training_identity`` is blind to which
    traces are for testing.
    """

    path: Path
    identity: str
    training_identity: str
    notes: tuple[str, ...]

    def waveforms(self, window: Window) -> Waveforms:
        return _open(self.path, choose_device(), window)

    @property
    def traces(self) -> pd.DataFrame:
        return _read(self.path)


@lru_cache(maxsize=2)
def _read(path: Path) -> pd.DataFrame:
    return pd.read_parquet(path)


@lru_cache(maxsize=2)
def _open(path: Path, device: torch.device, window: Window) -> Waveforms:
    return Waveforms(_read(path), device, window, readers=max(1, spare_cores()))


def spare_cores() -> int:
    """Give the cores that this worker has and does not compute on: beside a GPU, all but one."""
    return 0 if choose_device().type == "cpu" else torch.get_num_threads() - 1


def close_all() -> None:
    """Let go of the catalogues, their open files and their cached traces."""
    _open.cache_clear()
    _read.cache_clear()


@dataclass(frozen=True)
class _Listed:
    """A data set's traces that can be labelled, by its metadata, and notes on the others."""

    files: list[tuple[Path, Path]]
    traces: pd.DataFrame
    notes: list[str]


def prepare(
    options: Options, study: Study, scratch: Path, check: Callable[[dict[str, pd.DataFrame]], None]
) -> dict[str, Prepared]:
    """Split the target and any pretraining data, and have ``check`` see their catalogues.

    All that the metadata can show is checked before a waveform is read, which may take an hour.
    """
    given = {"target": options.target, "pretraining": options.pretraining}
    sets = {name: data for name, data in given.items() if data}
    listed = {name: _list_traces(data, name, study, scratch) for name, data in sets.items()}

    def split_all() -> tuple[dict[str, pd.DataFrame], list[str]]:
        usable = {name: one.traces.reset_index(drop=True) for name, one in listed.items()}
        usable["target"], notes = splits.split_target(usable["target"], options.splits, study.seed)
        if "pretraining" in usable:
            usable["pretraining"] = splits.split_pretraining(
                usable["pretraining"], usable["target"], options.splits, study.seed
            )
        check(usable)
        return usable, notes

    catalogues, notes = split_all()
    contents = {}
    for name, data in sets.items():
        hashes = [[content_hash(path, scratch) for path in pair] for pair in listed[name].files]
        contents[name] = digest(READING_VERSION, hashes, data.component_order)
        listed[name] = _readable(listed[name], data, name, scratch / f"{contents[name]}.problems")
    if any(len(listed[name].traces) < len(catalogues[name]) for name in sets):
        catalogues, notes = split_all()
    listed["target"].notes.extend(notes)
    return {
        name: _store(catalogues[name], contents[name], listed[name].notes, study.seed, scratch)
        for name in sets
    }


def _list_traces(data: DataSet, name: str, study: Study, scratch: Path) -> _Listed:
    if data.synthetic is not None:
        files = seisbench_files(_generated(data, scratch))
    elif data.folder is not None:
        files = seisbench_files(study.path(data.folder))
    else:
        files = [
            (study.path(pair.metadata), study.path(pair.waveforms)) for pair in data.files or []
        ]
    traces = read_catalogue(files, data.component_order)
    unpicked = ~traces.noise & traces.p.isna()
    unread = ", ".join(traces.other_pick[unpicked].dropna().unique()[:5])
    if traces.p.isna().all():
        raise InputError(
            f"The {name} data have no trace with a P pick. Those are read from columns such as "
            "trace_P_arrival_sample, trace_Pg_arrival_sample or p_arrival_sample"
            + (f", and not from {unread}. Rename one." if unread else ".")
        )
    early = traces.p.between(0, LEAST_LEAD * RATE, "left")
    left_out = {
        "of earthquakes without a P pick"
        + f" (not read as P: {unread})" * bool(unread): unpicked.sum(),
        f"that begin less than {LEAST_LEAD:g} s before P": early.sum(),
    }
    traces = traces[~unpicked & ~early]
    if traces.noise.all():
        raise InputError(
            f"Every {name} trace begins less than {LEAST_LEAD:g} s before P, so its start would "
            "give P away. Cut longer traces."
        )
    notes = splits.left_out_notes(left_out, name)
    if corner := traces.high_pass.iloc[0]:
        notes.append(
            f"The {name} traces are high-passed at {corner:.2g} Hz. They begin so shortly before P "
            "that longer periods would show where."
        )
    if unknown := count_unknown(traces):
        notes.append(
            f"{unknown:,} {name} traces have no source_id, origin or ISO start time. One "
            "earthquake may be in several splits, which flatters the scores, and the overlap "
            "audit cannot see it."
        )
    return _Listed(files, traces, notes)


def _readable(listed: _Listed, data: DataSet, name: str, memo: Path) -> _Listed:
    bad = {int(row): why for row, why in remembered(memo, lambda: problems(listed.traces)).items()}
    if bad and not data.skip_bad_traces:
        raise InputError(
            f"{len(bad):,} of the {name} traces cannot be used: {'; '.join(list(bad.values())[:3])}"
            f"{'; ...' * (len(bad) > 3)}. "
            f"Repair them, or set options.{name}.skip_bad_traces = true."
        )
    notes = splits.left_out_notes({"that cannot be read": len(bad)}, name)
    return _Listed(
        listed.files, listed.traces.drop(listed.traces.index[list(bad)]), listed.notes + notes
    )


def _generated(data: DataSet, scratch: Path) -> Path:
    assert data.synthetic is not None
    recipe = digest(data.synthetic.model_dump(), content_hash(Path(synthetic.__file__), scratch))
    folder = scratch / f"synthetic-{recipe[:16]}"
    if not folder.exists():
        partial = folder.with_name(f"unfinished-{folder.name}")
        try:
            with local_workers(data.synthetic, Hardware("cpu"), 1) as workers:
                fault = workers.submit(synthetic.try_writing, partial).result()
            if not fault:
                partial.rename(folder)
        except (OSError, WorkerDiedError) as error:
            fault = str(error)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        if fault:
            raise InputError(f"Cannot write the synthetic catalogue to {scratch}: {fault}.")
    return folder


def _store(
    traces: pd.DataFrame, content: str, notes: list[str], seed: int, scratch: Path
) -> Prepared:
    """Give each trace the offset of its test crop, and save the catalogue for the workers."""
    traces = traces.assign(offset=np.random.default_rng([seed, 3]).random(len(traces)))
    decisive = traces.filter(["name", "split", "cluster", "masked", "unit", "offset"])
    identity = digest(content, decisive.to_csv(index=False))
    learnt_from = decisive[traces.split.isin(["train", "validation"])].to_csv(index=False)
    path = scratch / f"{digest(identity, list(traces.file.cat.categories))[:16]}.parquet"
    table = traces.to_parquet()
    if not path.exists() or path.read_bytes() != table:
        write_atomically(path, table)
    return Prepared(path, identity, digest(content, learnt_from), tuple(notes))
