"""Whether a process tree has passed its memory limit.

The measure is summed PSS. Address space is none, since a CUDA build of torch reserves many GB on
import; nor is summed RSS, which counts the libraries once per DataLoader worker.
"""

import contextlib
import time

import psutil

from pixelfault.probe.tree import descendants

_PSS_DUTY = 10  # reading PSS walks the page tables: spend a tenth of the time on it at most


class MemoryWatch:
    def __init__(self, probe_pid: int, limit: int) -> None:
        self._probe_pid = probe_pid
        self._limit = limit
        self._most_shared = 0
        self._next_pss = 0.0

    def exceeded(self) -> bool:
        # The probe holds part of each preloaded page. With it, warm and cold add up alike.
        processes, resident = [], 0
        for pid in [self._probe_pid, *descendants(self._probe_pid)]:
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                usage = process.memory_info()
                processes.append(process)
                resident += usage.rss
                self._most_shared = max(self._most_shared, usage.shared)
        started = time.monotonic()
        if resident <= self._limit or started < self._next_pss:
            return False
        proportional = 0
        for process in processes:
            with contextlib.suppress(psutil.Error):
                proportional += process.memory_full_info().pss
        self._next_pss = started + (time.monotonic() - started) * _PSS_DUTY
        return proportional > self._limit

    def peak_exceeded(self, peak_resident: int) -> bool:
        """Catches a spike between two looks: one process's private pages alone passed the limit."""
        return peak_resident - self._most_shared > self._limit
