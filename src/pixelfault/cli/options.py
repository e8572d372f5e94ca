"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated

import typer

from pixelfault.errors import SetupError
from pixelfault.units import parse_size

DEFAULT_ARTIFACTS = Path("artifacts")


def _seconds(text: str) -> float:
    try:
        if 0 < (seconds := float(text)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise SetupError(f"{text!r} is not a time. Give a number of seconds above 0, such as 30.")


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
    typer.Option("--artifacts", metavar="DIR", file_okay=False, help="Where failures are kept."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
