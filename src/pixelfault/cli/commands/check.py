"""`pixelfault check`."""

from typing import TYPE_CHECKING, Annotated

import typer

from pixelfault.cli import options
from pixelfault.cli.output import drawn_progress, print_json, print_text

if TYPE_CHECKING:
    from pixelfault.check.trial import CheckResult
    from pixelfault.results import Results


def register(app: typer.Typer) -> None:
    app.command("check")(check)


def check(
    stack: options.StackOption = None,
    python: options.PythonOption = None,
    requirements: options.WithOption = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="CASE", help="Accept this case, group, glob or import; repeatable."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also run the heavy and the slow cases.")
    ] = False,
    artifacts: options.ArtifactsOption = options.DEFAULT_ARTIFACTS,
    as_json: options.JsonOption = False,
) -> None:
    """Say which known bugs are live in your environment, and what avoids them."""
    from pixelfault import api
    from pixelfault.check.checking import NoCleanResultError

    try:
        with drawn_progress() as progress:
            results = api.check(
                stack=stack,
                python=python,
                requirements=requirements,
                ignore=ignore,
                everything=everything,
                artifacts=artifacts,
                progress=progress,
            )
    except NoCleanResultError as error:
        _print(error.results, as_json)
        raise
    _print(results, as_json)
    raise typer.Exit(0 if results.passed else 1)


def _print(results: "Results[CheckResult]", as_json: bool) -> None:
    if as_json:
        for result in results:
            print_json(result)
    else:
        print_text(results.text)
