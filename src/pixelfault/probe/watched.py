"""What a process does under `pixelfault watch`, besides having a dump file."""

from __future__ import annotations

import atexit
import faulthandler
import os
import sys

from . import dumping

TYPE_CHECKING = False  # importing typing would slow the start of every watched process
if TYPE_CHECKING:
    from typing import Any

_enable = faulthandler.enable


def variables_for_children(folder: str) -> dict[str, str]:
    return {
        **dumping.variables_for_children(folder),
        "PIXELFAULT_WATCHED": "1",
        # Where a launcher replaces PYTHONPATH, this still puts a dump on stderr.
        "PYTHONFAULTHANDLER": "1",
    }


def install(folder: str) -> None:
    dumping.install(folder)
    faulthandler.enable = _enable_unless_on_stderr  # type: ignore[assignment, unused-ignore]
    atexit.register(_keep_uncaught_exception)


def _enable_unless_on_stderr(file: Any = None, *arguments: Any, **options: Any) -> None:
    """faulthandler has one destination, and torch's `@record` and pytest set it to stderr.

    `watch` prints a dump on stderr too, so only a file of the program's own takes it away.
    """
    _enable(file, *arguments, **options)
    descriptor = file.fileno() if hasattr(file, "fileno") else file
    if descriptor is None or _is_stderr(descriptor):
        dumping.arm()


def _is_stderr(descriptor: int) -> bool:
    try:
        return os.path.sameopenfile(descriptor, 2)
    except OSError:  # stderr is closed
        return False


def _keep_uncaught_exception() -> None:
    """Read at exit, since replacing `sys.excepthook` changes what some libraries do."""
    error = getattr(sys, "last_value", None)
    if not isinstance(error, Exception):
        return
    try:
        import traceback

        with open(dumping.dump_path(), "a", encoding="utf-8", errors="replace") as file:
            traceback.print_exception(type(error), error, error.__traceback__, file=file)
    except Exception:  # the program's own ending must stand as it is
        pass
