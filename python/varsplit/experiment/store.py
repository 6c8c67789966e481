"""The run store: one zip file for each finished job, under its key.

    store/store.json       the format's version, and the labels and keys of the latest run's jobs
    store/jobs/KEY.zip     record.json, and the job's artefacts
    store/scratch/         the trainer's own

Only the process that holds the lock writes here. Workers send their results to it.
"""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from varsplit.errors import InputError
from varsplit.experiment.jobs import Job
from varsplit.files import write_atomically

FORMAT = 1
_RECORD = "record.json"


@dataclass(frozen=True)
class Record:
    """How a job ended. A failed job is tried again by the next run; the others are final."""

    status: Literal["done", "diverged", "failed"]
    seconds: float = 0
    row: Mapping[str, Any] = field(default_factory=dict)
    error: str = ""
    about: Mapping[str, Any] = field(default_factory=dict)


class Store:
    """The store of the study whose results go to ``out``."""

    def __init__(self, out: Path) -> None:
        self.folder = out / "store"
        self.scratch = self.folder / "scratch"
        self._index = self.folder / "store.json"
        self._lock = FileLock(self.folder / "lock", timeout=1)

    def exists(self) -> bool:
        return self._index.exists()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the store for this process alone. The system frees it if the process is killed."""
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is using {self.folder.parent}. Wait for it, or choose another `out`."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write to {self.folder}: {error.strerror}.") from None
        try:
            if self.exists():
                self.index()
            for leftover in self.folder.rglob(".*.partial"):
                leftover.unlink()
            yield
        finally:
            self._lock.release()

    def is_in_use(self) -> bool:
        try:
            with self._lock.acquire(timeout=0):
                return False
        except Timeout:
            return True
        except OSError:
            return False

    def write_index(self, jobs: Sequence[Job], workers: int) -> None:
        index = {"format": FORMAT, "workers": workers, "jobs": [job.entry for job in jobs]}
        write_atomically(self._index, json.dumps(index).encode())

    def index(self) -> dict[str, Any]:
        try:
            index: dict[str, Any] = json.loads(self._index.read_bytes())
        except (OSError, ValueError):
            raise InputError(
                f"{self.folder.parent} holds no run store. Give the `out` of a run."
            ) from None
        if index["format"] > FORMAT:
            raise InputError(
                f"{self.folder} has format {index['format']}, and this varsplit reads up to "
                f"{FORMAT}. Upgrade varsplit."
            )
        return index

    def save(self, key: str, record: Record, artefacts: Mapping[str, bytes]) -> None:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(_RECORD, json.dumps(asdict(record), default=str))
            for name, artefact in artefacts.items():
                archive.writestr(f"artefacts/{name}", artefact)
        write_atomically(self._path(key), content.getvalue())

    def record(self, key: str) -> Record | None:
        """Give a job's record, or None if it has none that can be read."""
        try:
            with zipfile.ZipFile(self._path(key)) as archive:
                return Record(**json.loads(archive.read(_RECORD)))
        except (FileNotFoundError, zipfile.BadZipFile):
            return None

    def artefact(self, key: str, name: str) -> bytes:
        try:
            with zipfile.ZipFile(self._path(key)) as archive:
                return archive.read(f"artefacts/{name}")
        except zipfile.BadZipFile:
            raise InputError(f"{self._path(key)} is damaged. Delete it, and run again.") from None

    def artefacts(self, key: str) -> dict[str, bytes]:
        with zipfile.ZipFile(self._path(key)) as archive:
            names = [Path(name).name for name in archive.namelist() if name != _RECORD]
        return {name: self.artefact(key, name) for name in names}

    def _path(self, key: str) -> Path:
        return self.folder / "jobs" / f"{key}.zip"
