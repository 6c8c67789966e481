"""Compile the loops that cannot be written on whole arrays, so that Ctrl-C still works."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., object])

_OPERATIONS = 10**8  # in one call of a kernel, which takes a tenth of a second or less


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function. It must return no array: numba turns a Ctrl-C there into SystemError."""
    # With fastmath, freshly compiled code rounds otherwise than the same code from the cache.
    compiled = njit(nogil=True, error_model="numpy")(function)
    # Where no folder can be written, numba raises this, and each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _OptionalCache(function)
    if hasattr(compiled, "compile"):  # not with NUMBA_DISABLE_JIT
        compiled.compile = partial(_off_main_thread, compiled.compile)
    return cast(Function, compiled)


def batches(count: int, operations: int) -> Iterator[slice]:
    """Cut ``count`` steps of so many operations into short calls: a kernel sees no Ctrl-C."""
    size = max(1, _OPERATIONS // operations)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """numba's cache of machine code, without its error on a full disk."""

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError:
            # The index is written first, and must not name an older version's code.
            with contextlib.suppress(OSError):
                self.flush()


def _off_main_thread(compile_for: Callable[[Any], Any], signature: Any) -> Any:
    """Wait for a thread that compiles. LLVM and its callbacks would delay or lose a Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        return compile_for(signature)
    result: Future[Any] = Future()

    def work() -> None:
        try:
            result.set_result(compile_for(signature))
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=work, name="varsplit compiler", daemon=True).start()
    return result.result()
