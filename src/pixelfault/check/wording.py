"""A check's records, as text."""

from collections import defaultdict

from pixelfault.cases.outcome import Outcome
from pixelfault.check.trial import failed_otherwise
from pixelfault.runner.records import Record
from pixelfault.runner.wording import outcome_text, versions_text


def describe(records: list[Record]) -> str:
    imports = [one for one in records if one.get("imports") and one["outcome"] != Outcome.SKIP]
    records = [record for record in records if record not in imports]
    live = [record for record in records if record["live"]]
    parts = [*map(_failed_import, imports), *map(_live_bug, live)]
    if unexplained := list(filter(failed_otherwise, records)):
        lines = [_unexplained_failure(record) for record in unexplained]
        parts.append("Failed, but not as the known bug does:\n" + "\n".join(lines))
    unchecked = defaultdict(list)
    for record in records:
        if record["unchecked"] and not failed_otherwise(record):
            unchecked[record["unchecked"]].append(record["case"])
    if unchecked:
        lines = [f"  {why}\n    " + "\n    ".join(names) for why, names in unchecked.items()]
        parts.append("Not checked:\n" + "\n".join(lines))
    absent = sum(record["live"] is False for record in records)
    counts = [f"{len(live)} live", f"{absent} absent"]
    if unexplained:
        counts.append(f"{len(unexplained)} failed in another way")
    if imports:
        counts.append("1 import fails" if len(imports) == 1 else f"{len(imports)} imports fail")
    counts.append(f"{sum(map(len, unchecked.values()))} not checked.")
    return "\n\n".join([*parts, ", ".join(counts)])


def _failed_import(record: Record) -> str:
    lines = [_heading(record), record["summary"], record["detail"]]
    lines.append(f"repeat it:   {record['command']}")
    if record["workaround"]:
        lines.append(f"workaround:  {record['workaround']} (proven here)")
    return "\n    ".join([*lines, f"dumps:       {record['artifacts']}"])


def _heading(record: Record) -> str:
    return f"{outcome_text(record)}  {record['case']}  [{versions_text(record)}]"


def _unexplained_failure(record: Record) -> str:
    lines = [f"  {outcome_text(record)}  {record['case']}", record["detail"]]
    return "\n    ".join([*lines, f"dumps: {record['artifacts']}"])


def _live_bug(record: Record) -> str:
    workaround = "none known"
    if record["workaround"]:
        proof = "proven here" if record["workaround_proven"] else "DID NOT WORK here"
        workaround = f"{record['workaround']} ({proof})"
    nearest = record["nearest_release_without"]
    lines = [
        _heading(record),
        f"{record['summary']} (Documented behaviour: a trap, not a defect.)"
        if record["intended"]
        else record["summary"],
        f"report:      {record['report'] or 'none yet; found by fuzzing'}",
        f"without it:  {record['library']} {nearest}"
        if nearest
        else "without it:  no tested release",
        f"workaround:  {workaround}",
    ]
    return "\n    ".join(lines)
