"""An explanation as text, and as JSON."""

import shlex
from collections.abc import Iterator

from pixelfault.cases.case import Case
from pixelfault.cases.outcome import Outcome
from pixelfault.dumps.failure import Failure
from pixelfault.dumps.frames import Origin
from pixelfault.explain.advice import next_steps
from pixelfault.explain.explanation import Explanation, Match

FORMAT = 1
_SHOWN_FRAMES = 3
_SHOWN_FAILURES = 8
_MESSAGE_LENGTH = 300
_GUARD = (
    "This is a guard with no known cause: the log fits the report, but nobody has made the "
    "reported steps fail again."
)
_NEEDS_GPU = "This failure is on record from its report only: it needs a GPU to run."


def record_of(match: Match) -> dict[str, object]:
    case, failure = match.case, match.failure
    return {
        "format": FORMAT,
        "case": case.name,
        "report": case.report,
        "score": match.confidence / 10,
        "confidence": str(match.confidence),
        "tied_with": list(match.tied_with),
        "status": case.status,
        "summary": case.summary,
        "releases": _releases(case),
        "evidence": _evidence(match),
        "line": failure.first.number,
        "signal": failure.signal,
        "frames": [str(frame) for frame in failure.frames],
        "other_causes": list(match.other_causes),
        "workaround": case.workaround,
        "command": _command(case),
    }


def describe(explanation: Explanation, with_lines: bool = True) -> str:
    """`with_lines`: the reader has the log, and can use its line numbers."""
    blocks = []
    for failure in dict.fromkeys(match.failure for match in explanation.matches):
        matches = [match for match in explanation.matches if match.failure == failure]
        blocks.append(_failure_block(failure, with_lines))
        if len(matches) > 1:
            blocks.append(f"A tie: {len(matches)} cases fit equally well. Run each to tell which.")
        blocks += map(_match_block, matches)
    main = explanation.failure
    if not explanation.matches:
        blocks += [_failure_block(one, with_lines) for one in _shown_failures(explanation)]
        blocks.append("No match." if main else "No match: no crash, dump or traceback was found.")
        blocks.append(_list("Next", next_steps(explanation)))
    elif (
        main
        and main.kind is not Outcome.HANG
        and all(_differs(match.failure, main) for match in explanation.matches)
    ):
        blocks.append(
            f"No match for what seems to have ended the run:\n{_failure_block(main, with_lines)}"
        )
    return "\n\n".join(blocks)


def _differs(one: Failure, other: Failure) -> bool:
    """One crash may be in the log twice, from faulthandler and from a debugger."""
    return one != other and not one.kind is other.kind is Outcome.CRASH


def _shown_failures(explanation: Explanation) -> list[Failure]:
    """For a hang every process counts, since the one that waits is seldom the one that is stuck."""
    main = explanation.failure
    if main and main.dumped and (main.kind is Outcome.HANG or main.unsure):
        dumped = [one for one in explanation.failures if one.dumped]
        return sorted(dumped, key=_is_idle)[:_SHOWN_FAILURES]
    return [main] if main else []


def _is_idle(failure: Failure) -> bool:
    return not failure.frames or failure.frames[0].origin is Origin.STANDARD


def _failure_block(failure: Failure, with_lines: bool) -> str:
    where = " in a DataLoader worker" * failure.in_worker
    where += f", at line {failure.first.number} of the log" * with_lines
    lines = [f"{_what(failure)}{where}"]
    if failure.message:
        lines.append(failure.message[:_MESSAGE_LENGTH])
    lines += [f"in {name}" for name in failure.native[:_SHOWN_FRAMES]]
    places = [(place, frame.origin) for place in failure.places for frame in place.frames]
    # The innermost frames, and the nearest ones of a library and of the user's own code.
    nearest = [
        next((at for at, (_, origin) in enumerate(places) if origin is wanted), None)
        for wanted in (Origin.LIBRARY, Origin.SCRIPT)
    ]
    for at, (place, _) in enumerate(places):
        if at < _SHOWN_FRAMES or at in nearest:
            lines.append(f"{'from' if at else 'at'} {place}")
    return "\n    ".join(lines)


def _what(failure: Failure) -> str:
    if failure.kind is Outcome.CRASH:
        return f"Crash ({failure.signal})" if failure.signal else "Stack of a crash or a hang"
    if failure.kind is Outcome.HANG:
        process = f"process {failure.pid}" if failure.pid else "a running process"
        return "Interrupted" if failure.exception else f"Stack of {process}"
    return failure.exception or ("Traceback" if failure.located else "Message")


def _match_block(match: Match) -> str:
    case = match.case
    remarks = [
        _GUARD * (case.status == "guard"),
        _NEEDS_GPU * (case.status == "needs-gpu"),
        "The library documents this behaviour: a trap, not a defect." * case.intended,
    ]
    report = case.report or "none yet; found by fuzzing"
    facts = {
        "evidence": "; ".join(_evidence(match)),
        "releases": " or ".join(_releases(case)),
        "report": report + " (the nearest thread, not this exact trigger)" * case.nearest,
        "workaround": case.workaround or "none is known",
        "try" if case.status == "guard" else "confirm": _command(case),
    }
    lines = [
        f"{str(match.confidence).capitalize()} match: {case.name}",
        *filter(None, (case.summary, *remarks)),
        *(f"{name + ':':<12}{value}" for name, value in facts.items() if value),
    ]
    if match.other_causes:
        lines.append("No frame sets it apart. Other common causes:")
        lines += [f"  - {cause}" for cause in match.other_causes]
    return "\n    ".join(lines)


def _list(title: str, items: Iterator[str]) -> str:
    return "\n  - ".join([f"{title}:", *items])


def _evidence(match: Match) -> list[str]:
    agreed = match.agreed
    stack = agreed.frames + agreed.native
    parts = [
        stack and f"frame{'s' * (len(stack) > 1)} {' < '.join(stack)}",
        match.call and f"call {match.call}",
        agreed.exception and f"exception {agreed.exception}",
        agreed.message and f'message "{agreed.message}"',
    ]
    return [part for part in parts if part]


def _releases(case: Case) -> list[str]:
    ranges = (
        " with ".join(f"{one}" if one.specifier else f"any {one}" for one in entry.when)
        for entry in case.entries
        if entry.outcome and entry.when
    )
    return list(dict.fromkeys(ranges))


def _command(case: Case) -> str:
    return shlex.join(["pixelfault", "run", case.name, "--python", "python"])
