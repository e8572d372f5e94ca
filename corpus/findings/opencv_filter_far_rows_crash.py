# /// script
# dependencies = ["opencv-python-headless", "numpy"]
#
# [tool.pixelfault]
# format = 1
# found = "fuzzing"
# workaround = "Pass a contiguous copy of the view."
# home = "opencv-python-headless==5.1.0.95"
# calls = ["cv2.filter2D", "cv2.Sobel"]
#
# [[tool.pixelfault.expect]]
# when = ["opencv-python-headless"]
# outcome = "crash"
# frames = ["opencv_filter_far_rows_crash.py:filtered"]
# evidence = "observed"
# ///
"""filter2D and Sobel segfault on a view whose rows are 2 to 4 GiB apart.

The distance is cut to 32 bits. From 4 GiB on, that gives `opencv_sobel_far_rows_wrong` instead.
"""

import sys

import cv2
import numpy as np


def filtered(image: np.ndarray) -> np.ndarray:
    return cv2.filter2D(image, -1, np.eye(3))


volume = np.zeros((2, 2**30 + 8), np.int16)  # barely written, so it takes no real memory
section = volume[:, :8]
section[...] = np.arange(16).reshape(2, 8) ** 2
found = filtered(section.copy() if "--workaround" in sys.argv else section)
assert np.array_equal(found, filtered(section.copy())), "the view is filtered unlike its copy"
