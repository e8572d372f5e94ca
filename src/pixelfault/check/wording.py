"""A check's results, as text."""

from collections import defaultdict
from collections.abc import Sequence

from pixelfault.check.trial import CheckResult
from pixelfault.runner.records import Record
from pixelfault.runner.wording import outcome_text, versions_text


def results_text(results: Sequence[CheckResult]) -> str:
    imports, live, unexplained = [], [], []
    unchecked = defaultdict(list)
    for one in results:
        if one.imports and one.outcome != "skip":
            imports.append(_failed_import(one))
        elif one.live:
            live.append(_live_bug(one))
        elif one.failed:
            unexplained.append(_unexplained_failure(one))
        elif one.unchecked:
            unchecked[one.unchecked].append(one.case)
    parts = [*imports, *live]
    counts = [f"{len(live)} live", f"{sum(one.live is False for one in results)} absent"]
    if unexplained:
        parts.append("\n".join(["Failed, but not as the known bug does:", *unexplained]))
        counts.append(f"{len(unexplained)} failed in another way")
    if imports:
        counts.append("1 import fails" if len(imports) == 1 else f"{len(imports)} imports fail")
    if unchecked:
        reasons = ("\n    ".join([f"  {why}", *names]) for why, names in unchecked.items())
        parts.append("\n".join(["Not checked:", *reasons]))
    counts.append(f"{sum(map(len, unchecked.values()))} not checked.")
    return "\n\n".join([*parts, ", ".join(counts)])


def describe(records: list[Record]) -> str:
    """Return `results_text` of results that were read from JSON."""
    return results_text([CheckResult(**record) for record in records])


def _heading(result: CheckResult) -> str:
    record = result.to_dict()
    return f"{outcome_text(record)}  {result.case}  [{versions_text(record)}]"


def _workaround(result: CheckResult) -> str:
    proof = "proven here" if result.workaround_proven else "DID NOT WORK here"
    return f"{result.workaround} ({proof})" if result.workaround else "none known"


def _failed_import(result: CheckResult) -> str:
    lines = [
        *(_heading(result), result.summary, result.detail),
        f"repeat it:   {result.command}",
        f"workaround:  {_workaround(result)}",
        f"dumps:       {result.artifacts}",
    ]
    return "\n    ".join(lines)


def _unexplained_failure(result: CheckResult) -> str:
    lines = [f"  {outcome_text(result.to_dict())}  {result.case}", result.detail]
    return "\n    ".join([*lines, f"dumps: {result.artifacts}"])


def _live_bug(result: CheckResult) -> str:
    trap = " (Documented behaviour: a trap, not a defect.)" if result.intended else ""
    nearest = result.nearest_release_without
    lines = [
        _heading(result),
        result.summary + trap,
        f"report:      {result.report or 'none yet; found by fuzzing'}",
        f"without it:  {f'{result.library} {nearest}' if nearest else 'no tested release'}",
        f"workaround:  {_workaround(result)}",
    ]
    return "\n    ".join(lines)
