# /// script
# dependencies = ["torchvision", "torch"]
#
# [tool.pixelfault]
# format = 1
# found = "fuzzing"
# workaround = "Call .contiguous() on the tensor first."
# calls = ["torchvision.io.write_file"]
#
# [[tool.pixelfault.expect]]
# when = ["torchvision"]
# outcome = "wrong"
# message = "the file holds other bytes"
# evidence = "observed"
# ///
"""write_file silently writes the wrong bytes when its tensor is a strided view, such as a column.

It copies from the start of the tensor's memory, and ignores the stride.
"""

import sys
import tempfile
from pathlib import Path

import torch
from torchvision.io.image import write_file

column = torch.arange(24, dtype=torch.uint8).reshape(12, 2)[:, 0]

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "column.bin")
    try:
        write_file(str(path), column.contiguous() if "--workaround" in sys.argv else column)
    except RuntimeError as error:
        assert "--workaround" not in sys.argv, "a contiguous tensor was refused"
        print("refused:", str(error).splitlines()[0])
    else:
        assert list(path.read_bytes()) == column.tolist(), "the file holds other bytes"
