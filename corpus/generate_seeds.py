"""Write the fuzzers' seeds, all of them valid files: `python -m corpus.generate_seeds [FOLDER]`.

PNGs come from the project's own writer, since Pillow cannot write every kind. The rest need Pillow.
"""

from __future__ import annotations

import io
import sys
from pathlib import Path
from random import Random
from typing import Any, Iterator

from PIL import Image

from fuzzers.formats import jpeg, png

COLOUR_NAMES = {0: "gray", 2: "rgb", 3: "palette", 4: "gray-alpha", 6: "rgba"}
SIDE = 32


def png_seeds() -> Iterator[tuple[str, bytes]]:
    for colour, depth in png.KINDS:
        for interlace in (0, 1):
            name = f"{COLOUR_NAMES[colour]}-{depth}{'-interlaced' * interlace}"
            header = png.Header(19, 13, depth, colour, interlace=interlace)
            yield f"{name}.png", png.dump(png.still(Random(name), header))
    for colour, with_cover in ((png.RGBA, False), (png.RGB, True), (png.PALETTE, False)):
        name = f"animated-{COLOUR_NAMES[colour]}{'-with-cover' * with_cover}"
        header = png.Header(12, 9, 8, colour)
        yield f"{name}.png", png.dump(png.animated(Random(name), header, 3, with_cover))


def saved(kind: str, mode: str = "RGB", **options: Any) -> bytes:
    picture = Image.frombytes("RGB", (4, 4), bytes(Random(1).choices(range(256), k=48)))
    file = io.BytesIO()
    picture.resize((SIDE, SIDE)).convert(mode).save(file, kind, **options)
    return file.getvalue()


def resampled(data: bytes, sampling: int) -> bytes:
    """Pillow cannot write 4:4:0 or 4:1:1, but they have as many blocks as 4:2:2 and 4:2:0."""
    segments = jpeg.parse(data)
    for at, (marker, body, _) in enumerate(segments):
        if marker in jpeg.FRAMES:
            segments[at] = jpeg.Segment(marker, body[:7] + bytes([sampling]) + body[8:])
    return jpeg.dump(segments)


def jpeg_seeds() -> Iterator[tuple[str, bytes]]:
    for progressive in (False, True):
        coding = "progressive" if progressive else "baseline"
        options: dict[str, Any] = {"progressive": progressive, "optimize": True}
        for sampling in ("4:4:4", "4:2:2", "4:2:0"):
            name = f"{coding}-{sampling.replace(':', '')}.jpeg"
            yield name, saved("JPEG", subsampling=sampling, **options)
        yield f"{coding}-gray.jpeg", saved("JPEG", "L", **options)
        yield f"{coding}-cmyk.jpeg", saved("JPEG", "CMYK", **options)
    yield "baseline-440.jpeg", resampled(saved("JPEG", subsampling="4:2:2"), 0x12)
    yield "baseline-411.jpeg", resampled(saved("JPEG", subsampling="4:2:0"), 0x41)
    yield "baseline-restarts.jpeg", saved("JPEG", restart_marker_blocks=1)
    yield "baseline-rgb.jpeg", saved("JPEG", keep_rgb=True)


def main(folder: Path) -> None:
    others = [(f"plain.{kind}", saved(kind)) for kind in ("gif", "webp", "avif")]
    for name, data in [*png_seeds(), *jpeg_seeds(), *others]:
        path = folder / name.rpartition(".")[2] / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "seeds")
