"""Models of PNG and JPEG files, shared by the mutators, the strategies and the minimiser."""

from __future__ import annotations

from random import Random
from typing import Callable, Iterator, NamedTuple

from fuzzers.formats import jpeg, jpeg_mutator, png, png_mutator, png_traits


class Format(NamedTuple):
    mutate: Callable[[bytes, Random], bytes]
    declared_pixels: Callable[[bytes], int]
    traits: Callable[[bytes], set[str]]
    """How a file departs from the plainest valid one."""
    simpler: Callable[[bytes], Iterator[bytes]]
    """Files that are one step nearer to the plainest, the boldest steps first."""


FORMATS = {
    "png": Format(png_mutator.mutate, png.declared_pixels, png_traits.traits, png_traits.simpler),
    "jpeg": Format(jpeg_mutator.mutate, jpeg.declared_pixels, jpeg.traits, jpeg.simpler),
}
