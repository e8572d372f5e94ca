"""Withdrawing libraries' requests for an executable stack, which glibc 2.41 and newer refuse.

Old builds of torch ask for one only because some assembly file did not say that it needs none.
"""

import os
import platform
import shutil
import struct
from pathlib import Path

from pixelfault.files import replacing

_ELF_64_LITTLE = b"\x7fELF\x02\x01"
_FILE_HEADER = struct.Struct("<6s26xQ14xHH")  # magic; where the segments are, their size and count
_SEGMENT = struct.Struct("<II")  # type, flags
_GNU_STACK = 0x6474E551
_EXECUTABLE = 1


def refused_here() -> bool:
    library, version = platform.libc_ver()
    return library == "glibc" and tuple(map(int, version.split(".")[:2])) >= (2, 41)


def clear_executable_stacks(prefix: Path) -> None:
    """Each such library is replaced by a copy, since it may be a hard link into a shared cache."""
    for parent, _, names in os.walk(prefix):
        for path in (Path(parent, name) for name in names if ".so" in name):
            if not path.is_symlink() and (request := _request_in(path)):
                offset, flags = request
                with replacing(path) as draft:
                    shutil.copyfile(path, draft)
                    with draft.open("r+b") as library:
                        library.seek(offset)
                        library.write(_SEGMENT.pack(_GNU_STACK, flags & ~_EXECUTABLE))
                    shutil.copymode(path, draft)


def _request_in(path: Path) -> tuple[int, int] | None:
    """The offset and flags of the segment that asks for an executable stack."""
    with path.open("rb") as library:
        try:
            magic, start, size, count = _FILE_HEADER.unpack(library.read(_FILE_HEADER.size))
            for number in range(count if magic == _ELF_64_LITTLE else 0):
                offset = library.seek(start + number * size)
                kind, flags = _SEGMENT.unpack(library.read(_SEGMENT.size))
                if kind == _GNU_STACK and flags & _EXECUTABLE:
                    return offset, flags
        except struct.error:  # too short to be a library
            pass
    return None
