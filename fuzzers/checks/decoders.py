"""Each library's way from bytes to pixels: an array of height x width [x channels], or None."""

from __future__ import annotations

import io
from typing import Any

import cv2
import numpy as np
import torch
import torchcodec.decoders
import torchvision
from PIL import Image, ImageOps

from fuzzers.checks.pixels import swap_red_and_blue


def pillow_decode(data: bytes, mode: str) -> Any:
    image = Image.open(io.BytesIO(data))
    if mode == "draft":
        image.draft("L", (4, 4))
    if mode == "saved again":  # writers take over the tags of the file that was opened
        image.save(io.BytesIO(), image.format, compression="tiff_lzw")
    first = ImageOps.exif_transpose(image)
    for frame in range(1, min(getattr(image, "n_frames", 1), 8)):
        image.seek(frame)
        image.load()
    return nans_as_zero(np.asarray(first.convert(mode) if mode.isupper() else first))


def opencv_decode(data: bytes, mode: str) -> Any:
    buffer = np.frombuffer(data, np.uint8)
    if mode == "animation":
        decoded, frames = cv2.imdecodemulti(buffer, cv2.IMREAD_UNCHANGED)
        return nans_as_zero(frames[-1]) if decoded else None
    pixels = cv2.imdecode(buffer, getattr(cv2, "IMREAD_" + mode.upper()))
    return None if pixels is None else nans_as_zero(swap_red_and_blue(pixels))


def opencv_read(source: str | io.BytesIO, flags: int) -> Any:
    if isinstance(source, str):
        return cv2.imread(source, flags)
    return cv2.imdecode(np.frombuffer(source.getvalue(), np.uint8), flags)


def torchvision_decode(data: bytes, mode: str) -> Any:
    codecs = torchvision.io.image
    kind = {b"\x89P": "png", b"\xff\xd8": "jpeg", b"GI": "gif", b"RI": "webp"}.get(data[:2])
    decode = getattr(codecs, f"decode_{kind}", None)
    if decode is None:  # GIF came in 0.19, and WebP in 0.20
        return None
    encoded = torch.from_numpy(np.frombuffer(data, np.uint8).copy())
    if mode == "unchanged" or kind == "gif" or (kind, mode) == ("webp", "oriented"):
        pixels = decode(encoded)
    elif mode == "oriented":
        pixels = decode(encoded, apply_exif_orientation=True)
    else:
        pixels = decode(encoded, codecs.ImageReadMode[mode])
    return frames_in_a_column(pixels.numpy())


def torchcodec_decode(data: bytes, mode: str) -> Any:
    if mode == "metadata":
        found = torchcodec.decoders.get_image_metadata(data)
        return np.array([found.height, found.width, found.num_channels])
    pixels = torchcodec.decoders.decode_image(data, mode=mode, output_dtype="auto")
    return frames_in_a_column(pixels.numpy())


def frames_in_a_column(pixels: Any) -> Any:
    """Channels go last, and an animation's frames one below the other, so that all are checked."""
    pixels = np.moveaxis(pixels, -3, -1)
    return np.concatenate(pixels) if pixels.ndim == 4 else pixels


def nans_as_zero(pixels: Any) -> Any:
    """A TIFF may hold NaN, which would make two equal results compare as different."""
    return np.nan_to_num(pixels) if pixels.dtype.kind == "f" else pixels
