"""The built-in loaders. Each imports its library, and returns a function of a path.

With `as_stored`, a loader that would convert every image to RGB leaves its channels alone.
"""

from __future__ import annotations

import functools
import warnings
from typing import Any, Callable

Load = Callable[[Any], Any]


def pillow(as_stored: bool) -> Load:
    from PIL import Image

    Image.preinit()  # or else every batch would import the common plugins again

    def load(path: str) -> Any:
        # From a file object, as ImageFolder does.
        with open(path, "rb") as file:
            image = Image.open(file)
            image.load()
            converted = image if image.mode == "RGB" else image.convert("RGB")
            if image.format != "JPEG":
                _load_later_frames(Image.open(file))
            return image if as_stored else converted

    return load


def _load_later_frames(image: Any) -> None:
    """Training reads the first frame, so a later one that fails is only a warning."""
    try:
        for frame in range(1, getattr(image, "n_frames", 1)):
            image.seek(frame)
            image.load()
    except MemoryError:
        raise
    except Exception as error:
        warnings.warn(f"a later frame does not decode: {error}", stacklevel=1)


def opencv(as_stored: bool) -> Load:
    import cv2

    def load(path: str) -> Any:
        upright = cv2.imread(path)
        if upright is None or not as_stored:
            return upright
        stored = cv2.imread(path, cv2.IMREAD_UNCHANGED)  # which also skips the EXIF rotation
        turned = stored is not None and stored.shape[:2] != upright.shape[:2]
        return stored.swapaxes(0, 1) if turned else stored

    return load


def torchvision(as_stored: bool) -> Load:
    from torchvision.io import read_image

    load: Load = read_image
    return load


def torchcodec(as_stored: bool) -> Load:
    from torchcodec.decoders import decode_image

    return functools.partial(decode_image, mode="UNCHANGED" if as_stored else "RGB")
