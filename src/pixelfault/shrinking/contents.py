"""Steps that make any bytes shorter and blanker, and the record of what is left of a file."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pixelfault.shrinking.shrinker import Offer, stretches

_SMALLEST_STRETCH = 4
_MOST_STRETCHES = 64
"""Of one size. Content that is needed all over would otherwise take all the time there is."""
_NOT_BLANK = re.compile(rb"[^\0]")


@dataclass(frozen=True)
class Remains:
    """The bytes in a file that are neither blank, generated nor the format's own structure."""

    pixels: int = 0
    metadata: int = 0
    unknown: int = 0
    """In a format that we have no model of, they may be either."""
    kinds: tuple[str, ...] = ()
    """The names of the chunks or segments that hold the metadata."""

    @property
    def total(self) -> int:
        return self.pixels + self.metadata + self.unknown


def not_blank(data: bytes) -> int:
    return len(data) - data.count(0)


def plainer(data: bytes) -> Iterator[Offer[bytes]]:
    yield from _cut_short(data)
    if b"\0" not in data:  # text, most likely
        lines = data.splitlines(keepends=True)
        for stretch in stretches(len(lines), most=_MOST_STRETCHES):
            yield functools.partial(b"".join, lines[: stretch.start] + lines[stretch.stop :])
    else:
        yield from blanker(data)
    for stretch in stretches(len(data), _SMALLEST_STRETCH, _MOST_STRETCHES):
        yield functools.partial(_spliced, data, stretch, 0)


def blanker(data: bytes) -> Iterator[Offer[bytes]]:
    """Offer to set stretches to zero. That moves nothing, so offsets within the file still hold."""
    wanted = [slice(0, len(data))]
    while 0 < len(wanted) <= _MOST_STRETCHES:
        yield from (functools.partial(_spliced, data, one, one.stop - one.start) for one in wanted)
        halves = (half for one in wanted for half in _halves(one))
        wanted = [one for one in halves if _NOT_BLANK.search(data, one.start, one.stop)]


def _halves(stretch: slice) -> list[slice]:
    middle = (stretch.start + stretch.stop) // 2
    if stretch.stop - middle < _SMALLEST_STRETCH:
        return []
    return [slice(middle, stretch.stop), slice(stretch.start, middle)]


def _cut_short(data: bytes) -> Iterator[Offer[bytes]]:
    for power in range(0, len(data).bit_length(), 2):
        yield functools.partial(_spliced, data, slice(2**power - 1, len(data)), 0)
    yield functools.partial(data.rstrip, b"\0")


def _spliced(data: bytes, stretch: slice, zeros: int) -> bytes:
    return data[: stretch.start] + bytes(zeros) + data[stretch.stop :]
