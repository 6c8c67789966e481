"""What both networks are made with: dropout over many passes, and a cache between calls."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Dropout:
    """Dropout along a leading axis of passes, to which it broadcasts its input.

    With ``nominal``, pass 0 has no dropout. Without a generator, no pass has.
    """

    rate: float = 0
    passes: int = 1
    rng: np.random.Generator | None = None
    nominal: bool = False

    def __call__(self, values: Tensor) -> Tensor:
        if self.rng is None:
            return values
        shape = (self.passes, *values.shape[1:])
        if values.device.type == "cpu":
            # Sixteen random bits a mask, where torch's CPU dropout spends most of its time.
            size, cut = int(np.prod(shape)), round(self.rate * 2**16)
            bits = self.rng.bit_generator.random_raw(-(-size // 4)).view(np.uint16)[:size]
            kept = (bits >= cut).astype(np.float32).reshape(shape)
            kept *= 2**16 / (2**16 - cut)
            if self.nominal:
                kept[0] = 1
            return values * torch.from_numpy(kept)
        generator = torch.Generator(values.device).manual_seed(int(self.rng.integers(2**62)))
        mask = torch.rand(shape, generator=generator, device=values.device) >= self.rate
        scaled = mask / (1 - self.rate)
        if self.nominal:
            scaled[0] = 1
        return values * scaled


@dataclass
class LayerCache:
    """Each layer's latest inputs, with which a series can be fed in chunks of any length."""

    past: dict[str, Tensor] = field(default_factory=dict)

    def extend(self, name: str, values: Tensor, reach: int) -> Tensor:
        """Put the ``reach`` steps before these in front of them. Time is the last axis but one."""
        if name not in self.past:
            self.past[name] = values.new_zeros((*values.shape[:-2], reach, values.shape[-1]))
        joined = torch.cat([self.past[name], values], dim=-2)
        self.past[name] = joined[..., values.shape[-2] :, :]
        return joined
