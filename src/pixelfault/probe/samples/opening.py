"""A path that any loader can open, for a sample that the driver has staged."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Iterator


@contextlib.contextmanager
def opened(handle: Any) -> Iterator[Any]:
    """Yield a loose file's own path, or that of a copy of a member, which goes with the block."""
    if not isinstance(handle, dict):
        yield handle
        return
    try:
        with open(handle["file"], "rb", 0) as source, open(handle["copy"], "wb", 0) as copy:
            at, end = handle["offset"], handle["offset"] + handle["size"]
            while at < end:
                sent = os.sendfile(copy.fileno(), source.fileno(), at, end - at)
                if not sent:
                    raise OSError(5, "The container has shrunk during the scan")
                at += sent
        yield handle["copy"]
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(handle["copy"])
