"""What a picker should give, and the loss for giving something else."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from varsplit.seismic.data.window import WINDOW

# Each sigmoid output's weight in the loss, as in EQTransformer (Mousavi et al. 2020).
LOSS_WEIGHTS = {"Detection": 0.05, "P": 0.40, "S": 0.55}


def gaussian_labels(picks: Tensor, sd: float, samples: int = WINDOW) -> Tensor:
    """Turn ... x (P, S) picks, NaN where absent, into ... x (P, S, noise) x time probabilities."""
    distance = (torch.arange(samples, device=picks.device) - picks.nan_to_num(-1e6)[..., None]) / sd
    phases = distance.square_().clamp_(max=100).mul_(-0.5).exp_()
    total = phases.sum(-2, keepdim=True)
    return torch.cat([phases, (1 - total).clamp_(min=0)], -2).div_(total.clamp_(min=1))


def detection_labels(picks: Tensor, samples: int) -> tuple[Tensor, Tensor]:
    """Give 1 from P to S + 1.4 (S - P), and where that is known: without an S, not after P."""
    time, p, s = torch.arange(samples, device=picks.device), picks[:, :1], picks[:, 1:]
    return ((time >= p) & (time <= s + 1.4 * (s - p))).float(), ~((time >= p) & s.isnan())


def output_loss(logits: Tensor, outputs: Sequence[str], picks: Tensor, sd: float) -> Tensor:
    """Give the cross-entropy of batch x output x time logits, as a mean over windows and time."""
    if "S" not in outputs:
        picks = torch.stack([picks[:, 0], torch.full_like(picks[:, 1], torch.nan)], 1)
    labels = dict(zip("PSN", gaussian_labels(picks, sd, logits.shape[-1]).unbind(1), strict=True))
    by_name = dict(
        zip(outputs, (logits.log_softmax(1) if "N" in outputs else logits).unbind(1), strict=True)
    )
    if "N" in outputs:
        return (
            -torch.stack([labels[name] * by_name[name] for name in labels if name in outputs])
            .sum(0)
            .mean()
        )
    labels["Detection"], known = detection_labels(picks, logits.shape[-1])
    losses = [
        weight
        * functional.binary_cross_entropy_with_logits(
            by_name[name], labels[name], known.float() if name == "Detection" else None
        )
        for name, weight in LOSS_WEIGHTS.items()
        if name in outputs
    ]
    return torch.stack(losses).sum()
