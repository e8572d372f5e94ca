"""Progress is a callback that takes a line of text. Only the command line draws it."""

from collections.abc import Callable
from typing import Self

Progress = Callable[[str], None]


def silent(_: str) -> None:
    """Ignore progress."""


class Count(str):
    """A line of progress that also says how much is done, and replaces the last such line."""

    done: int
    total: int | None
    """None while it is not known."""
    frequent: bool
    """It comes many times a second, so a log needs only some."""

    def __new__(
        cls, text: str, done: int = 0, total: int | None = None, frequent: bool = False
    ) -> Self:
        line = super().__new__(cls, text)
        line.done, line.total, line.frequent = done, total, frequent
        return line
