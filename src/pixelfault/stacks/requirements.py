"""Requirements, and whether the versions of a stack or an environment meet them."""

import functools
from collections.abc import Mapping

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from pixelfault.errors import SetupError
from pixelfault.libraries import library_of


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
