"""A PNG file as a list of chunks, and a writer of valid files of every kind."""

from __future__ import annotations

import re
import struct
import zlib
from random import Random
from typing import Iterator, NamedTuple

from fuzzers.formats.edits import noise

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GRAY, RGB, PALETTE, GRAY_ALPHA, RGBA = 0, 2, 3, 4, 6
CHANNELS = {RGB: 3, GRAY: 1, PALETTE: 1, GRAY_ALPHA: 2, RGBA: 4}
DEPTHS = {
    RGB: (8, 16),
    GRAY: (8, 16, 4, 2, 1),
    PALETTE: (8, 4, 2, 1),
    GRAY_ALPHA: (8, 16),
    RGBA: (8, 16),
}
KINDS = [(colour, depth) for colour, depths in DEPTHS.items() for depth in depths]
_HEADER = struct.Struct(">IIBBBBB")
# Each pass's first column and row, and its steps across and down.
_ADAM7 = (
    *((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4)),
    *((0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)),
)
_SIZE_FIELDS = re.compile(rb"(?:IHDR|fcTL....)(.{8})", re.DOTALL)


class Chunk(NamedTuple):
    kind: bytes
    """Empty for the end of a file that does not parse, which `body` then holds."""
    body: bytes = b""
    checksum_error: int = 0

    def dump(self) -> bytes:
        if not self.kind:
            return self.body
        checksum = zlib.crc32(self.kind + self.body) ^ self.checksum_error
        length = struct.pack(">I", len(self.body))
        return length + self.kind + self.body + struct.pack(">I", checksum)


class Header(NamedTuple):
    width: int
    height: int
    depth: int = 8
    colour: int = RGB
    compression: int = 0
    filtering: int = 0
    interlace: int = 0

    @property
    def valid(self) -> bool:
        sides = 0 < self.width < 2**31 and 0 < self.height < 2**31
        methods = self.compression == self.filtering == 0 and self.interlace < 2
        return sides and methods and (self.colour, self.depth) in KINDS

    def chunk(self) -> Chunk:
        return Chunk(b"IHDR", _HEADER.pack(*self))

    def passes(self) -> Iterator[tuple[range, range]]:
        """The rows and columns of each pass that has any pixels."""
        for left, top, across, down in _ADAM7 if self.interlace else [(0, 0, 1, 1)]:
            if left < self.width and top < self.height:
                yield range(top, self.height, down), range(left, self.width, across)

    def row_sizes(self) -> list[int]:
        """In bytes, without the filter byte."""
        bits = self.depth * CHANNELS[self.colour]
        return [(len(columns) * bits + 7) // 8 for rows, columns in self.passes() for _ in rows]


def parse(data: bytes) -> list[Chunk]:
    """Accepts anything: `dump` gives the same bytes back, after the signature."""
    chunks = []
    at = len(SIGNATURE)
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at : at + 4], "big")
        if end + 4 > len(data):
            chunks.append(Chunk(b"", data[at:]))
            break
        error = zlib.crc32(data[at + 4 : end]) ^ int.from_bytes(data[end : end + 4], "big")
        chunks.append(Chunk(data[at + 4 : at + 8], data[at + 8 : end], error))
        at = end + 4
    return chunks


def dump(chunks: list[Chunk]) -> bytes:
    return SIGNATURE + b"".join(chunk.dump() for chunk in chunks)


def header_of(chunks: list[Chunk]) -> Header | None:
    first = next((chunk.body for chunk in chunks if chunk.kind == b"IHDR"), b"")
    return Header(*_HEADER.unpack(first)) if len(first) == _HEADER.size else None


def declared_pixels(data: bytes) -> int:
    """The most that any header claims, wherever it stands: decoders resynchronise differently."""
    sizes = (struct.unpack(">II", fields) for fields in _SIZE_FIELDS.findall(data))
    return max((max(width, 1) * max(height, 1) for width, height in sizes), default=0)


def any_pixels(rng: Random, header: Header) -> bytes:
    """Valid compressed rows. Short repeats keep the file small."""
    rows = (
        bytes([rng.randrange(5)]) + (noise(rng, 5) * size)[:size] for size in header.row_sizes()
    )
    return zlib.compress(b"".join(rows))


def still(rng: Random, header: Header, pixels: bytes | None = None) -> list[Chunk]:
    palette = [Chunk(b"PLTE", noise(rng, 3 << header.depth))] if header.colour == PALETTE else []
    image = Chunk(b"IDAT", pixels or any_pixels(rng, header))
    return [header.chunk(), *palette, image, Chunk(b"IEND")]


def animated(rng: Random, header: Header, frames: int, with_cover: bool = False) -> list[Chunk]:
    """An APNG. With a cover, the still image is not one of the frames."""
    *chunks, image, end = still(rng, header)
    chunks += [Chunk(b"acTL", struct.pack(">II", frames, 0)), *[image] * with_cover]
    sequence = 0
    for frame in range(frames):
        width = rng.randint(1, header.width) if frame else header.width
        height = rng.randint(1, header.height) if frame else header.height
        place = rng.randint(0, header.width - width), rng.randint(0, header.height - height)
        timing = 1, rng.randrange(30), rng.randrange(3), rng.randrange(2)
        chunks.append(
            Chunk(b"fcTL", struct.pack(">5I2H2B", sequence, width, height, *place, *timing))
        )
        if frame or with_cover:
            sequence += 1
            pixels = any_pixels(rng, header._replace(width=width, height=height))
            chunks.append(Chunk(b"fdAT", struct.pack(">I", sequence) + pixels))
        else:
            chunks.append(image)
        sequence += 1
    return [*chunks, end]


def compress_samples(header: Header, samples: list[list[tuple[int, ...]]]) -> bytes:
    """Rows of pixels as compressed data. The rows take the five filters in turn."""
    step = max(1, header.depth * CHANNELS[header.colour] // 8)
    lines: list[bytes] = []
    for rows, columns in header.passes():
        above = b""
        for y in rows:
            row = _pack([sample for x in columns for sample in samples[y][x]], header.depth)
            lines.append(_filtered(len(lines) % 5, row, above or bytes(len(row)), step))
            above = row
    return zlib.compress(b"".join(lines))


def _pack(samples: list[int], depth: int) -> bytes:
    bits = "".join(format(sample, f"0{depth}b") for sample in samples)
    size = (len(bits) + 7) // 8
    return int(bits.ljust(8 * size, "0"), 2).to_bytes(size, "big")


def _filtered(kind: int, row: bytes, above: bytes, step: int) -> bytes:
    line = bytearray([kind])
    for value, left, up, corner in zip(row, bytes(step) + row, above, bytes(step) + above):
        guess = (0, left, up, (left + up) // 2, _paeth(left, up, corner))[kind]
        line.append((value - guess) % 256)
    return bytes(line)


def _paeth(left: int, up: int, corner: int) -> int:
    return min((left, up, corner), key=lambda near: abs(left + up - corner - near))
