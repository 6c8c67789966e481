"""A trainer made from the user's plain function of one job."""

import importlib.machinery
import importlib.util
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

from varsplit.errors import InputError
from varsplit.experiment.hashes import content_hash
from varsplit.experiment.jobs import Job
from varsplit.experiment.study import Study
from varsplit.experiment.trainer import DivergedError, Outcome, Trainer


class FunctionTrainer(Trainer):
    """Runs ``file.py:function``. Its results stand while that file and the study's inputs do."""

    def __init__(self, study: Study, scratch: Path) -> None:
        super().__init__(study, scratch)
        file, _, self.name = study.trainer.rpartition(":")
        self.file = study.path(file)
        paths = [self.file, *map(study.path, study.inputs)]
        self.hashes = [content_hash(path, scratch) for path in paths]
        self._function()

    def identify(self, model: str) -> object:
        return self.name, self.hashes, self.study.settings_of(model)

    def train(self, jobs: Sequence[Job]) -> list[Outcome]:
        return [_as_outcome(self._function()(job)) for job in jobs]

    def _function(self) -> Callable[[Job], object]:
        function = getattr(_module(self.file, self.hashes[0]), self.name, None)
        if not callable(function):
            raise InputError(f'{self.file} has no function "{self.name}".')
        return function  # type: ignore[no-any-return]


@cache
def _module(file: Path, version: str) -> object:
    name = f"varsplit_trainer_{version[:12]}"
    module = sys.modules[name] = importlib.util.module_from_spec(
        importlib.machinery.ModuleSpec(name, None)
    )
    module.__file__ = str(file)
    # As when the file runs as a script, it can import its neighbours.
    sys.path.insert(0, str(file.parent))
    try:
        # Cached bytecode could be stale: it goes by a time stamp in whole seconds.
        exec(compile(file.read_bytes(), file, "exec"), module.__dict__)
    except Exception as error:
        raise InputError(f"{file} cannot be imported: {type(error).__name__}: {error}") from error
    return module


def _as_outcome(returned: object) -> Outcome:
    outcome = Outcome(returned) if isinstance(returned, Mapping) else returned
    if not isinstance(outcome, Outcome) or not outcome.row:
        raise TypeError(
            f"The trainer must return a dict of metrics or an Outcome; got {returned!r}."
        )
    # NumPy and torch scalars become plain numbers.
    row: dict[str, Any] = {
        str(name): value.item() if hasattr(value, "item") else value
        for name, value in outcome.row.items()
    }
    for name, value in row.items():
        if name in ("model", "amount", "sample", "init", "status", "seconds", "error"):
            raise ValueError(
                f'The column "{name}" is the runner\'s own. Give the metric another name.'
            )
        if not isinstance(value, Real | str | None):
            raise TypeError(f'The metric "{name}" must be a number or text; got {value!r}.')
    for name, content in outcome.artefacts.items():
        if not isinstance(content, bytes) or Path(name).name != name:
            raise TypeError(f'The artefact "{name}" must be bytes, under a plain file name.')
    numbers = [value for value in row.values() if isinstance(value, Real)]
    if numbers and not any(map(math.isfinite, numbers)):
        raise DivergedError("No metric is finite.")
    return Outcome(row, outcome.artefacts)
