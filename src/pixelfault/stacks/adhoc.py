"""A stack made from requirements, as `--with` asks for: the user names no Python."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pixelfault.errors import BuildError, SetupError
from pixelfault.files import write_text
from pixelfault.paths import cache_dir
from pixelfault.stacks.cache import shared_downloads
from pixelfault.stacks.libraries import (
    exact_version,
    library_of,
    modules_to_preload,
    parse_requirement,
    satisfied,
)
from pixelfault.stacks.locking import pin_wheels
from pixelfault.stacks.named import load_stack
from pixelfault.stacks.stack import Stack, digest
from pixelfault.stacks.tools import Tools, chosen_index
from pixelfault.terminal import Progress, say
from pixelfault.units import GIB, MIB

FORMAT = 1
_NEVER_IMPORTED = ("triton",)
_FFCV_RECIPE = "ffcv-0.0.3"  # its libraries compile every ffcv release
_GRACE = timedelta(days=2)  # torch and torchvision are uploaded hours apart, in either order


def resolve(
    requirements: Sequence[str], companions: Sequence[str] = (), progress: Progress = say
) -> Stack:
    """Pin `requirements`, and those `companions` (a script's dependencies) that they leave open.

    `python==3.8` among them chooses the interpreter. With an exact pin, everything else is taken
    as of that release's date, which is what makes old releases install and import.
    """
    asked = [parse_requirement(text) for text in requirements]
    named = {library_of(requirement.name) for requirement in asked}
    asked += [
        one for one in map(parse_requirement, companions) if library_of(one.name) not in named
    ]
    python = next((exact_version(one) for one in asked if one.name.lower() == "python"), None)
    packages = [one for one in asked if one.name.lower() != "python"]
    if ffcv := next((one for one in packages if library_of(one.name) == "ffcv"), None):
        return _compiled_ffcv(ffcv, packages)

    anchored = any(map(exact_version, packages))
    key = digest(FORMAT, sorted(map(str, packages)), python, chosen_index())
    memo = cache_dir() / "resolutions" / f"{key}.json"
    if anchored and memo.exists():
        python, pins = json.loads(memo.read_bytes())
    else:
        python, pins = _pin(packages, python, progress)
        write_text(memo, json.dumps([python, pins]))
    return _stack(packages, python, pins)


def _stack(packages: list[Requirement], python: str, pins: list[str]) -> Stack:
    by_name = {canonicalize_name(pin.partition("==")[0]): pin for pin in pins}
    chosen = [by_name[name] for one in packages if (name := canonicalize_name(one.name)) in by_name]
    # Repeating the request as it was made resolves to the same pins, if it has an exact one.
    request = list(map(str, packages)) if any(map(exact_version, packages)) else chosen
    size = 200 * MIB
    if "torch" in by_name:
        size = 6 * GIB if any(name.startswith("nvidia-") for name in by_name) else 2 * GIB
    return Stack(
        name=chosen[0].replace("==", "-") if chosen else f"bare-{python}",
        python=python,
        size=size,
        selector=tuple(word for one in [*request, f"python=={python}"] for word in ("--with", one)),
        wheels=tuple(pins),
        imports=modules_to_preload(one.name for one in packages),
    )


def _pin(packages: list[Requirement], python: str | None, say: Progress) -> tuple[str, list[str]]:
    from pixelfault.stacks.index import PYTHONS, releases  # slow to import

    if python and python not in PYTHONS:
        raise SetupError(f"There is no python=={python}. Choose one of {', '.join(PYTHONS)}.")
    pythons = [python] if python else list(PYTHONS)
    dates = []
    for package in filter(exact_version, packages):
        try:
            found = [one for one in releases(package.name) if one.version in package.specifier]
        except SetupError as error:
            raise BuildError(str(error)) from None
        pythons = [one for one in pythons if any(one in release.pythons for release in found)]
        if not pythons:
            problem = "has no wheel that fits the other requirements" if found else "does not exist"
            raise BuildError(f"{package} {problem}. Choose another release.")
        dates += [release.uploaded for release in found if release.uploaded]

    label = " ".join(map(str, packages))
    say(f"{label}: resolving")
    tools = Tools(label, shared_downloads(), say)
    wanted = list(map(str, packages))
    if any(library_of(one.name).startswith("torch") for one in packages):
        wanted += ["numpy", "setuptools"]  # some releases import these and do not declare them
    failures: list[BuildError] = []
    # A companion may be younger than the release, so the date is given up before the search is.
    for as_of in [(max(dates) + _GRACE).isoformat(), None] if dates else [None]:
        if failures:
            say(f"{label}: nothing fits as of its date; trying later releases")
        for candidate in pythons:
            try:
                return candidate, pin_wheels(tools, wanted, candidate, as_of, _NEVER_IMPORTED)
            except BuildError as error:
                failures.append(error)
    raise BuildError(f"Cannot resolve {label}:\n{failures[0]}\nCheck the names and versions.")


def _compiled_ffcv(ffcv: Requirement, packages: list[Requirement]) -> Stack:
    """ffcv has no wheels, so a release is compiled against a named stack's libraries."""
    recipe = load_stack(_FFCV_RECIPE)
    version = exact_version(ffcv) or load_stack("ffcv").versions["ffcv"]
    versions = {**recipe.versions, "ffcv": version}
    for package in packages:
        if not satisfied(package, versions):
            raise BuildError(
                f"ffcv is compiled against stack {_FFCV_RECIPE}, which does not give {package}. "
                "Build your own environment and pass it with --python."
            )
    stack = replace(
        recipe,
        name=f"ffcv-{version}",
        source=(f"ffcv=={version}",),
        selector=("--with", f"ffcv=={version}"),
        named=False,
    )
    return recipe if stack.source == recipe.source else stack
