"""Finding and ending a process's descendants: the one place where the probe kills."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import time

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_libc = ctypes.CDLL(None)
# These unlink a dead script's shared memory and then exit, so they get a moment to do it.
_JANITORS = (
    b"resource_tracker import main",
    b"semaphore_tracker import main",
    b"torch_shm_manager",
)
_JANITOR_SECONDS = 2.0


def adopt_orphans() -> None:
    """Keep descendants findable, even those that call setsid() and lose their parent."""
    _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    _libc.prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)


def descendants(pid: int) -> list[int]:
    found = [pid]
    for parent in found:
        with contextlib.suppress(OSError):
            for thread in os.listdir(f"/proc/{parent}/task"):
                found += map(int, _read(f"/proc/{parent}/task/{thread}/children").split())
    return found[1:]


def send(pids: list[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def end_descendants() -> None:
    """Kill and reap everything below this process, which must have adopted its orphans."""
    patience_ends = time.monotonic() + _JANITOR_SECONDS
    while True:
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return
        doomed = descendants(os.getpid())
        if time.monotonic() < patience_ends:
            doomed = [pid for pid in doomed if not _is_janitor(pid)]
        send(doomed, signal.SIGKILL)
        time.sleep(0.002)


def _is_janitor(pid: int) -> bool:
    command = _read(f"/proc/{pid}/cmdline")
    return any(mark in command for mark in _JANITORS)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:  # the process or thread has just ended
        return b""
