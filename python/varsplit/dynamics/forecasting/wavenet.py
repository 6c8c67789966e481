"""WaveNet (van den Oord et al. 2016), with dropout after every convolution but the last."""

import torch
from torch import Tensor, nn

from varsplit.dynamics.forecasting.layers import Dropout, LayerCache

DILATIONS = (1, 2, 4, 8)


class WaveNet(nn.Module):
    """Stacks of gated causal convolutions, whose receptive field is exactly the window.

    The first convolution spans ``patch`` steps: those that the stacks leave of the window.
    """

    def __init__(self, channels: int, window: int, horizon: int, outputs: int, width: int) -> None:
        super().__init__()
        self.dilations = DILATIONS * max(1, (window - 8) // sum(DILATIONS))
        self.patch = window - sum(self.dilations)
        self.shape = (horizon, outputs)
        self.stem = nn.Linear(self.patch * channels, width)
        self.gates = nn.ModuleList(nn.Linear(2 * width, 2 * width) for _ in self.dilations)
        self.mixes = nn.ModuleList(nn.Linear(width, width) for _ in self.dilations)
        self.head = nn.Linear(width, horizon * outputs)

    def forward(
        self, patches: Tensor, drop: Dropout, cache: LayerCache | None
    ) -> tuple[Tensor, Tensor]:
        """Give predictions and last features, by pass, series and time."""
        hidden = drop(self.stem(patches)[None])
        layers = zip(self.dilations, self.gates, self.mixes, strict=True)
        for index, (dilation, gate, mix) in enumerate(layers):
            if cache is not None:
                hidden = cache.extend(f"layer {index}", hidden, dilation)
            now = hidden[:, :, dilation:]
            taps = torch.cat([hidden[:, :, :-dilation], now], dim=-1)
            value, opening = gate(taps).chunk(2, dim=-1)
            gated = value.contiguous().tanh() * opening.contiguous().sigmoid()
            hidden = now + drop(mix(drop(gated)))
        return self.head(hidden).unflatten(-1, self.shape), hidden
