"""`pixelfault run`."""

from typing import Annotated, Any

import typer

from pixelfault.cli import options
from pixelfault.cli.output import print_json, print_text
from pixelfault.terminal import say

_GIT_BISECT_SKIP = 125
_SHOWN_FRAMES = 3


def register(app: typer.Typer) -> None:
    app.command("run")(run)


def run(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[CASE|SCRIPT ...]", help="Default: all cases but the heavy ones."),
    ] = None,
    stack: options.StackOption = None,
    python: options.PythonOption = None,
    requirements: options.WithOption = None,
    timeout: options.TimeoutOption = None,
    memory: options.MemoryOption = None,
    repeat: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Run exactly N times.")
    ] = None,
    workaround: Annotated[
        bool, typer.Option("--workaround", help="Apply the workaround, and expect ok.")
    ] = False,
    cold: Annotated[
        bool, typer.Option("--cold", help="Start a new interpreter for every run.")
    ] = False,
    artifacts: options.ArtifactsOption = options.DEFAULT_ARTIFACTS,
    git_bisect: Annotated[
        bool, typer.Option("--git-bisect", help="Exit 0 for ok, 125 for broken or skip, else 1.")
    ] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Run cases or scripts, and say exactly how each ended."""
    from pixelfault.cases.placement import home_of
    from pixelfault.cases.selection import select_cases
    from pixelfault.runner.judge import Settings
    from pixelfault.runner.records import record_of
    from pixelfault.runner.runner import Runner
    from pixelfault.runner.session import Session
    from pixelfault.stacks.choice import Choice

    choice = Choice(stack, python, tuple(requirements or ()))
    settings = Settings(timeout, memory, repeat, workaround, cold)
    cases = select_cases(names or [], choice, workaround)
    records = []
    with Runner() as runner:
        session = Session(runner, settings)
        for number, case in enumerate(cases, 1):
            place = choice or home_of(case)
            say(f"[{number}/{len(cases)}] {case.name} on {place.label}")
            record = record_of(session.judge(case, place), artifacts)
            records.append(record)
            print_json(record) if as_json else print_text(_describe(record))
    raise typer.Exit(_git_bisect_status(records) if git_bisect else _status(records))


def _describe(record: dict[str, Any]) -> str:
    from pixelfault.runner.wording import outcome_text, verdict_text, versions_text

    where = versions_text(record) or record["environment"]
    lines = [f"{record['case']} [{where}]: {outcome_text(record)}, {verdict_text(record)}"]
    if record["artifacts"]:
        lines += [record["detail"]] if record["outcome"] != "broken" else []
        lines += [f"at {frame}" for frame in record["frames"][:_SHOWN_FRAMES]]
        lines += [f"native: {' < '.join(record['native_frames'][:_SHOWN_FRAMES])}"] * bool(
            record["native_frames"]
        )
        lines.append(f"artifacts: {record['artifacts']}")
    return "\n    ".join(lines)


def _status(records: list[dict[str, Any]]) -> int:
    """Neither skipping nor outliving a worker is a pass."""
    surprised = any(
        record["as_expected"] is False or (record["worker_signal"] and record["outcome"] == "ok")
        for record in records
    )
    return int(surprised or all(record["outcome"] == "skip" for record in records))


def _git_bisect_status(records: list[dict[str, Any]]) -> int:
    outcomes = {record["outcome"] for record in records}
    if outcomes - {"ok", "broken", "skip"} or any(record["worker_signal"] for record in records):
        return 1
    return 0 if outcomes == {"ok"} else _GIT_BISECT_SKIP
