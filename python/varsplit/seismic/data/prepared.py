"""Check a study's data sets and split them, once, before any training."""

import shutil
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
from varsplit.seismic.data import synthetic
from varsplit.seismic.data.catalogue import read_catalogue, seisbench_files
from varsplit.seismic.data.waveforms import Waveforms, problems
from varsplit.seismic.settings import DataSet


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

    @property
    def waveforms(self) -> Waveforms:
        return _open(self.path, choose_device())

    @property
    def traces(self) -> pd.DataFrame:
        return _read(self.path)


@lru_cache(maxsize=2)
def _read(path: Path) -> pd.DataFrame:
    return pd.read_parquet(path)


@lru_cache(maxsize=2)
def _open(path: Path, device: torch.device) -> Waveforms:
    return Waveforms(_read(path), device)


def close_all() -> None:
    """Let go of the catalogues, their open files and their cached traces."""
    _open.cache_clear()
    _read.cache_clear()


def usable_traces(
    data: DataSet, name: str, study: Study, scratch: Path
) -> tuple[pd.DataFrame, str, list[str]]:
    """Give a data set's usable traces, a hash of its files, and notes on what was left out."""
    if data.synthetic is not None:
        files = seisbench_files(_generated(data, scratch))
    elif data.folder is not None:
        files = seisbench_files(study.path(data.folder))
    else:
        files = [
            (study.path(pair.metadata), study.path(pair.waveforms)) for pair in data.files or []
        ]
    traces = read_catalogue(files)
    content = digest([[content_hash(path, scratch) for path in pair] for pair in files])
    found = remembered(scratch / f"{content}.problems", lambda: problems(traces))
    bad = {int(row): reason for row, reason in found.items()}
    if bad and not data.skip_bad_traces:
        raise InputError(
            f"{len(bad):,} of the {name} traces cannot be used: {'; '.join(list(bad.values())[:3])}"
            f"{'; ...' * (len(bad) > 3)}. "
            f"Repair them, or set options.{name}.skip_bad_traces = true."
        )
    unpicked = ~traces.noise & traces.p.isna()
    left_out = {"that cannot be read": len(bad), "of earthquakes without a P pick": unpicked.sum()}
    notes = [
        f"Left out of the {name} data: {count:,} traces {why}."
        for why, count in left_out.items()
        if count
    ]
    traces = traces[~unpicked & ~traces.index.isin(list(bad))].reset_index(drop=True)
    if traces.noise.all():
        raise InputError(f"The {name} data have no trace with a P pick.")
    traces.loc[traces.noise, ["p", "s"]] = np.nan
    return traces, content, notes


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


def store_prepared(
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
