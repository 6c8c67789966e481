"""The physics loss: how far predicted displacements are from balancing momentum and energy."""

from dataclasses import dataclass

import torch
from torch import Tensor

from varsplit.dynamics.forecaster import Channels
from varsplit.dynamics.structures import Structure


@dataclass(frozen=True)
class Balance:
    """A linear structure whose displacements, in order, are the outputs, and force an input."""

    structure: Structure
    channels: Channels

    def loss(self, predicted: Tensor, rows: Tensor, spread: Tensor) -> Tensor:
        """Give the mean squared imbalances of consecutive one-step predictions, in ``spread``s."""
        names, structure = self.channels.names, self.structure
        count, force_at = len(self.channels.outputs), names.index("force")
        means, sds, stiffness, damping, load = (
            predicted.new_tensor(values)
            for values in (
                self.channels.means,
                self.channels.sds,
                structure.stiffness,
                structure.damping,
                structure.load,
            )
        )
        x = predicted * sds[:count] + means[:count]
        force = (rows[..., force_at, None] * sds[force_at] + means[force_at]) * load
        step, scale = 1 / self.channels.rate, spread * sds[:count]
        velocity = (x[:, 2:] - x[:, :-2]) / (2 * step)
        # The impulse over two steps: Numerov's weights for the springs, and exact ones for a
        # force that is linear between samples.
        pushed = _mean_of_three(force, 4) - _mean_of_three(x, 10) @ stiffness - velocity @ damping
        momentum = x.diff(n=2, dim=1) - step**2 / structure.mass * pushed
        # Along the velocity, this is the change in stored energy less the work done plus the loss.
        energy = (momentum * velocity).sum(-1)
        usual = (scale * velocity).square().sum(-1).mean().detach()
        return (momentum / scale).square().mean() + energy.square().mean() / usual


def _mean_of_three(series: Tensor, middle: float) -> Tensor:
    return torch.add(series[:, 2:] + series[:, :-2], series[:, 1:-1], alpha=middle) / (middle + 2)
