"""The varsplit command."""

import _thread
import sys
import threading
import warnings

from varsplit.cli.messages import as_options
from varsplit.errors import InputError, SetupError


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    sys.unraisablehook = _repeat_lost_interrupt
    try:
        from varsplit.cli.commands import app

        app(prog_name="varsplit")
    except KeyboardInterrupt:
        sys.exit(130)
    except (InputError, SetupError) as error:
        print(f"Error: {as_options(str(error))}", file=sys.stderr)
        sys.exit(2)


def _repeat_lost_interrupt(lost: sys.UnraisableHookArgs) -> None:
    """Python drops a Ctrl-C that arrives in a finaliser, and h5py runs one for each trace read."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.02, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)
