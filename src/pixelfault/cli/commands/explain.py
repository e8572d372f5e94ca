"""`pixelfault explain`."""

from typing import Annotated

import typer

from pixelfault.cli.options import JsonOption
from pixelfault.cli.output import print_json, print_text
from pixelfault.terminal import say


def register(app: typer.Typer) -> None:
    app.command("explain")(explain_log)


def explain_log(
    log: Annotated[str, typer.Argument(metavar="LOG|-", help="A log file, or - for stdin.")],
    as_json: JsonOption = False,
) -> None:
    """Say whether a crash log shows a known bug."""
    from pixelfault.cases.corpus import load_corpus
    from pixelfault.explain.explanation import explain
    from pixelfault.explain.log import read_log
    from pixelfault.explain.wording import describe, record_of

    explanation = explain(read_log(log), load_corpus())
    if not as_json:
        print_text(describe(explanation))
    elif not explanation.matches:
        say(describe(explanation))
    else:
        for match in explanation.matches:
            print_json(record_of(match))
    raise typer.Exit(0 if explanation.matches else 1)
