"""Image formats, by their first bytes and by their extensions."""

import re

EXTENSIONS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".gif", ".bmp", ".webp"),
    *(".tif", ".tiff", ".avif", ".heic", ".heif", ".jp2", ".jxl"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".tga", ".exr", ".hdr"),
)
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
FORMATS = [
    (rb"\xff\xd8\xff", "JPEG", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo")),
    (re.escape(PNG_SIGNATURE), "PNG", (".png", ".apng")),
    (rb"GIF8[79]a", "GIF", (".gif",)),
    (rb"(?s)RIFF....WEBP", "WebP", (".webp",)),
    (rb"(?s)BM....\x00\x00\x00\x00", "BMP", (".bmp",)),
    (rb"II[*+]\x00|MM\x00[*+]", "TIFF", (".tif", ".tiff")),
    (rb"(?s)....ftypavi[fs]", "AVIF", (".avif",)),
    (rb"(?s)....ftyphei[cx]", "HEIC", (".heic", ".heif")),
]


def extensions_of(head: bytes) -> tuple[str, ...]:
    """Return the usual extensions of the image format that starts so, if one does."""
    return next((names for pattern, _, names in FORMATS if re.match(pattern, head)), ())
