"""The verdict on one file."""

from typing import NamedTuple

OK = "ok"
WARNING = "warning"
FATAL = ("crash", "hang", "memory")
"""These end the process, and come with a dump."""
FAILED = (*FATAL, "wrong", "error")
WORST_FIRST = (*FAILED, WARNING, "broken", "skip", OK)


class Finding(NamedTuple):
    outcome: str = OK
    cause: str = ""
    """Plain words, the same for every file that fails in this way."""
    detail: str = ""
    signal: str | None = None
    frames: str = ""
    """One per line."""
    artifacts: str | None = None
    lasting: bool = True
    """False if it may be the machine's doing and not the file's. It is not cached then."""
