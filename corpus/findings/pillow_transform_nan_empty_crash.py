# /// script
# dependencies = ["pillow"]
#
# [tool.pixelfault]
# format = 1
# found = "fuzzing"
# workaround = "Check that the coefficients are finite, and leave out crops that have no pixels."
# home = "pillow==13.0.0"
# calls = ["PIL.Image.Image.transform"]
#
# [[tool.pixelfault.expect]]
# when = ["pillow"]
# outcome = "crash"
# frames = ["PIL/Image.py:__transformer"]
# evidence = "observed"
# ///
"""An interpolated transform of an empty crop segfaults if a coefficient is NaN.

A box of no size gives both at once. NaN passes the test for places outside the image, and a pixel
is then read from an image that has none.
"""

import math
import sys

from PIL import Image

crop = Image.new("RGB", (64, 48)).crop((20, 8, 28, 8))
coefficients = (math.nan, 0, 0, 0, math.nan, 0)
if "--workaround" not in sys.argv or all(map(math.isfinite, coefficients)):
    crop.transform((8, 8), Image.AFFINE, coefficients, Image.BICUBIC)
