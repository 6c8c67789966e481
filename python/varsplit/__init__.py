"""Compare trained models, and split their scatter into data and training variance.

Names load on first use, so importing the package starts neither R nor pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from varsplit.bundled import example_table
from varsplit.errors import InputError, SetupError

if TYPE_CHECKING:
    from varsplit.experiment.progress import status
    from varsplit.experiment.runner import dry_run, export, run
    from varsplit.stats.mixed import mixed_model
    from varsplit.stats.results import Result, load
    from varsplit.stats.verbs import analyze, coverage, paired, plan

__all__ = [
    "InputError",
    "Result",
    "SetupError",
    "analyze",
    "coverage",
    "dry_run",
    "example_table",
    "export",
    "load",
    "mixed_model",
    "paired",
    "plan",
    "run",
    "status",
]

_HOMES = {
    "stats.verbs": ("analyze", "coverage", "paired", "plan"),
    "stats.mixed": ("mixed_model",),
    "stats.results": ("Result", "load"),
    "experiment.runner": ("dry_run", "export", "run"),
    "experiment.progress": ("status",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"varsplit.{home}"), name)
    raise AttributeError(f"module 'varsplit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
