"""Keep each run's output on a few test traces, so that drawing them needs no picker."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from varsplit.seismic.data.waveforms import Waveforms
from varsplit.seismic.data.window import Window
from varsplit.seismic.pickers.picker import Predictor
from varsplit.seismic.pickers.predict import predictions

FILE = "examples.npz"


@dataclass(frozen=True)
class Examples:
    """Each trace's source and station, its crop, and its labels and probabilities of P and S."""

    names: list[tuple[object, object]]
    crops: NDArray[np.float32]
    picks: NDArray[np.float64]
    probabilities: NDArray[np.float32]
    rate: float


def to_bytes(predict: Predictor, target: Waveforms) -> Iterator[bytes]:
    """Give each network's file, of the first, middle and last test earthquakes."""
    rows = np.flatnonzero((target.catalogue.split == "test") & ~target.catalogue.noise)
    [(rows, found, picks)] = predictions(predict, target, rows[[0, len(rows) // 2, -1]])
    for probabilities in found.swapaxes(0, 1):
        content = io.BytesIO()
        np.savez(
            content, rows=rows, picks=picks, probabilities=probabilities, rate=target.window.rate
        )
        yield content.getvalue()


def from_bytes(content: bytes, traces: pd.DataFrame) -> Examples:
    stored = np.load(io.BytesIO(content))
    shown, window = traces.iloc[stored["rows"]], Window(rate=float(stored["rate"]))
    crops, _ = Waveforms(shown, window=window).crops(
        np.arange(len(shown)), shown.offset.to_numpy(), window.testing_span, window.scored
    )
    names = list(zip(shown.source, shown.station, strict=True))
    centred = (crops - crops.mean(-1, keepdim=True)).numpy()
    return Examples(names, centred, stored["picks"], stored["probabilities"], window.rate)
