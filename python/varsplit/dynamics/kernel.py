"""Compile the loops that cannot be written on whole arrays."""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    compiler = njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
    return cast(Function, compiler(function))
