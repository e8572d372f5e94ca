"""The eight ways in which a script can end."""

from enum import StrEnum


class Outcome(StrEnum):
    CRASH = "crash"
    HANG = "hang"
    MEMORY = "memory"
    WRONG = "wrong"
    ERROR = "error"
    OK = "ok"
    BROKEN = "broken"
    SKIP = "skip"

    @property
    def failed(self) -> bool:
        return self in FAILURES

    @property
    def judged(self) -> bool:
        """`broken` and `skip` are never evidence about a bug, and never a pass."""
        return self not in (Outcome.BROKEN, Outcome.SKIP)


FAILURES = (Outcome.CRASH, Outcome.HANG, Outcome.MEMORY, Outcome.WRONG, Outcome.ERROR)
"""Worst first."""
