"""A child's output, kept in bounded memory however much it prints."""

import os

KEPT_BYTES = 256 * 1024  # of each end


class Output:
    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self.descriptor = descriptor
        self._head = bytearray()
        self._tail = bytearray()
        self._total = 0

    def read(self) -> bool:
        """Take what is waiting. False once every writer has closed the pipe."""
        try:
            data = os.read(self.descriptor, 2**20)
        except BlockingIOError:
            return True
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-KEPT_BYTES]
        self._total += len(data)
        return bool(data)

    def text(self) -> str:
        dropped = self._total - len(self._head) - len(self._tail)
        gap = f"\n[{dropped} bytes left out]\n".encode() if dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace")
