"""Compare trained models, and split their scatter into data and training variance.

Names load on first use, so importing the package starts neither R nor pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from varsplit.bundled import example_table
from varsplit.errors import InputError, SetupError

if TYPE_CHECKING:
    from varsplit.stats.mixed import mixed_model
    from varsplit.stats.results import Result, load
    from varsplit.stats.verbs import analyze, coverage, paired, plan

__all__ = [
    "InputError",
    "Result",
    "SetupError",
    "analyze",
    "coverage",
    "example_table",
    "load",
    "mixed_model",
    "paired",
    "plan",
]

_HOMES = {"mixed_model": "mixed", "Result": "results", "load": "results"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'varsplit' has no attribute {name!r}")
    return getattr(import_module(f"varsplit.stats.{_HOMES.get(name, 'verbs')}"), name)


def __dir__() -> list[str]:
    return __all__
