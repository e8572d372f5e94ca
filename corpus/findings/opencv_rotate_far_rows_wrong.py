# /// script
# dependencies = ["opencv-python-headless", "numpy"]
#
# [tool.pixelfault]
# format = 1
# found = "fuzzing"
# workaround = "Pass a contiguous copy of the view."
# home = "opencv-python-headless==5.1.0.95"
# calls = ["cv2.rotate", "cv2.transpose"]
#
# [[tool.pixelfault.expect]]
# when = ["opencv-python-headless>=4.5.2"]
# outcome = "wrong"
# message = "the rotated view holds other pixels"
# evidence = "observed"
# ///
"""rotate and transpose read the wrong pixels from a view whose rows are over 4 GiB apart.

A cross-section of a large volume is such a view. The row stride is cut to 32 bits on its way to
Intel IPP, so between 2 and 4 GiB it turns negative, and the call segfaults instead.
"""

import sys
import unittest

import cv2
import numpy as np

if not cv2.ipp.useIPP():
    raise unittest.SkipTest("this OpenCV does not use IPP")

ROWS_APART = 2**16 + 1

slide = np.zeros((ROWS_APART + 1, 2**16), np.uint8)  # barely written, so it takes no real memory
section = slide[::ROWS_APART, :8]
section[...] = np.arange(1, 17).reshape(2, 8)

given = section.copy() if "--workaround" in sys.argv else section
rotated = cv2.rotate(given, cv2.ROTATE_90_CLOCKWISE)
assert np.array_equal(rotated, np.rot90(section, -1)), "the rotated view holds other pixels"
