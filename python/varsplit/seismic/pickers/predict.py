"""Run trained networks over a split, and keep their candidate picks."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from varsplit.seismic.data.waveforms import Waveforms, normalised
from varsplit.seismic.data.window import Window
from varsplit.seismic.pickers.phasenet import Stack
from varsplit.seismic.pickers.training import evaluate
from varsplit.seismic.scoring import Candidates, find_peaks

BATCH = 16


def predictions(
    stack: Stack, waveforms: Waveforms, rows: NDArray[np.int64]
) -> Iterator[tuple[Tensor, NDArray[np.float32], NDArray[np.float64]]]:
    """Give batches of the seeded test crops, each network's probabilities, and the labels."""
    stack = {name: tensor.to(waveforms.device) for name, tensor in stack.items()}
    window, offsets = waveforms.window, waveforms.catalogue.offset.to_numpy()

    def predict(windows: Tensor) -> Tensor:
        return evaluate(stack, windows, torch.float32)[:, :, 0].exp()

    for start in range(0, len(rows), BATCH):
        part = rows[start : start + BATCH]
        crops, picks = waveforms.crops(part, offsets[part], window.testing_span, window.tested)
        probabilities = _slid(predict, crops, window)[..., : window.scored]
        yield crops[..., : window.scored], probabilities.cpu().numpy(), picks


def _slid(predict: Callable[[Tensor], Tensor], crops: Tensor, window: Window) -> Tensor:
    """Cover crops with windows that overlap by half, and keep the middle of each."""
    size, length = window.samples, crops.shape[-1]
    starts = [*range(0, length - size, size // 2), length - size]
    cuts = [0, *((first + second + size) // 2 for first, second in pairwise(starts)), length]
    parts = [
        predict(normalised(crops[..., start : start + size], window))[
            ..., low - start : high - start
        ]
        for start, (low, high) in zip(starts, pairwise(cuts), strict=True)
    ]
    return torch.cat(parts, -1)


def candidate_picks(
    stack: Stack,
    waveforms: Waveforms,
    rows: NDArray[np.int64],
    distance: float,
) -> list[Candidates]:
    """Give each network's peaks, in float32, so that exported weights give the same picks."""
    rate = waveforms.window.rate
    found: list[list[tuple[NDArray[np.generic], ...]]] = [[] for _ in stack["out.bias"]]
    done = 0
    for windows, probabilities, picks in predictions(stack, waveforms, rows):
        for peaks, probability in zip(found, probabilities.swapaxes(0, 1), strict=True):
            window, sample = find_peaks(probability, max(1, round(distance * rate)))
            peaks.append(
                (
                    rows[done + window],
                    probability[window, sample],
                    (sample - picks[window, 0]) / rate,
                )
            )
        done += len(windows)
    noise = int(waveforms.catalogue.noise.to_numpy()[rows].sum())
    joined = ([np.concatenate(part) for part in zip(*peaks, strict=True)] for peaks in found)
    return [
        Candidates(trace, height, residual, len(rows) - noise, noise)
        for trace, height, residual in joined
    ]
