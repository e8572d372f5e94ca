"""The verdict on one file."""

from typing import NamedTuple

OK = "ok"
WARNING = "warning"
FATAL = ("crash", "hang", "memory")
"""These end the process, and come with a dump."""
FAILED = (*FATAL, "wrong", "error")
WORST_FIRST = (*FAILED, WARNING, "broken", "skip", OK)
UNCLAIMED = "unclaimed"
"""Stored, never reported: the file is passed over, since the loader does not know its format."""
SAID = "said"
"""Stored, never reported: `ok` if every file of the scan says the same, and else a warning."""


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
    """False unless it is confirmed as the file's own doing. It is neither cached nor moved."""
