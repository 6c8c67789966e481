"""The varsplit command."""

import _thread
import re
import sys
import threading
import warnings

from varsplit.errors import InputError, SetupError

_RENAMED = {
    "metrics": "metric",
    "candidates": "candidate",
    "contrasts": "contrast",
}


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    sys.unraisablehook = _repeat_lost_interrupt
    try:
        from varsplit.cli.commands import app

        app(prog_name="varsplit")
    except KeyboardInterrupt:
        sys.exit(130)
    except (InputError, SetupError) as error:
        print(f"Error: {_as_options(str(error))}", file=sys.stderr)
        sys.exit(2)


def _repeat_lost_interrupt(lost: sys.UnraisableHookArgs) -> None:
    """Python drops a Ctrl-C that arrives in a finaliser, and h5py runs one for each trace read."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.02, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)


def _as_options(message: str) -> str:
    """Show the library's `argument` names as options, leaving the user's "quoted" text alone."""

    def option(match: re.Match[str]) -> str:
        name = match[1]
        return f"--{_RENAMED.get(name, name).replace('_', '-')}" if name else match[0]

    return re.sub(r'"[^"]*"|`([a-z_]+)`', option, message)
