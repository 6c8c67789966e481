"""Run trained networks over a split, and keep their candidate picks."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from varsplit.seismic.data.waveforms import Waveforms, normalised
from varsplit.seismic.data.window import Window
from varsplit.seismic.pickers.picker import Predictor
from varsplit.seismic.scoring import Candidates, find_peaks

BATCH = 16
_EDGE = 1.0  # s at a crop's end, in which an S is not scored


def predictions(
    predict: Predictor, waveforms: Waveforms, rows: NDArray[np.int64]
) -> Iterator[tuple[NDArray[np.int64], NDArray[np.float32], NDArray[np.float64]]]:
    """Give batches of rows, the probabilities on their seeded test crops, and their labels.

    Whatever the picker's window, these are of the same 30 s.
    """
    window, offsets = waveforms.window, waveforms.catalogue.offset.to_numpy()
    for part in waveforms.in_batches(rows, BATCH):
        crops, picks = waveforms.crops(part, offsets[part], window.testing_span, window.tested)
        picks[picks >= window.scored - _EDGE * window.rate] = np.nan
        yield part, _slid(predict, crops, window)[..., : window.scored].cpu().numpy(), picks


def _slid(predict: Predictor, crops: Tensor, window: Window) -> Tensor:
    """Cover crops with windows that overlap by half, and keep the middle of each."""
    size, length = window.samples, crops.shape[-1]
    starts = [*range(0, length - size, size // 2), length - size]
    cuts = [0, *((first + second + size) // 2 for first, second in pairwise(starts)), length]
    parts = []
    for start, (low, high) in zip(starts, pairwise(cuts), strict=True):
        found = predict(normalised(crops[..., start : start + size], window))
        parts.append(found[..., low - start : high - start])
    return torch.cat(parts, -1)


def candidate_picks(
    predict: Predictor, waveforms: Waveforms, rows: NDArray[np.int64], distance: float
) -> list[dict[str, Candidates]]:
    """Give each network's peaks of P and of S, on noise and where that phase has a label."""
    rate, is_noise = waveforms.window.rate, waveforms.catalogue.noise.to_numpy()
    found: dict[tuple[int, ...], list[tuple[NDArray[np.generic], ...]]] = {}
    labels = []
    for part, probabilities, picks in predictions(predict, waveforms, rows):
        labels.append([part[np.isfinite(phase)] for phase in picks.T])
        for network, phase in np.ndindex(probabilities.shape[1:3]):
            scored = np.isfinite(picks[:, phase]) | is_noise[part]
            probability = probabilities[:, network, phase] * scored[:, None]
            at, sample = find_peaks(probability, max(1, round(distance * rate)))
            peaks = part[at], probability[at, sample], (sample - picks[at, phase]) / rate
            found.setdefault((network, phase), []).append(peaks)

    def joined(network: int, phase: int) -> Candidates:
        trace, height, residual = map(np.concatenate, zip(*found[network, phase], strict=True))
        labelled = np.concatenate([batch[phase] for batch in labels])
        noise = int(is_noise[rows].sum())
        return Candidates(trace, height, residual, len(labelled), noise, labelled)

    return [{"P": joined(one, 0), "S": joined(one, 1)} for one in range(len(found) // 2)]
