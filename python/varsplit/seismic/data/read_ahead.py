"""Read the next batches' traces in other processes, while this one trains."""

import weakref
from collections import ChainMap, deque
from concurrent.futures import Future
from contextlib import ExitStack

import numpy as np

from varsplit.experiment.executors import local_workers
from varsplit.experiment.hardware import Hardware
from varsplit.seismic.data.reader import Excerpt, Reader

# Each row's request, and its place in the answer.
type _Batch = dict[int, tuple[Future[list[Excerpt]], int]]


class ReadAhead:
    """Processes, since h5py lets only one thread read at a time. They end when this is freed."""

    def __init__(self, reader: Reader, processes: int) -> None:
        self._reader, self._processes = reader, processes
        ending = ExitStack()
        self._workers = ending.enter_context(local_workers(reader, Hardware("cpu"), processes))
        weakref.finalize(self, ending.close)
        # This batch and the next.
        self._expected: deque[_Batch] = deque(maxlen=2)

    def expect(self, rows: list[int]) -> None:
        batch: _Batch = {}
        for part in np.array_split(rows, min(self._processes, len(rows))) if rows else ():
            future = self._workers.submit(Reader.excerpts, part.tolist())
            batch |= {row: (future, place) for place, row in enumerate(part.tolist())}
        self._expected.append(batch)

    def excerpts(self, rows: list[int]) -> list[Excerpt]:
        """Give what was expected, and read the rest now."""
        expected = ChainMap(*self._expected)
        return [
            expected[row][0].result()[expected[row][1]]
            if row in expected
            else self._reader.excerpts([row])[0]
            for row in rows
        ]
