# /// script
# dependencies = ["ffcv", "torch", "numpy"]
#
# [tool.pixelfault]
# format = 1
# report = "https://github.com/libffcv/ffcv/issues/109"
# home = "ffcv"
# calls = ["ffcv.loader.Loader"]
#
# [[tool.pixelfault.reported]]
# frames = ["ffcv/loader/epoch_iterator.py:run_pipeline", "ffcv/loader/epoch_iterator.py:run"]
# ///
"""A Loader with one worker, os_cache=False and only ToTensor is reported to segfault.

A guard: on a healthy file these settings read every pixel correctly. The reporter's own cause is
unproven. The report's pipeline names no decoder, which ffcv 0.0.3 refuses, so one is added.
"""

import tempfile
import unittest
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from ffcv.fields import RGBImageField
from ffcv.fields.decoders import SimpleRGBImageDecoder
from ffcv.loader import Loader, OrderOption
from ffcv.transforms import ToTensor
from ffcv.writer import DatasetWriter

if __name__ == "__main__":
    if version("ffcv").startswith("0.") and not torch.cuda.is_available():
        raise unittest.SkipTest("without CUDA this ffcv hangs for another reason")

    # 27 MB fill a dozen pages, so that the page readers have to reuse their slots.
    pictures = np.random.RandomState(109).randint(256, size=(140, 256, 256, 3), dtype=np.uint8)

    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "pictures.beton"))
        writer = DatasetWriter(path, {"image": RGBImageField()}, page_size=1 << 21, num_workers=1)
        writer.from_indexed_dataset([(picture,) for picture in pictures])

        loader = Loader(
            path,
            batch_size=2,
            num_workers=1,
            os_cache=False,
            order=OrderOption.SEQUENTIAL,
            pipelines={"image": [SimpleRGBImageDecoder(), ToTensor()]},
        )
        loaded = np.concatenate([batch.numpy().copy() for (batch,) in loader])
    assert np.array_equal(loaded, pictures), "the pixels differ from those written"
