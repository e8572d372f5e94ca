"""`pixelfault compare`."""

from pathlib import Path
from typing import Annotated

import typer

from pixelfault.cli import options
from pixelfault.cli.output import drawn_progress, print_json, print_text
from pixelfault.libraries import LOADERS
from pixelfault.terminal import say


def register(app: typer.Typer) -> None:
    app.command("compare")(compare)


def compare(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH ...", help="A folder, a container, a list, or one image."),
    ],
    stack: options.StackOption = None,
    python: options.PythonOption = None,
    requirements: options.WithOption = None,
    loader: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help=f"{', '.join(LOADERS)} or FILE.py:FUNCTION. Default: pillow."
        ),
    ] = None,
    to_loader: Annotated[
        str | None, typer.Option(metavar="NAME", help="The second side's loader, if it differs.")
    ] = None,
    to_stack: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run the second side in this stack.")
    ] = None,
    to_python: Annotated[
        str | None, typer.Option(metavar="PATH", help="Run it with this interpreter.")
    ] = None,
    to_requirements: Annotated[
        list[str] | None,
        typer.Option("--to-with", metavar="REQUIREMENT", help="Install this for it; repeatable."),
    ] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Count rounding between JPEG decoders as a change.")
    ] = False,
    extensions: Annotated[
        str | None, typer.Option(metavar="EXT[,EXT]", help="Read these, not the usual images.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="A table's column of images or paths.")
    ] = None,
    containers: Annotated[
        bool, typer.Option("--containers", help="Open containers that lie beside loose images.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=1024, help="Default: one a core, to 16.")
    ] = None,
    timeout: options.TimeoutOption = None,
    memory: options.MemoryOption = None,
    artifacts: Annotated[
        Path | None,
        typer.Option(metavar="DIR", file_okay=False, help="Where compare.json is kept."),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Say whether the pixels change between two loaders, or two environments."""
    from pixelfault import api

    with drawn_progress() as progress:
        results = api.compare(
            *paths,
            stack=stack,
            python=python,
            requirements=requirements,
            loader=loader,
            to_loader=to_loader,
            to_stack=to_stack,
            to_python=to_python,
            to_requirements=to_requirements,
            exact=exact,
            extensions=extensions,
            column=column,
            containers=containers,
            jobs=jobs,
            timeout=timeout,
            memory=memory,
            artifacts=artifacts,
            progress=progress,
            on_result=print_json if as_json else None,
        )
    (say if as_json else print_text)(results.text)
    raise typer.Exit(0 if results.passed else 1)
