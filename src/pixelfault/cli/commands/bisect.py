"""`pixelfault bisect`."""

from typing import Annotated

import typer

from pixelfault.cli import options
from pixelfault.cli.output import print_json, print_text
from pixelfault.terminal import say
from pixelfault.units import parse_size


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
    from pixelfault.bisect import bisection, records, wording
    from pixelfault.bisect.needs import read_needs
    from pixelfault.bisect.plan import make_plan
    from pixelfault.bisect.ranges import is_answer, ranges_of
    from pixelfault.bisect.request import Request, package_name, repeats_for
    from pixelfault.cases.corpus import find_case
    from pixelfault.runner.judge import Settings
    from pixelfault.stacks.requirements import parse_requirement

    case = find_case(name)
    request = Request(
        case=case,
        needs=read_needs(case.path),
        package=package_name(package),
        extras=tuple(map(parse_requirement, requirements or ())),
        oldest=oldest,
        newest=newest,
        prereleases=prereleases,
        yanked=yanked,
        sweep=sweep,
        # Native frames cost seconds for each crash; the command that repeats one reads them.
        settings=Settings(timeout, memory, repeat or repeats_for(case), cold=cold, native=False),
        disk_budget=parse_size(disk_budget),
        artifacts=artifacts,
    )
    steps = make_plan(request)
    records.check_writable(artifacts)
    ranges = ranges_of(bisection.bisect(request, steps, say))
    releases = records.release_records(request, ranges)
    say(f"summary: {records.save_summary(request, ranges, releases)}")
    parts = [
        wording.table(ranges),
        "\n".join(wording.notes(request, ranges)),
        wording.conclusion(request, ranges),
    ]
    (say if as_json else print_text)("\n\n".join(filter(None, parts)))
    for release in releases if as_json else ():
        print_json(release)
    raise typer.Exit(0 if is_answer(ranges) else 1)
