# /// script
# dependencies = ["opencv-python-headless", "numpy"]
#
# [tool.pixelfault]
# format = 1
# found = "fuzzing"
# workaround = "Pass a contiguous copy of the view."
# home = "opencv-python-headless==5.1.0.95"
# calls = ["cv2.remap"]
#
# [[tool.pixelfault.expect]]
# when = ["opencv-python-headless>=5"]
# outcome = "crash"
# frames = ["opencv_remap_far_rows_crash.py:sample"]
# evidence = "observed"
# ///
"""A linear remap segfaults on a view whose rows span over 2 GiB, such as a section of a volume."""

import sys

import cv2
import numpy as np


def sample(image: np.ndarray) -> np.ndarray:
    columns, rows = np.indices((33, 33), np.float32) + 2
    return cv2.remap(image, columns, rows, cv2.INTER_LINEAR)


volume = np.zeros((8, 2**31 // 7 + 1), np.uint8)  # barely written, so it takes no real memory
section = volume[:, :8]
section[...] = np.arange(64).reshape(8, 8)
sampled = sample(section.copy() if "--workaround" in sys.argv else section)
assert np.array_equal(sampled, sample(section.copy())), "the view gives other pixels than its copy"
