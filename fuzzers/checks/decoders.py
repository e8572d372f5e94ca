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


def pillow_decode(data: bytes, mode: str) -> Any:
    image = Image.open(io.BytesIO(data))
    if mode == "draft":
        image.draft("L", (4, 4))
    first = ImageOps.exif_transpose(image)
    for frame in range(1, min(getattr(image, "n_frames", 1), 8)):
        image.seek(frame)
        image.load()
    return np.asarray(first if mode in ("unchanged", "draft") else first.convert(mode))


def opencv_decode(data: bytes, mode: str) -> Any:
    buffer = np.frombuffer(data, np.uint8)
    if mode == "animation":
        decoded, frames = cv2.imdecodemulti(buffer, cv2.IMREAD_UNCHANGED)
        return frames[-1] if decoded else None
    pixels = cv2.imdecode(buffer, getattr(cv2, "IMREAD_" + mode.upper()))
    if pixels is not None and pixels.ndim == 3 and pixels.shape[2] > 2:
        pixels[..., :3] = pixels[..., 2::-1].copy()
    return pixels


def torchvision_decode(data: bytes, mode: str) -> Any:
    codecs = torchvision.io.image
    decode = codecs.decode_png if data.startswith(b"\x89PNG") else codecs.decode_jpeg
    encoded = torch.from_numpy(np.frombuffer(data, np.uint8).copy())
    if mode == "unchanged":
        pixels = decode(encoded)
    elif mode == "oriented":
        pixels = decode(encoded, apply_exif_orientation=True)
    else:
        pixels = decode(encoded, codecs.ImageReadMode[mode])
    return pixels.numpy().transpose(1, 2, 0)


def torchcodec_decode(data: bytes, mode: str) -> Any:
    if mode == "metadata":
        found = torchcodec.decoders.get_image_metadata(data)
        return np.array([found.height, found.width, found.num_channels])
    pixels = torchcodec.decoders.decode_image(data, mode=mode, output_dtype="auto")
    return np.moveaxis((pixels[0] if pixels.ndim == 4 else pixels).numpy(), 0, -1)
