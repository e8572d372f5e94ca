"""`pixelfault watch`."""

from typing import Annotated

import typer

from pixelfault.cli import options
from pixelfault.errors import SetupError


def register(app: typer.Typer) -> None:
    # Options after the command's name are the command's, with or without `--`.
    app.command("watch", context_settings={"allow_interspersed_args": False})(watch)


def watch(
    command: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND ...", help="Such as: python train.py")
    ],
    artifacts: options.ArtifactsOption = options.DEFAULT_ARTIFACTS,
    hang_after: Annotated[
        float,
        typer.Option(
            metavar="SECONDS",
            help="Report a sample or worker that makes no progress for so long.",
        ),
    ] = 600,
    kill_on_hang: Annotated[
        bool, typer.Option("--kill-on-hang", help="Then end the run, with exit status 124.")
    ] = False,
    capture: Annotated[
        bool, typer.Option("--capture", help="Keep the arguments of the library call that dies.")
    ] = False,
) -> None:
    """Run a command unchanged, and say why it died or hung.

    `kill -s RTMIN+8 PID`, with the pid of `pixelfault watch`, asks at any time where every Python
    process below it is, and lets them run on.
    """
    from pixelfault.watch import relay, session

    if not hang_after > 0:
        raise SetupError(f"--hang-after is {hang_after:g}. Give a number of seconds above 0.")

    def read(dumps: str) -> session.Reading:
        # Only now: a healthy run does not pay for reading the corpus.
        from pixelfault.cases.corpus import load_corpus
        from pixelfault.diagnosis.explanation import explain
        from pixelfault.diagnosis.matching import Confidence

        matches = explain(dumps, load_corpus()).matches
        cases = [match.case for match in matches if match.confidence > Confidence.WEAK]
        advice = [f"{case.name}: {case.workaround}" for case in cases[:2] if case.workaround]
        return session.Reading("\n".join(advice), bool(cases), tuple(case.name for case in cases))

    relay.end_as(session.watch(command, artifacts, read, hang_after, kill_on_hang, capture))
