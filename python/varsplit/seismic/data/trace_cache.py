"""Keep traces end to end on the device that trains, so that a batch of crops is one gather."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from varsplit.seismic.data.reader import Excerpt

CPU_BYTES = 512 * 2**20
GPU_SHARE = 0.25  # of its free memory


class TraceCache:
    """The first traces read stay, up to a limit. Later ones stay only until the next `load`."""

    def __init__(self, count: int, device: torch.device) -> None:
        self.samples = torch.empty(0, device=device)
        self.lengths = np.zeros(count, np.int64)
        self.picks = np.zeros((count, 2))
        self._starts = np.zeros(count, np.int64)
        self._kept = np.zeros(count, bool)
        self._used = 0
        room = GPU_SHARE * torch.cuda.mem_get_info()[0] if device.type == "cuda" else CPU_BYTES
        self.limit = int(room) // self.samples.element_size()

    def missing(self, rows: NDArray[np.int64]) -> list[int]:
        return list(np.unique(rows[~self._kept[rows]]).tolist())

    def load(self, rows: NDArray[np.int64], read: Callable[[list[int]], list[Excerpt]]) -> None:
        if not (missing := self.missing(rows)):
            return
        traces, self.picks[missing] = zip(*read(missing), strict=True)
        sizes = np.array([trace.size for trace in traces])
        ends = self._used + sizes.cumsum()
        if ends[-1] > len(self.samples):
            expected = min(self.limit, len(self._kept) * sizes.max())
            self.samples.resize_(max(expected, self._used) + 2 * sizes.sum())
        self.samples[self._used : ends[-1]] = torch.from_numpy(np.concatenate(traces, axis=None))
        self._starts[missing], self.lengths[missing] = ends - sizes, sizes // 3
        self._kept[missing] = ends <= self.limit
        self._used = ends[self._kept[missing]].max(initial=self._used)

    def crops(self, rows: NDArray[np.int64], starts: NDArray[np.int64], length: int) -> Tensor:
        """Give a crop of each trace of the latest `load`, as rows x channel x time."""
        places = (self._starts[rows] + starts)[:, None] + self.lengths[rows, None] * np.arange(3)
        return self.samples.unfold(0, length, 1)[torch.from_numpy(places).to(self.samples.device)]
