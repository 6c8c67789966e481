"""Run a study: any trainer, over models x amounts x data samples x initialisations.

Nothing here needs R until the table of runs is analysed.
"""

from varsplit.experiment.jobs import Job
from varsplit.experiment.trainer import DivergedError, Outcome, Trainer

__all__ = ["DivergedError", "Job", "Outcome", "Trainer"]
