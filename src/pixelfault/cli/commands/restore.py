"""`pixelfault restore`."""

from pathlib import Path
from typing import Annotated

import typer

from pixelfault.cli.output import print_text


def register(app: typer.Typer) -> None:
    app.command("restore")(restore)


def restore(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder that `scan --quarantine` was given.")
    ],
) -> None:
    """Move quarantined files back. Exits 1 if any is left."""
    from pixelfault.scan import quarantine

    tally = quarantine.restore(folder)
    left = f", and left {tally.left:,}" if tally.left else ""
    print_text(f"Restored {tally.moved:,}{left}")
    raise typer.Exit(1 if tally.left else 0)
