"""What a sample is like: the fields that a loader returned, and what the file's header says.

No library is asked about the header, so none can be wrong about it.
"""

from __future__ import annotations

import contextlib
import json
import mmap
import os
import struct
import sys
from collections.abc import Mapping
from itertools import islice
from typing import Any, Iterator, List, Optional, Tuple, Union

Bytes = Union[bytes, mmap.mmap]
Field = Tuple[str, Optional[List[int]], str]

_MOST_FIELDS, _DEEPEST = 64, 4
_PILLOW_DTYPES = {"1": "bool", "I": "int32", "I;": "uint16", "F": "float32"}
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_MOST_PARTS = 10_000
_HEAD = 4096  # it holds most JPEGs' headers, and is far cheaper to read than a file is to map
_JPEG = b"\xff\xd8\xff"
_PNG_COLOURS = {0: ["gray"], 3: ["palette"], 4: ["gray", "alpha"], 6: ["alpha"]}
_PNG_CHUNKS = {b"tRNS": "alpha", b"acTL": "animated"}
_TIFF_COLOURS = {0: "gray", 1: "gray", 3: "palette", 5: "cmyk"}
_BITS, _PHOTOMETRIC, _ORIENTATION, _EXTRA_SAMPLES = 258, 262, 274, 338
_SHORT, _LONG = 3, 4


def look_of(returned: Any, path: str | None) -> str:
    """Return the JSON that `scan.notes` reads: each field's name, shape and dtype; the traits."""
    fields: list[Field] = []
    with contextlib.suppress(Exception):  # the user's own types may do anything when asked
        fields += islice(_fields(returned, "", _DEEPEST), _MOST_FIELDS)
    return _encode([fields, traits_of_file(path) if path else []])


def _fields(value: Any, name: str, depth: int) -> Iterator[Field]:
    if is_pillow(value):
        yield (name, *pillow_form(value))
    elif _is_array(value):
        yield name, [int(side) for side in value.shape], str(value.dtype).rpartition(".")[2]
    elif depth and isinstance(value, Mapping):
        for key in islice(value, _MOST_FIELDS):
            yield from _fields(value[key], f"{name}.{key}" if name else str(key), depth - 1)
    elif depth and _is_record(value, name):
        for key, part in zip(getattr(value, "_fields", range(_MOST_FIELDS)), value):
            yield from _fields(part, f"{name}.{key}" if name else str(key), depth - 1)
    elif isinstance(value, (list, tuple)):
        yield name, [len(value)], "list"
    else:
        yield name, None, type(value).__name__


def is_pillow(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def pillow_form(image: Any) -> tuple[list[int], str]:
    """Return the shape and dtype that NumPy would give it."""
    bands = len(image.getbands())
    shape = [image.height, image.width, bands][: 2 if bands == 1 else 3]
    return shape, _PILLOW_DTYPES.get(image.mode[:2], "uint8")


def _is_array(value: Any) -> bool:
    return hasattr(value, "dtype") and hasattr(value, "shape")


def _is_record(value: Any, name: str) -> bool:
    """A list inside an item, as of boxes or tokens, is one field, unless it holds arrays."""
    if isinstance(value, list):
        return not name or (bool(value) and _is_array(value[0]))
    return isinstance(value, tuple)


def traits_of_file(path: str) -> list[str]:
    with contextlib.suppress(OSError, ValueError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a dataset may have opened a pipe
        try:
            head = os.pread(descriptor, _HEAD, 0)
            if head.startswith(_JPEG):
                try:
                    return list(dict.fromkeys(_jpeg(head)))
                except (struct.error, IndexError):
                    pass  # its header is longer, or damaged
            with mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ) as data:
                return traits_of(data)
        finally:
            os.close(descriptor)
    return []


def traits_of(data: Bytes) -> list[str]:
    """Return the format and then what is special, in the words of corpus/triggers.toml.

    The words are `gray`, `palette`, `alpha`, `cmyk`, `16 bits` (or 32), `under 8 bits`,
    `interlaced`, `animated`, `subsampled`, and `rotated` with `orientation N`.
    A damaged header gives those that come before the damage.
    """
    found: list[str] = []
    with contextlib.suppress(struct.error, IndexError):
        for trait in _traits(data):
            if trait not in found:
                found.append(trait)
    return found


def _traits(data: Bytes) -> Iterator[str]:
    if data[:3] == _JPEG:
        yield from _jpeg(data)
    elif data[:8] == b"\x89PNG\r\n\x1a\n":
        yield from _png(data)
    elif data[:4] in (b"II*\0", b"MM\0*"):
        yield from _tiff(data)
    elif data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        yield from _webp(data)
    elif data[:4] == b"GIF8":
        yield from ("gif", "palette")
    elif data[:2] == b"BM":
        yield "bmp"
        bits = struct.unpack_from("<H", data, 28)[0]
        if bits <= 8 or bits == 32:
            yield "palette" if bits <= 8 else "alpha"


def _jpeg(data: Bytes) -> Iterator[str]:
    yield "jpeg"
    at = 2
    for _ in range(_MOST_PARTS):
        at = data.find(b"\xff", at)  # decoders pass over stray bytes too
        if at < 0:
            raise IndexError("the header has no end")
        marker, length = struct.unpack_from(">xBH", data, at)
        if marker == 0xDA:
            return
        if marker == 0xE1 and data[at + 4 : at + 10] == b"Exif\0\0":
            yield from _exif(data[at + 10 : at + 2 + length])
        if 0xC0 <= marker <= 0xCF and marker not in (0xC4, 0xC8, 0xCC):
            sampling = data[at + 11 : at + 10 + 3 * data[at + 9] : 3]
            if len(sampling) in (1, 4):
                yield "gray" if len(sampling) == 1 else "cmyk"
            if len(set(sampling)) > 1:
                yield "subsampled"
        at += 1 if marker in (0x00, 0xFF) else 2 + length


def _png(data: Bytes) -> Iterator[str]:
    yield "png"
    depth, colour, interlaced = struct.unpack_from("BBxxB", data, 24)
    yield from _depth(depth)
    yield from _PNG_COLOURS.get(colour, ())
    if interlaced:
        yield "interlaced"
    at = 8
    for _ in range(_MOST_PARTS):
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind in _PNG_CHUNKS:
            yield _PNG_CHUNKS[kind]
        if kind == b"eXIf":
            yield from _exif(data[at + 8 : at + 8 + length])
        at += 12 + length


def _webp(data: Bytes) -> Iterator[str]:
    yield "webp"
    at = 12
    for _ in range(_MOST_PARTS):
        kind, length = struct.unpack_from("<4sI", data, at)
        if (kind == b"VP8X" and data[at + 8] & 16) or (kind == b"VP8L" and data[at + 12] & 16):
            yield "alpha"
        if kind == b"ANIM":
            yield "animated"
        if kind == b"EXIF":
            yield from _exif(data[at + 8 : at + 8 + length])
        at += 8 + length + length % 2


def _tiff(data: Bytes) -> Iterator[str]:
    yield "tiff"
    tags = dict(_tags(data))
    yield from _depth(tags.get(_BITS, 1))
    if tags.get(_PHOTOMETRIC) in _TIFF_COLOURS:
        yield _TIFF_COLOURS[tags[_PHOTOMETRIC]]
    if _EXTRA_SAMPLES in tags:
        yield "alpha"
    yield from _exif(data)


def _depth(bits: int) -> Iterator[str]:
    if bits != 8:
        yield "under 8 bits" if bits < 8 else f"{bits} bits"


def _exif(data: Bytes) -> Iterator[str]:
    for tag, value in _tags(data[6:] if data[:4] == b"Exif" else data):
        if tag == _ORIENTATION and 2 <= value <= 8:
            yield from ("rotated", f"orientation {value}")


def _tags(data: Bytes) -> Iterator[tuple[int, int]]:
    """Yield each whole-number tag of a TIFF structure's first directory, with its first value."""
    order = "<" if data[:2] == b"II" else ">"
    with contextlib.suppress(struct.error):
        (start,) = struct.unpack_from(order + "I", data, 4)
        (entries,) = struct.unpack_from(order + "H", data, start)
        for at in range(start + 2, start + 2 + 12 * entries, 12):
            tag, kind, count, offset = struct.unpack_from(order + "HHII", data, at)
            if kind in (_SHORT, _LONG):
                form = order + ("H" if kind == _SHORT else "I")
                place = at + 8 if count * struct.calcsize(form) <= 4 else offset
                yield tag, struct.unpack_from(form, data, place)[0]
