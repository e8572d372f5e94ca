"""A check's records, as text."""

from collections import defaultdict

from pixelfault.runner.records import Record
from pixelfault.runner.wording import outcome_text, versions_text


def describe(records: list[Record]) -> str:
    live = [record for record in records if record["live"]]
    parts = [_live_bug(record) for record in live]
    unchecked = defaultdict(list)
    for record in records:
        if record["unchecked"]:
            unchecked[record["unchecked"]].append(record["case"])
    if unchecked:
        lines = [f"  {why}\n    " + "\n    ".join(names) for why, names in unchecked.items()]
        parts.append("Not checked:\n" + "\n".join(lines))
    absent = sum(record["live"] is False for record in records)
    unknown = len(records) - len(live) - absent
    parts.append(f"{len(live)} live, {absent} absent, {unknown} not checked.")
    return "\n\n".join(parts)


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
