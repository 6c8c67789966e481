"""Replace varsplit's files in a folder as one step, and touch no other file.

R/result_publish.R follows the same rules, for users who have no Python.
"""

import contextlib
import os
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from varsplit.errors import InputError
from varsplit.files import clear_leftovers, partial_path
from varsplit.results.manifest import manifest_bytes, read_manifest, sha256


@dataclass(frozen=True)
class FolderKind:
    """A kind of output: its manifest's name, and how to tell its files where there is none."""

    manifest: str
    recognise: Callable[[Path], Iterable[str]]

    def written(self, folder: Path) -> dict[str, str]:
        """Give the hash that each of our files had when it was written."""
        if (folder / self.manifest).is_file():
            return read_manifest(folder / self.manifest)
        names = [name for name in self.recognise(folder) if (folder / name).is_file()]
        return {name: sha256((folder / name).read_bytes()) for name in names}

    def check_free(self, folder: Path, names: Iterable[str]) -> None:
        """Refuse a folder in which one of these names is someone else's."""
        written = self.written(folder)
        foreign = [
            f'"{name}"'
            for name in names
            if os.path.lexists(folder / name)
            and not (name in written and (folder / name).is_file())
        ]
        if foreign:
            raise InputError(
                f'The folder "{folder}" holds {", ".join(foreign)}, not written by varsplit for '
                "an earlier result of this kind. Move that away, or choose another folder."
            )

    def publish(self, folder: Path, files: Iterable[tuple[str, bytes]], add: bool = False) -> None:
        """Put ``files`` in place of those written earlier or, with ``add``, beside them.

        A file that has changed since we wrote it is never removed: if its name is needed, it is
        renamed. After an error, the folder is as it was.
        """
        with _staging(folder) as staging:
            hashes = {name: _write(staging / name, content) for name, content in files}
            self.check_free(folder, hashes)
            written = self.written(folder)
            _write(staging / self.manifest, manifest_bytes(written | hashes if add else hashes))
            old = [name for name in (hashes if add else written) if (folder / name).is_file()]
            intact = [name for name in old if sha256((folder / name).read_bytes()) == written[name]]
            kept = {name: _spare(folder / name) for name in old if name in hashes.keys() - intact}
            intact += [self.manifest] * (folder / self.manifest).is_file()
            # In this order, the manifest in the folder covers all our files there at any instant.
            _move_all(
                [(folder / name, spare) for name, spare in kept.items()]
                + [(folder / name, staging / f"{name}.earlier") for name in intact]
                + [(staging / name, folder / name) for name in (self.manifest, *hashes)]
            )
        for name, spare in kept.items():
            warnings.warn(
                f"{folder / name} had changed since varsplit wrote it, and is kept as "
                f"{spare.name}.",
                stacklevel=4,
            )


@contextlib.contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """Give an empty folder inside ``folder``, from which files reach their place by renaming."""
    staging = partial_path(folder)
    missing = [path for path in staging.parents if not os.path.lexists(path)]
    try:
        clear_leftovers(folder)
        staging.mkdir(parents=True)
        yield staging
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        for path in missing:
            with contextlib.suppress(OSError):
                path.rmdir()


def _write(path: Path, content: bytes) -> str:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return sha256(content)


def _spare(path: Path) -> Path:
    stems = (f"{path.stem}.edited{number}" for number in chain([""], count(2)))
    return next(spare for spare in map(path.with_stem, stems) if not os.path.lexists(spare))


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Make every move, or none. Windows refuses to move a file that a spreadsheet has open."""
    with contextlib.ExitStack() as undo:
        for source, target in moves:
            undo.callback(_move_back, source, target)
            try:
                source.rename(target)
            except OSError as error:
                reason = (
                    f"{source.name} cannot be replaced ({error.strerror}). Close it, if it is open"
                )
                raise OSError(error.errno, reason) from None
        undo.pop_all()


def _move_back(source: Path, target: Path) -> None:
    if not os.path.lexists(source):
        target.rename(source)
