"""One machine's worker processes, each started when it is first needed."""

import sys
import threading
import time
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

from varsplit.experiment.hardware import Hardware
from varsplit.experiment.reaper import Reaper
from varsplit.experiment.worker import Worker, WorkerDiedError

GRACE = 5  # seconds
GROWTH = 300 * 2**20  # bytes that a worker may gain after its first batch


@dataclass
class _Slot:
    number: int
    worker: Worker | None = None
    calls: int = 0
    memory: int = 0


class Pool:
    """Lends a worker to each thread that asks. One that dies, or leaks memory, is replaced.

    With a ``size``, threads beyond it wait. Without, each gets a worker.
    """

    def __init__(
        self, subject: bytes, hardware: Hardware, size: int | None, threads: int | None
    ) -> None:
        self._subject = subject
        self._hardware, self._size = hardware, size
        self._threads = threads or hardware.default_threads(size or len(hardware.gpus))
        self._slots: list[_Slot] = []
        self._idle: list[_Slot] = []
        self._lock, self._closed = threading.Condition(), False
        self._reaper = Reaper()

    def ask(self, request: bytes) -> Any:
        """Have a worker call a pickled function with its arguments."""
        slot = self._free_slot()
        try:
            worker = self._worker(slot)
            answer = worker.ask(request)
            slot.calls += 1
            # The first call may only load the trainer.
            if slot.calls <= 2:
                slot.memory = worker.memory
            elif worker.memory > slot.memory + GROWTH:
                self._retire(slot)
            return answer
        except WorkerDiedError:
            self._retire(slot)
            raise
        finally:
            with self._lock:
                self._idle.append(slot)
                self._lock.notify()

    @property
    def is_idle(self) -> bool:
        return len(self._idle) == len(self._slots)

    def _free_slot(self) -> _Slot:
        with self._lock:
            if not self._idle and (self._size is None or len(self._slots) < self._size):
                self._slots.append(_Slot(len(self._slots)))
                return self._slots[-1]
            self._lock.wait_for(lambda: self._idle)
            return self._idle.pop()

    def _worker(self, slot: _Slot) -> Worker:
        with self._lock:
            if self._closed:
                raise CancelledError
            if slot.worker is None:
                environment = self._hardware.environment(slot.number, self._threads)
                slot.worker, slot.calls = Worker(self._subject, environment, self._reaper.mark), 0
            return slot.worker

    def _retire(self, slot: _Slot) -> None:
        if slot.worker:
            with slot.worker as worker:
                worker.kill(descendants=not self._closed)
            slot.worker = None

    def close(self) -> None:
        """End all workers: after a moment to leave, or at once if the run was cut short."""
        with self._lock:
            self._closed = True
            workers = [slot.worker for slot in self._slots if slot.worker]
            leaving = workers if self.is_idle and sys.exception() is None else []
        try:
            for worker in leaving:
                worker.dismiss()
            deadline = time.monotonic() + GRACE
            for worker in leaving:
                worker.wait(deadline - time.monotonic())
        finally:
            # One search of the machine's processes finds the descendants of them all.
            self._reaper.close()
            for worker in workers:
                worker.kill(descendants=False)
