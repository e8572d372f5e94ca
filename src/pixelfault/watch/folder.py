"""The scratch folder in which each watched process has its dump file."""

import contextlib
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from pixelfault.dumps.faulthandler import parse_dump
from pixelfault.probe import tree
from pixelfault.probe.dumping import DUMP_SIGNAL

_FATAL = re.compile(r"^Fatal Python error: ", re.MULTILINE)
_CAUGHT_SIGNALS = re.compile(r"^SigCgt:\s*(\w+)", re.MULTILINE)
_ANSWER_SECONDS = 5.0
_TICK_SECONDS = 0.05
_STALE_SECONDS = 3600
_MAX_EXCEPTIONS = 64


@dataclass(frozen=True)
class ProcessDump:
    pid: int
    state: str
    """`died of SIGSEGV`, `raised an exception` or `still running`."""
    text: str

    def __str__(self) -> str:
        return f"==== pid {self.pid}, {self.state} ====\n{self.text}"


class DumpFolder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._already_read: dict[int, int] = {}
        self.exceptions: list[ProcessDump] = []
        """The latest uncaught exceptions, from the processes swept so far."""

    def sweep(self, everything: bool = False) -> list[ProcessDump]:
        """Delete the files of processes that are gone, and return the dumps of those that crashed.

        A long run starts new workers for every epoch, and their empty files would fill the folder.
        The earliest dump comes first, since one death often causes the others.
        """
        written = []
        for pid, path in self._files():
            with contextlib.suppress(FileNotFoundError):
                modified = path.stat().st_mtime
                if everything or _has_ended(pid):
                    if text := self._unread(pid, path):
                        written.append((modified, pid, text))
                    self._already_read.pop(pid, None)
                    path.unlink()
                elif modified < time.time() - _STALE_SECONDS:
                    os.utime(path)  # systemd deletes old temp files, open or not
        crashes = []
        for _, pid, text in sorted(written):
            if fatal := _FATAL.search(text):
                name = parse_dump(text[fatal.start() :]).signal
                crashes.append(ProcessDump(pid, f"died of {name}", text))
            elif "Traceback (most recent call last)" in text:
                self.exceptions.append(ProcessDump(pid, "raised an exception", text))
        del self.exceptions[:-_MAX_EXCEPTIONS]
        return crashes

    def ask_the_living(self) -> list[ProcessDump]:
        """Have every watched process write its stacks. They run on afterwards."""
        asked = {pid: path for pid, path in self._files() if _would_answer(pid, path)}
        before = {pid: path.stat().st_size for pid, path in asked.items()}
        tree.send(list(asked), DUMP_SIGNAL)
        last = before
        deadline = time.monotonic() + _ANSWER_SECONDS
        while time.monotonic() < deadline:
            time.sleep(_TICK_SECONDS)
            sizes = {pid: path.stat().st_size for pid, path in asked.items()}
            if sizes == last and all(sizes[pid] > before[pid] for pid in asked):
                break
            last = sizes
        dumps = []
        for pid, path in sorted(asked.items()):
            # Reading a running thread's stack can itself crash: that is left for `sweep`.
            text = _FATAL.split(self._unread(pid, path))[0]
            self._already_read[pid] = self._already_read.get(pid, 0) + len(text)
            silence = "No answer: it is stopped, or waits in the kernel, as for a disk.\n"
            dumps.append(ProcessDump(pid, "still running", text or silence))
        return dumps

    def _files(self) -> list[tuple[int, Path]]:
        return [(int(path.stem), path) for path in self._path.glob("[0-9]*.txt")]

    def _unread(self, pid: int, path: Path) -> str:
        return path.read_text("utf-8", errors="replace")[self._already_read.get(pid, 0) :]


def _status(pid: int) -> str:
    try:
        return Path(f"/proc/{pid}/status").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def _has_ended(pid: int) -> bool:
    """A parent that hangs never collects its dead worker, which then stays as a zombie."""
    status = _status(pid)
    return not status or "\nState:\tZ" in status


def _would_answer(pid: int, path: Path) -> bool:
    """The signal would kill a process that has become another program, or has reused the pid."""
    caught = _CAUGHT_SIGNALS.search(_status(pid))
    if not caught or not int(caught[1], 16) >> (DUMP_SIGNAL - 1) & 1:
        return False
    try:
        return any(_is_same(link, path) for link in Path(f"/proc/{pid}/fd").iterdir())
    except OSError:
        return False


def _is_same(link: Path, path: Path) -> bool:
    try:
        return link.readlink() == path  # not stat(), which a dead network mount would block
    except OSError:
        return False
