"""`pixelfault check`."""

from pathlib import Path
from typing import Annotated

import typer

from pixelfault.cli import options
from pixelfault.cli.output import print_json, print_text
from pixelfault.terminal import say


def register(app: typer.Typer) -> None:
    app.command("check")(check)


def check(
    stack: options.StackOption = None,
    python: options.PythonOption = None,
    requirements: options.WithOption = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="CASE", help="Accept this case, group or glob; repeatable."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also run the heavy and the slow cases.")
    ] = False,
    artifacts: options.ArtifactsOption = options.DEFAULT_ARTIFACTS,
    as_json: options.JsonOption = False,
) -> None:
    """Say which known bugs are live in your environment, and what avoids them."""
    from pixelfault.check import checking
    from pixelfault.check.selection import ignored_cases
    from pixelfault.check.wording import describe
    from pixelfault.stacks.choice import Choice

    ignored = ignored_cases(ignore or (), Path.cwd())
    environment = Choice(stack, python, tuple(requirements or ())).open(["numpy"])
    say(f"Checking {environment.python}")
    records = checking.check(environment, ignored, everything, artifacts)
    if as_json:
        for record in records:
            print_json(record)
    else:
        print_text(describe(records))
    raise typer.Exit(checking.exit_status(records))
