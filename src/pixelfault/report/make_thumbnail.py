"""Runs in a probe, never in the driver: write a small PNG of whatever part of a file decodes."""

import sys

from PIL import Image, ImageFile

SIDE = 96

if __name__ == "__main__":
    ImageFile.LOAD_TRUNCATED_IMAGES = True
    with Image.open(sys.argv[1]) as image:
        image.draft("RGB", (SIDE, SIDE))
        small = image.convert("RGBA")
    small.thumbnail((SIDE, SIDE))
    small.info.clear()
    small.save(sys.argv[2], "PNG")
