"""Import the user's modules afresh, from the very bytes that were hashed.

Python's cached bytecode goes by a file's size and its time in whole seconds, and `sys.modules` by
nothing at all. Either would let an edited module run in its old form.
"""

import hashlib
import inspect
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import CodeType, ModuleType

from varsplit.experiment.sources import is_installed


class Importer:
    """While installed, it loads every module that lies under one of ``places``.

    ``unforeseen`` has the hash of each such file that was not among ``sources``.
    """

    def __init__(self, sources: Mapping[Path, bytes], places: Sequence[Path]) -> None:
        self.unforeseen: dict[Path, str] = {}
        self.names: list[str] = []
        self._sources, self._places = sources, places
        self._hidden: dict[str, ModuleType] = {}

    def install(self, folder: Path) -> None:
        """Let the modules in ``folder`` be imported, as they are for a script there."""
        neighbours = {path.name.removesuffix(".py") for path in folder.iterdir()}
        files = {name: _source_of(module) for name, module in sys.modules.copy().items()}
        for name, file in files.items():
            # The caller may hold an old copy, or another study's module of the same name.
            if file and name not in ("__main__", "__mp_main__"):
                rival = name.partition(".")[0] in neighbours and not is_installed(file)
                if rival or self._covers(file):
                    self._hidden[name] = sys.modules.pop(name)
        sys.path.insert(0, str(folder))
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        PathFinder.invalidate_caches()

    def uninstall(self) -> None:
        sys.meta_path.remove(self)
        self.forget(self.names)
        sys.modules.update(self._hidden)
        self._hidden.clear()

    def forget(self, names: Iterable[str]) -> None:
        """Have the next import run these modules again."""
        for name in list(names):
            self.names.remove(name)
            parent, _, child = name.rpartition(".")
            if sys.modules.pop(name, None) and parent in sys.modules:
                vars(sys.modules[parent]).pop(child, None)

    def run(self, file: Path, name: str) -> ModuleType:
        loader = _Loader(name, str(file), self._sources[file])
        module = sys.modules[name] = module_from_spec(ModuleSpec(name, loader))
        module.__file__ = str(file)
        self.names.append(name)
        loader.exec_module(module)
        return module

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (one.find_spec(name, path, target) for one in later if hasattr(one, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None or (file := _location(spec)) is None or not self._covers(file):
            return spec
        if spec.origin is None:
            self.names.append(name)
            return spec
        source = self._sources.get(file)
        if source is None:
            source = file.read_bytes()
            self.unforeseen[file] = hashlib.sha256(source).hexdigest()
        # A compiled extension cannot be unloaded.
        if file.suffix == ".py":
            spec.loader = _Loader(name, spec.origin, source)
            self.names.append(name)
        return spec

    def _covers(self, file: Path) -> bool:
        return any(map(file.is_relative_to, self._places)) and not is_installed(file)


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, source: bytes) -> None:
        super().__init__(name, path)
        self._source = source

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._source, self.path, "exec", dont_inherit=True)


def _location(spec: ModuleSpec) -> Path | None:
    """Resolve the folder alone, so that a linked module counts as lying where its link does."""
    try:
        path = Path(spec.origin or next(iter(spec.submodule_search_locations or [])))
    except StopIteration, KeyError:
        return None
    return path.parent.resolve() / path.name if spec.has_location or not spec.origin else None


def _source_of(module: object) -> Path | None:
    """Give a module's Python file, or a namespace package's folder."""
    # Statically, since any attribute of a lazy module would load it.
    spec = inspect.getattr_static(module, "__spec__", None)
    if not isinstance(spec, ModuleSpec) or "site-packages" in (spec.origin or ""):
        return None
    return _location(spec) if spec.origin is None or spec.origin.endswith(".py") else None
