"""Where the shipped data and the user's cache are."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def data_dir(name: str) -> Path:
    """`repro`, `corpus` or `fuzzers`: inside the wheel, or at the top of a checkout."""
    shipped = PACKAGE / "data"
    return (shipped if shipped.is_dir() else PACKAGE.parents[1]) / name


def cache_dir() -> Path:
    import platformdirs

    chosen = os.environ.get("PIXELFAULT_CACHE") or platformdirs.user_cache_dir("pixelfault")
    return Path(chosen).expanduser().resolve()
