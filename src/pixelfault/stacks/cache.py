"""Built stacks in the user's cache: what is there, what it takes, and removing it."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock

from pixelfault.files import write_text
from pixelfault.paths import cache_dir
from pixelfault.stacks.stack import Stack
from pixelfault.stacks.tools import POLL_SECONDS, check_stopped
from pixelfault.terminal import Progress, say

FORMAT = 1
_MARKER = "complete.json"
_WAITING_NOTICE_SECONDS = 30


@dataclass(frozen=True)
class Slot:
    """One stack's folder. It counts as built only once its marker has been written."""

    folder: Path

    @classmethod
    def of(cls, stack: Stack) -> "Slot":
        return cls(cache_dir() / "stacks" / stack.folder_name)

    @property
    def prefix(self) -> Path:
        return self.folder / "env"

    @property
    def python(self) -> Path:
        return self.prefix / "bin" / "python"

    def holds(self, stack: Stack) -> bool:
        try:
            marker = json.loads((self.folder / _MARKER).read_bytes())
        except (OSError, ValueError):
            return False
        return bool(marker == _marker(stack)) and self.python.exists()

    def mark_complete(self, stack: Stack) -> None:
        write_text(self.folder / _MARKER, json.dumps(_marker(stack)))

    def mark_incomplete(self) -> None:
        (self.folder / _MARKER).unlink(missing_ok=True)

    def mark_used(self) -> None:
        os.utime(self.folder)

    @property
    def last_used(self) -> float:
        return self.folder.stat().st_mtime

    def disk_usage(self) -> int:
        """Files that are hard links to one another count once."""
        sizes = {}
        for parent, _, names in os.walk(self.folder):
            for name in names:
                status = os.lstat(os.path.join(parent, name))
                sizes[status.st_ino] = status.st_blocks * 512
        return sum(sizes.values())

    @contextmanager
    def locked(self, progress: Progress = say) -> Iterator[None]:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(f"{self.folder}.lock")
        next_notice = time.monotonic() + 1
        while not lock.is_locked:
            try:
                lock.acquire(timeout=POLL_SECONDS)
            except filelock.Timeout:
                check_stopped()
                if time.monotonic() >= next_notice:
                    progress(f"{self.folder.name}: waiting for another process that is building it")
                    next_notice += _WAITING_NOTICE_SECONDS
        try:
            yield
        finally:
            lock.release()

    def remove(self) -> None:
        with self.locked():
            self.mark_incomplete()
            shutil.rmtree(self.folder, ignore_errors=True)


def _marker(stack: Stack) -> dict[str, object]:
    return {"format": FORMAT, "fingerprint": stack.fingerprint}


def slots() -> list[Slot]:
    return [Slot(path) for path in sorted(cache_dir().glob("stacks/*")) if path.is_dir()]


def shared_downloads() -> Path:
    """Light stacks link their files from here, so that forty of them hold one NumPy."""
    return cache_dir() / "downloads"
