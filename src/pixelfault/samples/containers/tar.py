"""Tar archives, as WebDataset writes its shards: plain, or compressed by gzip, bzip2 or xz."""

import bz2
import gzip
import lzma
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

from pixelfault.samples.containers import CUT_SHORT, DAMAGED, Container, Unreadable, read_at
from pixelfault.samples.remote import is_url, open_file
from pixelfault.samples.sample import LARGEST_MEMBER, Fault, Listed, Member, Span
from pixelfault.units import MIB

_DECOMPRESSORS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_LONGEST_HEADER = MIB
_LONGEST_SKIP = 4 * LARGEST_MEMBER  # passing a member means decompressing it


class Reader:
    def __init__(self, path: str) -> None:
        self._files = ExitStack()
        file = self._files.enter_context(open_file(path))
        head = file.read(tarfile.BLOCKSIZE)
        file.seek(0)
        opener = next(
            (one for magic, one in _DECOMPRESSORS.items() if head.startswith(magic)), None
        )
        self.compressed = opener is not None and head[257:262] != b"ustar"
        self.stream: BinaryIO = file
        if opener and self.compressed:
            self.stream = self._files.enter_context(opener(file))
        self.position = 0

    def read(self, member: Member) -> bytes | Span:
        size = int(member.place[0])
        if not (self.compressed or is_url(member.path)):
            return Span(member.path, member.position, size)
        self.position = member.position + size
        return read_at(self.stream, member.position, size)

    def close(self) -> None:
        self._files.close()


class _Headers:
    """tarfile reads through this. It ends in silence at a bad header, so the last one is kept."""

    def __init__(self, stream: BinaryIO) -> None:
        self._read, self.seek, self.tell = stream.read, stream.seek, stream.tell
        self.last = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LONGEST_HEADER:
            raise Unreadable(DAMAGED, f"a header claims {size:,} bytes")
        self.last = self._read(size)
        return self.last


def members(container: Container) -> Iterator[Listed]:
    reader = Reader(container.path)
    where = "before its first member"
    try:
        for entry in _entries(reader):
            wanted = entry.isfile() and container.is_image(entry.name)
            listed = container.listed(entry.name, entry.offset_data, entry.size)
            if entry.issparse():
                listed = listed._replace(fault=listed.fault or Fault("a sparse member"))
            if wanted and listed.fault:
                yield listed
                if reader.compressed and entry.size > _LONGEST_SKIP:
                    raise Unreadable("members were not reached", f"they follow {entry.name}")
            where = f"in {entry.name}"
            if entry.isfile() and entry.size and not entry.issparse():
                reader.stream.seek(entry.offset_data + entry.size - 1)
                if not reader.stream.read(1):
                    raise EOFError
            where = f"after {entry.name}"
            if wanted and not listed.fault:
                yield listed
            elif not wanted and not entry.isdir():
                why = "members with other extensions" if entry.isfile() else "links in archives"
                container.passed_over[why] += 1
    except EOFError:
        raise Unreadable(CUT_SHORT, f"it ends {where}") from None
    except tarfile.TarError:
        raise Unreadable(DAMAGED, f"it has no valid tar header {where}") from None
    finally:
        reader.close()


def _entries(reader: Reader) -> Iterator[tarfile.TarInfo]:
    headers: Any = _Headers(reader.stream)
    try:
        archive: Any = tarfile.TarFile(fileobj=headers, encoding="utf-8")
        while entry := archive.next():
            archive.members.clear()  # it would keep them all
            if entry.size < 0:
                raise tarfile.HeaderError
            yield entry
    except tarfile.ReadError:
        if len(headers.last) >= tarfile.BLOCKSIZE:
            raise
    if len(headers.last) < tarfile.BLOCKSIZE:
        raise EOFError
    if any(headers.last):
        raise tarfile.HeaderError
    if reader.compressed:
        reader.stream.read(MIB)  # its checksum lies past the padding
