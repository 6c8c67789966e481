"""The Transformer (Vaswani et al. 2017), with dropout in its decoder only.

The encoder therefore runs once for all passes, as do the decoder's keys and values over it.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from varsplit.dynamics.forecasting.layers import Dropout, LayerCache


class Size(NamedTuple):
    """Layers in each half, their widths, and the steps in a token."""

    layers: int
    width: int
    heads: int
    hidden: int
    patch: int


SIZES = {"small": Size(1, 64, 2, 64, 8), "base": Size(6, 512, 8, 2048, 1)}
_ENCODED = 2**23  # values in one call of the encoder: about a second a layer, at the base size


class Transformer(nn.Module):
    """Encodes a window, and decodes all steps of the horizon at once from its last token."""

    def __init__(self, channels: int, window: int, horizon: int, outputs: int, size: Size) -> None:
        super().__init__()
        self.patch, self.reach = size.patch, window - size.patch
        self.stem = nn.Linear(size.patch * channels, size.width)
        self.places = nn.Parameter(0.3 * torch.randn(window // size.patch, size.width))
        self.steps = nn.Parameter(0.3 * torch.randn(horizon, size.width))
        self.encoder = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    size.width, size.heads, size.hidden, 0, batch_first=True, norm_first=True
                )
                for _ in range(size.layers)
            )
        )
        self.decoder = nn.ModuleList(DecoderLayer(size) for _ in range(size.layers))
        self.head = nn.Linear(size.width, outputs)

    def forward(
        self, patches: Tensor, drop: Dropout, cache: LayerCache | None
    ) -> tuple[Tensor, Tensor]:
        """Give predictions and last features, by pass, series and time."""
        embedded = self.stem(patches)
        if cache is not None:
            embedded = cache.extend("tokens", embedded, self.reach)
        windows = embedded.unfold(1, self.reach + 1, 1)[..., :: self.patch]
        tokens = windows.flatten(0, 1).mT
        encoded = self._encode(tokens + self.places)
        hidden = drop((tokens[:, -1:] + self.steps)[None])
        for layer in self.decoder:
            hidden = layer(hidden, encoded, drop)
        hidden = torch.unflatten(hidden, 1, windows.shape[:2])
        return self.head(hidden), hidden[..., 0, :]

    def _encode(self, windows: Tensor) -> Tensor:
        # In inference a layer is one call, which sees no Ctrl-C, and can take a CPU many seconds.
        in_parts = windows.device.type == "cpu" and not torch.is_grad_enabled()
        size = max(1, _ENCODED // windows[0].numel()) if in_parts else len(windows)
        encoded: list[Tensor] = [self.encoder(part) for part in torch.split(windows, size)]
        return encoded[0] if len(encoded) == 1 else torch.cat(encoded)


class DecoderLayer(nn.Module):
    """Masked self-attention, attention to the encoder, and a feed-forward layer."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(size.width) for _ in range(3))
        # Self-attention and cross-attention. Saved weights have these names.
        self.own, self.cross = Attention(size), Attention(size)
        self.feed = nn.Sequential(
            nn.Linear(size.width, size.hidden), nn.ReLU(), nn.Linear(size.hidden, size.width)
        )

    def forward(self, hidden: Tensor, encoded: Tensor, drop: Dropout) -> Tensor:
        """Take and give values by pass, window, step of the horizon and feature."""
        steps = self.norms[0](hidden).flatten(0, 1)
        hidden = hidden + drop(self.own(steps, steps, causal=True).view_as(hidden))
        # The passes of a window are so many more queries to the same keys.
        queries = self.norms[1](hidden).transpose(0, 1)
        answers = self.cross(queries.flatten(1, 2), encoded).view(queries.shape)
        hidden = hidden + drop(answers.transpose(0, 1))
        return hidden + drop(self.feed(self.norms[2](hidden)))


class Attention(nn.Module):
    """Multi-head attention."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.heads = size.heads
        self.query, self.key, self.value, self.out = (
            nn.Linear(size.width, size.width) for _ in range(4)
        )

    def forward(self, queries: Tensor, context: Tensor, causal: bool = False) -> Tensor:
        attended = self.value(context)
        # A lone token has all the attention, whatever the query.
        if context.shape[1] > 1 or queries.shape[1] > 1:
            query, key, value = (
                part.unflatten(-1, (self.heads, -1)).transpose(1, 2)
                for part in (self.query(queries), self.key(context), attended)
            )
            attended = scaled_dot_product_attention(query, key, value, is_causal=causal)
            attended = attended.transpose(1, 2).flatten(2)
        answer: Tensor = self.out(attended)
        return answer
