"""What a trainer can change in its whole process, and how to put that back."""

import contextlib
import os
import random
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np


class Setting(NamedTuple):
    """How to read a piece of process-wide state, and how to write what was read."""

    read: Callable[[], Any]
    write: Callable[[Any], object]


def _attribute(owner: object, name: str) -> Setting:
    return Setting(partial(getattr, owner, name), partial(setattr, owner, name))


def _list(owner: object, name: str) -> Setting:
    return Setting(
        lambda: list(getattr(owner, name)),
        lambda items: getattr(owner, name).__setitem__(slice(None), items),
    )


def _set_environment(variables: dict[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


def job_settings() -> list[Setting]:
    """Give what one job must not pass on to the next."""
    settings = [
        Setting(os.getcwd, os.chdir),
        Setting(os.environ.copy, _set_environment),
        Setting(np.geterr, lambda handling: np.seterr(**handling)),
        *(_attribute(sys, stream) for stream in ("stdin", "stdout", "stderr")),
    ]
    if torch := sys.modules.get("torch"):
        settings += [
            Setting(torch.get_num_threads, torch.set_num_threads),
            Setting(torch.get_default_dtype, torch.set_default_dtype),
            Setting(
                torch.get_default_device,
                lambda device: torch.set_default_device(None if device.type == "cpu" else device),
            ),
            Setting(torch.is_grad_enabled, torch.set_grad_enabled),
            Setting(torch.is_anomaly_enabled, torch.set_anomaly_enabled),
            Setting(torch.get_deterministic_debug_mode, torch.set_deterministic_debug_mode),
            Setting(torch.get_float32_matmul_precision, torch.set_float32_matmul_precision),
            *(_attribute(torch.backends.cudnn, flag) for flag in ("benchmark", "deterministic")),
        ]
    return settings


def caller_settings() -> list[Setting]:
    """Give what a run must not pass on to the program that called it."""
    settings = [
        *job_settings(),
        *(_list(sys, name) for name in ("path", "argv")),
        _list(warnings, "filters"),
        Setting(random.getstate, random.setstate),
        Setting(_numpy_state, np.random.set_state),
    ]
    if threading.current_thread() is threading.main_thread():
        settings += [
            Setting(partial(signal.getsignal, number), partial(signal.signal, number))
            for number in signal.valid_signals()
            # A handler that C code installed reads as None, and cannot be written.
            if signal.getsignal(number) is not None
        ]
    if torch := sys.modules.get("torch"):
        generators = [torch.default_generator, *torch.cuda.default_generators]
        settings += [_torch_generator(generator) for generator in generators]
    return settings


def _numpy_state() -> tuple[object, ...]:
    # As a list, which can be compared.
    return tuple(
        part.tolist() if isinstance(part, np.ndarray) else part for part in np.random.get_state()
    )


def _torch_generator(generator: Any) -> Setting:
    like = generator.get_state()
    return Setting(
        lambda: generator.get_state().tolist(),
        lambda state: generator.set_state(like.new_tensor(state)),
    )


def read_all(settings: list[Setting]) -> list[object]:
    return [_read(setting) for setting in settings]


def _read(setting: Setting) -> object:
    try:
        return setting.read()
    except OSError, RuntimeError:
        # The working folder may be gone, and torch will not tell its precision once both its old
        # and its new switch were used.
        return None


@contextlib.contextmanager
def restoring(settings: list[Setting]) -> Iterator[None]:
    before = read_all(settings)
    try:
        yield
    finally:
        for setting, value in zip(settings, before, strict=True):
            if value is not None and _read(setting) != value:
                setting.write(value)


def seed_globals(seed: int) -> None:
    """Seed the generators that a trainer may use without naming one."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
