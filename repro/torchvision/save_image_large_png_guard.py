# /// script
# dependencies = ["torchvision", "torch", "pillow", "numpy"]
#
# [tool.pixelfault]
# format = 1
# report = "https://github.com/open-mmlab/mmgeneration/issues/235"
# home = "2021"
# timeout = 300
# calls = ["torchvision.utils.save_image"]
#
# [[tool.pixelfault.reported]]
# frames = ["PIL/ImageFile.py:_save", "PIL/PngImagePlugin.py:_save", "PIL/Image.py:save"]
# ///
"""Saving a 2x3x3024x4032 tensor as PNG while DataLoader threads run is reported to segfault.

A guard: the reported steps have not been seen to fail. It also checks every pixel written.
"""

import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader
from torchvision.utils import save_image

HEIGHT, WIDTH = 3024, 4032

if __name__ == "__main__":
    # Four live workers keep four queue feeder threads waiting, as in the reported dump.
    batches = iter(DataLoader(range(1000), num_workers=4))
    next(batches)

    torch.manual_seed(0)
    pictures = torch.randn(2, 3, HEIGHT, WIDTH)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "samples.png")
        save_image(pictures, str(path), nrow=1, padding=0)
        with Image.open(path) as image:
            written = np.asarray(image)

    assert written.shape == (2 * HEIGHT, WIDTH, 3), "the saved grid has the wrong size"
    expected = pictures.mul_(255).add_(0.5).clamp_(0, 255).byte().permute(0, 2, 3, 1).numpy()
    assert np.array_equal(written.reshape(expected.shape), expected), "the saved pixels differ"
    assert int(next(batches)) == 1, "the loader lost its place during the save"
