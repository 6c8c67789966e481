"""Find the user's modules that a trainer file imports, without running it."""

import ast
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from varsplit.errors import InputError

_NOT_THE_USERS = (Path(__file__).parents[1], Path(sysconfig.get_path("stdlib")))


@dataclass(frozen=True)
class Sources:
    """A trainer's code as it was when the run began, and the top-level names that it imports."""

    files: dict[Path, bytes]
    libraries: frozenset[str]


def is_installed(file: Path) -> bool:
    """Tell a library's file from the user's. An environment may lie in the study's folder."""
    return not {"site-packages", "dist-packages"}.isdisjoint(file.parts) or any(
        map(file.is_relative_to, _NOT_THE_USERS)
    )


def read_sources(entry: Path, folders: Sequence[Path]) -> Sources:
    """Follow every import statement, wherever it stands, as far as it leads into these folders."""
    files: dict[Path, bytes] = {}
    libraries: set[str] = set()
    unread = [entry]
    while unread:
        if (file := unread.pop()) in files:
            continue
        try:
            files[file] = file.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}.") from None
        for level, name in _imports(files[file]):
            parts = name.split(".") if name else []
            if level:
                unread += _files_of(parts, file.parents[min(level, len(file.parents)) - 1])
            elif parts and parts[0] not in sys.builtin_module_names:
                libraries.add(parts[0])
                unread += (found for folder in folders for found in _files_of(parts, folder))
    return Sources(files, frozenset(libraries))


def _imports(source: bytes) -> Iterator[tuple[int, str]]:
    """Give each import's count of leading dots, and its name."""
    try:
        tree = ast.parse(source)
    except SyntaxError, ValueError:
        # The worker says so, if the file is really imported.
        return
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from ((0, alias.name) for alias in names)
            case ast.ImportFrom(module, names, level):
                # Each name may be a module of that package.
                yield from ((level, ".".join(filter(None, [module, one.name]))) for one in names)
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name)), *_],
            ) if not name.startswith("."):
                yield 0, name


def _files_of(parts: Sequence[str], folder: Path) -> Iterator[Path]:
    """Give the files that importing a dotted name runs: each package's, and then the module's."""
    for part in parts:
        package, module = folder / part / "__init__.py", folder / f"{part}.py"
        if is_installed(package):
            return
        if package.is_file():
            yield package
        elif module.is_file():
            yield module
            return
        folder /= part
