"""Python expressions for live values. They use the names in `IMPORTS`, which the driver imports."""

from __future__ import annotations

import enum
import inspect
import math
import os
import sys
from typing import Any, Callable

IMPORTS = {
    "io": "import io",
    "pickle": "import pickle",
    "Path": "from pathlib import Path",
    "np": "import numpy as np",
    "torch": "import torch",
    "Image": "from PIL import Image",
}
_LONGEST = 160
_MOST_ITEMS = 16
_MOST_LOOKED_AT = 2**22
"""The elements of an array that are searched for a telling value."""


def stand_ins(value: Any, closely: bool = False) -> list[str]:
    """Return expressions for the value or a blank one like it, the plainest first.

    An array or an image is filled with a single value, so that no picture gets into an expression.
    """
    if isinstance(value, (list, tuple)):
        items = [stand_ins(item, closely) for item in value[: _MOST_ITEMS + 1]]
        if len(items) > _MOST_ITEMS or not all(items):
            return []
        choices = [[item[min(at, len(item) - 1)] for item in items] for at in (0, 1, 2)]
        found = [sequence(value, choice) for choice in choices]
    elif is_array(value) or is_tensor(value):
        found = _flat_arrays(value, closely)
    elif is_image(value) and not getattr(value, "tile", None):
        found = [f"Image.new({value.mode!r}, {value.size})"]
    else:
        found = [literal(value) or ""] if value is not None else []
    return [one for one in dict.fromkeys(found) if 0 < len(one) <= _LONGEST]


def literal(value: Any) -> str | None:
    """Return the expression of a plain value. Bytes are not plain, since they may be a file's."""
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return f"float({str(value)!r})"
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    if isinstance(value, os.PathLike):
        return f"Path({os.fspath(value)!r})"
    return None


def sequence(like: Any, items: list[str]) -> str:
    if isinstance(like, list):
        return f"[{', '.join(items)}]"
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def is_array(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ()))


def is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_image(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def dtype_of(array: Any) -> str:
    return repr(array.dtype.name if array.dtype.isnative else array.dtype.str)


def _flat_arrays(array: Any, closely: bool) -> list[str]:
    shape = tuple(array.shape)
    if is_tensor(array):
        module, kind = "torch", f"dtype={array.dtype}"
        if array.device.type != "cpu":
            return [f"torch.zeros({shape}, {kind}, device={array.device.type!r})"]
    else:
        module, kind = "np", dtype_of(array)
    found = [f"{module}.zeros({shape}, {kind})"]
    if closely and 0 < _count(shape) <= _MOST_LOOKED_AT:
        # Each is NaN if any element is.
        fills = (literal(extreme.item()) for extreme in (array.max(), array.min()))
        found += [f"{module}.full({shape}, {fill}, {kind})" for fill in fills]
    return found


def _count(shape: tuple[int, ...]) -> int:
    return shape[0] * _count(shape[1:]) if shape else 1


def constructed(
    value: Any, write: Callable[[Any], str], name_of: Callable[[Any], str]
) -> str | None:
    """Return a call of the value's class that makes its equal, as for a Pillow filter."""
    kind = type(value)
    if isinstance(value, enum.Enum):
        return f"{name_of(kind)}.{value.name}"
    try:
        state = vars(value)
        options = {
            name: state[name] for name in inspect.signature(kind).parameters if name in state
        }
        if vars(kind(**options)) != state:
            return None
    except Exception:  # it is not of that simple sort
        return None
    return f"{name_of(kind)}({', '.join(f'{name}={write(one)}' for name, one in options.items())})"
