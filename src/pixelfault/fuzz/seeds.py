"""The valid files that all mutation starts from."""

import functools

from pixelfault.paths import data_dir


@functools.cache
def seeds(kind: str) -> tuple[bytes, ...]:
    """A plain 8-bit RGB file comes first, since that is where shrinking leads."""
    paths = sorted((data_dir("corpus") / "seeds" / kind).glob(f"*.{kind}"))
    paths.sort(key=lambda path: path.stem not in ("rgb-8", "baseline-444"))
    return tuple(path.read_bytes() for path in paths)
