"""What is special about a PNG, and the steps that take it away."""

from __future__ import annotations

import zlib
from random import Random
from typing import Iterator

from fuzzers.formats import png
from fuzzers.formats.edits import without_stretches
from fuzzers.formats.png import Chunk, Header

_CRITICAL = (b"IHDR", b"IDAT", b"IEND")
_MOST_PIXELS = 2**18  # past this, pixel data is neither checked nor redrawn
_PLAIN_SIDE = 16
_HUGE_LENGTH = 2**28


def traits(data: bytes) -> set[str]:
    chunks = png.parse(data)
    kinds = [chunk.kind for chunk in chunks]
    header = png.header_of(chunks)
    if b"" in kinds and int.from_bytes(chunks[-1].body[:4], "big") >= _HUGE_LENGTH:
        # All that is missing follows from that. The header comes first, and may be the cause.
        return {"huge chunk length"} | (header_traits(header) if header and header.valid else set())
    needed = _CRITICAL + (b"PLTE",) * bool(header and header.colour == png.PALETTE)
    found = {f"no {kind.decode()}" for kind in needed if kind not in kinds}
    found |= {f"{kind.decode()} chunk" for kind in kinds if kind.isalpha() and kind not in needed}
    found |= {f"second {kind.decode()}" for kind in (b"IHDR", b"PLTE") if kinds.count(kind) > 1}
    if any(chunk.checksum_error for chunk in chunks):
        found.add("wrong checksum")
    if b"fcTL" in kinds and b"IDAT" in kinds[: kinds.index(b"fcTL")]:
        found.add("cover image")
    if b"" in kinds:
        found.add("cut short")
    if header is None or not header.valid:
        return found | {"invalid header"}
    first_frame = next((chunk.body for chunk in chunks if chunk.kind == b"fcTL"), None)
    if first_frame and first_frame[4:12] != header.chunk().body[:8]:
        found.add("first frame of another size")
    if header.width * header.height > _MOST_PIXELS:
        found.add("large")
    elif b"IDAT" in kinds and not _pixels_fit(header, chunks):
        found.add("damaged pixel data")
    palettes = [len(chunk.body) for chunk in chunks if chunk.kind == b"PLTE"]
    if header.colour == png.PALETTE and palettes and palettes[0] < 3 << header.depth:
        found.add("short palette")
    return found | header_traits(header)


def header_traits(header: Header) -> set[str]:
    present = {
        "16 bits": header.depth == 16,
        "under 8 bits": header.depth < 8,
        "gray": header.colour in (png.GRAY, png.GRAY_ALPHA),
        "palette": header.colour == png.PALETTE,
        "alpha": header.colour in (png.GRAY_ALPHA, png.RGBA),
        "interlaced": header.interlace == 1,
    }
    return {name for name, holds in present.items() if holds}


def _pixels_fit(header: Header, chunks: list[Chunk]) -> bool:
    sizes = header.row_sizes()
    expected = sum(sizes) + len(sizes)
    inflater = zlib.decompressobj()
    try:
        compressed = b"".join(chunk.body for chunk in chunks if chunk.kind == b"IDAT")
        rows = inflater.decompress(compressed, expected + 1)
    except zlib.error:
        return False
    if len(rows) != expected or not inflater.eof:
        return False
    at = 0
    for size in sizes:
        if rows[at] > 4:
            return False
        at += size + 1
    return True


def simpler(data: bytes) -> Iterator[bytes]:
    chunks = png.parse(data)
    yield png.dump([chunk for chunk in chunks if chunk.kind in (*_CRITICAL, b"PLTE", b"")])
    for shorter in without_stretches(chunks):
        # Lacking one of these is a trait of its own, and no step towards a plain file.
        if {chunk.kind for chunk in chunks} & {*_CRITICAL, b"PLTE"} <= {c.kind for c in shorter}:
            yield png.dump(shorter)
    yield png.dump([chunk._replace(checksum_error=0) for chunk in chunks])
    yield png.dump([*(one for one in chunks if one.kind not in (b"", b"IEND")), Chunk(b"IEND")])
    for header in _plainer_headers(png.header_of(chunks)):
        yield png.dump(_redrawn(chunks, header, damaged=False))
        yield png.dump(_redrawn(chunks, header, damaged=True))
    for at, chunk in enumerate(chunks):
        if chunk.kind not in (*_CRITICAL, b"PLTE") and chunk.body:
            half = chunk._replace(body=chunk.body[: len(chunk.body) // 2])
            yield png.dump([*chunks[:at], half, *chunks[at + 1 :]])


def _plainer_headers(header: Header | None) -> Iterator[Header]:
    plain = Header(_PLAIN_SIDE, _PLAIN_SIDE)
    yield plain
    if header is None or not header.valid:
        return
    if header.width * header.height > _MOST_PIXELS:
        header = header._replace(width=plain.width, height=plain.height)
    for other in (
        header,
        plain._replace(depth=header.depth),
        header._replace(interlace=0),
        header._replace(depth=8),
        header._replace(colour=png.RGB),
        header._replace(width=(header.width + 1) // 2),
        header._replace(height=(header.height + 1) // 2),
    ):
        if other.valid:
            yield other


def _redrawn(chunks: list[Chunk], header: Header, damaged: bool) -> list[Chunk]:
    """The same chunks and checksum errors around a new picture, which may lack its second half."""
    pixels = png.any_pixels(Random(0), header)
    if damaged:
        rows = zlib.decompress(pixels)
        pixels = zlib.compress(rows[: len(rows) // 2])
    fresh = {chunk.kind: chunk.body for chunk in png.still(Random(0), header, pixels)}
    redrawn = []
    for chunk in chunks:
        if chunk.kind in fresh:
            redrawn.append(chunk._replace(body=fresh.pop(chunk.kind)))
        elif chunk.kind not in (b"IDAT", b"PLTE"):
            redrawn.append(chunk)
    return redrawn
