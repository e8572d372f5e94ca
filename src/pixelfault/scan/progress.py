"""Progress on stderr: one line that is redrawn in a terminal, or a line now and then in a log."""

import sys
import time
from datetime import timedelta

_REDRAW_SECONDS = 0.25
_LOG_SECONDS = 5.0


class Progress:
    def __init__(self) -> None:
        self._in_terminal = sys.stderr.isatty()
        self._interval = _REDRAW_SECONDS if self._in_terminal else _LOG_SECONDS
        self._started = time.monotonic()
        self._due = self._started + min(self._interval, 1.0)
        self._drawn = False

    def listing(self, found: int) -> None:
        self._show(f"Listing: {found:,} files so far")

    def start_decoding(self) -> None:
        self._started = time.monotonic()

    def decoding(self, decoded: int, known: int, total: int, bad: int) -> None:
        """`known` were judged before decoding began, and do not count towards the rate."""
        text = f"{known + decoded:,} of {total:,}, {bad:,} not ok"
        if decoded:
            rate = decoded / (time.monotonic() - self._started)
            left = timedelta(seconds=round((total - known - decoded) / rate))
            text += f", {rate:,.{0 if rate >= 10 else 1}f} a second, {left} left"
        self._show(text)

    def make_way(self) -> None:
        """Before results are printed, in case they go to the same terminal."""
        if self._drawn and sys.stdout.isatty():
            self.clear()
            self._due = 0.0

    def clear(self) -> None:
        if self._drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self._drawn = False

    def _show(self, text: str) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + self._interval
            self.clear()
            print(text, end="" if self._in_terminal else "\n", file=sys.stderr, flush=True)
            self._drawn = self._in_terminal
