# /// script
# dependencies = ["opencv-python-headless", "numpy"]
#
# [tool.pixelfault]
# format = 1
# found = "fuzzing"
# workaround = "Pass a contiguous copy of the view."
# home = "opencv-python-headless==5.1.0.95"
# calls = ["cv2.Canny"]
#
# [[tool.pixelfault.expect]]
# when = ["opencv-python-headless>=4.14,<5"]
# outcome = "crash"
# frames = ["opencv_canny_far_rows_crash.py:edges"]
# evidence = "observed"
#
# [[tool.pixelfault.expect]]
# when = ["opencv-python-headless>=5.1"]
# outcome = "crash"
# frames = ["opencv_canny_far_rows_crash.py:edges"]
# evidence = "observed"
# ///
"""Canny segfaults on a view whose rows span more than 2 GiB, such as a section of a large volume."""

import sys

import cv2
import numpy as np


def edges(image: np.ndarray) -> np.ndarray:
    return cv2.Canny(image, 50, 100)


volume = np.zeros((3, 2**30 + 1), np.uint8)  # barely written, so it takes no real memory
section = volume[:, :17]
section[:, 8:] = 200
found = edges(section.copy() if "--workaround" in sys.argv else section)
assert np.array_equal(found, edges(section.copy())), "the view has other edges than its copy"
