"""A fuzzing process's counts and last inputs, in a mapped file that outlives it."""

from __future__ import annotations

import mmap
import struct
from pathlib import Path

MAX_INPUT = 2**14
_KEPT = 16
_COUNTS = struct.Struct("QQQ")
_SLOT = struct.Struct(f"I{MAX_INPUT}s")


class Journal:
    def __init__(self, path: Path) -> None:
        size = _COUNTS.size + _KEPT * _SLOT.size
        with path.open("a+b") as file:
            file.truncate(size)
            self._map = mmap.mmap(file.fileno(), size)

    def counts(self) -> tuple[int, int, int]:
        """Inputs run, decoded, and stopped by the guard."""
        return _COUNTS.unpack_from(self._map)

    def begin(self, data: bytes) -> None:
        number = self.counts()[0]
        _SLOT.pack_into(self._map, self._place(number), len(data), data)
        self.add(run=1)

    def add(self, run: int = 0, decoded: int = 0, stopped: int = 0) -> None:
        sums = map(sum, zip(self.counts(), (run, decoded, stopped)))
        self._map[: _COUNTS.size] = _COUNTS.pack(*sums)  # pack_into would show zeros for a moment

    def recent(self) -> list[bytes]:
        """Newest first."""
        numbers = range(self.counts()[0])[::-1][:_KEPT]
        slots = (_SLOT.unpack_from(self._map, self._place(number)) for number in numbers)
        return [data[:size] for size, data in slots]

    def _place(self, number: int) -> int:
        return _COUNTS.size + number % _KEPT * _SLOT.size
