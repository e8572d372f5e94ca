"""`pixelfault scan`."""

import os
import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pixelfault.cli import options
from pixelfault.cli.output import print_text
from pixelfault.errors import SetupError
from pixelfault.libraries import LOADERS
from pixelfault.terminal import printable, say

if TYPE_CHECKING:
    from pixelfault.scan.request import Request
    from pixelfault.scan.scanning import Scan


def register(app: typer.Typer) -> None:
    app.command("scan")(scan)


def scan(
    path: Annotated[
        str | None,
        typer.Argument(metavar="PATH", help="A folder, a list of files, or one image."),
    ] = None,
    stack: options.StackOption = None,
    python: options.PythonOption = None,
    requirements: options.WithOption = None,
    loader: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help=f"{', '.join(LOADERS)} or FILE.py:FUNCTION. Default: pillow.",
        ),
    ] = None,
    dataset: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE.py:FACTORY", help="Check each index of a map-style dataset."),
    ] = None,
    channels: Annotated[
        str | None, typer.Option(metavar="N[,N]", help="The channels that the pipeline needs.")
    ] = None,
    min_size: Annotated[
        str | None, typer.Option(metavar="N|WxH", help="The smallest image that it can use.")
    ] = None,
    extensions: Annotated[
        str | None, typer.Option(metavar="EXT[,EXT]", help="Scan these, not the usual images.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=1024, help="Default: one a core, to 16.")
    ] = None,
    timeout: options.TimeoutOption = None,
    memory: options.MemoryOption = None,
    cold: Annotated[
        bool, typer.Option("--cold", help="Start a new interpreter for every batch.")
    ] = False,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Decode everything, and remember nothing.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every verdict as CSV.")
    ] = None,
    good: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a list of the files that are ok.")
    ] = None,
    quarantine: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Move failing files here.")
    ] = None,
    quarantine_warnings: Annotated[
        bool, typer.Option("--quarantine-warnings", help="Move those with a warning too.")
    ] = False,
    artifacts: Annotated[
        Path | None,
        typer.Option(metavar="DIR", file_okay=False, help="Where dumps and scan.json are kept."),
    ] = None,
    as_json: options.JsonOption = False,
    quarantine_most: Annotated[
        bool,
        typer.Option("--quarantine-most", help="Move them even if most files fail."),
    ] = False,
) -> None:
    """Find the files that a loader cannot survive."""
    from pixelfault.scan import plan
    from pixelfault.scan.listing import EXTENSIONS, absolute, parse_extensions
    from pixelfault.scan.request import Request
    from pixelfault.stacks.choice import Choice

    function, factory = _only_one("--loader", loader), _only_one("--dataset", dataset)
    if "" in (path, function, factory, channels, min_size, extensions, scheduler):
        raise SetupError("An argument is empty. Give it a value, or leave it out.")
    if function and factory:
        raise SetupError("Give only one of --loader and --dataset.")
    path = path and absolute(path)
    chosen = (
        plan.parse_dataset(factory, path) if factory else plan.parse_loader(function or "pillow")
    )
    request = Request(
        path,
        plan.Plan(
            chosen,
            plan.parse_channels(channels) if channels else (),
            plan.parse_min_size(min_size) if min_size else None,
            timeout or plan.DEFAULT_TIMEOUT,
            memory or plan.DEFAULT_MEMORY,
            cold,
            os.getcwd() if chosen.file else "/",
        ),
        Choice(stack, python, tuple(requirements or ())),
        parse_extensions(extensions) if extensions else EXTENSIONS,
        jobs=jobs,
        scheduler=scheduler,
        use_cache=not no_cache,
        artifacts=artifacts,
        csv=csv,
        good=good,
        quarantine=quarantine,
        quarantine_warnings=quarantine_warnings,
        quarantine_most=quarantine_most,
    )
    raise typer.Exit(_carry_out(request, as_json))


def _only_one(flag: str, given: list[str] | str | None) -> str | None:
    if not isinstance(given, list):
        return given
    if len(given) > 1:
        raise SetupError(f"{flag} is given {len(given)} times. Run one scan for each.")
    return next(iter(given), None)


def _carry_out(request: "Request", as_json: bool) -> int:
    from pixelfault.scan import outputs
    from pixelfault.scan.quarantine import check_folder
    from pixelfault.scan.scanning import Scan
    from pixelfault.scan.summary import save_summary, summarise, summary_text

    tell = say if as_json else print_text
    with Scan(request, options.DEFAULT_ARTIFACTS) as scan:
        scan.prepare()
        outputs.check_replaceable(scan)
        if request.quarantine and scan.listing:
            check_folder(request.quarantine, scan.listing.root)
        scan.run(
            partial(outputs.print_json_lines, scan.plan.loader) if as_json else lambda *_: None
        )
        summary = summarise(scan)
        failed = summary["causes"] or summary["unexplained"]
        if as_json:
            outputs.print_unexplained(summary)
        tell(summary_text(scan, summary))
        if request.csv:
            outputs.write_csv(scan, request.csv)
        if request.good:
            outputs.write_good(scan, request.good)
        if failed:
            tell(printable(f"Saved {save_summary(summary, scan.artifacts)}"))
        if request.quarantine:
            tell(printable(_move_aside(scan, request.quarantine, summary["root"])))
    return 1 if failed else 0


def _move_aside(scan: "Scan", folder: Path, root: str) -> str:
    from pixelfault.scan.quarantine import quarantine

    request = scan.request
    tally = quarantine(
        scan.ledger, root, folder, request.quarantine_warnings, request.quarantine_most
    )
    text = f"Moved {tally.moved:,} to {folder}"
    if tally.left:
        text += f", and left {tally.left:,}"
    if tally.moved:
        text += f". To undo: pixelfault restore {shlex.quote(str(folder))}"
    return text
