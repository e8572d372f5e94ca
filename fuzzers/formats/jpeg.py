"""A JPEG file as a list of segments, what is special about one, and steps that take that away."""

from __future__ import annotations

import re
import struct
from typing import Iterator, NamedTuple

from fuzzers.formats.edits import without_stretches

BASELINE, PROGRESSIVE, DHT, DAC = 0xC0, 0xC2, 0xC4, 0xCC
SOI, EOI, SOS, DQT, DNL, DRI, APP0, COMMENT = 0xD8, 0xD9, 0xDA, 0xDB, 0xDC, 0xDD, 0xE0, 0xFE
FRAMES = (0xC0, 0xC1, 0xC2, 0xC3, 0xC5, 0xC6, 0xC7, 0xC9, 0xCA, 0xCB, 0xCD, 0xCE, 0xCF)
_NEEDED = {DQT: "DQT", DHT: "DHT", SOS: "SOS", EOI: "EOI"}
# Stuffed bytes, fill bytes and restart markers belong to the data before them.
_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")
_SIZE_FIELDS = re.compile(b"\xff[" + bytes(FRAMES) + b"]...(....)", re.DOTALL)


class Segment(NamedTuple):
    marker: int
    """0 for bytes that do not parse, which `trailer` then holds."""
    body: bytes = b""
    trailer: bytes = b""
    """All up to the next marker: after a scan's header, its entropy-coded data."""

    def dump(self) -> bytes:
        if not self.marker:
            return self.trailer
        body = self.body[:0xFFFD]
        sized = b"" if self.marker in (SOI, EOI) else struct.pack(">H", len(body) + 2) + body
        return bytes([0xFF, self.marker]) + sized + self.trailer


def parse(data: bytes) -> list[Segment]:
    """Accepts anything: `dump` gives the same bytes back, after the start marker."""
    segments = []
    at = 2
    while at < len(data):
        marker = data[at + 1] if _MARKER.match(data, at) else 0
        end = at + 2 if marker else at
        if marker not in (0, SOI, EOI):
            end += int.from_bytes(data[end : end + 2], "big")
            if not at + 4 <= end <= len(data):
                segments.append(Segment(0, trailer=data[at:]))
                break
        following = _MARKER.search(data, end)
        stop = following.start() if following else len(data)
        segments.append(Segment(marker, data[at + 4 : end], data[end:stop]))
        at = stop
    return segments


def dump(segments: list[Segment]) -> bytes:
    return b"".join(segment.dump() for segment in [Segment(SOI), *segments])


def declared_pixels(data: bytes) -> int:
    """The most that any header claims, wherever it stands: decoders resynchronise differently."""
    sizes = (struct.unpack(">HH", fields) for fields in _SIZE_FIELDS.findall(data))
    return max((width * height for height, width in sizes), default=0)


def traits(data: bytes) -> set[str]:
    segments = parse(data)
    markers = [segment.marker for segment in segments]
    found = {f"no {name}" for marker, name in _NEEDED.items() if marker not in markers}
    found |= {f"APP{marker - APP0} segment" for marker in markers if APP0 < marker < APP0 + 16}
    frames = [segment for segment in segments if segment.marker in FRAMES]
    if not frames or len(frames[0].body) < 9:
        return found | {"invalid header"}
    marker, body, _ = frames[0]
    present = {
        "cut short": 0 in markers,
        "restart interval": DRI in markers,
        "second frame": len(frames) > 1,
        "progressive": marker == PROGRESSIVE,
        f"SOF{marker - BASELINE}": marker not in (BASELINE, PROGRESSIVE),
        "not 8 bits": body[0] != 8,
        "gray": body[5] == 1,
        "cmyk": body[5] == 4,
        "odd components": body[5] not in (1, 3, 4),
    }
    return found | {name for name, holds in present.items() if holds}


def simpler(data: bytes) -> Iterator[bytes]:
    segments = parse(data)
    needed = {segment.marker for segment in segments} & {*_NEEDED, *FRAMES}
    yield dump([one for one in segments if not APP0 <= one.marker <= COMMENT])
    for shorter in without_stretches(segments):
        if needed <= {segment.marker for segment in shorter}:
            yield dump(shorter)
    yield dump([*(one for one in segments if one.marker not in (0, EOI)), Segment(EOI)])
    for at, segment in enumerate(segments):
        marker, body, trailer = segment
        others = [segment._replace(trailer=trailer[: len(trailer) // 2])]
        if marker in FRAMES:
            others.append(segment._replace(body=body[:1] + b"\0\x08\0\x08" + body[5:]))
        if APP0 <= marker <= COMMENT:
            others.append(segment._replace(body=body[: len(body) // 2]))
        for other in others:
            yield dump([*segments[:at], other, *segments[at + 1 :]])
