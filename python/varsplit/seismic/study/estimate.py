"""Estimate a job's time from a few timed steps and reads."""

import time
from dataclasses import dataclass

import numpy as np

from varsplit.seismic.data.reader import Reader
from varsplit.seismic.data.waveforms import Waveforms
from varsplit.seismic.pickers.picker import Picker
from varsplit.seismic.pickers.training import Learner
from varsplit.seismic.settings import Scheme

_STEPS, _TRACES = 4, 64


@dataclass(frozen=True)
class Pace:
    """The seconds that one network takes to train on a window, and that reading one takes.

    ``reading`` is a mean over cached and other traces. With spare cores, it goes on meanwhile.
    """

    training: float
    reading: float
    spare_cores: int
    stack_size: int

    def seconds(self, trained: int, evaluated: int) -> float:
        # A forward pass costs about a third of a training step, and a stack shares its windows.
        return trained * self._both(self.training, self.reading) + evaluated * self._both(
            self.training / 3, self.reading / self.stack_size
        )

    def _both(self, computing: float, reading: float) -> float:
        return (
            max(computing, reading / self.spare_cores) if self.spare_cores else computing + reading
        )


def measure_pace(picker: Picker, waveforms: Waveforms, scheme: Scheme, spare_cores: int) -> Pace:
    brief = scheme.model_copy(
        update={"max_epochs": 1, "epoch_steps": _STEPS, "learning_rate": 1e-9}
    )
    rows = np.random.default_rng(0).permutation(len(waveforms.catalogue))[:_TRACES]
    size = picker.stack_size(scheme, waveforms.device)
    start = time.perf_counter()
    Reader(waveforms.catalogue, waveforms.window).excerpts(rows.tolist())
    reading = (time.perf_counter() - start) / len(rows) * waveforms.uncached_share
    few = Waveforms(waveforms.catalogue.iloc[rows], waveforms.device, waveforms.window)
    rows = np.arange(len(rows))

    def timed() -> float:
        learners = [Learner(picker.new(0), rows, np.random.default_rng(0)) for _ in range(size)]
        start = time.perf_counter()
        picker.train(learners, few, rows[:1], brief)
        return time.perf_counter() - start

    # The first round also builds the kernels, and fills the cache.
    return Pace(
        min(timed(), timed()) / (_STEPS * size * scheme.batch_size), reading, spare_cores, size
    )
