# /// script
# dependencies = ["opencv-python-headless", "numpy"]
#
# [tool.pixelfault]
# format = 1
# found = "fuzzing"
# workaround = "Drop the acTL chunk before decoding: as a still PNG, the file is refused."
# calls = ["cv2.imdecode"]
#
# [[tool.pixelfault.expect]]
# when = ["opencv-python-headless>=4.11"]
# outcome = "wrong"
# message = "the pixels depend on what the memory held before"
# evidence = "observed"
# ///
"""An animated PNG whose first frame is smaller than its canvas decodes with old memory around it.

The format forbids such a file. OpenCV accepts it, and never clears the rest of the canvas.
"""

from __future__ import annotations

import ctypes
import struct
import sys
import zlib

import cv2
import numpy as np

CANVAS_WIDTH, FRAME_WIDTH, HEIGHT = 64, 12, 9
M_PERTURB = -6  # glibc then fills new memory with a pattern


def chunk(tagged_body: bytes) -> bytes:
    length, checksum = len(tagged_body) - 4, zlib.crc32(tagged_body)
    return struct.pack(">I", length) + tagged_body + struct.pack(">I", checksum)


def decode(png: bytes, filler: int) -> np.ndarray | None:
    ctypes.CDLL(None).mallopt(M_PERTURB, filler)
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)


chunks = [
    b"IHDR" + struct.pack(">2I5B", CANVAS_WIDTH, HEIGHT, 8, 2, 0, 0, 0),
    *([] if "--workaround" in sys.argv else [b"acTL" + struct.pack(">2I", 3, 0)]),
    b"fcTL" + struct.pack(">5I2H2B", 0, FRAME_WIDTH, HEIGHT, 0, 0, 1, 10, 0, 0),
    b"IDAT" + zlib.compress((b"\0" + b"\x40" * 3 * FRAME_WIDTH) * HEIGHT),
    b"IEND",
]
png = b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))
first, second = decode(png, 0x55), decode(png, 0xAA)
assert np.array_equal(first, second), "the pixels depend on what the memory held before"
