"""Try each input in a child first, so that a shallow crash costs a fork and not a restart."""

from __future__ import annotations

import faulthandler
import multiprocessing
import os
import signal
import tempfile
from collections import Counter
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Callable, NoReturn

_PATIENCE_SECONDS = 3
_KEPT_PER_SITE = 3
_SITE_LINES = 16  # an abort's stack starts with a dozen frames of the allocator or the sanitizer


class Guard:
    """The first few inputs that die at each native site are left in `suspects`, for triage."""

    def __init__(
        self,
        attempt: Callable[[bytes], object],
        suspects: Path,
        report_to: Callable[[int], None] = lambda _: None,
    ) -> None:
        """`report_to` makes a child write its native frames to a descriptor as it dies."""
        self._report_to = report_to
        self._attempt = attempt
        self._suspects = suspects
        self._seen: Counter[tuple[bytes, ...]] = Counter()
        self._start()

    def survives(self, data: bytes) -> bool:
        try:
            self._pipe.send_bytes(data)
            if self._pipe.poll(_PATIENCE_SECONDS):
                return bool(self._pipe.recv_bytes())
        except (EOFError, OSError):
            pass
        os.kill(self._child, signal.SIGKILL)
        os.waitpid(self._child, 0)
        with self._log, self._pipe:
            self._log.seek(0)
            stack = [line for line in self._log.read().splitlines() if b"[0x" in line]
        # The children are forks of one process, so one site always prints the same addresses.
        site = tuple(stack[:_SITE_LINES])
        self._seen[site] += 1
        if self._seen[site] <= _KEPT_PER_SITE:
            (self._suspects / f"{sum(self._seen.values()):08}").write_bytes(data)
        self._start()
        return False

    def _start(self) -> None:
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._pipe, theirs = multiprocessing.Pipe()
        with theirs:
            self._child = os.fork()
            if self._child == 0:
                self._serve(theirs)

    def _serve(self, pipe: Connection) -> NoReturn:
        try:
            faulthandler.disable()  # a dump from here would count as the death of a worker
            os.dup2(self._log.fileno(), 2)
            self._report_to(2)
            while True:
                self._attempt(pipe.recv_bytes())
                self._log.truncate(self._log.seek(0))
                pipe.send_bytes(b"ok")
        finally:
            os._exit(0)
