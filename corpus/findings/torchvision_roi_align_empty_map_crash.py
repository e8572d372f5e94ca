# /// script
# dependencies = ["torchvision", "torch"]
#
# [tool.pixelfault]
# format = 1
# found = "fuzzing"
# workaround = "Leave out feature maps that have no rows or no columns."
# calls = ["torchvision.ops.roi_align", "torchvision.ops.RoIAlign"]
#
# [[tool.pixelfault.expect]]
# when = ["torchvision"]
# outcome = "crash"
# frames = ["torchvision/ops/roi_align.py:roi_align"]
# evidence = "observed"
# ///
"""roi_align segfaults on a feature map that has no columns, as a very thin image can give."""

import sys

import torch
from torchvision.ops import roi_align

features = torch.zeros(1, 3, 8, 0)
if "--workaround" not in sys.argv or features.numel():
    try:
        roi_align(features, torch.tensor([[0, 0.0, 0, 2, 2]]), output_size=5)
    except (RuntimeError, ValueError) as error:
        print("refused:", error)
