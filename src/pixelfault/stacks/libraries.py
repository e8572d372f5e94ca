"""The libraries under test: their names, their versions and what importing them loads."""

import functools
from collections.abc import Iterable, Mapping

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from pixelfault.errors import SetupError

_ALIASES = {
    "opencv-python": "opencv",
    "opencv-python-headless": "opencv",
    "opencv-contrib-python": "opencv",
    "opencv-contrib-python-headless": "opencv",
    "py-opencv": "opencv",
    "pillow-simd": "pillow",
    "pytorch": "torch",
}
UNDER_TEST = ("ffcv", "torchcodec", "torchvision", "torch", "opencv", "pillow")
# In import order: each library's module, and the libraries that importing it loads as well.
_MODULES = {
    "numpy": ("numpy", ()),
    "pillow": ("PIL.Image", ()),
    "torch": ("torch", ("numpy",)),
    "opencv": ("cv2", ("numpy",)),
    "torchvision": ("torchvision", ("torch", "numpy", "pillow")),
    "torchcodec": ("torchcodec", ("torch", "numpy")),
    "ffcv": ("ffcv", ("torch", "numpy", "opencv", "pillow")),
}
TOP_LEVEL_MODULES = tuple(module.partition(".")[0] for module, _ in _MODULES.values())


def library_of(package: str) -> str:
    """One name for all the packages that provide a library: `opencv` for every OpenCV wheel."""
    name = canonicalize_name(package)
    return _ALIASES.get(name, name)


def modules_to_preload(packages: Iterable[str]) -> tuple[str, ...]:
    """The shortest list of imports that loads these packages, so that probes can be shared."""
    wanted = {library_of(package) for package in packages} & _MODULES.keys()
    implied = {other for library in wanted for other in _MODULES[library][1]}
    return tuple(module for name, (module, _) in _MODULES.items() if name in wanted - implied)


@functools.cache
def parse_requirement(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise SetupError(
            f"{text!r} is not a requirement. Write it like 'pillow' or 'pillow>=9.0,<10'."
        ) from None


def exact_version(requirement: Requirement) -> str | None:
    for clause in requirement.specifier:
        if clause.operator == "==" and "*" not in clause.version:
            return clause.version
    return None


def satisfied(requirement: Requirement, versions: Mapping[str, str]) -> bool:
    """`versions` is keyed by library. `0.14.1a0` and `2.1.0+cu118` count as their base release."""
    installed = versions.get(library_of(requirement.name))
    if installed is None or not requirement.specifier:
        return installed is not None
    try:
        return requirement.specifier.contains(Version(installed).base_version, prereleases=True)
    except InvalidVersion:
        return False
