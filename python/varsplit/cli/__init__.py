"""The varsplit command."""

import re
import sys
import warnings

from varsplit.errors import InputError, SetupError

_RENAMED = {
    "metrics": "metric",
    "candidates": "candidate",
    "contrasts": "contrast",
}


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        from varsplit.cli.commands import app

        app(prog_name="varsplit")
    except KeyboardInterrupt:
        sys.exit(130)
    except (InputError, SetupError) as error:
        print(f"Error: {_as_options(str(error))}", file=sys.stderr)
        sys.exit(2)


def _as_options(message: str) -> str:
    """Show the library's `argument` names as options, leaving the user's "quoted" text alone."""

    def option(match: re.Match[str]) -> str:
        name = match[1]
        return f"--{_RENAMED.get(name, name).replace('_', '-')}" if name else match[0]

    return re.sub(r'"[^"]*"|`([a-z_]+)`', option, message)
