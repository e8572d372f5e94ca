# /// script
# dependencies = ["opencv-python-headless", "numpy"]
#
# [tool.pixelfault]
# format = 1
# found = "fuzzing"
# workaround = "Drop the acTL chunk before decoding, so that the file is read as a still PNG."
# calls = ["cv2.imdecode"]
#
# [[tool.pixelfault.expect]]
# when = ["opencv-python-headless>=4.12"]
# outcome = "crash"
# frames = ["opencv_apng_cover_bad_frame_crash.py:decode"]
# evidence = "observed"
# ///
"""Decoding an animated PNG segfaults if it has a cover image and the frame after that is damaged.

A cover is a still image that is no part of the animation. Without one the damage is reported
properly, since the fix for opencv/apng_bad_first_frame_crash.
"""

from __future__ import annotations

import struct
import sys
import zlib

import cv2
import numpy as np

WIDTH, HEIGHT = 12, 8


def chunk(tagged_body: bytes) -> bytes:
    length, checksum = len(tagged_body) - 4, zlib.crc32(tagged_body)
    return struct.pack(">I", length) + tagged_body + struct.pack(">I", checksum)


def rows(row_filter: int) -> bytes:
    return zlib.compress((bytes([row_filter]) + b"\x40" * 3 * WIDTH) * HEIGHT)


def frame(sequence: int, row_filter: int) -> list[bytes]:
    control = struct.pack(">5I2H2B", sequence, WIDTH, HEIGHT, 0, 0, 1, 10, 0, 0)
    return [b"fcTL" + control, b"fdAT" + struct.pack(">I", sequence + 1) + rows(row_filter)]


def decode(chunks: list[bytes]) -> np.ndarray | None:
    png = b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)


header = b"IHDR" + struct.pack(">2I5B", WIDTH, HEIGHT, 8, 2, 0, 0, 0)
animation = [] if "--workaround" in sys.argv else [b"acTL" + struct.pack(">2I", 2, 0)]
damaged = frame(0, row_filter=7)  # the filters end at 4
pixels = decode([header, *animation, b"IDAT" + rows(0), *damaged, *frame(2, 0), b"IEND"])
if pixels is not None or not animation:
    assert pixels is not None and (pixels == 0x40).all(), "the cover's pixels differ"
