"""Write an ffcv dataset, perhaps damage the file, and load it."""

from __future__ import annotations

import os
import tempfile
from typing import Any

import numpy as np
from ffcv import fields
from ffcv.loader import Loader
from ffcv.writer import DatasetWriter

from fuzzers.checks.oracles import attempt


def make_column(kind: str, size: int, samples: int) -> tuple[Any, list[Any]]:
    """A field, and its value in each sample. `size` is a length, or a picture's width."""
    numbers = range(1, samples + 1)
    if kind in ("int", "float"):
        return fields.IntField() if kind == "int" else fields.FloatField(), list(numbers)
    if kind == "bytes":  # the first is never empty, so that the longest has a length
        return fields.BytesField(), [np.full(size or n == 1, n, np.uint8) for n in numbers]
    if kind in ("raw", "jpg", "gray"):
        shape = (3, size) if kind == "gray" else (3, size, 3)
        field = fields.RGBImageField(write_mode="jpg" if kind == "jpg" else "raw")
        return field, [np.full(shape, n, np.uint8) for n in numbers]
    return fields.NDArrayField(np.dtype(kind), (size,)), [np.full(size, n, kind) for n in numbers]


def damage(path: str, cut: int, changed: int | None) -> None:
    """Cut bytes off the end, and invert the byte at an offset (from the end, if negative)."""
    with open(path, "r+b") as file:
        size = file.truncate(max(0, os.path.getsize(path) - cut))
        if changed is not None and size:
            byte = os.pread(file.fileno(), 1, changed % size)[0]
            os.pwrite(file.fileno(), bytes([byte ^ 0xFF]), changed % size)


def check_beton(
    columns: list[tuple[str, int]], samples: int, cut: int, changed: int | None, **options: Any
) -> None:
    def write_then_load(path: str) -> list[list[Any]]:
        made = [make_column(kind, size, samples) for kind, size in columns]
        named = {f"field{at}": field for at, (field, _) in enumerate(made)}
        writer = DatasetWriter(path, named, page_size=1 << 21, num_workers=1)
        writer.from_indexed_dataset(list(zip(*(values for _, values in made))))
        damage(path, cut, changed)
        loader = Loader(path, num_workers=1, drop_last=False, **options)
        # Copied, since the loader reuses its buffers.
        return [[np.array(value) for value in row] for batch in loader for row in zip(*batch)]

    with tempfile.TemporaryDirectory() as folder:
        rows = attempt(write_then_load, os.path.join(folder, "data.beton"))
    if rows is None or cut or changed is not None:  # the format has no checksums to go by
        return
    assert len(rows) == samples, "samples are missing"
    for number, row in enumerate(rows, 1):
        for (kind, size), value in zip(columns, row):
            error = np.abs(value.astype(float) - number).max() if size else 0
            assert error <= (3 if kind == "jpg" else 0), "a value differs from the one written"
