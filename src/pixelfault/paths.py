"""Where the shipped data, the user's cache and the artifacts are."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
DEFAULT_ARTIFACTS = Path("artifacts")


def data_dir(name: str) -> Path:
    """`repro`, `corpus` or `fuzzers`: inside the wheel, or at the top of a checkout."""
    shipped = PACKAGE / "data"
    return (shipped if shipped.is_dir() else PACKAGE.parents[1]) / name


def cache_dir() -> Path:
    import platformdirs

    chosen = os.environ.get("PIXELFAULT_CACHE") or platformdirs.user_cache_dir("pixelfault")
    return Path(chosen).expanduser().resolve()


def artifacts_dir(chosen: str | os.PathLike[str]) -> Path:
    """In a read-only working folder, as in many containers, the default moves to the cache."""
    folder = Path(chosen)
    if folder == DEFAULT_ARTIFACTS and not os.access(folder if folder.exists() else ".", os.W_OK):
        return cache_dir() / "artifacts"
    return folder
