"""Train a stack of PhaseNets in step.

Each keeps its own data, random stream, weights, batch-norm statistics, Adam state and early
stopping. The loss is a sum over networks, so each gets the gradient that it would get alone.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from varsplit.experiment.device import exact_kernels
from varsplit.experiment.trainer import DivergedError
from varsplit.seismic.data.waveforms import Waveforms
from varsplit.seismic.data.window import RATE, WINDOW
from varsplit.seismic.pickers.labels import gaussian_labels
from varsplit.seismic.pickers.phasenet import (
    Stack,
    forward,
    is_trainable,
    join,
    select,
)
from varsplit.seismic.settings import Training


@dataclass
class Learner:
    """One network's data and progress. ``network`` holds its best weights so far."""

    network: Stack
    rows: NDArray[np.int64]
    rng: np.random.Generator
    epochs: int = 0
    best_epoch: int = 0
    best_loss: float = math.inf
    _queue: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))

    def next_batch(self, size: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Give the next rows of endless shuffled passes, each with the offset of its crop."""
        while len(self._queue) < size:
            self._queue = np.r_[self._queue, self.rng.permutation(self.rows)]
        rows, self._queue = self._queue[:size], self._queue[size:]
        return rows, self.rng.random(size)

    def upcoming(self, size: int) -> NDArray[np.int64]:
        """Give the next batch's rows, as far as this pass goes."""
        return self._queue[:size]

    def end_epoch(self, loss: float, network: Stack) -> None:
        self.epochs += 1
        if loss < self.best_loss:
            self.best_epoch, self.best_loss, self.network = self.epochs, loss, network

    def is_finished(self, settings: Training) -> bool:
        return (
            self.epochs >= settings.max_epochs or self.epochs - self.best_epoch >= settings.patience
        )


def choose_dtype(precision: str) -> torch.dtype:
    return torch.bfloat16 if precision == "bfloat16" else torch.float32


def stack_size(settings: Training, device: torch.device) -> int:
    """Give how many networks to train at once. On a CPU, larger stacks overflow the caches."""
    if device.type != "cpu":
        return max(1, 1024 // settings.batch_size)
    return 4 if settings.precision == "bfloat16" else 2


def cross_entropy(log_probabilities: Tensor, labels: Tensor) -> Tensor:
    """Give each network's loss: the mean over windows and time."""
    return -(labels * log_probabilities).sum((0, 2, 3)) / (len(labels) * WINDOW)


def fixed_windows(
    waveforms: Waveforms, rows: NDArray[np.int64], size: int
) -> Iterator[tuple[Tensor, NDArray[np.float64]]]:
    """Give seeded crops like those of training, the same for every network, a batch at a time."""
    offsets = waveforms.catalogue.offset.to_numpy()
    for part in waveforms.in_batches(rows, size):
        yield waveforms.windows(part, offsets[part], waveforms.window.training_span)


def evaluate(stack: Stack, windows: Tensor, dtype: torch.dtype) -> Tensor:
    """Run every network of a stack on the same windows."""
    with torch.no_grad(), exact_kernels():
        return forward(stack, windows.to(dtype)[:, None].expand(-1, len(stack["out.bias"]), -1, -1))


def train(
    learners: Sequence[Learner],
    waveforms: Waveforms,
    validation: NDArray[np.int64],
    settings: Training,
) -> None:
    """Train until every learner has stopped. A learner that stops leaves the stack."""
    settings = settings.model_copy(update={"label_sd": label_sd(settings, waveforms)})
    active = list(learners)
    joined = join([one.network for one in active])
    stack = {name: tensor.to(waveforms.device) for name, tensor in joined.items()}
    optimiser = _adam(stack, settings)
    step = 0
    while active:
        _descend(stack, optimiser, settings, *next_batch(active, waveforms, settings.batch_size))
        step += 1
        due = [
            index
            for index, one in enumerate(active)
            if step % epoch_steps(len(one.rows), settings) == 0
        ]
        if not due:
            continue
        losses = _validation_losses(select(stack, due), waveforms, validation, settings)
        # Some kernels multiply a neighbour's channels by zero, which passes on a NaN. The runner
        # answers this error by training the whole stack again, one network at a time.
        if not all(map(math.isfinite, losses)):
            raise DivergedError(f"The validation loss was not finite after {step:,} steps.")
        for index, loss in zip(due, losses, strict=True):
            active[index].end_epoch(loss, select(stack, [index]))
        staying = [index for index, one in enumerate(active) if not one.is_finished(settings)]
        if 0 < len(staying) < len(active):
            stack, optimiser = _shrink(stack, optimiser, staying, settings)
        active = [active[index] for index in staying]


def label_sd(settings: Training, waveforms: Waveforms) -> float:
    """Give the labels' SD in the window's own samples."""
    return settings.label_sd * waveforms.window.rate / RATE


def epoch_steps(traces: int, settings: Training) -> int:
    return settings.epoch_steps or math.ceil(traces / settings.batch_size)


def _adam(stack: Stack, settings: Training) -> torch.optim.Adam:
    weights = [
        tensor.requires_grad_()
        for name, tensor in stack.items()
        if is_trainable(name, settings.frozen)
    ]
    return torch.optim.Adam(weights, settings.learning_rate, fused=True)


def _shrink(
    stack: Stack, optimiser: torch.optim.Adam, staying: list[int], settings: Training
) -> tuple[Stack, torch.optim.Adam]:
    saved = optimiser.state_dict()
    saved["state"] = {
        index: {name: value[staying] if value.ndim else value for name, value in state.items()}
        for index, state in saved["state"].items()
    }
    stack = select(stack, staying)
    optimiser = _adam(stack, settings)
    optimiser.load_state_dict(saved)
    return stack, optimiser


def next_batch(
    learners: Sequence[Learner], waveforms: Waveforms, size: int
) -> tuple[Tensor, Tensor]:
    """Give windows and their picks, by place in the batch and network."""
    batches = [learner.next_batch(size) for learner in learners]
    rows, offsets = (np.stack(part, axis=1).ravel() for part in zip(*batches, strict=True))
    waveforms.expect(np.concatenate([learner.upcoming(size) for learner in learners]))
    windows, picks = waveforms.windows(rows, offsets, waveforms.window.training_span)
    return windows.view(size, -1, *windows.shape[1:]), windows.new_tensor(picks).view(size, -1, 2)


def _descend(
    stack: Stack, optimiser: torch.optim.Adam, settings: Training, windows: Tensor, picks: Tensor
) -> None:
    optimiser.zero_grad()
    with exact_kernels():
        output = forward(stack, windows.to(choose_dtype(settings.precision)), True, settings.frozen)
        loss = cross_entropy(output, gaussian_labels(picks, settings.label_sd))
        loss.sum().backward()  # type: ignore[no-untyped-call]
    optimiser.step()


def _validation_losses(
    stack: Stack, waveforms: Waveforms, rows: NDArray[np.int64], settings: Training
) -> list[float]:
    total = torch.zeros(len(stack["out.bias"]), device=waveforms.device)
    for windows, picks in fixed_windows(waveforms, rows, settings.batch_size):
        labels = gaussian_labels(windows.new_tensor(picks), settings.label_sd)
        output = evaluate(stack, windows, choose_dtype(settings.precision))
        total += len(windows) * cross_entropy(output, labels[:, None])
    return (total / len(rows)).tolist()
