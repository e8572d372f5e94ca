# /// script
# dependencies = ["opencv-python-headless", "numpy"]
#
# [tool.pixelfault]
# format = 1
# found = "fuzzing"
# workaround = "Pass a contiguous copy of the view."
# home = "opencv-python-headless==5.1.0.95"
# calls = ["cv2.Sobel"]
#
# [[tool.pixelfault.expect]]
# when = ["opencv-python-headless"]
# outcome = "wrong"
# message = "the view has other gradients than its copy"
# evidence = "observed"
# ///
"""Sobel reads the wrong pixels from a 16-bit view whose rows are over 4 GiB apart.

A cross-section of a large volume is such a view.
"""

import sys

import cv2
import numpy as np

volume = np.zeros((2, 2**31 + 8), np.int16)  # barely written, so it takes no real memory
section = volume[:, :8]
section[...] = np.arange(16).reshape(2, 8) ** 2

gradients = cv2.Sobel(section.copy() if "--workaround" in sys.argv else section, -1, 1, 0)
expected = cv2.Sobel(section.copy(), -1, 1, 0)
assert np.array_equal(gradients, expected), "the view has other gradients than its copy"
