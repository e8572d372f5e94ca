"""What the driver knows of each built-in loader, in one table."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from pixelfault.scan.damage import extensions_of_content


@dataclass(frozen=True)
class BuiltIn:
    function: str
    """The function of `_pixelfault_scan.builtin` that opens it in the target interpreter."""
    packages: tuple[str, ...]
    """What `--with` must install."""
    variables: tuple[str, ...]
    """How the names start of the environment variables that change its decoding."""
    refusal: str
    """Its words for a format that it does not know."""
    formats: str
    """The extensions that every release claims."""
    added: Mapping[tuple[int, int], str] = field(default_factory=dict)
    """The extensions that it has claimed since a release."""

    def claimed(self, version: str) -> set[str]:
        release = tuple(map(int, re.findall(r"\d+", version)[:2]))
        later = [names for since, names in self.added.items() if release >= since]
        return {f".{name}" for names in (self.formats, *later) for name in names.split()}


_JPEG_AND_PNG = "jpg jpeg jpe jfif mpo png apng"
_CLASSIC = f"{_JPEG_AND_PNG} bmp dib tif tiff webp jp2 pbm pgm ppm pnm ras"
LOADERS = {
    "pillow": BuiltIn(
        function="pillow",
        packages=("pillow",),
        variables=("PILLOW_", "JSIMD_", "JPEGMEM", "OPJ_", "LIBTIFF_"),
        refusal="cannot identify image file",
        formats=f"{_CLASSIC} gif j2k jpc jpf jpx tga ico cur icns pcx dcx dds psd sgi xbm xpm",
        added={(9, 5): "qoi", (10, 3): "pfm", (11, 3): "avif avifs"},
    ),
    "opencv": BuiltIn(
        function="opencv",
        packages=("opencv-python-headless",),
        variables=("OPENCV_", "JSIMD_", "JPEGMEM", "OPJ_", "LIBTIFF_"),
        refusal="OpenEXR codec is disabled",
        formats=f"{_CLASSIC} hdr pic pfm sr",
        added={(4, 12): "gif avif"},
    ),
    "torchvision": BuiltIn(
        function="torchvision",
        packages=("torchvision",),
        variables=("TORCHVISION_", "TORCH_", "JSIMD_", "JPEGMEM"),
        refusal="Unsupported image file",
        formats=_JPEG_AND_PNG,
        added={(0, 19): "gif", (0, 20): "webp"},
    ),
    "torchcodec": BuiltIn(
        function="torchcodec",
        packages=("torchcodec", "torch"),
        variables=("TORCHCODEC_", "TORCH_", "JSIMD_", "JPEGMEM"),
        refusal="Unsupported or unrecognized image format",
        formats=f"{_JPEG_AND_PNG} webp gif avif heic heif",
    ),
}


def library_variables(built_in: str | None) -> dict[str, str]:
    """Return those that are set. The user's own code (None) may call any of the libraries."""
    loaders = [LOADERS[built_in]] if built_in else LOADERS.values()
    prefixes = tuple(prefix for loader in loaders for prefix in loader.variables)
    return {name: value for name, value in sorted(os.environ.items()) if name.startswith(prefixes)}


def never_claimed(built_in: str | None, versions: Mapping[str, str], path: str, error: str) -> bool:
    """Say whether a refused file is, by name and by content, of a format foreign to the library.

    The user's own code (None) is known only by the library whose refusal it passes on.
    """
    library = built_in or next((name for name in LOADERS if LOADERS[name].refusal in error), None)
    extension = os.path.splitext(path)[1].lower()
    if library is None or not re.fullmatch(r"\.[a-z][a-z\d]*", extension):
        return False
    claimed = LOADERS[library].claimed(versions.get(library, ""))
    return extension not in claimed and claimed.isdisjoint(extensions_of_content(path))
