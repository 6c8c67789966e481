"""The errors that a user can act on. Each message names the cause and the fix."""


class InputError(ValueError):
    """A table, folder or argument cannot be used as given."""


class SetupError(RuntimeError):
    """Something that the task needs is not installed."""
