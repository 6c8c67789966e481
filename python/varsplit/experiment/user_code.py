"""The user's ``file.py:name``: hashed where a run begins, and imported where its jobs run."""

import contextlib
import hashlib
import os
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, cast

from varsplit.errors import InputError
from varsplit.experiment.hashes import content_hash
from varsplit.experiment.importer import Importer
from varsplit.experiment.process_state import seed_globals
from varsplit.experiment.sources import read_sources
from varsplit.experiment.study import Study
from varsplit.experiment.work import describe


class UserCode:
    """``hashes`` are of the file and the study's inputs, and ``modules`` of what it imports."""

    def __init__(self, target: str, study: Study, scratch: Path) -> None:
        file, _, self.name = target.rpartition(":")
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
        self.importer = Importer(sources.files, [*folders, *inputs])
        self._seed, self._scratch = study.seed, scratch
        self._function: Callable[..., Any] | None = None
        self._current: dict[str, str | None] = {}

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.file.parent)).as_posix()

    def imported(self) -> dict[str, str]:
        return {self._relative(path): found for path, found in self.importer.unforeseen.items()}

    def is_current(self, imported: Mapping[str, str]) -> bool:
        for name in imported.keys() - self._current.keys():
            path = self.file.parent / name
            self._current[name] = content_hash(path, self._scratch) if path.is_file() else None
        return all(self._current[name] == found for name, found in imported.items())

    def load(self) -> Callable[..., Any]:
        if self._function:
            return self._function
        self.unload()
        self.importer.install(self.file.parent)
        seed_globals(self._seed % 2**32)
        try:
            module = self.importer.run(self.file, f"varsplit_trainer_{self.hashes[0][:12]}")
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.file} cannot be imported: {describe(error)}") from error
        if not callable(function := getattr(module, self.name, None)):
            raise InputError(f'{self.file} has no function "{self.name}".')
        if "torch" in self.libraries:
            # If the function imports it, the first job would else find it unseeded.
            with contextlib.suppress(ImportError):
                import_module("torch")
        self._function = cast("Callable[..., Any]", function)
        return self._function

    def unload(self) -> None:
        self._function = None
        if self.importer in sys.meta_path:
            self.importer.uninstall()
