"""Borrow the caller's process to run jobs in, for a debugger's sake, and hand it back as it was."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any, NoReturn

import psutil
from threadpoolctl import ThreadpoolController

from varsplit.experiment.process_state import caller_settings, restoring
from varsplit.experiment.reaper import MARK, Reaper
from varsplit.experiment.trainer import Trainer

# Two runs in two threads would share everything that is restored here.
_borrowed = threading.RLock()


@contextmanager
def borrowed_process(trainer: Trainer, threads: int) -> Iterator[Callable[..., Any]]:
    """Give a function that calls ``function(trainer, *arguments)`` much as a worker would."""
    with _borrowed, ExitStack() as undo:
        if "torch" in trainer.libraries:
            # Its settings can be put back only if they were read first.
            with suppress(ImportError):
                import_module("torch")
        undo.enter_context(restoring(caller_settings()))
        undo.enter_context(_ending_children())
        undo.enter_context(_catching_exit())
        undo.callback(trainer.unload)
        limit_threads = _thread_limiter(threads, undo)

        def call(function: Callable[..., Any], *arguments: object) -> Any:
            limit_threads()
            return function(trainer, *arguments)

        yield call


def _thread_limiter(threads: int, undo: ExitStack) -> Callable[[], None]:
    """Give a function that limits the numerical libraries that were loaded since its last call."""
    limited: set[str] = set()
    modules = 0
    if torch := sys.modules.get("torch"):
        undo.callback(torch.set_num_threads, torch.get_num_threads())

    def limit() -> None:
        nonlocal modules
        if modules == len(sys.modules):
            return
        for library in ThreadpoolController().lib_controllers:
            if library.filepath not in limited:
                limited.add(library.filepath)
                undo.callback(library.set_num_threads, library.num_threads)
                library.set_num_threads(threads)
        if torch and not modules:
            torch.set_num_threads(threads)
        modules = len(sys.modules)

    return limit


@contextmanager
def _catching_exit() -> Iterator[None]:
    """Make `os._exit` raise in this thread. Other threads, and forks, still leave by it."""
    real, owner = os._exit, (os.getpid(), threading.get_ident())

    def leave(status: int) -> NoReturn:
        if (os.getpid(), threading.get_ident()) == owner:
            raise SystemExit(status)
        real(status)

    os._exit = leave
    try:
        yield
    finally:
        os._exit = real


@contextmanager
def _ending_children() -> Iterator[None]:
    """End the processes that the block started, if nothing else can have started them."""
    if threading.active_count() > 1:
        yield
        return
    reaper, this = Reaper(), psutil.Process()
    earlier = set(this.children())
    os.environ[MARK] = reaper.mark
    try:
        yield
    finally:
        reaper.close(set(this.children()) - earlier)
