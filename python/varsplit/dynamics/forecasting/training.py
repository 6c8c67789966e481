"""Train a forecaster, and choose its window and horizon on validation records."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor

from varsplit.dynamics.forecasting.forecaster import (
    Architecture,
    Channels,
    Forecaster,
    Network,
    patches,
)
from varsplit.dynamics.forecasting.layers import Dropout
from varsplit.dynamics.forecasting.physics_loss import PhysicsLoss
from varsplit.dynamics.records.record import Record
from varsplit.dynamics.simulation.structures import Structure
from varsplit.errors import InputError
from varsplit.experiment.device import choose_device
from varsplit.experiment.settings import Count, Positive, Settings, Whole
from varsplit.experiment.trainer import DivergedError

_CHECKS = 10  # validations in a training
_FITTED_ROWS = 50_000  # for the linear maps
_FLOOR = 1e-5  # of the largest variance, below which whitening would only amplify rounding


class Training(Settings):
    """How to train. Every window is tried with every horizon that reaches the lead."""

    network: Literal["wavenet", "transformer"] = "wavenet"
    windows: Annotated[list[int], Field(min_length=1)] = [32]
    horizons: Annotated[list[int], Field(min_length=1)] | None = None
    lead: Count = 1
    width: Count = 16
    size: Literal["small", "base"] = "small"
    lags: Whole = 32
    dropout: float = 0.1
    steps: Count = 2000
    batch_size: Count = 16
    crop: Annotated[int, Field(ge=3, strict=True)] = 16
    learning_rate: Positive = 1e-3
    physics: Annotated[float, Field(ge=0)] = 0.01

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        if not self.grid():
            raise ValueError(f"No horizon reaches the lead of {self.lead}")
        return self

    def grid(self) -> list[Architecture]:
        shared = self.model_dump(include=set(Architecture.model_fields))
        return [
            Architecture.read({**shared, "window": window, "horizon": horizon}, "")
            for window, horizon in product(self.windows, self.horizons or [self.lead])
            if horizon >= self.lead
        ]


@dataclass(frozen=True)
class Series:
    """Records end to end: their rows, each row's targets, and each row's place in its record."""

    rows: Tensor
    targets: Tensor
    places: Tensor

    @classmethod
    def of(cls, records: Sequence[Record], channels: Channels, shape: Architecture) -> Self:
        parts = []
        for record in records:
            scaled = channels.scaled(record, shape.window + shape.horizon)
            outputs = torch.tensor(scaled[1:, : len(channels.outputs)], dtype=torch.float32)
            targets = outputs.unfold(0, shape.horizon, 1).mT
            rows = torch.tensor(channels.rows(scaled)[: len(targets)], dtype=torch.float32)
            parts.append((rows, targets, torch.arange(len(rows))))
        rows, targets, places = map(torch.cat, zip(*parts, strict=True))
        return cls(rows.to(choose_device()), targets.to(choose_device()), places)

    def ends(self, length: int) -> Tensor:
        """Give the rows that end a run of this length within one record."""
        return (self.places >= length - 1).nonzero()[:, 0]

    def crops(self, ends: Tensor, window: int, crop: int) -> tuple[Tensor, Tensor]:
        index = ends[:, None] + torch.arange(2 - window - crop, 1)
        return self.rows[index], self.targets[index[:, window - 1 :]]


def train_forecaster(
    training: Sequence[Record],
    validation: Sequence[Record],
    outputs: Sequence[str],
    inputs: Sequence[str] = (),
    *,
    seed: int = 1,
    structure: Structure | None = None,
    **settings: Any,
) -> Forecaster:
    """Train a WaveNet or Transformer to predict `outputs` from their past and from `inputs`.

    Parameters
    ----------
    training, validation : sequence of Record
        Scaling and weights come from the first. The second chooses among checkpoints, windows
        and horizons.
    outputs, inputs : sequence of str
        The channels to predict, and those known in advance, such as the force.
    seed : int
        Seed for the weights, batches and dropout.
    structure : Structure, optional
        The known linear structure, for the physics loss. The outputs must then be its
        displacements, and "force" an input.
    **settings
        As in a study file, such as ``network="transformer"`` or ``windows=[32, 64]``.

    Examples
    --------
    >>> import varsplit
    >>> records = varsplit.simulate(trajectories=3, steps=500)
    >>> train_forecaster(records[:2], records[2:], ["x1"], ["force"], steps=10).window
    32
    """
    plan = Training.read(settings, "")
    if not validation:
        raise InputError("There are no validation records.")
    channels = Channels.fit(training, outputs, inputs, plan.lead)
    for record in validation:
        channels.scaled(record, max(shape.window + shape.horizon for shape in plan.grid()))
    trained = [
        _train(shape, channels, training, validation, plan, structure, seed)
        for shape in plan.grid()
    ]
    network = min(trained, key=lambda pair: pair[0])[1]
    return Forecaster(network, channels, network.architecture.window)


def _train(
    shape: Architecture,
    channels: Channels,
    training: Sequence[Record],
    validation: Sequence[Record],
    plan: Training,
    structure: Structure | None,
    seed: int,
) -> tuple[float, Network]:
    series, held_out = (Series.of(records, channels, shape) for records in (training, validation))
    ends, rng = series.ends(shape.window + plan.crop - 1), np.random.default_rng(seed)
    if len(ends) == 0:
        raise InputError(f"No training record is longer than the window and `crop`, {plan.crop}.")
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        network = Network(shape, channels).to(choose_device())
    _fit_linear_maps(network, series)
    physics_loss = (
        PhysicsLoss(structure, channels, series.rows) if structure and plan.physics else None
    )
    optimiser = torch.optim.Adam(network.parameters(), plan.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, 3 * (1 - step / plan.steps))
    )
    drop, best = Dropout(shape.dropout, rng=rng), (math.inf, network)
    for step in range(1, plan.steps + 1):
        chosen = ends[rng.integers(len(ends), size=plan.batch_size)]
        rows, targets = series.crops(chosen, shape.window, plan.crop)
        predicted = network.train()(rows, drop)[0][0]
        loss = ((predicted - targets) / network.spread).square().mean()
        if physics_loss is not None:
            last = rows[:, -plan.crop :]
            loss = loss + plan.physics * physics_loss.loss(
                predicted[:, :, 0], last, network.spread[0]
            )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if (plan.steps - step) % math.ceil(plan.steps / _CHECKS) == 0:
            error = _validation_error(network.eval(), held_out, plan)
            if error < best[0]:
                best = error, copy.deepcopy(network)
    if best[0] == math.inf:
        raise DivergedError("The validation error was never finite. Lower learning_rate.")
    return best


@torch.no_grad()
def _fit_linear_maps(network: Network, series: Series) -> None:
    window = network.architecture.window
    ends = series.ends(window)
    rows, targets = series.crops(ends[:: -(-len(ends) // _FITTED_ROWS)], window, 1)
    recent = patches(rows[:, -network.body.patch :], network.body.patch)[:, 0].cpu().double()
    variances, directions = torch.linalg.eigh(recent.T.cov().reshape(network.whitening.shape))
    network.centre.copy_(recent.mean(0))
    network.whitening.copy_(directions / (variances + _FLOOR * variances[-1]).sqrt())
    if network.lags:
        lagged = patches(rows[:, -network.lags :], network.lags)[:, 0].cpu().double()
        ridge = 1e-9 * len(lagged) * torch.eye(lagged.shape[1])
        wanted = lagged.T @ targets.flatten(1).cpu().double()
        network.linear.copy_(torch.linalg.solve(lagged.T @ lagged + ridge, wanted))
    network.spread.copy_((targets - network.base(rows)).square().mean((0, 1)).sqrt().clamp(1e-6))


@torch.no_grad()
def _validation_error(network: Network, series: Series, plan: Training) -> float:
    window, total = network.architecture.window, 0.0
    # All windows of the grid are judged on the same rows.
    whole = (series.places >= max(plan.windows) - 1).to(series.rows.device)
    for start in range(window - 1, len(whole), 2048):
        part = slice(start, start + 2048)
        predicted = network(series.rows[None, start - window + 1 : part.stop], Dropout())[0][0, 0]
        errors = (predicted - series.targets[part])[whole[part], plan.lead - 1]
        total += errors.square().mean(-1).sum().item()
    return total / int(whole.sum())
