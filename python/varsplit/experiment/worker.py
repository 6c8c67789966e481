"""A process of ours that calls functions for its owner, one at a time.

It is a new interpreter, never a fork, and `multiprocessing` does not start it: that would leave a
resource tracker behind, and is forbidden to a daemonic process such as a dask worker.
"""

import contextlib
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
import uuid
from collections.abc import Callable, Mapping
from multiprocessing import connection
from typing import Any, Self

import psutil

from varsplit.errors import InputError, SetupError
from varsplit.experiment.reaper import MARK, TICK, kill_group, reap

# The exit handler comes first, so it runs last, and skips only the slow freeing of modules.
_START = """import atexit, os, sys; atexit.register(os._exit, 0); sys.path[:] = sys.argv[2:]
from varsplit.experiment.worker import serve; serve()"""
_ENVIRONMENT = {
    # Else the order of a set of strings differs from one worker to the next.
    "PYTHONHASHSEED": "0",
    # Without these, glibc returns each large tensor's pages and faults them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
}


class WorkerDiedError(RuntimeError):
    """The process ended before it answered. The message says how."""


def as_request(function: Callable[..., object], *arguments: object) -> bytes:
    return pickle.dumps((function, arguments))


class Worker:
    """Keeps the pickled ``subject``, such as a trainer, as the first argument of each call."""

    def __init__(self, subject: bytes, environment: Mapping[str, str], mark: str = "") -> None:
        self._mark = mark + uuid.uuid4().hex
        self._unsent = [subject]
        self._ending = threading.Lock()
        self._pipe, theirs = multiprocessing.Pipe()
        with theirs:
            handle = theirs.fileno()
            passing: dict[str, Any]
            if sys.platform == "win32":
                os.set_handle_inheritable(handle, True)
                handles = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]})
                passing = {"startupinfo": handles}
            else:
                # In its own session, Ctrl-C reaches it only through its owner.
                passing = {"pass_fds": [handle], "start_new_session": True}
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, str(handle), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                env={**os.environ, **_ENVIRONMENT, **environment, MARK: self._mark},
                **passing,
            )
        self._watched = psutil.Process(self._process.pid)

    def ask(self, request: bytes) -> Any:
        try:
            while self._unsent:
                self._pipe.send_bytes(self._unsent.pop())
            self._pipe.send_bytes(request)
            while not self._pipe.poll(TICK):
                if self._process.poll() is not None and not self._pipe.poll():
                    raise EOFError
            value, error = self._pipe.recv()
        except EOFError, OSError:
            self.wait(1)
            self._process.kill()
            raise WorkerDiedError(_cause(self._process.wait())) from None
        if error:
            raise error
        return value

    @property
    def memory(self) -> int:
        try:
            return int(self._watched.memory_info().rss)
        except psutil.Error:
            return 0

    def dismiss(self) -> None:
        """Ask an idle worker to leave, so that the trainer's libraries can tidy up."""
        self._pipe.close()

    def wait(self, seconds: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0, seconds))

    def kill(self, descendants: bool = True) -> None:
        """End it and all that it started. Another thread may be waiting for its answer."""
        with self._ending:
            if self._mark:
                if descendants:
                    reap(self._mark, [self._watched])
                kill_group(self._process.pid)
                self._process.kill()
                self._process.wait()
                self._mark = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._pipe.close()


def _cause(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    hint = "; is memory short?" * (status == -signal.SIGKILL)
    return f"{signal.strsignal(-status) or f'signal {-status}'}{hint}".lower()


def serve() -> None:
    handle = int(sys.argv[1])
    del sys.argv[1:]
    if sys.platform == "win32":
        pipe = connection.PipeConnection(handle)
    else:
        pipe = connection.Connection(handle)
        # A trainer's child must not keep the pipe open, or the owner would not see this one die.
        os.set_inheritable(handle, False)
        os.register_at_fork(after_in_child=pipe.close)
    with contextlib.suppress(EOFError, OSError):
        subject = pickle.loads(pipe.recv_bytes())
        while True:
            function, arguments = pipe.recv()
            pipe.send(_answer(function, subject, *arguments))


def _answer(function: Callable[..., object], *arguments: object) -> tuple[object, Exception | None]:
    try:
        return function(*arguments), None
    except (InputError, SetupError) as error:
        return None, error
    except Exception:
        return None, RuntimeError(traceback.format_exc())
    finally:
        # The process may be killed next.
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
