"""`pixelfault bisect`."""

from typing import Annotated

import typer

from pixelfault.cli import options
from pixelfault.cli.output import drawn_progress, print_json, print_text
from pixelfault.terminal import say


def register(app: typer.Typer) -> None:
    app.command("bisect")(bisect)


def bisect(
    name: Annotated[str, typer.Argument(metavar="CASE|SCRIPT")],
    package: Annotated[
        str, typer.Option("--package", metavar="NAME", help="The package, as pip names it.")
    ],
    oldest: Annotated[
        str | None, typer.Option("--from", metavar="V", help="The oldest release to consider.")
    ] = None,
    newest: Annotated[
        str | None, typer.Option("--to", metavar="V", help="The newest release to consider.")
    ] = None,
    requirements: options.WithOption = None,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Test every release, however heavy.")
    ] = False,
    repeat: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="For a flaky bug: run each release N times or more."),
    ] = None,
    prereleases: Annotated[bool, typer.Option("--pre", help="Include pre-releases.")] = False,
    yanked: Annotated[bool, typer.Option("--yanked", help="Include yanked releases.")] = False,
    timeout: options.TimeoutOption = None,
    memory: options.MemoryOption = None,
    cold: Annotated[
        bool, typer.Option("--cold", help="Start a new interpreter for every run.")
    ] = False,
    disk_budget: Annotated[
        str, typer.Option(metavar="SIZE", help="The most disk that heavy environments may keep.")
    ] = "20G",
    artifacts: options.ArtifactsOption = options.DEFAULT_ARTIFACTS,
    as_json: options.JsonOption = False,
) -> None:
    """Say which releases of a package a case or script fails on."""
    from pixelfault import api

    with drawn_progress() as progress:
        releases = api.bisect(
            name,
            package,
            oldest=oldest,
            newest=newest,
            requirements=requirements,
            sweep=sweep,
            repeat=repeat,
            prereleases=prereleases,
            yanked=yanked,
            timeout=timeout,
            memory=memory,
            cold=cold,
            disk_budget=disk_budget,
            artifacts=artifacts,
            progress=progress,
        )
    (say if as_json else print_text)(releases.text)
    for release in releases if as_json else ():
        print_json(release)
    raise typer.Exit(0 if releases.passed else 1)
