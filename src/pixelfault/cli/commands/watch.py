"""`pixelfault watch`."""

from typing import Annotated

import typer

from pixelfault.cli import options


def register(app: typer.Typer) -> None:
    # Options after the command's name are the command's, with or without `--`.
    app.command("watch", context_settings={"allow_interspersed_args": False})(watch)


def watch(
    command: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND ...", help="Such as: python train.py")
    ],
    artifacts: options.ArtifactsOption = options.DEFAULT_ARTIFACTS,
) -> None:
    """Run a command unchanged, and say where it died.

    If it hangs, `kill -s RTMIN+8 PID`, with the pid of `pixelfault watch`, dumps every Python
    process below it and lets them run on.
    """
    from pixelfault.watch import relay, session

    def read(dumps: str) -> session.Reading:
        # Only now: a healthy run does not pay for reading the corpus.
        from pixelfault.cases.corpus import load_corpus
        from pixelfault.explain.explanation import explain
        from pixelfault.explain.wording import describe

        explanation = explain(dumps, load_corpus())
        notable = bool(explanation.matches) or explanation.shows_crash
        return session.Reading(describe(explanation, with_lines=False), notable)

    relay.end_as(session.watch(command, artifacts, read))
