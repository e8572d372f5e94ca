"""Write a small PNG of whatever part of a file decodes, for the report."""

import json

from .samples.opening import opened

SIDE = 96


def main(source: str, target: str) -> None:
    """The source is a path, or a staged sample's handle as JSON."""
    from PIL import Image, ImageFile

    ImageFile.LOAD_TRUNCATED_IMAGES = True
    handle = json.loads(source) if source.startswith(('"', "{")) else source
    with opened(handle) as path, Image.open(path) as image:
        image.draft("RGB", (SIDE, SIDE))
        small = image.convert("RGBA")
    small.thumbnail((SIDE, SIDE))
    small.info.clear()
    small.save(target, "PNG")
