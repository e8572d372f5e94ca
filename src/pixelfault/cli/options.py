"""Options that several commands share."""

import math
import os
from pathlib import Path
from typing import Annotated

import typer

from pixelfault.errors import SetupError
from pixelfault.paths import cache_dir
from pixelfault.units import parse_size

DEFAULT_ARTIFACTS = Path("artifacts")


def _seconds(text: str) -> float:
    try:
        if 0 < (seconds := float(text)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise SetupError(f"{text!r} is not a time. Give a number of seconds above 0, such as 30.")


def _writable(folder: Path) -> Path:
    """In a read-only working folder, as in many containers, the default moves to the cache."""
    if folder == DEFAULT_ARTIFACTS and not os.access(folder if folder.exists() else ".", os.W_OK):
        return cache_dir() / "artifacts"
    return folder


StackOption = Annotated[
    str | None, typer.Option("--stack", metavar="NAME", help="Run in this named stack.")
]
PythonOption = Annotated[
    str | None, typer.Option("--python", metavar="PATH", help="Run with this interpreter.")
]
WithOption = Annotated[
    list[str] | None,
    typer.Option("--with", metavar="REQUIREMENT", help="Install this; repeatable."),
]
TimeoutOption = Annotated[
    float | None,
    typer.Option("--timeout", metavar="S", parser=_seconds, help="Call it a hang after S seconds."),
]
MemoryOption = Annotated[
    int | None,
    typer.Option("--memory", metavar="SIZE", parser=parse_size, help="Memory limit: 500M, 4G."),
]
ArtifactsOption = Annotated[
    Path,
    typer.Option(
        "--artifacts",
        metavar="DIR",
        file_okay=False,
        callback=_writable,
        help="Where failures are kept.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
