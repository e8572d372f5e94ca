"""A TIFF or BigTIFF file as pages of tags and blocks, and a writer of valid pages.

A block is a strip or a tile.
"""

from __future__ import annotations

import itertools
import struct
import zlib
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from fuzzers.formats import lzw
from fuzzers.formats.edits import noise, pattern
from fuzzers.formats.metadata import TYPE_SIZES

WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC, FILL_ORDER = 256, 257, 258, 259, 262, 266
STRIP_OFFSETS, ORIENTATION, SAMPLES, STRIP_ROWS, STRIP_SIZES, PLANAR = 273, 274, 277, 278, 279, 284
PREDICTOR, PALETTE, TILE_WIDTH, TILE_HEIGHT, TILE_OFFSETS, TILE_SIZES = 317, 320, 322, 323, 324, 325
EXTRA_SAMPLES, SAMPLE_FORMAT, SUBSAMPLING = 338, 339, 530
SHORT, LONG = 3, 4
INTEGERS = {1: "B", SHORT: "H", LONG: "I", 6: "B", 8: "H", 9: "I", 13: "I", 16: "Q", 17: "Q"}
"""The types that hold whole numbers. Signed ones are read as unsigned, which never understates."""
RAW, LZW, DEFLATE, PACKBITS = 1, 5, 8, 32773
COMPRESSIONS = {RAW: "raw", LZW: "lzw", DEFLATE: "deflate", PACKBITS: "packbits"}
"""Those that `fill` can write."""
KINDS = {
    # Photometric interpretation, samples, bits and sample format.
    **{f"gray-{bits}": (1, 1, bits, 1) for bits in (1, 2, 4, 8, 16)},
    **{f"palette-{bits}": (3, 1, bits, 1) for bits in (4, 8)},
    **{"rgb-8": (2, 3, 8, 1), "rgb-16": (2, 3, 16, 1), "rgba-8": (2, 4, 8, 1)},
    **{"rgba-16": (2, 4, 16, 1), "gray-alpha-8": (1, 2, 8, 1), "inverted-1": (0, 1, 1, 1)},
    **{"signed-32": (1, 1, 32, 2), "float-32": (1, 1, 32, 3)},
    **{"cmyk-8": (5, 4, 8, 1), "lab-8": (8, 3, 8, 1)},
}
_MOST_PAGES, _MOST_ENTRIES, _MOST_BLOCKS, _MOST_BYTES = 32, 256, 256, 2**15


class Entry(NamedTuple):
    tag: int
    kind: int
    length: int
    """The number of values, which TIFF calls the count."""
    value: bytes
    """Or else their offset, if they do not lie within the file."""


@dataclass
class Page:
    order: str = "<"
    entries: list[Entry] = field(default_factory=list)
    blocks: list[bytes] = field(default_factory=list)
    """`dump` writes their offsets. Their sizes are a tag like any other, and so can be wrong."""

    @property
    def block_tags(self) -> tuple[int, int]:
        tiled = any(entry.tag == TILE_OFFSETS for entry in self.entries)
        return (TILE_OFFSETS, TILE_SIZES) if tiled else (STRIP_OFFSETS, STRIP_SIZES)

    def numbers_in(self, entry: Entry) -> tuple[int, ...]:
        if entry.kind not in INTEGERS:
            return ()
        length = min(entry.length, len(entry.value) // TYPE_SIZES[entry.kind])
        return struct.unpack_from(f"{self.order}{length}{INTEGERS[entry.kind]}", entry.value)

    def numbers(self, tag: int) -> tuple[int, ...]:
        return next((self.numbers_in(one) for one in self.entries if one.tag == tag), ())

    def number(self, tag: int, default: int = 1) -> int:
        return (self.numbers(tag) or (default,))[0]

    def entry(self, tag: int, kind: int, *numbers: int) -> Entry:
        fitting = (number % 256 ** TYPE_SIZES[kind] for number in numbers)
        value = struct.pack(f"{self.order}{len(numbers)}{INTEGERS[kind]}", *fitting)
        return Entry(tag, kind, len(numbers), value)

    def put(self, entry: Entry) -> None:
        self.drop(entry.tag)
        self.entries = sorted([*self.entries, entry], key=lambda one: one.tag)

    def set(self, tag: int, *numbers: int) -> None:
        self.put(self.entry(tag, SHORT if max(numbers, default=0) < 2**16 else LONG, *numbers))

    def drop(self, *tags: int) -> None:
        self.entries = [entry for entry in self.entries if entry.tag not in tags]

    def set_blocks(self, blocks: list[bytes]) -> None:
        offsets, sizes = self.block_tags
        self.blocks = blocks
        self.put(self.entry(offsets, LONG, *[0] * len(blocks)))
        self.put(self.entry(sizes, LONG, *map(len, blocks)))

    def plain_sizes(self) -> list[int]:
        """What each block holds before compression; nothing, if the tags ask for too much."""
        width, height, samples = map(self.number, (WIDTH, HEIGHT, SAMPLES))
        planes, samples = (samples, 1) if self.number(PLANAR) == 2 else (1, samples)
        tiled = TILE_OFFSETS in self.block_tags
        across = self.number(TILE_WIDTH) if tiled else width
        down = self.number(TILE_HEIGHT) if tiled else self.number(STRIP_ROWS, height)
        if 0 in (across, down, planes):
            return []
        repeats = planes * -(-width // across)
        if not 0 < repeats * -(-height // down) <= _MOST_BLOCKS:
            return []
        row = (across * samples * self.number(BITS) + 7) // 8
        rows = [down if tiled else min(down, height - top) for top in range(0, height, down)]
        sizes = [row * count for count in rows] * repeats
        return sizes if sum(sizes) <= _MOST_BYTES else []


@dataclass
class Tiff:
    pages: list[Page]
    order: str = "<"
    big: bool = False
    last_link: int = 0
    """Where the last page says that the next one is. `dump` puts the first at `start`."""

    @property
    def start(self) -> int:
        return 16 if self.big else 8

    @property
    def layout(self) -> tuple[struct.Struct, struct.Struct, struct.Struct]:
        """How a directory's length, each of its entries, and an offset are stored."""
        length, entry, offset = ("Q", "HHQ8s", "Q") if self.big else ("H", "HHI4s", "I")
        order = self.order
        return (
            struct.Struct(order + length),
            struct.Struct(order + entry),
            struct.Struct(order + offset),
        )


def parse(data: bytes) -> Tiff:
    """Accepts anything. `dump` lays a file out anew, so only its own come back byte for byte."""
    tiff = Tiff([], ">" if data.startswith(b"MM") else "<", big=b"+" in data[2:4])
    length, entry, offset = tiff.layout
    budget = 2 * len(data)  # values and blocks may overlap, and must not multiply the file

    def take(start: int, size: int) -> bytes:
        nonlocal budget
        taken = data[start : start + min(size, budget)]
        budget -= len(taken)
        return taken

    def link_at(at: int) -> int:
        return int(offset.unpack_from(data, at)[0]) if at + offset.size <= len(data) else 0

    starts: list[int] = []
    at = link_at(tiff.start - offset.size)
    while 0 < at <= len(data) - length.size and at not in starts and len(starts) < _MOST_PAGES:
        page, first = Page(tiff.order), at + length.size
        end = first + length.unpack_from(data, at)[0] * entry.size
        for place in range(first, min(end, len(data) - entry.size + 1), entry.size)[:_MOST_ENTRIES]:
            tag, kind, count, value = entry.unpack_from(data, place)
            size, (target,) = count * TYPE_SIZES.get(kind, 1), offset.unpack(value)
            if size <= offset.size:
                value = value[:size]
            elif target + size <= len(data):
                value = take(target, size) or value
            page.entries.append(Entry(tag, kind, count, value))
        starts.append(at)
        tiff.pages.append(page)
        at = link_at(end)
    tiff.last_link = at
    for page in tiff.pages:
        offsets, sizes = map(page.numbers, page.block_tags)
        for start, size in zip(offsets[:_MOST_BLOCKS], (*sizes, len(data))):
            following = min((one for one in starts if one > start), default=len(data))
            page.blocks.append(take(start, max(0, min(size, following - start))))
    return tiff


def dump(tiff: Tiff) -> bytes:
    """Each directory is followed by its longer values, and then by its blocks."""
    length, entry, offset = tiff.layout
    magic = (
        struct.pack(tiff.order + "3H", 43, 8, 0) if tiff.big else struct.pack(tiff.order + "H", 42)
    )
    data = (b"II" if tiff.order == "<" else b"MM") + magic + offset.pack(tiff.start)
    for page in tiff.pages:
        values_start = len(data) + length.size + entry.size * len(page.entries) + offset.size
        longer = sum(len(_even(one.value)) for one in page.entries if len(one.value) > offset.size)
        table, values = length.pack(len(page.entries)), b""
        for tag, kind, count, value in _with_offsets(page, values_start + longer):
            if len(value) > offset.size:
                values, value = values + _even(value), offset.pack(values_start + len(values))
            table += entry.pack(tag, kind, count % 256**offset.size, value)
        rest = values + b"".join(page.blocks)
        if page is tiff.pages[-1]:
            data += table + offset.pack(tiff.last_link) + rest
        else:
            data += table + offset.pack(values_start + len(_even(rest))) + _even(rest)
    return data


def _even(data: bytes) -> bytes:
    return data + bytes(len(data) % 2)


def _with_offsets(page: Page, first: int) -> list[Entry]:
    """A block of no bytes keeps its offset, which may lie outside the file."""
    starts = list(itertools.accumulate([first, *map(len, page.blocks)]))
    entries, tag = [], page.block_tags[0]
    for entry in page.entries:
        if entry.tag == tag and entry.kind in INTEGERS:
            places = zip(starts, page.blocks, page.numbers_in(entry))
            offsets = (new if block else old for new, block, old in places)
            value = page.entry(tag, entry.kind, *offsets).value
            entry = entry._replace(value=value + entry.value[len(value) :])
        entries.append(entry)
    return entries


def declared_pixels(data: bytes) -> int:
    """Over all pages, with the tiles' padding. A pixel of over 64 bits counts as several."""
    total = 0
    for page in parse(data).pages:
        # Decoders differ in which they take of a tag that is there twice.
        most = dict.fromkeys((WIDTH, HEIGHT, TILE_WIDTH, TILE_HEIGHT, SAMPLES, BITS), 1)
        for entry in page.entries:
            if entry.tag in most:
                most[entry.tag] = max((most[entry.tag], *page.numbers_in(entry)[:1]))
        area = max(most[WIDTH], most[TILE_WIDTH]) * max(most[HEIGHT], most[TILE_HEIGHT])
        total += area * -(-most[SAMPLES] * most[BITS] // 64)
    return total


def drawn(
    rng: Random, size: tuple[int, int], kind: str, tags: dict[int, int], order: str = "<"
) -> Page:
    """A valid page of one of the `KINDS`. `tags` choose its compression, strips or tiles."""
    photometric, samples, bits, sample_format = KINDS[kind]
    page = Page(order)
    needed = {WIDTH: size[0], HEIGHT: size[1], PHOTOMETRIC: photometric, SAMPLES: samples}
    for tag, number in {**needed, COMPRESSION: RAW, **tags}.items():
        page.set(tag, number)
    page.set(BITS, *[bits] * samples)
    if sample_format != 1:
        page.set(SAMPLE_FORMAT, sample_format)
    if kind.startswith(("rgba", "gray-alpha")):
        page.set(EXTRA_SAMPLES, 2)
    if kind.startswith("palette"):
        page.set(PALETTE, *(257 * level for level in noise(rng, 3 << bits)))
    if TILE_WIDTH in tags:
        page.set(TILE_OFFSETS)
    fill(rng, page)
    return page


def fill(rng: Random, page: Page) -> None:
    """Give the page blocks that suit its tags, as far as that can be done."""
    compression, sizes = page.number(COMPRESSION), page.plain_sizes()
    if sizes:
        page.set_blocks([_compressed(pattern(rng, size), compression) for size in sizes])


def store(page: Page, samples: list[bytes]) -> None:
    """Lay out these little-endian samples, which come pixel by pixel, as the page's tags ask."""
    width, height, channels = map(page.number, (WIDTH, HEIGHT, SAMPLES))
    tiled = TILE_OFFSETS in page.block_tags
    across = page.number(TILE_WIDTH, width)
    down = page.number(TILE_HEIGHT if tiled else STRIP_ROWS, height)
    planes = (
        [[one] for one in range(channels)] if page.number(PLANAR) == 2 else [[*range(channels)]]
    )

    def sample(y: int, x: int, channel: int) -> bytes:
        inside = x < width and y < height
        value = samples[(y * width + x) * channels + channel if inside else 0]
        return value if page.order == "<" else value[::-1]

    blocks = []
    corners = itertools.product(planes, range(0, height, down), range(0, width, across))
    for plane, top, left in corners:
        rows = range(top, top + down if tiled else min(top + down, height))
        places = list(itertools.product(range(left, left + across), plane))
        lines = [b"".join(sample(y, *place) for place in places) for y in rows]
        # PackBits starts anew on each row.
        parts = lines if page.number(COMPRESSION) == PACKBITS else [b"".join(lines)]
        blocks.append(b"".join(_compressed(part, page.number(COMPRESSION)) for part in parts))
    page.set_blocks(blocks)


def _compressed(plain: bytes, compression: int) -> bytes:
    if compression == LZW:
        return lzw.pack(lzw.encode(plain, 8), 8, tiff=True)
    if compression == DEFLATE:
        return zlib.compress(plain)
    if compression == PACKBITS:
        runs = (plain[at : at + 3] for at in range(0, len(plain), 3))
        return b"".join(
            b"\xfe" + run[:1] if run == run[:1] * 3 else bytes([len(run) - 1]) + run for run in runs
        )
    return plain
