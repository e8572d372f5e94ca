"""Thumbnails of a scan's bad files. They may kill a decoder, so each is made in a probe's child."""

import base64
from collections.abc import Iterator
from pathlib import Path

from pixelfault.cases.outcome import Outcome
from pixelfault.errors import BuildError
from pixelfault.files import scratch_folder
from pixelfault.runner.job import Job
from pixelfault.runner.records import Record
from pixelfault.runner.runner import Runner
from pixelfault.stacks.choice import Choice
from pixelfault.stacks.environment import PROBE_ENTRY, Environment
from pixelfault.terminal import say
from pixelfault.units import GIB

MAX_THUMBNAILS = 500
_SECONDS = 10


def thumbnails(scans: list[Record], choice: Choice) -> dict[str, str]:
    """PNG data URIs by path. A file that is gone, or does not decode, has none."""
    listed = (
        one["path"] for scan in scans for cause in scan["causes"] for one in cause["examples"]
    )
    paths = [path for path in dict.fromkeys(listed) if Path(path).is_file()][:MAX_THUMBNAILS]
    if not paths:
        return {}
    try:
        environment = _with_pillow(choice)
    except BuildError as error:
        say(f"No thumbnails: {error}")
        return {}
    say(f"Making {len(paths)} thumbnails")
    return dict(_make(paths, environment))


def _with_pillow(choice: Choice) -> Environment:
    """Never the interpreter that a scan's record names: artifacts may come from anywhere."""
    environment = choice.open()
    return (
        environment if "pillow" in environment.versions else Choice(None, None, ("pillow",)).open()
    )


def _make(paths: list[str], environment: Environment) -> Iterator[tuple[str, str]]:
    with Runner() as runner, scratch_folder() as folder:
        target = folder / "thumbnail.png"
        for path in paths:
            arguments = ("thumbnail", str(Path(path).absolute()), str(target))
            job = Job(PROBE_ENTRY, arguments, ("PIL.Image",), timeout=_SECONDS, memory=2 * GIB)
            if runner.run(environment, job).outcome is Outcome.OK:
                yield (
                    path,
                    "data:image/png;base64," + base64.b64encode(target.read_bytes()).decode(),
                )
