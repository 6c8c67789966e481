"""End the processes of a run, with all that they started, however the run itself ends.

Each bears a mark in its environment, which its children inherit, so even one that has left its
parent and its process group is found. As a script, this file waits for a process to die and then
reaps: a thread of the worker could not, while a trainer's C code holds the interpreter's lock.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Iterable
from pathlib import Path

import psutil

MARK = "VARSPLIT_PROCESS"
TICK = 0.1  # seconds between looks at a process


class Reaper:
    """Ends the processes that bear ``mark``: on `close`, or else when this process dies."""

    def __init__(self) -> None:
        self.mark = uuid.uuid4().hex
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-S", __file__, str(os.getpid()), self.mark],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": str(Path(psutil.__file__).parents[1])},
            start_new_session=True,
        )

    def close(self, also: Iterable[psutil.Process] = ()) -> None:
        reap(self.mark, also)
        self._process.kill()
        self._process.wait()


def reap(mark: str, also: Iterable[psutil.Process] = ()) -> None:
    """Kill the processes whose mark starts so, and their descendants."""
    found = set(also)
    for pid in set(psutil.pids()) - {os.getpid()}:
        with contextlib.suppress(psutil.Error, OSError):
            if (process := psutil.Process(pid)).environ().get(MARK, "").startswith(mark):
                found.add(process)
    for process in list(found):
        with contextlib.suppress(psutil.Error):
            found.update(process.children(recursive=True))
    for process in found:
        with contextlib.suppress(psutil.Error, OSError):
            # Python's resource trackers end by themselves, once they have freed shared memory.
            if not any("resource_tracker" in word for word in process.cmdline()):
                process.kill()


def kill_group(leader: int) -> None:
    """Reach also the orphans that were started with an empty environment. Trackers ignore this."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGTERM)


def is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


if __name__ == "__main__":
    with contextlib.suppress(psutil.NoSuchProcess):
        owner = psutil.Process(int(sys.argv[1]))
        while is_alive(owner):
            time.sleep(TICK)
    reap(sys.argv[2])
