"""Whether an environment holds what its stack pins. Two folder listings tell, so every use asks."""

import os
from pathlib import Path

from packaging.utils import canonicalize_name, canonicalize_version

from pixelfault.stacks.stack import Stack


def differences(stack: Stack, prefix: Path) -> list[str]:
    installed = {}
    for entry in _listing(prefix / "lib" / f"python{stack.python}" / "site-packages"):
        if entry.endswith(".dist-info"):
            name, _, version = entry.removesuffix(".dist-info").rpartition("-")
            installed[canonicalize_name(name)] = version
    found = []
    for pin in stack.wheels + stack.compiled:
        name, exact, wanted = pin.partition("==")
        version = installed.get(canonicalize_name(name), "none")
        if exact and canonicalize_version(version) != canonicalize_version(wanted):
            found.append(f"{pin} was asked for, and {version} is installed")
    records = set(_listing(prefix / "conda-meta"))
    for pin in stack.conda:
        match pin.split():
            case [name, version, build] if version.startswith("==") and "*" not in build:
                if f"{name}-{version[2:]}-{build}.json" not in records:
                    found.append(f"{pin} was asked for, and is not installed")
    return found


def _listing(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
