"""The ranges as `[[tool.pixelfault.expect]]` entries, ready to paste into a case's header."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from packaging.version import Version

from pixelfault.bisect.flaky import flakiest
from pixelfault.bisect.ranges import Range
from pixelfault.bisect.request import Request
from pixelfault.cases.outcome import Outcome
from pixelfault.units import format_size

Fields = dict[str, object]


def expect_block(request: Request, ranges: Sequence[Range]) -> str:
    """A whole header, if the script has none."""
    entries = []
    for at, one in enumerate(ranges):
        when = {"when": [_when(request, one, oldest=at == 0, newest=at == len(ranges) - 1)]}
        if one.shows_bug:
            entries += [{**when, **fields} for fields in _failures(request, one)]
        elif one.too_old or (not one.outcome.judged and _borders_on_failure(ranges, at)):
            entries.append({**when, "outcome": "unknown"})
    tables = [_table("[[tool.pixelfault.expect]]", entry) for entry in entries]
    if not request.case.dependencies:
        dependencies = [request.package, *map(str, request.companions)]
        tables.insert(0, _table("/// script", {"dependencies": dependencies}))
        tables.insert(1, _table("[tool.pixelfault]", _conditions(request, ranges)))
        tables[-1] += "\n# ///"
    return "\n#\n".join(tables)


def _conditions(request: Request, ranges: Sequence[Range]) -> Fields:
    """How the script was run, so that it ends the same way as a case."""
    fields: Fields = {"format": 1, "fresh": True}  # with no header, it started cold
    if timeout := request.settings.timeout:
        fields["timeout"] = timeout
    if memory := request.settings.memory:
        fields["memory"] = format_size(memory)
    worst = flakiest(trial.tally for one in ranges for trial in one.trials)
    if worst and worst.rate < 1:
        fields["rate"] = max(round(worst.rate, 2), 0.01)
    return fields


def _borders_on_failure(ranges: Sequence[Range], at: int) -> bool:
    sides = (ranges[:at][::-1], ranges[at + 1 :])
    nearest = [next((one for one in side if one.outcome.judged), None) for side in sides]
    return any(one and one.outcome.failed for one in nearest)


def _table(heading: str, fields: Fields) -> str:
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items())
    return "\n".join(f"# {line}" for line in (heading, *lines))


def _when(request: Request, one: Range, oldest: bool, newest: bool) -> str:
    """Open at an end that the user did not limit, since the range may go on beyond it."""
    first, last = (Version(one.versions[at]).base_version for at in (0, -1))
    limited = bool(request.extras_about(request.library))
    bounds = [] if oldest and not (request.oldest or limited) else [f">={first}"]
    bounds += [] if newest and not (request.newest or limited) else [f"<={last}"]
    return request.package + (
        f"=={first}" if first == last and len(bounds) == 2 else ",".join(bounds)
    )


def _failures(request: Request, one: Range) -> Iterator[Fields]:
    for signature in _signatures(request, one):
        if signature:
            yield {"outcome": one.outcome.value, **signature, "evidence": "observed"}
        else:  # a failure with nothing to know it by cannot be recorded
            yield {"outcome": "unknown"}


def _signatures(request: Request, one: Range) -> list[Fields]:
    """One that fits every tested release, if there is one. Otherwise one for each that differs."""
    if one.outcome in (Outcome.ERROR, Outcome.WRONG) or one.first.record["exception"]:
        exception = one.first.record["exception"]
        fields = {"exception": exception, "message": _shared_message(one)}
        return [{key: value for key, value in fields.items() if value}]
    stacks = list(dict.fromkeys(trial.frames for trial in one.trials))
    if shared := _shared_start(stacks):
        return [{"frames": shared}]
    if one.outcome is Outcome.CRASH and (request.case.workaround or request.case.control):
        return [{"heap": True}]
    return [{"frames": list(frames)} for frames in stacks if frames] or [{}]


def _shared_message(one: Range) -> str:
    """Up to the first path or address, which would differ on the next run."""
    shared = "".join(_shared_start([trial.message for trial in one.trials]))
    stable = re.split(r"/\w|0x[0-9a-f]{6}", shared)[0]
    return "".join(takewhile(str.isprintable, stable)).strip()


def _shared_start(sequences: Sequence[Sequence[str]]) -> list[str]:
    columns = zip(*sequences, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
