"""A formula's fits as pymer4 models.

A pymer4 model is a live R object, so asking for one starts an R inside the caller's process.
"""

import contextlib
import io
import signal
import threading
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np

from varsplit.errors import SetupError
from varsplit.rbridge import FORMULA_PACKAGES
from varsplit.rbridge.embedding import package_versions, start_r
from varsplit.rbridge.messages import Doubles, Frame

PYTHON_PACKAGES = ("pymer4", "formulae", "great_tables", "polars", "sklearn")
R_PACKAGES = (
    *FORMULA_PACKAGES,
    *("broom", "broom.mixed", "insight", "parameters", "performance", "report", "tibble", "boot"),
)

# R can do one thing at a time.
_lock = threading.Lock()


class Pymer4Models(Mapping[str, Any]):
    """The model of each `by` group, fitted when it is first asked for."""

    def __init__(self, formula: str, frames: Mapping[str, Frame]) -> None:
        self._formula, self._frames = formula, frames
        self._fitted: dict[str, Any] = {}

    def __getitem__(self, group: str) -> Any:
        frame = self._frames[group]
        with _lock:
            if group not in self._fitted:
                with _pymer4_contained():
                    self._fitted[group] = _fit(self._formula, frame)
        return self._fitted[group]

    def __iter__(self) -> Iterator[str]:
        return iter(self._frames)

    def __len__(self) -> int:
        return len(self._frames)

    def __contains__(self, group: object) -> bool:
        return group in self._frames

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._formula, self._frames)

    def __repr__(self) -> str:
        return f"pymer4 models of the groups {list(self)}"


def _fit(formula: str, frame: Frame) -> Any:
    import polars as pl
    from pymer4.models import lmer

    columns = {}
    for name, column in zip(frame.names, frame.columns, strict=True):
        if isinstance(column, Doubles):
            columns[name] = pl.Series(np.frombuffer(column.content))
        else:
            # pymer4 would sort the levels as text: 1, 12, 3. An Enum keeps R's order.
            codes = np.frombuffer(column.positions.content).astype(int) - 1
            columns[name] = pl.Series(column.levels, dtype=pl.Enum(column.levels)).gather(codes)
    model = lmer(formula, pl.DataFrame(columns))
    model.fit()
    return model


@contextlib.contextmanager
def _pymer4_contained() -> Iterator[None]:
    """Keep pymer4 from printing, and from holding on to rpy2's console and to Ctrl-C."""
    if missing := [name for name in PYTHON_PACKAGES if find_spec(name) is None]:
        raise SetupError(
            f"pymer4's models need {', '.join(missing)}: in the project's folder, "
            'run pip install ".[formula]".'
        )
    with contextlib.ExitStack() as restore:
        handler = signal.getsignal(signal.SIGINT)
        if handler is not None and threading.current_thread() is threading.main_thread():
            restore.callback(signal.signal, signal.SIGINT, handler)
        package_versions(R_PACKAGES)
        from rpy2 import robjects
        from rpy2.rinterface_lib import callbacks

        # An Enum becomes an ordered factor, which R would give polynomial contrasts. And R would
        # hold its warnings back until the process ends.
        options = start_r().baseenv["options"]
        treatment = start_r().StrSexpVector(["contr.treatment"] * 2)
        restore.callback(options, options(contrasts=treatment, warn=1))
        for console in ("consolewrite_print", "consolewrite_warnerror"):
            restore.enter_context(
                callbacks.replace_in_module(callbacks, console, lambda text: None)
            )
        restore.enter_context(contextlib.redirect_stdout(io.StringIO()))
        restore.enter_context(robjects.default_converter.context())
        yield
