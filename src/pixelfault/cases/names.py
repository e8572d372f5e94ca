"""The shipped cases' names and files."""

import fnmatch
from pathlib import Path

from pixelfault.paths import data_dir


def case_paths() -> dict[str, Path]:
    """By name: `repro/pillow/x.py` is `pillow/x`, and `corpus/findings/y.py` is `findings/y`."""
    paths = [*data_dir("repro").glob("*/*.py"), *data_dir("corpus").glob("findings/*.py")]
    return dict(sorted((f"{path.parent.name}/{path.stem}", path) for path in paths))


def is_glob(text: str) -> bool:
    return not set("*?[").isdisjoint(text)


def holds(name: str, pattern: str) -> bool:
    """`pattern` is any part of the name, in any letter case, and may have wildcards."""
    return fnmatch.fnmatchcase(name, f"*{pattern.lower()}*")
