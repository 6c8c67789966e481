"""The errors that a user can act on. Each message names the cause and the fix."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """A table, folder or argument cannot be used as given."""


class SetupError(RuntimeError):
    """Something that the task needs is not installed."""


def load_module(name: str) -> ModuleType:
    """Import one of our modules, which may need the libraries of the ``train`` extra."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name not in ("torch", "numba", "scipy", "sklearn"):
            raise
        raise SetupError(
            f'This needs {error.name}: in the project\'s folder, run pip install ".[train]".'
        ) from None
