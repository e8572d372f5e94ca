# /// script
# dependencies = ["opencv-python-headless", "numpy"]
#
# [tool.pixelfault]
# format = 1
# found = "fuzzing"
# workaround = "Pass a contiguous copy of the view."
# home = "opencv-python-headless==5.1.0.95"
# calls = ["cv2.transpose"]
#
# [[tool.pixelfault.expect]]
# when = ["opencv-python-headless>=4.14"]
# outcome = "wrong"
# message = "the transposed view holds other pixels"
# evidence = "observed"
# ///
"""Without Intel IPP, transpose gives wrong pixels for an RGBA view whose rows span over 2 GiB.

The script turns IPP off, so that it runs the code of a build that lacks it.
"""

import sys

import cv2
import numpy as np

cv2.ipp.setUseIPP(False)
volume = np.zeros((8, 2**31 // 7 + 1), np.uint8)  # barely written, so it takes no real memory
section = volume[:, :32].reshape(8, 8, 4)
section[...] = np.arange(256).reshape(8, 8, 4)

turned = cv2.transpose(section.copy() if "--workaround" in sys.argv else section)
assert np.array_equal(turned, section.swapaxes(0, 1)), "the transposed view holds other pixels"
