"""Compare trained models, and split their scatter into data and training variance.

Names load on first use, so importing the package starts neither R nor pandas.
"""

from typing import TYPE_CHECKING, Any

from varsplit.bundled import example_table
from varsplit.errors import InputError, SetupError, load_module

if TYPE_CHECKING:
    from varsplit.dynamics.forecasting.forecaster import Forecaster
    from varsplit.dynamics.forecasting.training import train_forecaster
    from varsplit.dynamics.monitoring.monitor import Monitor
    from varsplit.dynamics.monitoring.replay import monitor
    from varsplit.dynamics.records.reading import read_record
    from varsplit.dynamics.records.record import Record
    from varsplit.dynamics.simulation.modal import fit_modes
    from varsplit.dynamics.simulation.simulator import simulate
    from varsplit.experiment.progress import status
    from varsplit.experiment.runner import dry_run, export, run
    from varsplit.verbs.gathering import gather
    from varsplit.verbs.inference import analyze, coverage, paired, plan
    from varsplit.verbs.mixed import mixed_model
    from varsplit.verbs.result import Result, load

__all__ = [
    "Forecaster",
    "InputError",
    "Monitor",
    "Record",
    "Result",
    "SetupError",
    "analyze",
    "coverage",
    "dry_run",
    "example_table",
    "export",
    "fit_modes",
    "gather",
    "load",
    "mixed_model",
    "monitor",
    "paired",
    "plan",
    "read_record",
    "run",
    "simulate",
    "status",
    "train_forecaster",
]

_HOMES = {
    "verbs.gathering": ("gather",),
    "verbs.inference": ("analyze", "coverage", "paired", "plan"),
    "verbs.mixed": ("mixed_model",),
    "verbs.result": ("Result", "load"),
    "experiment.runner": ("dry_run", "export", "run"),
    "experiment.progress": ("status",),
    "dynamics.simulation.simulator": ("simulate",),
    "dynamics.records.record": ("Record",),
    "dynamics.records.reading": ("read_record",),
    "dynamics.simulation.modal": ("fit_modes",),
    "dynamics.forecasting.forecaster": ("Forecaster",),
    "dynamics.forecasting.training": ("train_forecaster",),
    "dynamics.monitoring.monitor": ("Monitor",),
    "dynamics.monitoring.replay": ("monitor",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(load_module(f"varsplit.{home}"), name)
    raise AttributeError(f"module 'varsplit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
