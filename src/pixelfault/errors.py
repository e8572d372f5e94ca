"""Errors that users see as one message, with no traceback."""


class SetupError(Exception):
    """Bad usage or set-up (exit 2). The message names the cause and the next step."""


class BuildError(SetupError):
    """An environment cannot be built, so whatever needed it is `broken`."""
