"""The verdict on one file."""

from typing import NamedTuple

OK = "ok"
WARNING = "warning"
FATAL = ("crash", "hang", "memory")
"""These end the process, and come with a dump."""
FAILED = (*FATAL, "wrong", "error")
WORST_FIRST = (*FAILED, WARNING, "broken", "skip", OK)
UNCLAIMED = "unclaimed"
"""This is stored, never reported: the file is in a format that the loader does not know."""
SAID = "said"
"""This is stored, and becomes `ok` if every file of the scan says the same, or else a warning."""


class Finding(NamedTuple):
    outcome: str = OK
    cause: str = ""
    """These plain words are the same for every file that fails in this way."""
    detail: str = ""
    signal: str | None = None
    frames: str = ""
    """Each frame has a line."""
    artifacts: str | None = None
    lasting: bool = True
    """It is confirmed as the file's own doing. Otherwise it is neither cached nor moved."""


HEALTHY = Finding()
