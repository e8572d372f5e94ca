"""`pixelfault fuzz`."""

from typing import Annotated, Any

import typer

from pixelfault.cli import options
from pixelfault.cli.output import print_json, print_text
from pixelfault.terminal import columns, say

_SHOWN_FRAMES = 3
_PRIVATELY = (
    "Report a new memory fault privately, through the Security tab of the library's repository, "
    "and not in a public issue."
)


def register(app: typer.Typer) -> None:
    app.command("fuzz")(fuzz)


def fuzz(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TARGET ...]", help="Default: all that can run share the time."),
    ] = None,
    stack: options.StackOption = None,
    python: options.PythonOption = None,
    requirements: options.WithOption = None,
    seconds: Annotated[
        int, typer.Option(metavar="N", min=1, max=10**7, help="For search and triage together.")
    ] = 300,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Repeat a run, from the shipped seeds alone.")
    ] = None,
    memory: options.MemoryOption = None,
    artifacts: options.ArtifactsOption = options.DEFAULT_ARTIFACTS,
    list_targets: Annotated[bool, typer.Option("--list", help="Name the targets.")] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Search for new crashes, hangs and wrong pixels."""
    import signal

    from pixelfault.fuzz import targets
    from pixelfault.fuzz.campaign import Campaign, Plan
    from pixelfault.stacks.choice import Choice

    named = targets.find_targets(names or [])
    if list_targets:
        return _list(named or list(targets.TARGETS), as_json)
    environment = Choice(stack, python, tuple(requirements or ())).open(targets.companions(named))
    chosen = targets.runnable(named, environment)
    if not named and "atheris" not in environment.versions:
        say(f"{environment.name} has no atheris, so only the Hypothesis targets run.")
    records: list[dict[str, Any]] = []

    def report(record: dict[str, Any]) -> None:
        records.append(record)
        print_json(record) if as_json else print_text(_describe(record))

    # Hypothesis would take the usual SystemExit for a failing example, and carry on.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:
            signal.signal(ending, signal.default_int_handler)
    Campaign(Plan(chosen, seconds, artifacts, seed, memory), report).run(environment)
    new = [record for record in records if not record["known"]]
    say(f"{len(new)} new and {len(records) - len(new)} known findings.")
    if any(record["private"] for record in new):
        say(
            f"Those in {artifacts / 'private'} may write out of bounds: do not commit or post them."
        )
    if any(record["outcome"] == "crash" for record in new):
        say(_PRIVATELY)
    raise typer.Exit(int(bool(new)))


def _list(targets: list[Any], as_json: bool) -> None:
    if as_json:
        for one in targets:
            fields = {"engine": one.engine, "libraries": one.libraries, "summary": one.summary}
            print_json({"target": one.name, **fields})
    else:
        rows = [(one.name, one.engine, one.summary, ", ".join(one.libraries)) for one in targets]
        print_text(columns([("TARGET", "ENGINE", "WHAT", "LIBRARIES"), *rows]))


def _describe(record: dict[str, Any]) -> str:
    from pixelfault.runner.wording import outcome_text, versions_text

    status = f"known as {record['known']}" if record["known"] else "NEW"
    native = " < ".join(record["native_frames"][:_SHOWN_FRAMES])
    lines = [
        f"{record['function']} [{versions_text(record)}]: {outcome_text(record)}, {status}",
        record["detail"],
        f"trigger: {', '.join(record['trigger'])}",
        *(f"at {frame}" for frame in record["frames"][:_SHOWN_FRAMES]),
        *[f"native: {native}"] * bool(native),
        f"reproducer: {record['reproducer']}",
        *[f"It may write out of bounds. {_PRIVATELY}"] * record["private"],
    ]
    return "\n    ".join(lines)
