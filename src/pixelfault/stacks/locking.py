"""Pinning: from requirements to exact names and versions, never download addresses."""

import sys
from collections.abc import Sequence

from pixelfault.stacks.cache import shared_downloads
from pixelfault.stacks.named import Definition
from pixelfault.stacks.tools import Tools
from pixelfault.terminal import Progress, say


def pin_wheels(
    tools: Tools,
    requirements: Sequence[str],
    python: str,
    as_of: str | None = None,
    without: Sequence[str] = (),
    oldest: bool = False,
) -> list[str]:
    """Resolve for a Python that need not be installed, among wheels uploaded before `as_of`."""
    arguments = ["pip", "compile", "-", "--no-header", "--no-annotate", "--only-binary=:all:"]
    # A full path: uv trips over pyenv's shims.
    # A stack has its Python's last patch release, and uv would assume the first.
    arguments += ["--python", sys.executable, "--python-version", f"{python}.99"]
    arguments += [f"--no-emit-package={package}" for package in without]
    if oldest:
        arguments.append("--resolution=lowest")
    if as_of:
        arguments.append(f"--exclude-newer={as_of}")
    lines = tools.uv("", arguments, stdin="\n".join(requirements)).splitlines()
    return [line.strip() for line in lines if line.strip() and not line.startswith("#")]


def lock(definition: Definition, progress: Progress = say) -> None:
    wanted = definition.wanted
    tools = Tools(wanted.name, shared_downloads(), progress)
    conda = tools.conda("solving", [f"python {wanted.python}.* *cp*", *wanted.conda])
    wheels = pin_wheels(tools, wanted.wheels, wanted.python, definition.as_of, definition.without)
    definition.write_lock(conda, wheels)
