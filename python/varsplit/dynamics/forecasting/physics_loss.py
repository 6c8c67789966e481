"""The physics loss: how far predicted displacements are from balancing momentum and energy."""

import torch
from torch import Tensor

from varsplit.dynamics.forecasting.forecaster import Channels
from varsplit.dynamics.simulation.structures import Structure


class PhysicsLoss:
    """A linear structure whose displacements, in order, are the outputs, and force an input."""

    def __init__(self, structure: Structure, channels: Channels, like: Tensor) -> None:
        self.structure, self.channels = structure, channels
        matrices = (structure.stiffness, structure.damping, structure.load)
        self._constants = [
            like.new_tensor(values) for values in (channels.means, channels.sds, *matrices)
        ]

    def loss(self, predicted: Tensor, rows: Tensor, spread: Tensor) -> Tensor:
        """Give the mean squared imbalances of consecutive one-step predictions, in ``spread``s."""
        count, force_at = len(self.channels.outputs), self.channels.names.index("force")
        means, sds, stiffness, damping, load = self._constants
        x = predicted * sds[:count] + means[:count]
        force = (rows[..., force_at, None] * sds[force_at] + means[force_at]) * load
        step, scale = 1 / self.channels.rate, spread * sds[:count]
        velocity = (x[:, 2:] - x[:, :-2]) / (2 * step)
        # The impulse over two steps: Numerov's weights for the springs, and exact ones for a
        # force that is linear between samples.
        net_force = (
            _mean_of_three(force, 4) - _mean_of_three(x, 10) @ stiffness - velocity @ damping
        )
        momentum = x.diff(n=2, dim=1) - step**2 / self.structure.mass * net_force
        # Along the velocity, this is the change in stored energy less the work done plus the loss.
        energy = (momentum * velocity).sum(-1)
        norm = (scale * velocity).square().sum(-1).mean().detach()
        return (momentum / scale).square().mean() + energy.square().mean() / norm


def _mean_of_three(series: Tensor, middle: float) -> Tensor:
    return torch.add(series[:, 2:] + series[:, :-2], series[:, 1:-1], alpha=middle) / (middle + 2)
