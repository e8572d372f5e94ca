"""Write a small PNG of whatever part of a file decodes, for the report."""

SIDE = 96


def main(source: str, target: str) -> None:
    from PIL import Image, ImageFile

    ImageFile.LOAD_TRUNCATED_IMAGES = True
    with Image.open(source) as image:
        image.draft("RGB", (SIDE, SIDE))
        small = image.convert("RGBA")
    small.thumbnail((SIDE, SIDE))
    small.info.clear()
    small.save(target, "PNG")
