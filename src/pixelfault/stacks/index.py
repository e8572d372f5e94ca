"""What the package index says about a package's releases."""

import functools
import platform
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

import pypi_simple
import requests
from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from pixelfault.errors import SetupError
from pixelfault.stacks.tools import chosen_index

# In order of preference: the first two have wheels for nearly every release of interest.
PYTHONS = ("3.11", "3.8", "3.10", "3.9", "3.12", "3.13", "3.14", "3.7")
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Release:
    version: Version
    pythons: tuple[str, ...]
    """Those of `PYTHONS` that have a wheel for this machine."""
    uploaded: datetime | None
    """When its last such wheel appeared, or else its last file."""
    yanked: bool
    size: int = 0
    """Of its largest such wheel, in bytes, if the index tells."""


@functools.cache
def releases(package: str) -> tuple[Release, ...]:
    """Oldest version first: OpenCV 5.0 came out before 4.14."""
    endpoint = chosen_index() or pypi_simple.PYPI_SIMPLE_ENDPOINT
    try:
        with pypi_simple.PyPISimple(endpoint) as client:
            page = client.get_project_page(package, timeout=_TIMEOUT_SECONDS)
    except pypi_simple.NoSuchProjectError:
        raise SetupError(
            f"The package index has no package {package!r}. Use the name that pip installs."
        ) from None
    except (requests.RequestException, ValueError) as error:
        raise SetupError(
            f"Cannot reach the package index to list {package} ({type(error).__name__}). "
            "Check the network, and UV_DEFAULT_INDEX or PIP_INDEX_URL if you have set one."
        ) from None
    files = defaultdict(list)
    for file in page.packages:
        try:
            files[Version(file.version or "")].append(file)
        except InvalidVersion:
            continue
    return tuple(_release(version, files[version]) for version in sorted(files))


def _release(version: Version, files: list[pypi_simple.DistributionPackage]) -> Release:
    usable = {file.filename: pythons for file in files if (pythons := _pythons(file))}
    relevant = [file for file in files if file.filename in usable] or files
    return Release(
        version=version,
        pythons=tuple(one for one in PYTHONS if any(one in found for found in usable.values())),
        uploaded=max((file.upload_time for file in relevant if file.upload_time), default=None),
        yanked=all(file.is_yanked for file in relevant),
        size=max((file.size or 0 for file in files if file.filename in usable), default=0),
    )


def _pythons(file: pypi_simple.DistributionPackage) -> list[str]:
    if platform.machine() not in file.filename and "-any." not in file.filename:
        return []
    try:
        offered = parse_wheel_filename(file.filename)[3]
        supported = SpecifierSet(file.requires_python or "")
    except (InvalidWheelFilename, InvalidSpecifier):
        return []
    return [one for one in PYTHONS if offered & _tags(one) and f"{one}.99" in supported]


@functools.cache
def _tags(python: str) -> frozenset[tags.Tag]:
    version = tuple(map(int, python.split(".")))
    abi = "cp" + python.replace(".", "") + ("m" if version < (3, 8) else "")
    return frozenset([*tags.cpython_tags(version, [abi]), *tags.compatible_tags(version)])
