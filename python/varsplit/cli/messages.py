"""Word the library's messages for the command line."""

import re

_RENAMED = {
    "metrics": "metric",
    "candidates": "candidate",
    "contrasts": "contrast",
}


def as_options(message: str) -> str:
    """Show the library's `argument` names as options, leaving the user's "quoted" text alone."""

    def option(match: re.Match[str]) -> str:
        name = match[1]
        return f"--{_RENAMED.get(name, name).replace('_', '-')}" if name else match[0]

    return re.sub(r'"[^"]*"|`([a-z_]+)`', option, message)
