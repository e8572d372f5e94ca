"""A check's records, as text."""

from collections import defaultdict

from pixelfault.check.trial import failed_otherwise
from pixelfault.runner.records import Record
from pixelfault.runner.wording import outcome_text, versions_text


def describe(records: list[Record]) -> str:
    live = [record for record in records if record["live"]]
    parts = [_live_bug(record) for record in live]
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
    counts.append(f"{sum(map(len, unchecked.values()))} not checked.")
    return "\n\n".join([*parts, ", ".join(counts)])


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
        f"{outcome_text(record)}  {record['case']}  [{versions_text(record)}]",
        record["summary"] + " (Documented behaviour: a trap, not a defect.)" * record["intended"],
        f"report:      {record['report'] or 'none yet; found by fuzzing'}",
        f"without it:  {record['library']} {nearest}"
        if nearest
        else "without it:  no tested release",
        f"workaround:  {workaround}",
    ]
    return "\n    ".join(lines)
