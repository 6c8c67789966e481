"""Run trained networks over a split, and keep their candidate picks."""

import numpy as np
import torch
from numpy.typing import NDArray

from varsplit.seismic.data.waveforms import Waveforms
from varsplit.seismic.data.window import RATE
from varsplit.seismic.pickers.phasenet import Stack
from varsplit.seismic.pickers.training import evaluate, fixed_windows
from varsplit.seismic.scoring import Candidates, find_peaks


def candidate_picks(
    stack: Stack,
    waveforms: Waveforms,
    rows: NDArray[np.int64],
    distance: float,
    batch_size: int = 16,
) -> list[Candidates]:
    """Give each network's peaks, in float32, so that exported weights give the same picks."""
    stack = {name: tensor.to(waveforms.device) for name, tensor in stack.items()}
    found: list[list[tuple[NDArray[np.generic], ...]]] = [[] for _ in stack["out.bias"]]
    done = 0
    for windows, picks in fixed_windows(waveforms, rows, batch_size):
        probabilities = evaluate(stack, windows, torch.float32)[:, :, 0].exp().cpu().numpy()
        for peaks, probability in zip(found, probabilities.swapaxes(0, 1), strict=True):
            window, sample = find_peaks(probability, max(1, round(distance * RATE)))
            peaks.append(
                (
                    rows[done + window],
                    probability[window, sample],
                    (sample - picks[window, 0]) / RATE,
                )
            )
        done += len(windows)
    noise = int(waveforms.catalogue.noise.to_numpy()[rows].sum())
    joined = ([np.concatenate(part) for part in zip(*peaks, strict=True)] for peaks in found)
    return [
        Candidates(trace, height, residual, len(rows) - noise, noise)
        for trace, height, residual in joined
    ]
