"""A trainer made from the user's plain function of one job."""

import contextlib
import hashlib
import math
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from varsplit.errors import InputError
from varsplit.experiment.hashes import content_hash
from varsplit.experiment.importer import Importer
from varsplit.experiment.jobs import Job
from varsplit.experiment.process_state import job_settings, read_all, seed_globals
from varsplit.experiment.sources import read_sources
from varsplit.experiment.study import Study
from varsplit.experiment.trainer import DivergedError, Outcome, Released, Trainer
from varsplit.experiment.work import describe

_RESERVED = ("model", "amount", "sample", "init", "status", "seconds", "error")


class FunctionTrainer(Trainer):
    """Runs ``file.py:function``. Its results stand while its code and the study's inputs do."""

    def __init__(self, study: Study, scratch: Path) -> None:
        super().__init__(study, scratch)
        file, _, self.name = study.trainer.rpartition(":")
        self.file, inputs = study.path(file), list(map(study.path, study.inputs))
        folders = [self.file.parent, study.folder]
        sources = read_sources(self.file, folders)
        self.libraries = sources.libraries
        hashes = {path: hashlib.sha256(code).hexdigest() for path, code in sources.files.items()}
        self.hashes = [hashes.pop(self.file), *(content_hash(path, scratch) for path in inputs)]
        self.modules = {
            self._relative(path): found
            for path, found in sorted(hashes.items())
            if not any(map(path.is_relative_to, inputs))
        }
        self._importer = Importer(sources.files, [*folders, *inputs])
        self._function: Callable[[Job], object] | None = None
        self._current: dict[str, str | None] = {}

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.file.parent)).as_posix()

    def identify(self, model: str) -> object:
        identity = self.name, self.hashes, self.study.settings_of(model)
        # Without modules, this is the key that the first release gave.
        return (*identity, self.modules) if self.modules else identity

    def as_released(self) -> Released:
        return Released(
            lambda model: (self.name, self.hashes, self.study.settings_of(model)),
            unhashed=[self.file.parent / name for name in self.modules],
            hashed=self.file,
        )

    def imported(self) -> dict[str, str]:
        return {self._relative(path): found for path, found in self._importer.unforeseen.items()}

    def is_current(self, imported: Mapping[str, str]) -> bool:
        for name in imported.keys() - self._current.keys():
            path = self.file.parent / name
            self._current[name] = content_hash(path, self.scratch) if path.is_file() else None
        return all(self._current[name] == found for name, found in imported.items())

    def load(self) -> None:
        if self._function:
            return
        self.unload()
        self._importer.install(self.file.parent)
        seed_globals(self.study.seed % 2**32)
        try:
            module = self._importer.run(self.file, f"varsplit_trainer_{self.hashes[0][:12]}")
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.file} cannot be imported: {describe(error)}") from error
        if not callable(function := getattr(module, self.name, None)):
            raise InputError(f'{self.file} has no function "{self.name}".')
        if "torch" in self.libraries:
            # If the function imports it, the first job would else find it unseeded.
            with contextlib.suppress(ImportError):
                import_module("torch")
        self._function = function

    def unload(self) -> None:
        self._function = None
        if self._importer in sys.meta_path:
            self._importer.uninstall()

    def train(self, jobs: Sequence[Job]) -> list[Outcome]:
        [job], settings = jobs, job_settings()
        assert self._function
        before, known = read_all(settings), len(self._importer.names)
        try:
            return [_as_outcome(self._function(job))]
        finally:
            # A change is undone after the job. If an import made it, the next job must repeat that.
            if len(self._importer.names) > known and read_all(settings) != before:
                self._importer.forget(self._importer.names[known:])


def _as_outcome(returned: object) -> Outcome:
    outcome = Outcome(returned) if isinstance(returned, Mapping) else returned
    if not isinstance(outcome, Outcome) or not outcome.row:
        raise TypeError(
            f"The trainer must return a dict of metrics or an Outcome; got {returned!r}."
        )
    row = {str(name): _plain(str(name), value) for name, value in outcome.row.items()}
    for name, content in outcome.artefacts.items():
        plain = Path(name).name == name and name not in ("", "..") and name.isprintable()
        if not isinstance(content, bytes) or not plain:
            raise TypeError(f'The artefact "{name}" must be bytes, under a plain file name.')
    numbers = [value for value in row.values() if isinstance(value, int | float)]
    if numbers and not any(map(math.isfinite, numbers)):
        raise DivergedError("No metric is finite.")
    return Outcome(row, {name: bytes(content) for name, content in outcome.artefacts.items()})


def _plain(name: str, value: Any) -> float | str | None:
    """Give a metric as a built-in type, which can be unpickled without the trainer's modules."""
    if name in _RESERVED:
        raise ValueError(f'The runner writes the column "{name}". Give the metric another name.')
    # NumPy's and torch's scalars.
    value = value.item() if hasattr(value, "item") else value
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, str):
        return str.__str__(value)
    raise TypeError(f'The metric "{name}" must be a number or text; got {value!r}.')
