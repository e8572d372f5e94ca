# /// script
# dependencies = ["torchvision", "torch"]
#
# [tool.pixelfault]
# format = 1
# found = "fuzzing"
# workaround = "Check that the offsets are finite, and skip the batch if they are not."
# calls = ["torchvision.ops.deform_conv2d", "torchvision.ops.DeformConv2d"]
#
# [[tool.pixelfault.expect]]
# when = ["torchvision<=0.4.2"]
# outcome = "unknown"
#
# [[tool.pixelfault.expect]]
# when = ["torchvision>=0.5.0"]
# outcome = "crash"
# frames = ["torchvision/ops/deform_conv.py:deform_conv2d"]
# evidence = "observed"
# ///
"""deform_conv2d segfaults on the CPU if its offsets are NaN, as they are once training diverges."""

import sys

import torch
from torchvision.ops import deform_conv2d

offsets = torch.full((1, 2, 8, 8), float("nan"))
if "--workaround" not in sys.argv or torch.isfinite(offsets).all():
    try:
        deform_conv2d(torch.ones(1, 3, 8, 8), offsets, torch.ones(1, 3, 1, 1))
    except (RuntimeError, ValueError) as error:
        print("refused:", error)
